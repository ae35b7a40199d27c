#include "harness/capability.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <mutex>
#include <optional>

#include "binding/ways.hpp"
#include "harness/cell.hpp"
#include "harness/contexts.hpp"
#include "harness/semaphore.hpp"
#include "kernels/features.hpp"

namespace cts {
namespace {

// Each probe returns why its capability is lacking, or nothing.

std::string lacks_version(int version) {
  if (graphlet::driver().version >= version) return {};
  return fmt::format("it came with CUDA {}.{}", version / 1000, version % 1000 / 10);
}

int device_attribute(CUdevice_attribute attribute) {
  CUdevice device{};
  graphlet::check(graphlet::driver().DeviceGet(&device, 0), "get device 0");
  int value = 0;
  graphlet::check(graphlet::driver().DeviceGetAttribute(&value, attribute, device),
                  fmt::format("query device attribute {}", static_cast<int>(attribute)));
  return value;
}

/// A driver older than the attribute would refuse the query, so the version goes first.
template <CUdevice_attribute Attribute, int Since = 0, int AtLeast = 1>
std::string probe_attribute() {
  if (std::string reason = lacks_version(Since); !reason.empty()) return reason;
  return device_attribute(Attribute) >= AtLeast ? "" : "the device does not have it";
}

template <int Since>
std::string probe_version() {
  return lacks_version(Since);
}

std::string probe_moved_children() {
  return CUDA_VERSION < 12090 ? "the suite was built with a toolkit before CUDA 12.9"
                              : lacks_version(12090);
}

std::string probe_semaphores() {
  if (device_attribute(CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED) == 0) {
    return "the device does not import timeline semaphores";
  }
  return why_no_semaphores();
}

/// Loading is lazy: only a function in a context proves that the driver has code for it.
CUresult try_to_load(const void* image, const char* name) {
  const graphlet::Driver& cu = graphlet::driver();
  CUlibrary library{};
  CUresult result = cu.LibraryLoadData(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0);
  if (result != CUDA_SUCCESS) return result;
  CUkernel kernel{};
  CUfunction function{};
  result = cu.LibraryGetKernel(&kernel, library, name);
  if (result == CUDA_SUCCESS) result = cu.KernelGetFunction(&function, kernel);
  graphlet::check(cu.LibraryUnload(library), "unload a library");
  return result;
}

std::string probe_gpu_code() {
  const CUresult result = try_to_load(
      ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry probe() { ret; }\n", "probe");
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND ||
      result == CUDA_ERROR_JIT_COMPILATION_DISABLED) {
    return "the driver does not compile PTX (" + graphlet::result_name(result) + ")";
  }
  graphlet::check(result, "load an empty PTX kernel");
  return {};
}

std::string probe_atomic_reductions() {
  constexpr auto supported = static_cast<CUdevice_attribute>(148);  // As CUDA 13.1 numbers it.
  return probe_attribute<supported, 13010>();
}

std::string probe_nested_launches() {
  constexpr const char* kernel = "add_in_nested_launch";
  const CUresult result = try_to_load(feature_image(kernel), kernel);
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU) return "this build has no linked code for the device";
  graphlet::check(result, "load a kernel that launches another");
  return {};
}

std::string probe_runtime() {
  // The runtime opens libcuda.so.1 by itself, and needs NVIDIA's private export tables.
  void* system_driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const bool under_test = system_driver != nullptr && system_driver == graphlet::driver().library;
  if (system_driver != nullptr) dlclose(system_driver);
  if (!under_test) return "the CUDA runtime starts only on libcuda.so.1";
  if (dlsym(graphlet::driver().library, "cuGetExportTable") == nullptr) {
    return "the CUDA runtime needs cuGetExportTable";
  }
  const cudaError_t result = cudaFree(nullptr);
  if (result == cudaSuccess) return {};
  return fmt::format("the CUDA runtime does not start on this driver ({})",
                     cudaGetErrorName(result));
}

std::string probe_cublas() {
  return cublas_library() != nullptr ? "" : "the loader finds no libcublas.so for this driver";
}

struct CapabilityProbe {
  Capability capability;
  std::string_view name;
  std::string (*why_lacking)();
};

#define CAPABILITY(name, ...) \
  CapabilityProbe { Capability::name, #name, __VA_ARGS__ }
constexpr std::array capability_probes{
    CAPABILITY(managed_memory, probe_attribute<CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY>),
    CAPABILITY(memory_pools, probe_attribute<CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 11040>),
    CAPABILITY(virtual_memory,
               probe_attribute<CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED>),
    CAPABILITY(host_register, probe_attribute<CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED>),
    CAPABILITY(clusters, probe_attribute<CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 11080>),
    CAPABILITY(cooperative_launch, probe_attribute<CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH>),
    CAPABILITY(programmatic_edges,
               probe_attribute<CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 12030, 9>),
    CAPABILITY(conditionals, probe_version<12040>),
    CAPABILITY(else_and_switch, probe_version<12080>),
    CAPABILITY(moved_children, probe_moved_children),
    CAPABILITY(device_launch, probe_attribute<CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 12000>),
    CAPABILITY(device_updates, probe_version<12040>),
    CAPABILITY(launch_carveout, probe_version<12050>),
    CAPABILITY(wide_memory_operations,
               probe_attribute<CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, 12000>),
    CAPABILITY(atomic_reductions, probe_atomic_reductions),
    CAPABILITY(host_sync_modes, probe_version<13020>),
    CAPABILITY(concurrent_managed_access,
               probe_attribute<CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS>),
    CAPABILITY(green_contexts, why_no_green_contexts),
    CAPABILITY(second_context, why_no_second_context),
    CAPABILITY(nested_launches, probe_nested_launches),
    CAPABILITY(long_arguments, probe_version<12010>),
    CAPABILITY(tensor_maps,
               probe_attribute<CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, 12000>),
    CAPABILITY(semaphores, probe_semaphores),
    CAPABILITY(gpu_code, probe_gpu_code),
    CAPABILITY(lookup, why_no_lookup),
    CAPABILITY(symbols, why_no_symbols),
    CAPABILITY(runtime, probe_runtime),
    CAPABILITY(cublas, probe_cublas),
};
#undef CAPABILITY

std::size_t probe_index(Capability capability) {
  std::size_t index = 0;
  while (capability_probes.at(index).capability != capability) ++index;
  return index;
}

}  // namespace

std::string_view name(Capability capability) {
  return capability_probes.at(probe_index(capability)).name;
}

const std::string& why_lacking(Capability capability) {
  static std::recursive_mutex mutex;  // A probe may ask about another capability.
  static std::array<std::optional<std::string>, capability_probes.size()> answers;
  const std::scoped_lock lock{mutex};
  const std::size_t index = probe_index(capability);
  std::optional<std::string>& answer = answers.at(index);
  if (!answer) create_for_process([&] { answer = capability_probes.at(index).why_lacking(); });
  return answer.value();  // NOLINT(bugprone-unchecked-optional-access): set just above
}

bool has(Capability capability) { return why_lacking(capability).empty(); }

void* cublas_library() {
  static void* const library = [] {
    // A driver runs the libraries of its own major version and of older ones.
    void* found = nullptr;
    for (int major = graphlet::driver().version / 1000; found == nullptr && major >= 12; --major) {
      found = dlopen(fmt::format("libcublas.so.{}", major).c_str(), RTLD_LAZY);
    }
    return found;
  }();
  return library;
}

}  // namespace cts
