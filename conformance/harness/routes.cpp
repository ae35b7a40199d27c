#include "harness/routes.hpp"

#include <algorithm>
#include <graphlet/driver.hpp>

#include "harness/properties.hpp"

namespace cts {
namespace {

/// A layer that counts the updates that the driver itself refuses.
class RefusalCounter {
 public:
  RefusalCounter() {
    below = gl::driver();
    refusals = 0;
    gl::Driver layer = below;
    count<&gl::Driver::GraphExecNodeSetParams>(layer);
    count<&gl::Driver::GraphExecKernelNodeSetParams>(layer);
    count<&gl::Driver::GraphExecMemcpyNodeSetParams>(layer);
    count<&gl::Driver::GraphExecMemsetNodeSetParams>(layer);
    count<&gl::Driver::GraphExecUpdate>(layer);
    gl::use_driver(layer);
  }
  RefusalCounter(const RefusalCounter&) = delete;
  RefusalCounter& operator=(const RefusalCounter&) = delete;
  ~RefusalCounter() { gl::use_driver(below); }

  static inline int refusals = 0;

 private:
  template <auto entry>
  static void count(gl::Driver& layer) {
    layer.*entry = [](auto... in) {
      const CUresult result = (below.*entry)(in...);
      refusals += result == CUDA_SUCCESS ? 0 : 1;
      return result;
    };
  }
  static inline gl::Driver below;
};

/// Why an update could not be made in place; empty if it was.
struct Attempt {
  std::optional<std::string> refusal;
  bool rebuilt = false;
};

Attempt attempt_update(Subject& subject, const ExecHandle& executable, const GraphHandle& graph,
                       gl::Route route) {
  const gl::UpdateReport report = subject.update(executable, graph, route);
  if (!subject.supports(Feature::guards)) return {};
  note("route", gl::name(report.method));
  if (report.method == gl::Method::rebuilt) {
    EXPECT_EQ(route, gl::Route::cheapest) << "it was rebuilt unasked";
    return {report.reason, true};
  }
  EXPECT_EQ(gl::name(report.method), route == gl::Route::patch ? "patched" : "updated");
  return {};
}

Attempt attempt_change(Workload& work, const Path& path, const UpdateRoute& route,
                       const Built& built, const ExecHandle& executable) {
  // Whatever fails before the executable is touched is no refusal, but a failure of the cell.
  Subject& subject = work.subject();
  GraphHandle graph = built.graph;
  op::Params changed;
  if (route.edits) {
    subject.set(built.edited().node, work.params(Version::changed));
  } else if (route.route) {
    graph = work.graph(path, Version::changed);
  } else {
    changed = work.params(Version::changed);
  }
  try {
    if (route.route) return attempt_update(subject, executable, graph, *route.route);
    subject.update_node(executable, built.edited().node, changed);
    return {};
  } catch (const gl::Error& error) {
    if (!is_refusal(subject, error)) throw;
    EXPECT_NE(route.route, gl::Route::cheapest) << error.what();
    return {error.what()};
  }
}

void judge(const Attempt& attempt, const ExpectedUpdate& expected, const Subject& subject) {
  using Verdict = ExpectedUpdate::Verdict;
  note("verdict", attempt.refusal ? "refused" : "accepted");
  if (!attempt.refusal) {
    EXPECT_TRUE(expected.verdict == Verdict::accepted || expected.verdict == Verdict::open)
        << "the change was made in place, and must not be";
    return;
  }
  const std::string& refusal = *attempt.refusal;
  EXPECT_NE(expected.verdict, Verdict::accepted) << "a legal change was refused: " << refusal;
  if (subject.supports(Feature::reasons)) {
    EXPECT_NE(refusal.find(expected.reason), std::string::npos)
        << '"' << refusal << "\" does not say \"" << expected.reason << '"';
  }
  if (!subject.supports(Feature::guards)) return;
  if (expected.verdict == Verdict::guarded) {
    note("guard", "library");
    EXPECT_EQ(RefusalCounter::refusals, 0) << "the driver was asked: " << refusal;
  } else {
    EXPECT_GT(RefusalCounter::refusals, 0) << "the refusal is not the driver's own: " << refusal;
  }
}

}  // namespace

const Axis<UpdateRoute> axis::route{"route",
                                    {
                                        {"node", false, std::nullopt},
                                        {"patch", true, gl::Route::patch},
                                        {"whole", false, gl::Route::whole},
                                        {"cheapest", false, gl::Route::cheapest},
                                    }};

const UpdateRoute& route_named(std::string_view name) {
  return *std::ranges::find(axis::route.entries(), name, &UpdateRoute::name);
}

ExpectedUpdate ExpectedUpdate::of(const Cell& cell, std::string reason) {
  return {cell.refusal() != nullptr ? Verdict::refused
          : cell.is_open()          ? Verdict::open
                                    : Verdict::accepted,
          std::move(reason)};
}

bool is_refusal(const Subject& subject, const gl::Error& error) {
  if (dynamic_cast<const gl::MissingEntryPoint*>(&error) != nullptr) return false;
  return subject.supports(Feature::reasons) || error.code() != CUDA_ERROR_NOT_SUPPORTED;
}

void check_update(Workload& work, const Path& path, const UpdateRoute& route,
                  const ExpectedUpdate& expected) {
  Subject& subject = work.subject();
  // A library keeps records of the graph, which an update may spoil, so there it is read back. A
  // driver's graph is tried again instead, which takes no other calls than the cell has made.
  const bool guards = subject.supports(Feature::guards);
  const Built built =
      guards || !route.route ? work.build(path) : Built{Targets{}, work.graph(path)};
  Target definition = built.edited();
  if (guards) definition.given = subject.get(definition.node, definition.given);
  ExecHandle executable = subject.instantiate(built.graph);
  ASSERT_TRUE(work.runs_as(Version::original, executable)) << "before the update";

  std::optional<RefusalCounter> counter;
  if (guards) counter.emplace();
  const Attempt attempt = attempt_change(work, path, route, built, executable);
  judge(attempt, expected, subject);
  if (attempt.refusal && !attempt.rebuilt) {
    EXPECT_TRUE(work.runs_as(Version::original, executable)) << "after a refused update";
  } else if (const testing::AssertionResult ran = work.runs_as(Version::changed, executable);
             !ran) {
    const bool ignored = work.runs_as(Version::original, executable);
    FAIL() << "the update was accepted and " << (ignored ? "ignored: " : "is wrong: ")
           << ran.message();
  }

  constexpr const char* spoiled = "an update of the executable changed the graph";
  if (guards && !route.edits) {
    EXPECT_TRUE(reads_back(subject, definition)) << spoiled;
  } else if (!route.route && expected.tries_graph_again) {
    executable = {};  // Some graphs have only one at a time.
    EXPECT_TRUE(work.runs_as(Version::original, subject.instantiate(built.graph))) << spoiled;
  }
}

}  // namespace cts
