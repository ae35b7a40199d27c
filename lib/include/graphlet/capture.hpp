// Stream capture as a scope. However the scope ends, its streams can be used again and an existing
// graph is intact.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <graphlet/graph.hpp>
#include <graphlet/stream.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace graphlet {

namespace detail {
struct Access;
struct Recording;
}  // namespace detail

/// Whose unsafe calls, such as cuMemAlloc, are refused and invalidate the capture.
enum class CaptureMode : std::uint8_t {
  global,       ///< Every thread's.
  this_thread,  ///< This thread's: CUDA's thread-local mode.
  relaxed,      ///< Nobody's.
};

/// One stream of a capture in progress. It throws when used after the scope.
class Capture {
 public:
  /// Issues the work on the stream, as an uncaptured program would, and returns its node. Kinds
  /// that have no stream call are added to the graph after the stream's latest work. Throws as
  /// GraphView::add() does, and once the capture has been invalidated.
  template <class Kind>
  NodeOf<Kind> add(Kind params) const {
    if constexpr (std::same_as<Kind, Kernel>) {
      return NodeOf<Kind>{add_kernel(params)};
    } else {
      return NodeOf<Kind>{add(Params{std::move(params)})};
    }
  }
  Node add(Params params) const;

  /// The stream, for work of your own or of another library. Name its buffers with keep().
  [[nodiscard]] const Stream& stream() const noexcept { return stream_; }
  template <class... Things>
  void keep(const Things&... things) const {
    (graph().keep(things), ...);
  }

  /// Brings `side` into the capture, after this stream's work so far. The scope's end joins it.
  [[nodiscard]] Capture fork(const Stream& side) const;
  /// Puts this stream's next work after the other's work so far. Throws if the other is of
  /// another capture.
  void join(const Capture& other) const;

  /// The nodes that the next work on this stream will run after.
  [[nodiscard]] std::vector<Dependency> dependencies() const;
  void set_dependencies(const detail::After& after) const;

  /// As GraphView::condition(), in the stream's context.
  [[nodiscard]] Condition condition(std::optional<unsigned> initial = 0) const {
    return graph().condition(initial, context_);
  }
  /// The graph so far.
  [[nodiscard]] GraphView graph() const;

 private:
  friend detail::Recording;
  Capture(std::shared_ptr<detail::Recording> recording, Stream stream);
  // These move from `params`.
  template <class Kind>
  [[nodiscard]] Node add_kind(Kind& params) const;
  [[nodiscard]] Node add_kernel(Kernel& params) const;

  std::shared_ptr<detail::Recording> recording_;
  Stream stream_;
  CUcontext context_ = nullptr;
};

using CaptureScope = std::function<void(Capture&)>;

/// Records what `scope` issues. Nodes that it returned stay valid in the result. An exception from
/// the scope passes through; a capture that the driver invalidated throws Error.
[[nodiscard]] Graph capture(const Stream& stream, const CaptureScope& scope,
                            CaptureMode mode = CaptureMode::this_thread);

/// Records `scope` and adds its work to an existing graph or a branch, after the given nodes.
/// Returns the nodes that it added, in order; those that the scope saw throw when used. What the
/// scope keeps lives as long as any of these nodes.
///
/// The driver destroys the target of a failed capture, so this captures a temporary graph and
/// copies it.
/// It refuses what cannot be copied: memory nodes, opaque nodes and foreign conditionals.
/// If the driver fails during the copy and will not undo a step, the error says what is left.
std::vector<Node> capture_into(const GraphView& target, const Stream& stream,
                               const CaptureScope& scope, const detail::After& after = {},
                               CaptureMode mode = CaptureMode::this_thread);

}  // namespace graphlet
