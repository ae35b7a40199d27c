// The library must find the end of a launch on any stream, whatever has become of that stream.
#include <optional>

#include "cells/lifetime/uses.hpp"
#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

using LetGo = std::function<void()>;

struct Launching {
  std::string_view name;
  /// Launches twice, and calls `let_go` while that is in flight.
  void (*run)(gl::Executable& exec, const LetGo& let_go);
};

void launch_twice(gl::Executable& exec, const gl::Stream& on) {
  exec.launch(on);
  exec.launch(on);
}

void launch_borrowing(gl::Executable& exec, CUstream handle) {
  launch_twice(exec, gl::Stream::borrow(device(), handle));
}

void on_destroyed_stream(gl::Executable& exec, const LetGo& let_go) {
  CUstream handle = nullptr;
  gl::check(gl::driver().StreamCreate(&handle, CU_STREAM_NON_BLOCKING), "create a stream");
  launch_borrowing(exec, handle);
  gl::check(gl::driver().StreamDestroy(handle), "destroy a stream");
  let_go();
}

void on_capturing_stream(gl::Executable& exec, const LetGo& let_go) {
  launch_twice(exec, stream());
  const auto scope = [&](gl::Capture& c) {
    c.add(delay());
    let_go();
  };
  EXPECT_EQ(gl::capture(stream(), scope, gl::CaptureMode::global).nodes().size(), 1U);
}

void on_forked_stream(gl::Executable& exec, const LetGo& let_go) {
  launch_twice(exec, side_stream());
  const auto scope = [&](gl::Capture& c) {
    c.fork(side_stream()).add(delay());
    on_another_thread(let_go);
  };
  EXPECT_EQ(gl::capture(stream(), scope, gl::CaptureMode::global).nodes().size(), 1U);
}

void by_raw_handle(gl::Executable& exec, const LetGo& let_go) {
  exec.launch(stream());
  gl::check(gl::driver().GraphLaunch(exec.handle(), side_stream().handle()), "launch");
  let_go();
}

// clang-format off
const Axis<Launching> launching{"stream", {
    {"dropped", [](auto& exec, auto& let_go) { launch_twice(exec, gl::Stream{device()}); let_go(); }},
    {"two", [](auto& exec, auto& let_go) { exec.launch(side_stream()); exec.launch(stream()); let_go(); }},
    {"borrowed", [](auto& exec, auto& let_go) { launch_borrowing(exec, stream().handle()); let_go(); }},
    {"destroyed", on_destroyed_stream},
    {"legacy", [](auto& exec, auto& let_go) { launch_borrowing(exec, CU_STREAM_LEGACY); let_go(); }},
    {"per_thread", [](auto& exec, auto& let_go) { launch_borrowing(exec, CU_STREAM_PER_THREAD); let_go(); }},
    {"per_thread_of_another", [](auto& exec, auto& let_go) { launch_borrowing(exec, CU_STREAM_PER_THREAD); on_another_thread(let_go); }},
    {"capturing", on_capturing_stream},
    {"forked", on_forked_stream},
    {"unseen", by_raw_handle},
}};

const Axis<Named<void (*)(std::optional<gl::Executable>&, const gl::Graph&)>> letting_go{"by", {
    {"destruction", [](auto& exec, auto&) { exec.reset(); }},
    {"update", [](auto& exec, auto& next) { exec->update(next, gl::Route::whole); }},
    {"rebuild", [](auto& exec, auto& next) { exec->rebuild(next); }},
}};
// clang-format on

CELL(lifetime, release_waits_for_launches,
     matrix(launching, letting_go).checks(rule::launch_outlives_executable)) {
  watch_releases();
  User user{use_buffer()};
  const User next{use_buffer()};
  std::optional<gl::Executable> exec = user.graph.instantiate();
  user.drop();
  cell[launching].run(*exec, [&] {
    cell[letting_go].value(exec, next.graph);
    gl::collect();
  });
  gl::drain();
  EXPECT_EQ(*user.fate, released_after(2));
}

CELL(lifetime, release_waits_for_launches_before_a_rebuild, matrix()) {
  watch_releases();
  User user{use_buffer()};
  std::optional<gl::Executable> exec = user.graph.instantiate();
  launch_twice(*exec, stream());
  exec->rebuild(user.graph);
  user.drop();
  exec.reset();
  gl::drain();
  EXPECT_EQ(*user.fate, released_after(2));
}

CELL(lifetime, synchronize_releases, matrix()) {
  watch_releases();
  User user{use_buffer()};
  user.graph.instantiate().launch(stream());
  user.drop();
  stream().synchronize();
  EXPECT_EQ(*user.fate, released_after(1));
}

// A callback must not call CUDA, so the free has to wait for a thread that may.
CELL(lifetime, buffer_dropped_in_a_callback_is_freed_later, matrix()) {
  watch_releases();
  std::optional<gl::Buffer> buffer{std::in_place, device(), 4};
  const Fate& fate = follow(buffer->address());
  const gl::Graph graph{device()};
  graph.add(gl::HostCall{[&] { buffer.reset(); }}, {graph.add(count_launch())});
  graph.instantiate().launch(stream());
  stream().synchronize();
  EXPECT_EQ(fate, released_after(1));
}

const Axis<Named<bool>> foreign_capture{"into", {{"new_graph", false}, {"existing_graph", true}}};

// As a library does that allocates while it is being captured, and ties that to the graph.
CELL(lifetime, foreign_user_object_outlives_the_launch,
     matrix(foreign_capture).checks(rule::graph_owns_references)) {
  watch_releases();
  Token token = make_token();
  const Fate& fate = follow(token.get());
  const auto scope = [&](gl::Capture& c) {
    CUgraph raw = nullptr;
    CUstreamCaptureStatus status{};
    gl::check(gl::driver().StreamGetCaptureInfo(stream().handle(), &status, nullptr, &raw, nullptr,
                                                nullptr, nullptr),
              "find the graph");
    CUuserObject object = nullptr;
    gl::check(gl::driver().UserObjectCreate(
                  &object, new Token{std::move(token)},
                  [](void* held) { delete static_cast<Token*>(held); }, 1,
                  CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
              "create a user object");
    gl::check(gl::driver().GraphRetainUserObject(raw, object, 1, CU_GRAPH_USER_OBJECT_MOVE),
              "give it to the graph");
    launch_directly(delay());
    c.add(count_launch());
  };
  gl::Graph graph{device()};
  if (cell[foreign_capture].value) {
    gl::capture_into(graph, stream(), scope);
  } else {
    graph = gl::capture(stream(), scope);
  }
  graph.clone().instantiate().launch(stream());
  graph = gl::Graph{device()};
  stream().synchronize();
  collect_until([&] { return now(fate) != alive; });
  EXPECT_EQ(now(fate), released_after(1));
}

}  // namespace
}  // namespace cts::scene
