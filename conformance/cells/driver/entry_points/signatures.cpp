// Each version of each graph and capture call, got in each way that a program gets it. A cell binds
// only its own call anew, so a failure is that call's.
#include <algorithm>
#include <stdexcept>

#include "binding/binding.hpp"
#include "binding/ways.hpp"
#include "cells/driver/entry_points/exercises.hpp"

namespace cts::raw {
namespace {

struct BoundBy {
  std::string_view name;
  Way way;
  std::vector<Capability> needs;
};

const Axis<BoundBy> bound_by{"by",
                             {
                                 {"lookup", {false, false}, {Capability::lookup}},
                                 {"lookup_per_thread", {false, true}, {Capability::lookup}},
                                 {"symbol", {true, false}, {Capability::symbols}},
                                 {"symbol_per_thread", {true, true}, {Capability::symbols}},
                             }};

/// Binds the cell's call to what its way gives for `version`, for as long as `rebinding` lives.
void bind_or_throw(Rebinding& rebinding, const Signature& signature, Way way, int version) {
  void* const address = version <= cu().version ? find_address(signature, way, version) : nullptr;
  if (address == nullptr) {
    // The symbol tells the version, and whether it is the per-thread one.
    throw graphlet::MissingEntryPoint{signature.symbol_for(way).c_str(), signature.version};
  }
  rebinding.bind(signature, way, address);
}

template <class Use>
struct VersionedCall {
  std::string name;  ///< "cuGraphAddNode_12020".
  const Signature* signature;
  Use use;
  std::vector<Capability> needs{};
};

std::string versioned_name(const Signature& signature) {
  return signature.name + "_" + std::to_string(signature.version);
}

using ExercisedCall = VersionedCall<std::function<void(Bench&)>>;

std::vector<ExercisedCall> exercised_calls() {
  std::vector<ExercisedCall> calls;
  for (const auto part : {graph_exercises, node_exercises, stream_exercises}) {
    for (const Exercise& exercise : part()) {
      for (const Signature& each : signatures()) {
        if (std::ranges::count(exercise.calls, each.name.substr(2)) == 0) continue;
        calls.push_back({versioned_name(each), &each, exercise.run, exercise.needs});
      }
    }
  }
  if (calls.size() != signatures().size()) {
    throw std::logic_error{"each graph and capture call needs exactly one exercise"};
  }
  return calls;
}

bool has_a_stream(const ExercisedCall& call) { return !call.signature->per_thread_symbol.empty(); }

const Axis<ExercisedCall>& exercised_call() {
  static const Axis<ExercisedCall> axis{"call", exercised_calls()};
  return axis;
}

CELL(driver, entry_point,
     matrix(exercised_call(), bound_by)
         .omit(bound_by.is("symbol_per_thread") && !exercised_call().where(has_a_stream),
               "a call without a stream has one symbol")
         .checks(rule::entry_point_has_its_signature)) {
  const ExercisedCall& call = cell[exercised_call()];
  const Signature& signature = *call.signature;
  const Way way = cell[bound_by].way;
  const auto exercise = [&](int version) {
    Rebinding rebinding;
    bind_or_throw(rebinding, signature, way, version);
    const std::string_view name = std::string_view{signature.name}.substr(2);
    Bench bench{way.per_thread && has_a_stream(call) ? name : ""};
    call.use(bench);
  };
  const int first = first_lookup_version(signature.version, way.per_thread);
  exercise(first);

  // A program may as well ask with the version of its own toolkit.
  const int latest = std::min(signature.last_version, cu().version);
  if (!testing::Test::HasFailure() && latest > first &&
      find_address(signature, way, latest) != find_address(signature, way, first)) {
    SCOPED_TRACE("asked for with version " + std::to_string(latest));
    exercise(latest);
  }
}

/// What the calls on the null stream use. It is made before any capture begins.
struct NullStreamOperands {
  Bench bench;
  Graph graph = bench.captured_fill(2);
  Exec exec = instantiate(graph);
};

using NullStreamCall = std::function<CUresult(NullStreamOperands&)>;

/// Ends the capture of the per-thread stream, if `begun` says that there is one.
CUresult end_per_thread_capture(CUresult begun, bool owns_graph) {
  if (begun != CUDA_SUCCESS) return begun;
  CUgraph graph{};
  CU_OK(StreamEndCapture(CU_STREAM_PER_THREAD, &graph));
  if (owns_graph) CU_OK(GraphDestroy(graph));
  return begun;
}

std::vector<VersionedCall<NullStreamCall>> null_stream_calls() {
  using Operands = NullStreamOperands;
  constexpr CUstreamCaptureMode relaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
  // clang-format off
  const std::vector<Named<NullStreamCall>> uses{
      {"cuGraphLaunch", [](Operands& x) { return cu().GraphLaunch(x.exec, nullptr); }},
      {"cuGraphUpload", [](Operands& x) { return cu().GraphUpload(x.exec, nullptr); }},
      {"cuMemsetD32Async", [](Operands& x) { return x.bench.fill(2).issue(nullptr); }},
      {"cuMemcpyAsync", [](Operands& x) {
         return cu().MemcpyAsync(x.bench.word(), x.bench.constant(2), 4, nullptr);
       }},
      {"cuLaunchHostFunc", [](Operands&) { return host_store(2).issue(nullptr); }},
      {"cuLaunchKernel", [](Operands&) {
         CUfunction function = Kernel{"nothing", {}}.typed().func;
         return cu().LaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
       }},
      {"cuLaunchKernelEx", [](Operands&) {
         const CUlaunchConfig config{1, 1, 1, 1, 1, 1};
         return cu().LaunchKernelEx(&config, Kernel{"nothing", {}}.typed().func, nullptr, nullptr);
       }},
      {"cuStreamIsCapturing", [](Operands&) {
         CUstreamCaptureStatus status{};
         return cu().StreamIsCapturing(nullptr, &status);
       }},
      {"cuStreamGetCaptureInfo", [](Operands&) {
         CUstreamCaptureStatus status{};
         cuuint64_t id = 0;
         return cu().StreamGetCaptureInfo(nullptr, &status, &id, nullptr, nullptr, nullptr, nullptr);
       }},
      {"cuStreamBeginCapture", [](Operands&) {
         return end_per_thread_capture(cu().StreamBeginCapture(nullptr, relaxed), true);
       }},
      {"cuStreamBeginCaptureToGraph", [](Operands&) {
         const Graph graph = new_graph();
         return end_per_thread_capture(
             cu().StreamBeginCaptureToGraph(nullptr, graph, nullptr, nullptr, 0, relaxed), false);
       }},
  };
  // clang-format on
  std::vector<VersionedCall<NullStreamCall>> calls;
  for (const Signature& each : signatures()) {
    for (const auto& [name, use] : uses) {
      if (name == each.name) calls.push_back({versioned_name(each), &each, use});
    }
  }
  return calls;
}

const Axis<VersionedCall<NullStreamCall>>& null_stream_call() {
  static const Axis<VersionedCall<NullStreamCall>> axis{"call", null_stream_calls()};
  return axis;
}

// The two default streams wait for each other, so no order tells them apart. A capture of a
// blocking stream does: it puts the legacy stream out of use, and leaves the per-thread one alone.
CELL(driver, null_stream,
     matrix(null_stream_call(), bound_by)
         .refused(bound_by.is("lookup", "symbol"), rule::null_stream_follows_binding)
         .checks(rule::null_stream_follows_binding)) {
  const auto& call = cell[null_stream_call()];
  NullStreamOperands operands;
  const Stream blocking = new_stream(CU_STREAM_DEFAULT);
  CU_OK(StreamBeginCapture(blocking, CU_STREAM_CAPTURE_MODE_RELAXED));
  const auto end_capture = [&] {
    CUgraph graph{};
    if (cu().StreamEndCapture(blocking, &graph) == CUDA_SUCCESS) CU_OK(GraphDestroy(graph));
    CU_OK(CtxSynchronize());
  };
  try {
    Rebinding rebinding;
    const Way way = cell[bound_by].way;
    bind_or_throw(rebinding, *call.signature, way,
                  first_lookup_version(call.signature->version, way.per_thread));
    judge(cell, call.use(operands));
  } catch (...) {
    end_capture();
    throw;
  }
  end_capture();
}

}  // namespace
}  // namespace cts::raw
