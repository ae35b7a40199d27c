// graphlet-bench: times each route through the library beside the same work on the bare driver.
#include <algorithm>
#include <iostream>
#include <optional>
#include <span>
#include <string_view>

#include "arena.hpp"
#include "profile.hpp"
#include "reference/control.hpp"

namespace bench {
namespace {

constexpr int could_not_run = 2;
constexpr int skipped_by_meson = 77;
constexpr std::chrono::seconds overtime{45};

#ifdef __OPTIMIZE__
constexpr bool optimised = true;
#else
constexpr bool optimised = false;
#endif

#ifdef _GLIBCXX_ASSERTIONS
constexpr bool asserting = true;
#else
constexpr bool asserting = false;
#endif

void print_help() {
  std::cout
      << "graphlet-bench [--profile] [--smoke] [--skip-status] [options of Google Benchmark]\n"
         "  --profile      also split each median into the driver's calls and the rest\n"
         "  --smoke        only see that each benchmark runs: once, on a small graph\n"
         "  --skip-status  with no GPU, exit 77 instead of 2\n\n";
  benchmark::PrintDefaultHelp();
}

/// Removes `flag` from the command line, and says whether it was there.
bool take_flag(int& argc, char** argv, std::string_view flag) {
  const auto removed = std::ranges::remove(std::span{argv, argv + argc}, flag);
  argc -= static_cast<int>(removed.size());
  return !removed.empty();
}

Contest shrunk(Contest contest) {
  contest.workload.nodes = std::min(contest.workload.nodes, 24U);
  contest.changed = std::min(contest.changed, contest.workload.nodes);
  contest.heats = 2;
  contest.rounds = 1;
  return contest;
}

int stop(const std::string& why, int status = could_not_run) {
  std::cerr << "graphlet-bench: " << why << '\n';
  return status;
}

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, print_help);
  const bool profile = take_flag(argc, argv, "--profile");
  const bool smoke = take_flag(argc, argv, "--smoke");
  const int no_gpu = take_flag(argc, argv, "--skip-status") ? skipped_by_meson : could_not_run;
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return could_not_run;

  std::optional<Arena> arena;
  try {
    arena.emplace(smoke || profile ? std::chrono::seconds{} : overtime);
  } catch (const gl::Error& error) {
    return stop(std::string{"the benchmarks need a GPU: "} + error.what(), no_gpu);
  }
  if (!smoke && reference::Control{gl::driver().library}) {
    return stop("times on the reference driver say nothing about a GPU; use --smoke", no_gpu);
  }
  if (!smoke && !optimised) {
    return stop("this build is not optimised; configure one with -Dbuildtype=release");
  }
  if (!smoke && asserting) {
    std::cerr << "graphlet-bench: these times include the standard library's assertions; "
                 "configure with -Db_ndebug=true to leave them out\n";
  }

  if (profile) time_driver_calls();

  benchmark::AddCustomContext("gpu", arena->device().name());
  benchmark::AddCustomContext("cuda_version", std::to_string(gl::driver().version));
  benchmark::AddCustomContext("measured", smoke || profile ? "no" : "yes");
  for (const Contest& planned : plan()) {
    const Contest contest = smoke ? shrunk(planned) : planned;
    const auto body = [&arena, contest](benchmark::State& state) { arena->run(state, contest); };
    benchmark::RegisterBenchmark(planned.name().c_str(), body)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  if (matched == 0) return could_not_run;
  return arena->failed() ? stop("a benchmark failed", 1) : 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv); }
