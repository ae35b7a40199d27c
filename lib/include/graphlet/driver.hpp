// The one table through which every CUDA call goes. Nothing links libcuda.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

namespace graphlet {

/// A driver's entry points, named without "cu": `driver().GraphCreate(&graph, 0)`.
/// None is null: one that the driver lacks throws MissingEntryPoint when called.
/// A layer copies the table, replaces some entries and passes it to use_driver().
struct Driver {
#define GRAPHLET_ENTRY_POINT(name, version) PFN_cu##name##_v##version name;
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT

  /// Arrives in CUDA 13.2. The library works without it, so this one entry may be null.
  CUresult (*GraphNodeGetParams)(CUgraphNode, CUgraphNodeParams*);

  int version;    ///< The CUDA version that the driver implements, as 13000 for 13.0.
  void* library;  ///< The dlopen handle, which stays open.
};

/// Opens an implementation of libcuda and fills a table, without calling cuInit.
/// Throws Error: CUDA_ERROR_FILE_NOT_FOUND if there is no such library, another code if it is
/// there but unusable.
[[nodiscard]] Driver load_driver(const std::string& path);

/// Sends all later calls to `table`. No other thread may be using the library meanwhile, and
/// objects made before must be valid for the new table, as they are under a layer.
void use_driver(const Driver& table);

/// The table in use. Unless use_driver() came first, the first call loads the library named by
/// the environment variable GRAPHLET_DRIVER, or else libcuda.so.1, and throws if it cannot.
[[nodiscard]] const Driver& driver();

}  // namespace graphlet
