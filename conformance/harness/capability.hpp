// What a cell may need that not every device or driver has.
#pragma once

#include <string>
#include <string_view>

namespace cts {

enum class Capability {
  managed_memory,
  memory_pools,  ///< Also allocation and free nodes.
  virtual_memory,
  host_register,
  clusters,
  cooperative_launch,
  programmatic_edges,
  conditionals,
  else_and_switch,
  moved_children,
  device_launch,
  device_updates,
  launch_carveout,         ///< The shared memory carve-out as an attribute of one launch.
  wide_memory_operations,  ///< 64-bit stream waits and writes.
  atomic_reductions,       ///< As operations of a batch.
  host_sync_modes,
  concurrent_managed_access,  ///< Which prefetching and discarding need.
  green_contexts,
  second_context,   ///< cuCtxCreate gives a context beside the primary one.
  nested_launches,  ///< Dynamic parallelism.
  long_arguments,   ///< More than 4 KiB of them.
  tensor_maps,
  semaphores,  ///< A Vulkan timeline semaphore that the driver can import.
  gpu_code,    ///< Kernels other than the suite's own.
  lookup,      ///< cuGetProcAddress leads to the driver under test.
  symbols,     ///< So do exported symbols, as -lcuda binds them.
  runtime,     ///< The CUDA runtime starts, on the very driver under test.
  cublas,      ///< A cuBLAS that this driver can run is installed.
};

[[nodiscard]] std::string_view name(Capability capability);

/// Asks the driver, once per process. Throws if the query itself fails.
[[nodiscard]] bool has(Capability capability);

/// Why the capability is lacking, as a skip reports it; empty where it is present.
[[nodiscard]] const std::string& why_lacking(Capability capability);

/// The dlopen handle of cuBLAS, which the first call loads; null if there is none.
[[nodiscard]] void* cublas_library();

}  // namespace cts
