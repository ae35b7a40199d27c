// Stream capture, and the calls that conflict with it.
#pragma once

#include <set>
#include <thread>

#include "reference/operation.hpp"

namespace reference {

struct Graph;
struct Stream;

/// The nodes on which a stream's next node will depend, and the data of each edge.
struct Frontier {
  /// Adds a node, unless it is there.
  void add(CUgraphNode node, CUgraphEdgeData edge);

  std::vector<CUgraphNode> nodes;
  std::vector<CUgraphEdgeData> edges;
};

struct Capture {
  [[nodiscard]] bool is_active() const { return status == CU_STREAM_CAPTURE_STATUS_ACTIVE; }

  /// Refuses if the capture has been invalidated.
  void check_active() const;

  /// Spoils the capture, without refusing the call that did it.
  void spoil(const char* reason);

  /// Spoils the capture, and refuses the call that did it.
  [[noreturn]] void invalidate(CUresult code, const char* reason);

  cuuint64_t id = 0;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;  ///< NONE once it has ended.
  CUstreamCaptureMode mode{};
  std::thread::id thread;
  std::shared_ptr<Graph> graph;
  bool owns_graph = false;
  std::vector<Stream*> streams;      ///< The first is the one that began it.
  std::set<CUgraphNode> loose_ends;  ///< Captured nodes that nothing captured follows yet.
  std::string spoiled_by;
};

/// Adds a node behind the frontier of a capturing stream, and makes it the frontier.
void capture_node(Stream& stream, const OperationPtr& operation);

/// Makes `stream` wait for a `frontier` of `capture`, and so take part in it.
void join_capture(Stream& stream, const std::shared_ptr<Capture>& capture,
                  const Frontier& frontier);

/// Takes a stream that is being destroyed out of its capture.
void abandon_capture(Stream& stream);

/// Refuses, and invalidates the capture, if `stream` is capturing.
void forbid_in_capture(const Stream& stream, const char* reason);

/// Refuses, and invalidates them, if this thread's mode and any captures forbid unsafe calls.
void potentially_unsafe_call();

/// Refuses, and invalidates them, if any blocking streams are capturing.
void conflict_with_blocking_captures();

/// Refuses, and invalidates them, if there are any captures.
void conflict_with_every_capture();

}  // namespace reference
