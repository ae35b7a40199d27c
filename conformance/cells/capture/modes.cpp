// Which calls a capture forbids, by its mode and their thread, and that the library makes none.
#include <optional>

#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"
#include "kernels/kernels.hpp"

namespace cts::scene {
namespace {

const Axis<Named<gl::CaptureMode>> capture_mode{"mode",
                                                {{"global", gl::CaptureMode::global},
                                                 {"thread_local", gl::CaptureMode::this_thread},
                                                 {"relaxed", gl::CaptureMode::relaxed}}};

void on_this_thread(const std::function<void()>& call) { call(); }
const Axis<Named<void (*)(const std::function<void()>&)>> calling_thread{
    "thread", {{"same", on_this_thread}, {"other", on_another_thread}}};

void allocate_directly() {
  device().make_current();
  CUdeviceptr address = 0;
  gl::check(gl::driver().MemAlloc(&address, 64), "allocate");
  after_cell([address] { gl::driver().MemFree(address); });
}

/// Each concerns only work outside the capture.
const Axis<Named<void (*)(const gl::Event&)>> unsafe_call{
    "call",
    {{"allocate", [](const gl::Event&) { allocate_directly(); }},
     {"stream_synchronize", [](const gl::Event&) { side_stream().synchronize(); }},
     {"stream_query", [](const gl::Event&) { static_cast<void>(side_stream().done()); }},
     {"event_synchronize", [](const gl::Event& event) { event.synchronize(); }},
     {"event_query", [](const gl::Event& event) { static_cast<void>(event.done()); }}}};

Matrix unsafe_calls() {
  const Predicate watched =
      capture_mode.is("global") || (capture_mode.is("thread_local") && calling_thread.is("same"));
  return matrix(capture_mode, calling_thread, unsafe_call)
      .refused(watched && unsafe_call.is("allocate"), rule::unsafe_calls_follow_mode)
      .open(watched, "allocation is the only call that the documentation names as unsafe")
      .checks(rule::unsafe_calls_follow_mode);
}

// A refused call invalidates the capture, and an accepted one leaves no mark on it.
CELL(capture, unsafe_call, unsafe_calls()) {
  const Trace trace;
  const gl::Event event{device()};
  side_stream().record(event);

  std::string call_error;
  const auto scope = [&](gl::Capture& c) {
    c.add(trace.step(1));
    cell[calling_thread].value(
        [&] { call_error = error_of([&] { cell[unsafe_call].value(event); }); });
  };
  std::optional<gl::Graph> graph;
  const std::string capture_error =
      error_of([&] { graph = gl::capture(stream(), scope, cell[capture_mode].value); });

  if (cell.is_open()) note("verdict", call_error.empty() ? "accepted" : "refused");
  if (cell.refusal() != nullptr || (cell.is_open() && !call_error.empty())) {
    EXPECT_TRUE(holds(call_error, "STREAM_CAPTURE_UNSUPPORTED"));
    EXPECT_TRUE(holds(capture_error, "a call that capture forbids*STREAM_CAPTURE_INVALIDATED"));
  } else {
    ASSERT_EQ(call_error + capture_error, "");
    EXPECT_EQ(trace.run(*graph), "1");
  }
}

CELL(capture, default_mode_is_thread_local, matrix().checks(rule::unsafe_calls_follow_mode)) {
  const Trace trace;
  const gl::Graph graph = gl::capture(stream(), [&](gl::Capture& c) {
    on_another_thread(allocate_directly);
    c.add(trace.step(1));
  });
  EXPECT_EQ(trace.run(graph), "1");
  EXPECT_ERROR("STREAM_CAPTURE_UNSUPPORTED",
               gl::capture(stream(), [](gl::Capture&) { allocate_directly(); }));
}

/// What a program may have in hand when a capture begins: here, with a launch in flight.
struct Bystanders {
  Bystanders() { exec->launch(side_stream()); }
  /// Leaves the launch as the last user of the old buffer.
  void update(gl::Route route) {
    node.set_argument(0, gl::Buffer{device(), 4});
    exec->update(graph, route);
  }

  gl::Graph graph{device()};
  gl::NodeOf<gl::Kernel> node = graph.add(Word{}.store(1), {graph.add(delay())});
  std::optional<gl::Executable> exec = graph.instantiate();
};

struct LibraryCall {
  std::string_view name;
  void (*make)(Bystanders&);
  std::vector<Capability> needs{};
};

template <gl::Memory Type>
void make_and_drop_buffer(Bystanders& /*unused*/) {
  const gl::Buffer buffer{device(), 64, Type};
}

// clang-format off
const Axis<LibraryCall> library_call{"call", {
    {"device_buffer", make_and_drop_buffer<gl::Memory::device>},
    {"pool_buffer", make_and_drop_buffer<gl::Memory::pool>, {Capability::memory_pools}},
    {"vmm_buffer", make_and_drop_buffer<gl::Memory::vmm>, {Capability::virtual_memory}},
    {"managed_buffer", make_and_drop_buffer<gl::Memory::managed>, {Capability::managed_memory}},
    {"pinned_buffer", make_and_drop_buffer<gl::Memory::pinned>},
    {"registered_buffer", make_and_drop_buffer<gl::Memory::registered>, {Capability::host_register}},
    {"pitched_buffer", [](Bystanders&) { static_cast<void>(gl::Buffer::pitched(device(), 16, 2)); }},
    {"array", [](Bystanders&) { const gl::Array array{device(), {.width = 16}}; }},
    {"event", [](Bystanders&) { const gl::Event event{device()}; }},
    {"stream", [](Bystanders&) { const gl::Stream stream{device()}; }},
    {"module", [](Bystanders&) { static_cast<void>(gl::Module{device(), kernel_image()}.function("add")); }},
    {"clone", [](Bystanders& b) { static_cast<void>(b.graph.clone()); }},
    {"read_back", [](Bystanders& b) { static_cast<void>(b.graph.dot()); }},
    {"graph_handle", [](Bystanders& b) { static_cast<void>(b.graph.handle()); }},
    {"instantiate", [](Bystanders& b) { static_cast<void>(b.graph.instantiate()); }},
    {"upload", [](Bystanders& b) { b.exec->upload(side_stream()); }},
    {"launch", [](Bystanders& b) { b.exec->launch(side_stream()); }},
    {"disable", [](Bystanders& b) { b.exec->set_enabled(b.node, false); }},
    {"patch", [](Bystanders& b) { b.update(gl::Route::patch); }},
    {"whole_update", [](Bystanders& b) { b.update(gl::Route::whole); }},
    {"rebuild", [](Bystanders& b) { b.update(gl::Route::rebuild); }},
    {"rebuilt_handle", [](Bystanders& b) { b.update(gl::Route::rebuild); static_cast<void>(b.exec->handle()); }},
    {"destroy_executable", [](Bystanders& b) { b.exec.reset(); }},
    {"drain", [](Bystanders& b) { b.update(gl::Route::patch); gl::drain(); }},
}};
// clang-format on

// Global is the strictest mode. Only a wait or a query that the caller asks for may disturb it.
CELL(capture, survives_library_call, matrix(library_call, calling_thread)) {
  const Trace trace;
  Bystanders bystanders;
  const auto scope = [&](gl::Capture& c) {
    c.add(trace.step(1));
    cell[calling_thread].value([&] { cell[library_call].make(bystanders); });
    c.add(trace.step(2));
  };
  const gl::Graph graph = gl::capture(stream(), scope, gl::CaptureMode::global);
  EXPECT_EQ(graph.nodes().size(), 2U);
  EXPECT_EQ(trace.run(graph), "12");
}

// The library relaxes the thread's mode for its own calls, and must not leave it so.
CELL(capture, stays_strict_after_library_call, matrix().checks(rule::unsafe_calls_follow_mode)) {
  prepare_scene();
  EXPECT_ERROR("cannot allocate (" + gl::result_name(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
               gl::capture(stream(), [](gl::Capture&) {
                 const gl::Buffer allowed{device(), 64};
                 allocate_directly();
               }));
}

}  // namespace
}  // namespace cts::scene
