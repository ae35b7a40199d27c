#include "harness/paths.hpp"

#include <algorithm>
#include <array>

#include "harness/runtime.hpp"
#include "harness/storage.hpp"

namespace cts {
namespace {

using Branching = op::Conditional::Type;

/// Records `middle` between the script's two ends.
template <class Middle>
Targets between_ends(Recorder& outer, const Script& script, Middle middle) {
  if (script.before) script.before(outer);
  Targets targets = middle();
  if (script.after) script.after(outer);
  return targets;
}

Targets record_all(Recorder&& recorder, const Script& script) {
  return between_ends(recorder, script, [&] { return script.work(recorder); });
}

/// A new graph, to which `middle` adds between the script's two ends.
template <class Middle>
Built around(const Script& script, Middle middle) {
  Adder outer{script.subject, script.subject.new_graph()};
  return {between_ends(outer, script, [&] { return middle(outer); }), outer.graph()};
}

/// Two words of device memory that hold 0.
gl::Span zero_words(Subject& subject) {
  constexpr std::array<std::uint32_t, 2> zeros{};
  static CUdeviceptr address = 0;
  if (address == 0) {
    Storage words{.size = sizeof zeros};
    create_for_process(
        [&] { words.address = memory_type(gl::Memory::device).allocate(words.size); });
    words.write(zeros.data(), subject.stream(Lane::main));
    wait_for(subject.stream(Lane::main));
    address = words.address;
  }
  return {address, sizeof zeros, gl::Memory::device, nullptr};
}

/// Work that is only there to be a node. It is a copy, which needs no kernel.
gl::Memcpy filler(Subject& subject) {
  const gl::Span words = zero_words(subject);
  return {words.subspan(4), words, 4};
}

Built explicitly(const Script& script) { return around(script, script.work); }

template <class Using = Capturer>
Built capture_on(Lane lane, CUstreamCaptureMode mode, const Script& script) {
  Built built;
  built.graph = script.subject.capture({lane, mode, script.find_nodes}, [&](const auto& capture) {
    built = {record_all(Using{script.subject, capture}, script)};
  });
  return built;
}

template <CUstreamCaptureMode Mode>
Built captured(const Script& script) {
  return capture_on(Lane::main, Mode, script);
}

Built on_per_thread_stream(const Script& script) {
  return capture_on(Lane::per_thread, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, script);
}

Built by_runtime(const Script& script) {
  check_runtime(cudaFree(nullptr));  // Starts the runtime, which a capture would forbid.
  return capture_on<RuntimeCapturer>(Lane::main, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, script);
}

Built forked(const Script& script) {
  Subject& subject = script.subject;
  const gl::Memcpy other_work = filler(subject);
  Built built;
  built.graph = subject.capture({.find_nodes = script.find_nodes}, [&](const auto& capture) {
    Capturer trunk{subject, capture};
    built = {between_ends(trunk, script, [&] {
      const CaptureHandle fork = subject.fork(capture);
      trunk.add(other_work);
      Capturer side{subject, fork};
      Targets targets = script.work(side);
      subject.join(capture, fork);
      return targets;
    })};
  });
  return built;
}

/// Captures the work after the recorder's last node. `followed` is whether more will be added.
Targets capture_work(Adder& into, const Script& script, bool followed) {
  Targets targets;
  into.add_captured(script.find_nodes || followed,
                    [&](Recorder& recorder) { targets = script.work(recorder); });
  return targets;
}

Built into_existing(const Script& script) {
  return around(script, [&](Adder& outer) {
    outer.add(gl::Empty{});
    return capture_work(outer, script, script.after != nullptr);
  });
}

Built adopted(const Script& script) {
  Built built;
  built.graph = script.subject.adopt([&](const GraphHandle& foreign) {
    built = {record_all(Adder{script.subject, foreign}, script)};
  });
  return built;
}

Built cloned(const Script& script) {
  const Built original = explicitly(script);
  // Not in one initialiser: if the clone is refused, g++ 12 and 13 destroy nested members twice.
  Built built;
  built.graph = script.subject.clone(original.graph);
  built.target.given = original.target.given;
  if (script.find_nodes) built.target.node = script.subject.find(built.graph, original.target.node);
  return built;
}

template <gl::Ownership How>
Built as_child(const Script& script) {
  Subject& subject = script.subject;
  return around(script, [&](Adder& outer) {
    Adder child{subject, subject.new_graph()};
    Targets targets = script.work(child);
    const NodeHandle node = outer.add(op::Child{child.graph(), How});
    if constexpr (How == gl::Ownership::copy) {
      NodeHandle& target = targets.target.node;
      target = script.find_nodes ? subject.find(subject.body(node, 0), target) : NodeHandle{};
    }
    return targets;
  });
}

/// Puts the work in the branch that runs, once, when the condition starts as `Value`.
template <Branching Type, unsigned Value, std::size_t Branch, Path::Via How>
Built in_branch(const Script& script) {
  constexpr bool loops = Type == Branching::while_loop;
  Subject& subject = script.subject;
  const auto branch = [&](Recorder& outer) {
    const ConditionHandle condition = subject.new_condition(outer.graph(), Value);
    Adder body{subject, subject.body(outer.add(op::conditional(condition, Type)), Branch)};
    Targets targets =
        How == Path::Via::capture ? capture_work(body, script, loops) : script.work(body);
    if (loops) body.add(op::Kernel{"set_condition", {condition, zero_words(subject)}});
    return targets;
  };
  if (How != Path::Via::capture || !subject.supports(Feature::nested_capture)) {
    return around(script, branch);
  }
  if (loops) zero_words(subject);  // A capture would forbid its first call.
  Built built;
  built.graph = subject.capture({.find_nodes = script.find_nodes}, [&](const auto& capture) {
    Capturer outer{subject, capture};
    built = {between_ends(outer, script, [&] { return branch(outer); })};
  });
  return built;
}

using enum Path::Via;
using enum Path::Place;

}  // namespace

const Axis<Path> axis::path{
    "path",
    {
        {"explicit", explicitly, add},
        {"capture_global", captured<CU_STREAM_CAPTURE_MODE_GLOBAL>, capture},
        {"capture_thread", captured<CU_STREAM_CAPTURE_MODE_THREAD_LOCAL>, capture},
        {"capture_relaxed", captured<CU_STREAM_CAPTURE_MODE_RELAXED>, capture},
        {"fork_join", forked, capture},
        {"existing", into_existing, capture},
        {"per_thread", on_per_thread_stream, capture},
        {"runtime", by_runtime, runtime, top, {Capability::runtime}},
        {"adopted", adopted, add},
        {"clone", cloned, add},
        {"child_copied", as_child<gl::Ownership::copy>, add, child},
        {"child_moved", as_child<gl::Ownership::move>, add, child, {Capability::moved_children}},
        {"if",
         in_branch<Branching::if_then, 1, 0, capture>,
         capture,
         branch,
         {Capability::conditionals}},
        {"else",
         in_branch<Branching::if_else, 0, 1, add>,
         add,
         branch,
         {Capability::else_and_switch}},
        {"while",
         in_branch<Branching::while_loop, 1, 0, capture>,
         capture,
         branch,
         {Capability::conditionals}},
        {"switch",
         in_branch<Branching::switch_case, 2, 2, add>,
         add,
         branch,
         {Capability::else_and_switch}},
    }};

const Path& path_named(std::string_view name) {
  return *std::ranges::find(axis::path.entries(), name, &Path::name);
}

const Path& plain_path_like(const Path& path) {
  return path_named(path.captures() ? "capture_thread" : "explicit");
}

}  // namespace cts
