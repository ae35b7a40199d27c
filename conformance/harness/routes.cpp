#include "harness/routes.hpp"

#include <algorithm>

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

Attempt attempt_update(gl::Executable& executable, const gl::Graph& graph, gl::Route route) {
  const gl::UpdateReport report = executable.update(graph, route);
  note("route", gl::name(report.method));
  if (report.method == gl::Method::rebuilt) {
    EXPECT_EQ(route, gl::Route::cheapest) << "it was rebuilt unasked";
    return {report.reason, true};
  }
  EXPECT_EQ(gl::name(report.method), route == gl::Route::patch ? "patched" : "updated");
  return {};
}

Attempt attempt_change(Workload& work, const Path& path, const UpdateRoute& route,
                       const Built& built, gl::Executable& executable) {
  // Whatever fails before the executable is touched is no refusal, but a failure of the cell.
  std::optional<Built> twin;
  if (route.edits) {
    work.target(built.subject).replace(work.params(Version::changed));
  } else if (route.route) {
    twin = work.build(path, Version::changed);
  }
  try {
    if (route.route)
      return attempt_update(executable, twin ? twin->graph : built.graph, *route.route);
    executable.replace(work.target(built.subject), work.params(Version::changed));
    return {};
  } catch (const gl::MissingEntryPoint&) {
    throw;
  } catch (const gl::Error& error) {
    EXPECT_NE(route.route, gl::Route::cheapest) << error.what();
    return {error.what()};
  }
}

void judge(const Attempt& attempt, const Prospect& prospect) {
  using Verdict = Prospect::Verdict;
  note("verdict", attempt.refusal ? "refused" : "accepted");
  if (!attempt.refusal) {
    EXPECT_TRUE(prospect.verdict == Verdict::accepted || prospect.verdict == Verdict::open)
        << "the change was made in place, and must not be";
    return;
  }
  const std::string& refusal = *attempt.refusal;
  EXPECT_NE(prospect.verdict, Verdict::accepted) << "a legal change was refused: " << refusal;
  EXPECT_NE(refusal.find(prospect.reason), std::string::npos)
      << '"' << refusal << "\" does not say \"" << prospect.reason << '"';
  if (prospect.verdict == Verdict::guarded) {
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

Prospect Prospect::of(const Cell& cell, std::string reason) {
  return {cell.refusal() != nullptr ? Verdict::refused
          : cell.is_open()          ? Verdict::open
                                    : Verdict::accepted,
          std::move(reason)};
}

void check_update(Workload& work, const Path& path, const UpdateRoute& route,
                  const Prospect& prospect) {
  const Built built = work.build(path);
  const gl::Params definition = work.target(built.subject).params();
  gl::Executable executable = built.graph.instantiate();
  ASSERT_TRUE(work.runs_as(Version::original, executable)) << "before the update";

  const RefusalCounter counter;
  const Attempt attempt = attempt_change(work, path, route, built, executable);
  judge(attempt, prospect);
  if (attempt.refusal && !attempt.rebuilt) {
    EXPECT_TRUE(work.runs_as(Version::original, executable)) << "after a refused update";
  } else {
    EXPECT_TRUE(work.runs_as(Version::changed, executable)) << "after the update";
  }
  if (!route.edits) {
    EXPECT_TRUE(reads_back_as(work.target(built.subject).params(), definition))
        << "an update of the executable changed the graph";
  }
}

}  // namespace cts
