// The ways to run a workload again, and who takes part when each is timed.
#pragma once

#include <vector>

#include "side.hpp"

namespace bench {

using Step = void (*)(Side& side);

struct Contender {
  const char* name;
  MakeSide* make;
  Step timed;
};

struct Route {
  const char* name;
  /// Timed in turn. Google Benchmark's own time is that of the last.
  std::vector<Contender> contenders;
  /// Before the clock starts.
  Step prepare = [](Side& /*side*/) {};
  /// What is still needed for the work to run.
  Step finish = [](Side& side) { side.launch(); };
  bool device_updatable = false;
};

namespace route {

extern const Route node;     ///< Edit nodes of the executable alone.
extern const Route patch;    ///< Edit nodes of the graph, and the same ones of the executable.
extern const Route whole;    ///< Edit the graph, then cuGraphExecUpdate.
extern const Route update;   ///< Edit the graph and let the library choose, against both of those.
extern const Route capture;  ///< Capture again, then cuGraphExecUpdate.
extern const Route recapture;  ///< The same, with raw launches in the library's capture.
extern const Route rebuild;    ///< Edit the graph, and instantiate again.
extern const Route redo;       ///< As `update` of all nodes, against raw `capture` and `rebuild`.
extern const Route device;     ///< Edit the executable from a kernel.
extern const Route stream;     ///< Use no graph.

extern const Route build;        ///< Add the nodes to a new graph.
extern const Route instantiate;  ///< Instantiate a new graph.
extern const Route launch;       ///< Launch an unchanged executable.

extern const Route borrowed_update;       ///< Update from a new graph that another library made.
extern const Route borrowed_instantiate;  ///< Instantiate such a graph.

}  // namespace route
}  // namespace bench
