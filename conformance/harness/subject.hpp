// A subject is what a cell puts its work through: the library, the bare driver or a Python
// library. Each lives in a folder of subjects/. Whatever a subject or the driver under it refuses
// throws graphlet::Error.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <graphlet/executable.hpp>
#include <optional>
#include <stdexcept>

#include "harness/op.hpp"

namespace cts {

/// What a graph library adds to the driver. Cells check each where a subject has it.
enum class Feature : std::uint8_t {
  reasons,         ///< A refusal says why.
  guards,          ///< It refuses what the driver would accept and get wrong.
  ownership,       ///< Graphs, executables and launches keep alive what they use.
  nested_capture,  ///< It captures a branch only within a capture of the graph around it.
};

/// The subject's API has no way to do this, so the cell is skipped.
struct Inexpressible : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The subject has failed by itself, and passes on no error of the driver's.
struct LibraryFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Storage;

/// One of a subject's streams.
enum class Lane : std::uint8_t { main, side, per_thread };

struct CaptureOptions {
  Lane lane = Lane::main;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  /// Finding a captured node takes a call. Without it, a node serves only for allocation().
  bool find_nodes = true;
};

using CaptureScope = std::function<void(const CaptureHandle&)>;
/// Calls that put one node's work in a capturing stream, past the subject.
using ForeignWork = std::function<void(CUstream)>;

class Subject {
 public:
  Subject() = default;
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  virtual ~Subject() = default;

  [[nodiscard]] virtual bool supports(Feature feature) const = 0;

  // What nodes use. Streams last for the process, the others as long as the subject.

  [[nodiscard]] virtual CUstream stream(Lane lane) = 0;
  [[nodiscard]] virtual gl::Event new_event() = 0;
  [[nodiscard]] virtual gl::Semaphore import(const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC& from) = 0;

  // Graphs. A node's handle follows it when its graph is moved, adopted or captured into another.

  [[nodiscard]] virtual GraphHandle new_graph() = 0;
  /// A graph that `fill` builds past the subject, which then takes it over.
  [[nodiscard]] virtual GraphHandle adopt(const std::function<void(const GraphHandle&)>& fill) = 0;
  [[nodiscard]] virtual GraphHandle clone(const GraphHandle& graph) = 0;
  /// With no initial value, a kernel must set it in each launch.
  [[nodiscard]] virtual ConditionHandle new_condition(const GraphHandle& graph,
                                                      std::optional<unsigned> initial) = 0;
  virtual NodeHandle add(const GraphHandle& graph, const op::Params& params,
                         const NodeHandles& after) = 0;
  virtual void remove(const NodeHandle& node) = 0;
  virtual void add_edge(const NodeHandle& from, const NodeHandle& to) = 0;
  virtual void remove_edge(const NodeHandle& from, const NodeHandle& to) = 0;

  // Nodes

  /// What the node holds now. `like` is what it was given, for what no call tells: the name of a
  /// function, the sizes of its arguments, and which handle stands for a condition.
  [[nodiscard]] virtual op::Params get(const NodeHandle& node, const op::Params& like) = 0;
  virtual void set(const NodeHandle& node, const op::Params& params) = 0;
  /// The graph of a child, or a branch of a conditional.
  [[nodiscard]] virtual GraphHandle body(const NodeHandle& node, std::size_t index) = 0;
  /// The memory of an allocation node.
  [[nodiscard]] virtual gl::Span allocation(const NodeHandle& node) = 0;
  /// What `original` became in a clone or a copied child of its graph.
  [[nodiscard]] virtual NodeHandle find(const GraphHandle& copy, const NodeHandle& original) = 0;

  // Capture

  [[nodiscard]] virtual GraphHandle capture(const CaptureOptions& options,
                                            const CaptureScope& scope) = 0;
  virtual void capture_into(const GraphHandle& graph, const NodeHandles& after,
                            const CaptureOptions& options, const CaptureScope& scope) = 0;
  /// By its stream call. A kind that has none is added after the stream's latest work.
  virtual NodeHandle enqueue(const CaptureHandle& capture, const op::Params& params) = 0;
  /// `params` tells what `work` uses.
  virtual NodeHandle enqueue_foreign(const CaptureHandle& capture, const op::Params& params,
                                     const ForeignWork& work) = 0;
  /// Replaces the nodes that the stream's next work will follow.
  virtual void set_dependencies(const CaptureHandle& capture, const NodeHandles& after) = 0;
  /// Brings the side stream into the capture, until join().
  [[nodiscard]] virtual CaptureHandle fork(const CaptureHandle& trunk) = 0;
  virtual void join(const CaptureHandle& trunk, const CaptureHandle& side) = 0;
  /// The graph so far.
  [[nodiscard]] virtual GraphHandle graph_of(const CaptureHandle& capture) = 0;

  // Executables

  [[nodiscard]] virtual ExecHandle instantiate(const GraphHandle& graph) = 0;
  virtual void upload(const ExecHandle& exec, Lane lane) = 0;
  virtual void launch(const ExecHandle& exec, Lane lane) = 0;
  virtual void update_node(const ExecHandle& exec, const NodeHandle& node,
                           const op::Params& params) = 0;
  /// Only the library has other routes than the whole.
  virtual gl::UpdateReport update(const ExecHandle& exec, const GraphHandle& graph,
                                  gl::Route route) = 0;
  virtual void set_enabled(const ExecHandle& exec, const NodeHandle& node, bool enabled) = 0;
  [[nodiscard]] virtual bool enabled(const ExecHandle& exec, const NodeHandle& node) = 0;

  // What a workload does to memory, for a subject that writes the cell down as a script.

  virtual void note_region(const Storage& /*storage*/, gl::Memory /*memory*/) {}
  virtual void note_fill(const Storage& /*storage*/, const void* /*bytes*/) {}
  virtual void note_wrong_byte(const Storage& /*storage*/, std::size_t /*offset*/,
                               unsigned /*expected*/) {}
};

}  // namespace cts
