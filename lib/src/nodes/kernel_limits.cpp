#include "nodes/kernel_limits.hpp"

#include <ranges>

#include "resources/function.hpp"

namespace graphlet::detail {
namespace {

constexpr unsigned portable_cluster_size = 8;

std::uint64_t volume(const Dim3& size) { return std::uint64_t{size.x} * size.y * size.z; }

bool exceeds(const Kernel& kernel, CUfunction_attribute limit, std::uint64_t wanted, int& most) {
  return driver().FuncGetAttribute(&most, limit, kernel.function.handle()) == CUDA_SUCCESS &&
         wanted > static_cast<std::uint64_t>(most);
}

/// `limit_x` is the first of the GPU's three limits for this size.
Refusal beyond_limits(const char* what, const Dim3& size, const Device& device,
                      CUdevice_attribute limit_x) {
  const auto limit = [&](int axis) -> unsigned {
    return device.attribute(static_cast<CUdevice_attribute>(limit_x + axis));
  };
  const Dim3 most{limit(0), limit(1), limit(2)};
  if (size.x <= most.x && size.y <= most.y && size.z <= most.z) return {};
  return {cat("its ", what, " of ", size, " is beyond this GPU's ", most)};
}

std::mutex raising_limits;

}  // namespace

RaisedLimits::RaisedLimits() : lock_{raising_limits} {}

RaisedLimits::~RaisedLimits() {
  for (const Raised& raised : raised_ | std::views::reverse) {
    driver().FuncSetAttribute(raised.function, raised.limit, raised.before);
  }
}

void RaisedLimits::allow(const Kernel& kernel) {
  const auto raise = [&](CUfunction_attribute limit, int wanted) {
    int before = 0;
    if (exceeds(kernel, limit, wanted, before) &&
        driver().FuncSetAttribute(kernel.function.handle(), limit, wanted) == CUDA_SUCCESS) {
      raised_.push_back({kernel.function.handle(), limit, before});
    }
  };
  raise(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(kernel.shared_memory));
  if (volume(kernel.attributes.cluster) > portable_cluster_size) {
    raise(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  }
}

void require_own_context(const Kernel& kernel, const Site& site) {
  CUkernel code = state_of(kernel.function).kernel;
  if (code == nullptr) return;
  const BesideCapture relaxed{site.device};
  const InContext scope{kernel.context};
  CUfunction there = nullptr;
  check(driver().KernelGetFunction(&there, code), "find a kernel in its context");
  if (there == kernel.function.handle()) return;
  site.action.advise("Load it there, and wrap it with Function::borrow.",
                     "its function belongs to another context");
}

void note_accepted(const Kernel& kernel) {
  const auto raise = [](std::atomic<unsigned>& most, unsigned value) {
    for (unsigned seen = most; seen < value && !most.compare_exchange_weak(seen, value);) {
    }
  };
  FunctionState& function = state_of(kernel.function);
  raise(function.accepted_shared_memory, kernel.shared_memory);
  raise(function.accepted_cluster_size, volume(kernel.attributes.cluster));
}

CUresult call_with_care(const Kernel& kernel, const std::function<CUresult()>& call) {
  std::optional<InContext> scope;  // A node takes the context that is current.
  if (kernel.context != nullptr) scope.emplace(kernel.context);
  const CUresult result = call();
  if (result == CUDA_SUCCESS) note_accepted(kernel);
  const FunctionState& function = state_of(kernel.function);
  const bool was_accepted =
      kernel.shared_memory <= function.accepted_shared_memory &&
      volume(kernel.attributes.cluster) <=
          std::max<unsigned>(portable_cluster_size, function.accepted_cluster_size);
  if (!is_verdict(result) || !was_accepted) return result;
  RaisedLimits limits;
  limits.allow(kernel);
  return limits.any() ? call() : result;
}

Refusal explain_limits(const Kernel& kernel, const Device& device) {
  const Dim3& grid = kernel.grid;
  const Dim3& cluster = kernel.attributes.cluster;
  if (volume(grid) == 0) return {cat("its grid of ", grid, " is empty")};
  if (volume(kernel.block) == 0) return {cat("its block of ", kernel.block, " is empty")};
  int most = 0;
  if (exceeds(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, volume(kernel.block), most)) {
    return {cat("its block of ", kernel.block, " has more than the ", most, " threads that ",
                kernel.function.name(), " allows")};
  }
  if (kernel.shared_memory > state_of(kernel.function).accepted_shared_memory &&
      exceeds(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel.shared_memory,
              most)) {
    return {cat("its shared memory of ", kernel.shared_memory, " bytes is more than the ", most,
                " that ", kernel.function.name(), " allows"),
            "Function::set_attribute can raise that."};
  }
  if (volume(cluster) != 0) {
    if (device.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0)
      return {"this GPU has no clusters"};
    if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0) {
      return {cat("its cluster of ", cluster, " does not divide its grid of ", grid)};
    }
  }
  if (kernel.packed && kernel.attributes.cooperative) {
    return {"a cooperative kernel cannot take packed arguments"};
  }
  Refusal found = beyond_limits("grid", grid, device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  return found ? found
               : beyond_limits("block", kernel.block, device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
}

}  // namespace graphlet::detail
