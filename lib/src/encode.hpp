// From a parameter struct to the driver's.
#pragma once

#include <cuda.h>

#include <array>
#include <graphlet/graph.hpp>
#include <variant>
#include <vector>

namespace graphlet::detail {

/// The driver's form of settled parameters. It points into them, so they must outlive it.
class Encoded {
 public:
  Encoded(const Params& params, const Device& device);
  Encoded(const Encoded&) = delete;
  Encoded& operator=(const Encoded&) = delete;
  ~Encoded() = default;

  [[nodiscard]] CUgraphNodeParams& get() { return node_; }
  /// Passes `value` in place of one argument of the kernel that this encodes.
  void override_argument(const Kernel& kernel, std::size_t index, const Argument& value);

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
  std::array<void*, 16> few_arguments_;  // Most kernels need no allocation. Filled before use.
  std::vector<std::shared_ptr<void>> scratch_;
};

[[nodiscard]] inline CUgraphEdgeData encode(const EdgeData& data) {
  return {.from_port = data.from_port, .to_port = data.to_port, .type = data.type};
}

[[nodiscard]] inline EdgeData decode(const CUgraphEdgeData& data) {
  return {data.from_port, data.to_port, data.type};
}

}  // namespace graphlet::detail
