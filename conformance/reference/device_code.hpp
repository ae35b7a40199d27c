// All that kernels/kernels.cu may ask of the machine, as the CPU provides it. kernels/gpu.cuh
// provides the same on a GPU.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include "kernels/kernels.hpp"
#include "reference/module.hpp"

namespace reference::device_code {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

/// Where the device finds an object, or a fault.
void* locate(CUdeviceptr address, std::size_t size, std::size_t alignment);

/// A pointer to global memory, which checks every access.
template <class T>
class Global {
 public:
  Global() = default;
  Global(T* pointer) : address_{reinterpret_cast<CUdeviceptr>(pointer)} {}

  T& operator[](u64 index) const {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a handle
    return *static_cast<T*>(locate(address_ + index * sizeof(T), sizeof(T), alignof(T)));
  }
  T& operator*() const { return (*this)[0]; }

 private:
  CUdeviceptr address_;
};

cts::Shape grid_shape();
cts::Shape block_shape();
cts::Shape cluster_shape();
u32 rank_in_block();
u64 rank_in_grid();
u64 threads_in_grid();
bool is_cooperative();
u32 shared_bytes();
u8* shared_memory();
inline void atomic_add(Global<u32> x, u32 value) { *x += value; }
void pass_time(u64 nanoseconds);
void let_dependents_start();
void wait_for_dependencies();
void set_conditional(u64 handle, u32 value);
void launch_from_device(CUgraphExec exec, bool tail);
void set_node_argument(CUgraphDeviceNode node, u64 offset, u32 value);

// NOLINTBEGIN(bugprone-sizeof-expression): a parameter may be a handle

template <class T>
T argument_at(const std::byte* bytes) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes, sizeof(T));
  return value;
}

/// Lays a kernel's parameters out as nvcc does, and adds it to the module. What a kernel does to
/// graphs is told from the handles that it takes.
template <auto kernel, class... Parameters>
bool add_kernel(const char* name, void (*)(Parameters...)) noexcept {
  Code code{name};
  [[maybe_unused]] const auto place = [&code](std::size_t size, std::size_t alignment) {
    code.parameters.push_back(
        {(code.argument_bytes() + alignment - 1) / alignment * alignment, size});
  };
  (place(sizeof(Parameters), alignof(Parameters)), ...);
  code.run_thread = [](const Code& self, const std::byte* arguments) {
    [&]<std::size_t... i>(std::index_sequence<i...>, [[maybe_unused]] const Parameter* layout) {
      kernel(argument_at<Parameters>(arguments + layout[i].offset)...);
    }(std::index_sequence_for<Parameters...>{}, self.parameters.data());
  };
  code.launches_graphs = (std::is_same_v<Parameters, CUgraphExec> || ...);
  code.updates_nodes = (std::is_same_v<Parameters, Global<const CUgraphDeviceNode>> || ...);
  suite_module().kernels.push_back(std::move(code));
  return true;
}

// NOLINTEND(bugprone-sizeof-expression)

inline bool add_global(const char* name, std::size_t size) noexcept {
  suite_module().globals.push_back({name, size});
  return true;
}

}  // namespace reference::device_code

#define CTS_KERNEL(name, ...)                                               \
  static void name(__VA_ARGS__);                                            \
  [[maybe_unused]] const bool added_##name = add_kernel<name>(#name, name); \
  static void name(__VA_ARGS__)
#define CTS_FUNCTION static
#define CTS_GLOBAL(name, bytes) [[maybe_unused]] const bool added_##name = add_global(#name, bytes)
