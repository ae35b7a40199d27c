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
  /// Where dlsym finds what a program linked to the driver would bind: `library`, or the whole
  /// process if something else in it, such as a layer in LD_PRELOAD, exports entry points too.
  void* scope;
};

/// Opens an implementation of libcuda and fills a table, without calling cuInit. Entry points come
/// from its cuGetProcAddress, or else from its exported symbols. The symbols of a layer that stands
/// in front of cuGetProcAddress, by linking the driver or by LD_PRELOAD, come first.
/// Throws Error: CUDA_ERROR_FILE_NOT_FOUND if there is no such library, another code if it is
/// there but unusable.
[[nodiscard]] Driver load_driver(const std::string& path);

/// Finds a further entry point as load_driver() would, or gives null. It is `name` ("cuMemAlloc")
/// with the signature of `version`, and is exported as `symbol` ("cuMemAlloc_v2").
[[nodiscard]] void* find_entry_point(const Driver& table, const char* name, int version,
                                     const char* symbol);

/// Sends all later calls to `table`. No other thread may be using the library meanwhile, and
/// objects made before must be valid for the new table, as they are under a layer.
void use_driver(const Driver& table);

/// The table in use. Unless use_driver() came first, the first call loads the library named by
/// the environment variable GRAPHLET_DRIVER, or else libcuda.so.1, and throws if it cannot.
[[nodiscard]] const Driver& driver();

}  // namespace graphlet
