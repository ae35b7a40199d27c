// Each kind of stream, and each way to learn that a launch has ended.
#include <chrono>
#include <optional>
#include <thread>

#include "cells/scale/workspace.hpp"

namespace cts::scale {
namespace {

struct StreamKind {
  std::string_view name;
  std::optional<CUstream> builtin;
  unsigned flags = CU_STREAM_DEFAULT;
};

const std::vector<StreamKind> stream_kinds{{"created"},
                                           {"non_blocking", {}, CU_STREAM_NON_BLOCKING},
                                           {"legacy", CU_STREAM_LEGACY},
                                           {"null", CUstream{}},
                                           {"per_thread", CU_STREAM_PER_THREAD}};
const Axis<StreamKind> stream_axis{"stream", stream_kinds};
const Axis<StreamKind> other_stream_axis{"other", stream_kinds};

class OpenStream {
 public:
  explicit OpenStream(const StreamKind& kind)
      : created_{kind.builtin ? raw::Stream{} : raw::new_stream(kind.flags)},
        handle_{kind.builtin.value_or(created_)} {}
  operator CUstream() const { return handle_; }

 private:
  raw::Stream created_;
  CUstream handle_;
};

/// Called as soon as the stream's work is known to have ended.
using Then = std::function<void()>;

void poll_until_done(const std::function<CUresult()>& query) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{10};
  CUresult result = query();
  for (; result == CUDA_ERROR_NOT_READY && std::chrono::steady_clock::now() < deadline;
       result = query()) {
    std::this_thread::yield();
  }
  graphlet::check(result, "poll until the work has ended");
}

raw::Event event_at_end(CUstream stream) {
  raw::Event event = raw::new_event();
  CU_OK(EventRecord(event, stream));
  return event;
}

void wait_for_stream(CUstream stream, const Then& then) {
  CU_OK(StreamSynchronize(stream));
  then();
}

void wait_for_event(CUstream stream, const Then& then) {
  const raw::Event event = event_at_end(stream);
  CU_OK(EventSynchronize(event));
  then();
}

void wait_for_event_node(CUstream stream, const Then& then) {
  const raw::Event event = raw::new_event();
  const raw::Exec exec = raw::instantiate(graph_of(raw::EventRecord{event}));
  CU_OK(GraphLaunch(exec, stream));
  CU_OK(EventSynchronize(event));
  then();
  CU_OK(StreamSynchronize(stream));  // The launch may outlast its event.
}

void wait_for_context(CUstream /*stream*/, const Then& then) {
  CU_OK(CtxSynchronize());
  then();
}

void poll_stream(CUstream stream, const Then& then) {
  poll_until_done([&] { return raw::cu().StreamQuery(stream); });
  then();
}

void poll_event(CUstream stream, const Then& then) {
  const raw::Event event = event_at_end(stream);
  poll_until_done([&] { return raw::cu().EventQuery(event); });
  then();
}

void wait_by_copy(CUstream /*stream*/, const Then& then) {
  std::uint32_t word = 0;
  const CUdeviceptr unrelated = lasting_memory("device", "unrelated", sizeof word);
  CU_OK(Memcpy(reinterpret_cast<CUdeviceptr>(&word), unrelated, sizeof word));
  then();
}

void wait_in_other_stream(CUstream stream, const Then& then) {
  const raw::Stream other = raw::new_stream();
  CU_OK(StreamWaitEvent(other, event_at_end(stream), 0));
  wait_for_stream(other, then);
}

void wait_in_host_function(CUstream stream, const Then& then) {
  const CUhostFn call = [](void* function) { (*static_cast<Then*>(function))(); };
  CU_OK(LaunchHostFunc(stream, call, const_cast<Then*>(&then)));
  CU_OK(StreamSynchronize(stream));
}

const Axis<Named<void (*)(CUstream, const Then&)>> wait_axis{
    "wait",
    {{"stream", wait_for_stream},
     {"event", wait_for_event},
     {"event_node", wait_for_event_node},
     {"context", wait_for_context},
     {"stream_poll", poll_stream},
     {"event_poll", poll_event},
     {"blocking_copy", wait_by_copy},
     {"other_stream", wait_in_other_stream},
     {"host_function", wait_in_host_function}}};

/// Work that writes memory which the host can read.
struct HostWrite {
  std::string_view name;
  Writer writer;
  std::string_view memory;
  std::vector<Capability> needs{};
};

const Axis<HostWrite> host_write_axis{
    "node",
    {{"copy_to_pinned", Writer::copy, "pinned"},
     {"copy_3d_to_pinned", Writer::copy_3d, "pinned"},
     {"copy_to_registered", Writer::copy, "registered", {Capability::host_register}},
     {"copy_to_pageable", Writer::copy, "pageable"},
     {"kernel_to_pinned", Writer::kernel, "pinned"},
     {"kernel_to_managed", Writer::kernel, "managed", {Capability::managed_memory}},
     {"memset_to_pinned", Writer::memset, "pinned"},
     {"host", Writer::host, "pageable"}}};

CELL(driver, wait,
     matrix(stream_axis, wait_axis, host_write_axis, path_axis, route_axis)
         .omit(stream_axis.is("non_blocking") && wait_axis.is("blocking_copy"),
               "the copy does not wait for that stream")
         .omit(!(path_axis.is("typed") && route_axis.is("replay")) &&
                   !(stream_axis.is("created") && host_write_axis.is("copy_to_pinned")),
               "one stream and one node are crossed with the paths and routes")
         .checks(rule::launches_are_ordered)) {
  constexpr std::size_t bytes = 64;
  Workspace space;
  const OpenStream stream{cell[stream_axis]};
  const HostWrite& node = cell[host_write_axis];
  const auto wait = cell[wait_axis].value;
  Mirror& in = space.memory(node.writer == Writer::host ? "pinned" : "device", "input", 4 * bytes);
  Mirror& out = space.memory(node.memory, "output", 4 * bytes);
  const auto plan_for = [&](std::size_t slot) {
    return Plan{space.write(node.writer, {out, slot * bytes}, {in, slot * bytes}, bytes, slot)};
  };
  const Route route = cell[route_axis].value;
  Plan first_plan = plan_for(0);
  const Plan second_plan = plan_for(1);
  Instance first{first_plan, cell[path_axis].value, route};
  const Instance second{second_plan, cell[path_axis].value};

  for (const bool again : {false, true}) {
    if (again && route != Route::replay) first.change(first_plan = plan_for(2));
    out.overwrite();
    issue(raw::delay(), stream);
    in.refill(stream);
    first.launch(stream);
    second.launch(stream);
    run_model(first_plan);
    run_model(second_plan);
    Bytes seen;
    wait(stream, [&] { seen = out.peek(); });
    EXPECT_EQ(out.difference(seen), "") << "after the wait for two launches";

    out.overwrite();
    for (const auto later : {wait, wait_for_stream, wait_for_context}) later(stream, [] {});
    EXPECT_EQ(out.difference(out.peek()), "") << "a later wait wrote the memory again";
  }
}

// The legacy stream waits for each blocking stream, and they wait for it.
CELL(driver, launch_beside_legacy_stream,
     matrix(stream_axis, other_stream_axis)
         .omit(stream_axis.is("non_blocking") || other_stream_axis.is("non_blocking") ||
                   !(stream_axis.is("legacy", "null") || other_stream_axis.is("legacy", "null")),
               "nothing orders those two")
         .checks(rule::launches_are_ordered)) {
  constexpr std::size_t bytes = 64;
  Workspace space;
  const OpenStream stream{cell[stream_axis]};
  const OpenStream other{cell[other_stream_axis]};
  Mirror& in = space.memory("device", "input", bytes);
  Mirror& out = space.memory("device", "output", bytes);
  Plan plan{delay_step()};
  append(plan, space.write(Writer::copy, {out}, {in}, bytes, 0));
  const Instance instance{plan, Path::typed};
  for (const char* const launch : {"first", "second"}) {
    for (int i = 0; i < 3; ++i) issue(raw::delay(), other);  // Longer than the graph's own.
    in.refill(other);
    out.refill(other);
    instance.launch(stream);
    run_model(plan);
    EXPECT_EQ(out.difference(out.download(other)), "") << "in the " << launch << " launch";
  }
}

}  // namespace
}  // namespace cts::scale
