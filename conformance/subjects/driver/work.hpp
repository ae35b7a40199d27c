// The work of one node, which can be given to the driver in each of the ways that it takes work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/kernels.hpp"
#include "subjects/driver/raw.hpp"

namespace cts::raw {

/// An operand as the driver takes it.
struct Place {
  CUmemorytype tag;
  CUdeviceptr address = 0;
  CUarray array = nullptr;

  [[nodiscard]] Place plus(std::size_t bytes) const { return {tag, address + bytes, array}; }
  [[nodiscard]] Place unified() const { return {CU_MEMORYTYPE_UNIFIED, address}; }
  [[nodiscard]] void* pointer() const { return reinterpret_cast<void*>(address); }
  operator CUdeviceptr() const { return address; }
};

/// What work does at the closed gate of a DriverFixture.
enum class AtGate { ignores, passes, stops };

/// "Typed" calls are those of one node type, as cuGraphAddKernelNode is. The generic ones, such as
/// cuGraphAddNode, take params().
class Work {
 public:
  Work() = default;
  Work(const Work&) = default;
  Work& operator=(const Work&) = default;
  virtual ~Work() = default;

  /// May point into this object.
  [[nodiscard]] virtual CUgraphNodeParams params() const = 0;
  /// Sets what params() cannot carry.
  virtual void set_attributes(CUgraphNode /*node*/) const {}

  virtual CUresult add_typed(CUgraphNode* node, CUgraph graph, const Nodes& after) const = 0;
  virtual CUresult set_typed(CUgraphNode node) const = 0;
  virtual CUresult update_typed(CUgraphExec exec, CUgraphNode node) const = 0;
  /// Whether the typed getter reads exactly this work from `node`.
  [[nodiscard]] virtual bool is_in(CUgraphNode node) const = 0;
  /// Puts the same work in a stream, where a capture makes one node of it.
  virtual CUresult issue(CUstream stream) const = 0;
  /// The same in a stream that is capturing, by the most and the least specific call that fits.
  virtual CUresult capture_typed(CUstream stream) const { return issue(stream); }
  virtual CUresult capture_generic(CUstream stream) const { return capture_typed(stream); }

  CUresult set_generic(CUgraphNode node) const;
  CUresult update_generic(CUgraphExec exec, CUgraphNode node) const;

  [[nodiscard]] CUcontext where() const {
    return other_context != nullptr ? other_context : context();
  }

  AtGate at_gate = AtGate::ignores;
  CUcontext other_context =
      nullptr;  ///< For a kernel, a copy or a memset. Typed setters ignore it.
};

/// By the typed call, which is the older and the more widely implemented.
CUgraphNode add(CUgraph graph, const Work& work, const Nodes& after = {});
CUgraphNode add_generic(CUgraph graph, const Work& work, const Nodes& after = {});
[[nodiscard]] Graph graph_of(const Work& work);
void issue(const Work& work, CUstream stream);

/// The bytes of one kernel argument.
struct Argument {
  template <typename T>
    requires std::is_scalar_v<T>
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is passed as the pointer that it is
  Argument(const T& value) : bytes{reinterpret_cast<const char*>(&value), sizeof(T)} {}
  Argument(const Place& place) : Argument{place.address} {}
  explicit Argument(std::span<const std::byte> all)
      : bytes{reinterpret_cast<const char*>(all.data()), all.size()} {}

  std::string bytes;
};

#define CTS_RAW_WORK_OVERRIDES                                                             \
  [[nodiscard]] CUgraphNodeParams params() const override;                                 \
  CUresult add_typed(CUgraphNode* node, CUgraph graph, const Nodes& after) const override; \
  CUresult set_typed(CUgraphNode node) const override;                                     \
  CUresult update_typed(CUgraphExec exec, CUgraphNode node) const override;                \
  [[nodiscard]] bool is_in(CUgraphNode node) const override;                               \
  CUresult issue(CUstream stream) const override

/// One of the suite's kernels; with one thread, unless told otherwise.
class Kernel final : public Work {
 public:
  Kernel(std::string name, std::vector<Argument> arguments)
      : name{std::move(name)}, arguments(std::move(arguments)) {}
  CTS_RAW_WORK_OVERRIDES;
  void set_attributes(CUgraphNode node) const override;
  CUresult capture_generic(CUstream stream) const override;

  /// The value of an attribute, which from now on is set; at first, to zero.
  CUlaunchAttributeValue& attribute(CUlaunchAttributeID id);
  [[nodiscard]] CUDA_KERNEL_NODE_PARAMS typed() const;
  /// The bytes of arguments like this kernel's, in what a getter gave. None if they are not there.
  [[nodiscard]] std::vector<std::string> arguments_in(void** list, void** extra) const;

  std::string name;
  std::vector<Argument> arguments;
  Shape grid{1, 1, 1};
  Shape block{1, 1, 1};
  unsigned shared_bytes = 0;
  bool packed = false;        ///< Passes the arguments as one buffer, in `extra`.
  bool context_free = false;  ///< Names the kernel by CUkernel, not by CUfunction.

 private:
  std::vector<CUlaunchAttribute> attributes_;
  mutable std::vector<void*> list_;
  mutable std::string buffer_;
  mutable std::size_t buffer_size_ = 0;
};

struct Copy final : Work, CUDA_MEMCPY3D {
  /// One-dimensional, until Height or Depth is raised.
  Copy(const Place& dst, const Place& src, std::size_t bytes);
  CTS_RAW_WORK_OVERRIDES;
  CUresult capture_typed(CUstream stream) const override;
  CUresult capture_generic(CUstream stream) const override;

  void to(const Place& dst);
  void from(const Place& src);
};

struct Fill final : Work, CUDA_MEMSET_NODE_PARAMS {
  Fill(CUdeviceptr address, unsigned element, unsigned element_bytes, std::size_t elements);
  CTS_RAW_WORK_OVERRIDES;
};

struct Callback final : Work, CUDA_HOST_NODE_PARAMS {
  Callback(CUhostFn function, void* data) : CUDA_HOST_NODE_PARAMS{function, data} {}
  CTS_RAW_WORK_OVERRIDES;

  unsigned sync_mode = 0;  ///< Of CUDA 13.2. The typed calls have none.
};

struct EventRecord final : Work {
  explicit EventRecord(CUevent event) : event{event} {}
  CTS_RAW_WORK_OVERRIDES;
  CUresult capture_typed(CUstream stream) const override;

  CUevent event;
};

struct EventWait final : Work {
  explicit EventWait(CUevent event) : event{event} {}
  CTS_RAW_WORK_OVERRIDES;
  CUresult capture_typed(CUstream stream) const override;

  CUevent event;
};

struct Batch final : Work {
  using Operation = CUstreamBatchMemOpParams;
  static Operation write32(CUdeviceptr address, std::uint32_t value);
  static Operation write64(CUdeviceptr address, std::uint64_t value);
  static Operation wait32(CUdeviceptr address, std::uint32_t value, unsigned comparison);
  /// As CUDA 13.1 numbers them, and `reduction` too.
  static constexpr std::uint32_t atomic_reduction = 8, unsigned_32 = 14;
  static Operation reduce32(CUdeviceptr address, std::uint32_t value, std::uint32_t reduction);
  static Operation barrier(unsigned scope);

  explicit Batch(std::vector<Operation> operations) : operations{std::move(operations)} {}
  CTS_RAW_WORK_OVERRIDES;
  [[nodiscard]] CUDA_BATCH_MEM_OP_NODE_PARAMS typed() const;

  mutable std::vector<Operation> operations;  // The driver takes them as non-const.
};

/// The operands of a signal or of a wait.
template <typename Value, typename NodeParams>
struct SemaphoreWork : Work {
  void also(CUexternalSemaphore semaphore, std::uint64_t value) {
    semaphores.push_back(semaphore);
    values.emplace_back().params.fence.value = value;
  }
  [[nodiscard]] NodeParams typed() const {
    return {semaphores.data(), values.data(), static_cast<unsigned>(values.size())};
  }

  mutable std::vector<CUexternalSemaphore> semaphores;
  std::vector<Value> values;
};

struct SemaphoreSignal final
    : SemaphoreWork<CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS, CUDA_EXT_SEM_SIGNAL_NODE_PARAMS> {
  CTS_RAW_WORK_OVERRIDES;
};

struct SemaphoreWait final
    : SemaphoreWork<CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS, CUDA_EXT_SEM_WAIT_NODE_PARAMS> {
  CTS_RAW_WORK_OVERRIDES;
};

/// A graph, copied in. It has no typed setter, and a capture cannot make one.
struct Child final : Work {
  explicit Child(Graph graph) : graph{std::move(graph)} {}
  CTS_RAW_WORK_OVERRIDES;

  Graph graph;
};

#undef CTS_RAW_WORK_OVERRIDES

// Kernels that many cells use.
[[nodiscard]] Kernel store(CUdeviceptr word, std::uint32_t value);
/// word = 31 * word + value, so that the result tells the order of several.
[[nodiscard]] Kernel mix(CUdeviceptr word, std::uint32_t value);
[[nodiscard]] Kernel copy_word(CUdeviceptr dst, CUdeviceptr src);
/// Takes long enough that work which is not ordered behind it overtakes it.
[[nodiscard]] Kernel delay();
inline constexpr std::uint64_t delay_ns = 200'000;

}  // namespace cts::raw
