// Launching an executable, by the library or by its raw handle.
#include "executable/state.hpp"

namespace graphlet::detail {

[[gnu::cold, gnu::noinline]] void ExecutableState::require_intact(std::string_view action) const {
  if (!broken_) return;
  Refusal{"the driver failed in the middle of an update, and would not undo it",
          "Update the executable from a graph, or rebuild it.", CUDA_ERROR_ILLEGAL_STATE}
      .raise(action);
}

void ExecutableState::wait_for_predecessor(const Stream& stream) {
  if (stream.capturing()) refuse_launch(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  const BesideCapture scope{device_};
  if (driver().EventQuery(predecessor_.handle()) == CUDA_SUCCESS) {
    predecessor_ = {};
  } else {
    stream.wait(predecessor_);
  }
}

void ExecutableState::launch(const Stream& stream) {
  const std::shared_ptr<StreamState>& state = Access::state(stream);
  const InContext scope{state->device};
  if (broken_) require_intact("launch");
  if (predecessor_.owner()) [[unlikely]] {
    wait_for_predecessor(stream);
  }
  if (const CUresult result = driver().GraphLaunch(raw_.handle, state->handle)) {
    refuse_launch(stream, result);
  }
  launches_.note(state);
  if (!slots_.has_work) [[unlikely]] {
    mark_empty_launch(stream);
  }
}

// The driver does not order the launches of a graph without work: see docs/driver-defects.md.
[[gnu::cold, gnu::noinline]] void ExecutableState::mark_empty_launch(
    const Stream& stream) noexcept {
  quietly([&] {
    Event end{device_};
    stream.record(end);
    predecessor_ = std::move(end);
  });
}

void ExecutableState::refuse_launch(const Stream& stream, CUresult result) const {
  if (result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && stream.capturing()) {
    Refusal{"the stream is capturing", "Add the graph as a Child.", result}.raise("launch");
  }
  if (result != CUDA_ERROR_INVALID_VALUE) Refusal{.code = result}.raise("launch");
  for (const Slot& slot : slots_) {
    const auto* const allocation = std::get_if<Allocate>(&slot.record.params);
    if (allocation != nullptr && !options_.auto_free && is_allocated(allocation->memory)) {
      Refusal{cat(slot.label(), " has not been freed since the last launch"),
              "Free it, add a Free node, or instantiate with auto_free."}
          .raise("launch");
    }
    const auto* const batch = std::get_if<BatchMemOp>(&slot.record.params);
    for (const MemOp& op : batch != nullptr ? batch->ops : std::span<const MemOp>{}) {
      const Memory memory = op.word.memory();
      if (memory != Memory::managed && memory != Memory::pool && memory != Memory::graph) continue;
      Refusal{cat(slot.label(), " uses ", name(memory), " memory, which it cannot"),
              "Use device or pinned memory."}
          .raise("launch");
    }
  }
  Refusal{}.raise("launch");
}

void ExecutableState::upload(const Stream& stream) {
  const InContext scope{stream.device()};
  if (predecessor_.owner() && !stream.capturing()) stream.wait(predecessor_);
  check(driver().GraphUpload(raw_.handle, stream.handle()), "upload an executable");
}

ExecutableOptions ExecutableState::options() const {
  const InContext scope{device_};
  cuuint64_t flags = 0;
  check(driver().GraphExecGetFlags(raw_.handle, &flags), "read an executable's flags");
  return {.auto_free = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0,
          .device_launch = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0,
          .node_priority = options_.node_priority};  // The driver does not report this one.
}

CUgraphExec ExecutableState::hand_out() {
  require_intact("hand out the executable");
  // A raw launch would not wait for the launches made before a rebuild.
  if (predecessor_.owner()) {
    const BesideCapture scope{device_};
    predecessor_.synchronize();
    predecessor_ = {};
  }
  handed_out_ = true;
  launches_.lose_sight(true);
  return raw_.handle;
}

}  // namespace graphlet::detail
