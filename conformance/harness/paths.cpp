#include "harness/paths.hpp"

#include <algorithm>
#include <array>

#include "harness/runtime.hpp"

namespace cts {
namespace {

using Branching = gl::Conditional::Type;

/// Records the whole script in one graph, and returns the position of the marked node.
std::size_t record_all(Recorder&& recorder, const Script& script) {
  script.before(recorder);
  script.work(recorder);
  script.after(recorder);
  return recorder.marked();
}

std::size_t record_work(Recorder&& recorder, const Script& script) {
  script.work(recorder);
  return recorder.marked();
}

Built with_subject(gl::Graph graph, std::size_t position) {
  gl::Node subject = graph.nodes().at(position);
  return {std::move(graph), std::move(subject)};
}

Built explicitly(const Script& script) {
  gl::Graph graph{device()};
  const std::size_t position = record_all(Adder{graph}, script);
  return with_subject(std::move(graph), position);
}

template <class Using = Capturer>
Built capture_on(const gl::Stream& on, gl::CaptureMode mode, const Script& script) {
  std::size_t position = 0;
  gl::Graph graph =
      gl::capture(on, [&](gl::Capture& c) { position = record_all(Using{c}, script); }, mode);
  return with_subject(std::move(graph), position);
}

template <gl::CaptureMode Mode>
Built captured(const Script& script) {
  return capture_on(stream(), Mode, script);
}

Built on_per_thread_stream(const Script& script) {
  return capture_on(gl::Stream::borrow(device(), CU_STREAM_PER_THREAD),
                    gl::CaptureMode::this_thread, script);
}

Built by_runtime(const Script& script) {
  check_runtime(cudaFree(nullptr));  // Starts the runtime, which a capture would forbid.
  return capture_on<RuntimeCapturer>(stream(), gl::CaptureMode::this_thread, script);
}

Built forked(const Script& script) {
  std::size_t position = 0;
  gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    Capturer trunk{c};
    script.before(trunk);
    const gl::Capture side = c.fork(side_stream());
    c.add(gl::Empty{});
    position = record_work(Capturer{side}, script);
    c.join(side);
    script.after(trunk);
  });
  return with_subject(std::move(graph), position);
}

/// Captures the work after the recorder's last node, and returns the marked node.
gl::Node capture_work(Adder& into, const Script& script) {
  std::size_t position = 0;
  const std::vector<gl::Node> added =
      into.add_captured([&](gl::Capture& c) { position = record_work(Capturer{c}, script); });
  return added.at(position);
}

/// A graph with `middle` between the script's two ends. `middle` returns the marked node.
template <class Middle>
Built around(const Script& script, Middle middle) {
  Built built{gl::Graph{device()}, {}};
  Adder outer{built.graph};
  script.before(outer);
  built.subject = middle(outer);
  script.after(outer);
  return built;
}

Built into_existing(const Script& script) {
  return around(script, [&](Adder& outer) {
    outer.add(gl::Empty{});
    return capture_work(outer, script);
  });
}

/// The wrapper that adds the nodes is gone before the adoption, so they are all foreign.
Built adopted(const Script& script) {
  CUgraph raw = nullptr;
  gl::check(gl::driver().GraphCreate(&raw, 0), "create a graph");
  try {
    const std::size_t position = record_all(Adder{gl::Graph::borrow(device(), raw)}, script);
    gl::Graph graph = gl::Graph::adopt(device(), raw);
    raw = nullptr;
    return with_subject(std::move(graph), position);
  } catch (...) {
    if (raw != nullptr) gl::driver().GraphDestroy(raw);
    throw;
  }
}

Built cloned(const Script& script) {
  const gl::Graph original{device()};
  const std::size_t position = record_all(Adder{original}, script);
  return with_subject(original.clone(), position);
}

template <gl::Ownership How>
Built as_child(const Script& script) {
  return around(script, [&](Adder& outer) {
    const gl::Graph child{device()};
    const std::size_t position = record_work(Adder{child}, script);
    const gl::Node node = outer.add(gl::Child{child, How});
    return node.as<gl::Child>().params().graph.nodes().at(position);
  });
}

/// A word of device memory that holds 0.
const gl::Span& zero_word() {
  static const gl::Span* word = nullptr;
  if (word == nullptr) {
    const gl::Stream& on = stream();
    create_for_process([&] { word = new gl::Span{gl::Buffer{device(), 4}}; });
    on.write(*word, std::array<std::uint32_t, 1>{0});
  }
  return *word;
}

/// Puts the work in the branch that runs, once, when the condition starts as `Value`.
template <Branching Type, unsigned Value, std::size_t Branch, Path::Via How>
Built in_branch(const Script& script) {
  return around(script, [&](Adder& outer) {
    const gl::Condition condition = outer.graph().condition(Value);
    const gl::Node node = outer.add(gl::Conditional{condition, Type, 3});
    Adder body{node.as<gl::Conditional>().params().branches.at(Branch)};
    gl::Node subject;
    if constexpr (How == Path::Via::capture) {
      subject = capture_work(body, script);
    } else {
      script.work(body);
      subject = body.graph().nodes().at(body.marked());
    }
    if constexpr (Type == Branching::while_loop) {
      body.add(gl::Kernel{.function = kernel("set_condition"), .args = {condition, zero_word()}});
    }
    return subject;
  });
}

using enum Path::Via;
using enum Path::Place;

}  // namespace

const Axis<Path> axis::path{
    "path",
    {
        {"explicit", explicitly, add},
        {"capture_global", captured<gl::CaptureMode::global>, capture},
        {"capture_thread", captured<gl::CaptureMode::this_thread>, capture},
        {"capture_relaxed", captured<gl::CaptureMode::relaxed>, capture},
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

}  // namespace cts
