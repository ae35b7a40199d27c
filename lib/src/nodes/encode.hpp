// From a parameter struct to the driver's.
#pragma once

#include <cuda.h>

#include <array>
#include <graphlet/graph.hpp>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

namespace graphlet::detail {

// Each takes settled parameters. What it gives points into them, so they must outlive it.

[[nodiscard]] CUDA_MEMCPY3D encode(const Memcpy& copy);

[[nodiscard]] inline CUDA_MEMSET_NODE_PARAMS encode(const Memset& fill) {
  return {fill.dst.address(), fill.pitch, fill.value, fill.element_size, fill.width, fill.height};
}

class EncodedKernel {
 public:
  explicit EncodedKernel(const Kernel& kernel)
      : raw_{kernel.function.handle(),
             kernel.grid.x,
             kernel.grid.y,
             kernel.grid.z,
             kernel.block.x,
             kernel.block.y,
             kernel.block.z,
             kernel.shared_memory,
             nullptr,
             nullptr,
             nullptr,
             nullptr} {
    if (kernel.packed || kernel.args.size() > few_.size()) [[unlikely]] {
      spill(kernel);
      return;
    }
    raw_.kernelParams = kernel.args.empty() ? nullptr : few_.data();
    void** next = few_.data();
    for (const Argument& argument : kernel.args) *next++ = pointer_to(argument);
  }
  /// With `value` in place of one argument.
  EncodedKernel(const Kernel& kernel, std::size_t index, const Argument& value)
      : EncodedKernel{kernel} {
    if (kernel.packed) [[unlikely]] {
      pack(kernel, index, value);
    } else {
      raw_.kernelParams[index] = pointer_to(value);
    }
  }
  EncodedKernel(const EncodedKernel&) = delete;
  EncodedKernel& operator=(const EncodedKernel&) = delete;
  ~EncodedKernel() = default;

  [[nodiscard]] const CUDA_KERNEL_NODE_PARAMS& get() const { return raw_; }

 private:
  struct Spilled {
    std::vector<void*> pointers;
    std::vector<std::byte> packed;
    std::size_t packed_size = 0;
  };

  static void* pointer_to(const Argument& argument) {
    return const_cast<std::byte*>(argument.bytes().data());
  }
  void spill(const Kernel& kernel);
  void pack(const Kernel& kernel, std::size_t index, const Argument& value);

  CUDA_KERNEL_NODE_PARAMS raw_;
  std::array<void*, 16> few_;  // Most kernels need no allocation. Filled before use.
  std::unique_ptr<Spilled> spilled_;
};

/// A node of any kind.
class Encoded {
 public:
  Encoded(const Params& params, const Device& device);
  Encoded(const Encoded&) = delete;
  Encoded& operator=(const Encoded&) = delete;
  ~Encoded() = default;

  [[nodiscard]] CUgraphNodeParams& get() { return node_; }

 private:
  /// Storage for an array that `node_` points to.
  template <class T>
  T* scratch(std::size_t count);

  void encode(const Empty& empty);
  void encode(const Kernel& kernel);
  void encode(const Memcpy& copy);
  void encode(const Memset& fill);
  void encode(const BatchMemOp& batch);
  void encode(const HostCall& call);
  void encode(const EventRecord& record);
  void encode(const EventWait& wait);
  void encode(const SemaphoreSignal& signal);
  void encode(const SemaphoreWait& wait);
  void encode(const Allocate& allocate);
  void encode(const Free& free);
  void encode(const Child& child);
  void encode(const Conditional& conditional);
  void encode(const Opaque& opaque);
  template <class Target>
  void encode_semaphores(const std::vector<SemaphoreValue>& semaphores, Target& target);

  CUgraphNodeParams node_{};
  CUcontext context_;
  std::optional<EncodedKernel> kernel_;
  std::vector<std::shared_ptr<void>> scratch_;
};

[[nodiscard]] inline CUgraphEdgeData encode(const EdgeData& data) {
  return {.from_port = data.from_port, .to_port = data.to_port, .type = data.type};
}

[[nodiscard]] inline EdgeData decode(const CUgraphEdgeData& data) {
  return {data.from_port, data.to_port, data.type};
}

}  // namespace graphlet::detail
