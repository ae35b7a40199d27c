// Owners, shorthands and assertions for cells that call the driver table directly.
#pragma once

#include <gtest/gtest.h>

#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <utility>
#include <vector>

#include "harness/matrix.hpp"
#include "harness/rules.hpp"

/// The call, as `GraphCreate(&graph, 0)`, must succeed. Otherwise the cell ends.
#define CU_OK(call) ::cts::raw::require_success(::cts::raw::cu().call, #call, __FILE__, __LINE__)

/// The result must be an error. The documentation names none, so the cell only notes which.
#define EXPECT_REFUSED(result) ::cts::raw::expect_refused(result, #result, __FILE__, __LINE__)

/// The result must be the one that the documentation names.
#define EXPECT_RESULT(result, expected) \
  ::cts::raw::expect_result(result, expected, #result, __FILE__, __LINE__)

namespace cts::raw {

void require_success(CUresult result, const char* call, const char* file, int line);
void expect_refused(CUresult result, const char* call, const char* file, int line);
void expect_result(CUresult result, CUresult expected, const char* call, const char* file,
                   int line);

/// Holds `result` against what the documentation says of `cell`, and notes an open verdict.
/// Returns whether the driver accepted.
bool judge(const Cell& cell, CUresult result);

inline const graphlet::Driver& cu() { return graphlet::driver(); }
/// The context in which every cell starts.
[[nodiscard]] CUcontext context();
[[nodiscard]] CUdevice device();

/// Owns a handle, and passes for it.
template <typename Handle, auto Destroy>
class Owned {
 public:
  Owned() = default;
  explicit Owned(Handle handle) : handle_{handle} {}
  Owned(Owned&& other) noexcept : handle_{other.release()} {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    try {
      if (handle_ != Handle{}) EXPECT_RESULT((cu().*Destroy)(handle_), CUDA_SUCCESS);
    } catch (const graphlet::MissingEntryPoint& missing) {
      ADD_FAILURE() << missing.what();
    }
  }

  operator Handle() const { return handle_; }
  /// For the call that creates the handle.
  Handle* out() { return &handle_; }
  Handle release() { return std::exchange(handle_, Handle{}); }

 private:
  Handle handle_{};
};

using Graph = Owned<CUgraph, &graphlet::Driver::GraphDestroy>;
using Exec = Owned<CUgraphExec, &graphlet::Driver::GraphExecDestroy>;
using Stream = Owned<CUstream, &graphlet::Driver::StreamDestroy>;
using Event = Owned<CUevent, &graphlet::Driver::EventDestroy>;
using Nodes = std::vector<CUgraphNode>;

[[nodiscard]] Graph new_graph();
[[nodiscard]] Stream new_stream(unsigned flags = CU_STREAM_NON_BLOCKING);
[[nodiscard]] Event new_event();
/// Two streams that last for the process. A cell leaves them idle and not capturing.
[[nodiscard]] CUstream main_stream();
[[nodiscard]] CUstream side_stream();

[[nodiscard]] Exec instantiate(CUgraph graph, cuuint64_t flags = 0);
/// These give only the verdict, and destroy what they made.
[[nodiscard]] CUresult try_instantiate(CUgraph graph, cuuint64_t flags = 0);
[[nodiscard]] Graph clone_of(CUgraph graph);
[[nodiscard]] CUresult try_clone(CUgraph graph);
[[nodiscard]] CUresult try_embed(CUgraph child);
[[nodiscard]] CUresult try_update(CUgraphExec exec, CUgraph graph);

struct Edges {
  Nodes from;
  std::vector<CUgraphEdgeData> data;
};

[[nodiscard]] Nodes nodes_of(CUgraph graph);
[[nodiscard]] Edges edges_into(CUgraphNode node);
[[nodiscard]] Nodes dependencies_of(CUgraphNode node);
[[nodiscard]] std::size_t edge_count(CUgraph graph);
[[nodiscard]] CUgraphNodeType type_of(CUgraphNode node);
[[nodiscard]] CUgraph graph_in(CUgraphNode child);

/// Parameters of that type, with every other byte zero.
[[nodiscard]] CUgraphNodeParams blank(CUgraphNodeType type);
[[nodiscard]] CUresult try_add(CUgraph graph, CUgraphNodeParams params, const Nodes& after = {});
/// With cuGraphAddNode, which writes its results to `params`.
CUgraphNode add_node(CUgraph graph, CUgraphNodeParams& params, const Nodes& after = {});
CUgraphNode add_empty(CUgraph graph, const Nodes& after = {});
[[nodiscard]] CUresult try_link(CUgraph graph, CUgraphNode from, CUgraphNode to,
                                const CUgraphEdgeData& data = {});
void link(CUgraph graph, CUgraphNode from, CUgraphNode to, const CUgraphEdgeData& data = {});

inline constexpr CUgraphEdgeData programmatic_edge{
    .from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
    .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};

struct Allocation {
  CUgraphNode node;
  CUdeviceptr address;
};
[[nodiscard]] CUgraphNodeParams allocation_params(std::size_t bytes);
Allocation add_allocation(CUgraph graph, std::size_t bytes, const Nodes& after = {});
CUgraphNode add_free(CUgraph graph, CUdeviceptr address, const Nodes& after = {});

/// A condition that starts each launch with `value`.
[[nodiscard]] CUgraphConditionalHandle new_condition(CUgraph graph, unsigned value);

struct Conditional {
  CUgraphNode node;
  std::vector<CUgraph> bodies;
};
[[nodiscard]] CUgraphNodeParams conditional_params(CUgraphConditionalHandle condition,
                                                   CUgraphConditionalNodeType type,
                                                   unsigned bodies);
Conditional add_conditional(CUgraph graph, CUgraphConditionalHandle condition,
                            CUgraphConditionalNodeType type = CU_GRAPH_COND_TYPE_IF,
                            unsigned bodies = 1, const Nodes& after = {});

/// A capture that ends with its scope at the latest, so that a failed cell leaves none behind.
class Capture {
 public:
  explicit Capture(CUstream stream, CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  /// Into `graph`, which stays the caller's.
  Capture(CUstream stream, CUgraph graph, const Nodes& after = {},
          CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  ~Capture();
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  /// The new graph, or none after a capture into an existing one.
  Graph end();
  /// Gives only the verdict, and checks that an error comes without a graph.
  [[nodiscard]] CUresult try_end();

 private:
  CUstream stream_;
  CUgraph target_ = nullptr;
  bool ended_ = false;
};

[[nodiscard]] CUstreamCaptureStatus capture_status(CUstream stream);
/// The graph that `stream` is capturing into.
[[nodiscard]] CUgraph capture_graph(CUstream stream);

/// Sets this thread's capture mode for a scope.
class ThreadMode {
 public:
  explicit ThreadMode(CUstreamCaptureMode mode) : other_{mode} {
    CU_OK(ThreadExchangeStreamCaptureMode(&other_));
  }
  ~ThreadMode() { EXPECT_RESULT(cu().ThreadExchangeStreamCaptureMode(&other_), CUDA_SUCCESS); }
  ThreadMode(const ThreadMode&) = delete;
  ThreadMode& operator=(const ThreadMode&) = delete;

  [[nodiscard]] CUstreamCaptureMode previous() const { return other_; }

 private:
  CUstreamCaptureMode other_;
};

}  // namespace cts::raw
