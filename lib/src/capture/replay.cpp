#include <graphlet/executable.hpp>
#include <graphlet/replay.hpp>

#include "graph/graph_record.hpp"

namespace graphlet {

using detail::cat;

namespace {

/// The same memory, past the seal.
Span unsealed(const Buffer& buffer) {
  return {buffer.address(), buffer.size(), buffer.memory(), nullptr};
}

void seal(const Replay::Buffers& buffers, bool sealed) {
  for (const auto* list : {&buffers.inputs, &buffers.outputs}) {
    for (const Buffer& buffer : *list) buffer.owner()->sealed = sealed;
  }
}

bool shared(const Buffer& buffer) { return buffer.owner().use_count() > 1; }

std::vector<Span> sole_spans(const std::vector<Buffer>& buffers, const char* role) {
  std::vector<Span> spans;
  for (const Buffer& buffer : buffers) {
    if (shared(buffer)) drain();  // The other user may be a launch that nobody waits for.
    if (shared(buffer)) {
      throw Error{CUDA_ERROR_ILLEGAL_STATE,
                  cat("cannot make a Replay: a span, graph or executable still refers to ", role,
                      " ", spans.size())};
    }
    spans.push_back(buffer.span());
  }
  return spans;
}

const Buffer& numbered(const std::vector<Buffer>& buffers, std::size_t index, const char* role) {
  if (index >= buffers.size()) {
    throw Error{CUDA_ERROR_INVALID_VALUE, cat("cannot use ", role, " ", index, ": the Replay has ",
                                              detail::Counted{buffers.size(), role})};
  }
  return buffers[index];
}

}  // namespace

struct detail::ReplayState {
  Stream stream;
  Executable executable;
  Replay::Buffers buffers;
  std::uint64_t launches = 0;

  static ReplayState& of(const std::shared_ptr<ReplayState>& state, const char* type) {
    if (!state) throw_empty(type);
    return *state;
  }

  void require_latest(std::uint64_t launch) const {
    if (!executable || launch != launches) {
      throw Error{CUDA_ERROR_ILLEGAL_STATE, cat("cannot read the outputs of launch ", launch, ": ",
                                                executable ? "a later launch overwrites them"
                                                           : "the buffers were taken back")};
    }
  }

  static Outputs finish(std::shared_ptr<ReplayState> state, std::uint64_t launch) {
    of(state, "PendingLaunch").require_latest(launch);
    state->stream.synchronize();
    return {std::move(state), launch};
  }
};

using State = detail::ReplayState;

const Stream& Outputs::stream() const { return State::of(state_, "Outputs").stream; }

Span Outputs::span(std::size_t index) const {
  State::of(state_, "Outputs").require_latest(launch_);
  return unsealed(numbered(state_->buffers.outputs, index, "output"));
}

Outputs PendingLaunch::sync() && { return State::finish(std::move(state_), launch_); }

Replay::Replay(const Stream& stream, Buffers&& buffers, const Record& record) {
  if (!record) detail::Refusal{"its recording is an empty function"}.raise("make a Replay");
  const Spans spans{sole_spans(buffers.inputs, "input"), sole_spans(buffers.outputs, "output")};
  const Graph graph = capture(stream, [&](Capture& capture) {
    // All of them, since foreign work may use any.
    for (const Span& span : spans.inputs) capture.keep(span);
    for (const Span& span : spans.outputs) capture.keep(span);
    record(capture, spans);
  });
  Executable executable = graph.instantiate();
  // A node kept from the recording would be a second way to run it.
  detail::resolve(graph).graph.invalidate("belongs to a Replay");
  ++detail::replays_made;
  seal(buffers, true);
  state_ = std::make_shared<State>(State{stream, std::move(executable), std::move(buffers)});
}

PendingLaunch Replay::launch() {
  State& state = State::of(state_, "Replay");
  state.executable.launch(state.stream);
  return {state_, ++state.launches};
}

Outputs Replay::outputs() {
  if (State::of(state_, "Replay").launches == 0) {
    throw Error{CUDA_ERROR_ILLEGAL_STATE,
                "cannot read the outputs of a Replay that has not been launched"};
  }
  return State::finish(state_, state_->launches);
}

void Replay::refresh(std::size_t input, std::span<const std::byte> bytes) {
  const State& state = State::of(state_, "Replay");
  const Buffer& buffer = numbered(state.buffers.inputs, input, "input");
  if (bytes.size() != buffer.size()) {
    throw Error{CUDA_ERROR_INVALID_VALUE, cat("cannot update input ", input, " with ", bytes.size(),
                                              " bytes: it has ", buffer.size())};
  }
  state.stream.write(unsealed(buffer), bytes);
}

Replay::Buffers Replay::into_inner() && {
  State::of(state_, "Replay").stream.synchronize();
  const std::shared_ptr<State> state = std::move(state_);
  state->executable = {};
  seal(state->buffers, false);
  return std::move(state->buffers);
}

}  // namespace graphlet
