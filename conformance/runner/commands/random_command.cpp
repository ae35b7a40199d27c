#include "runner/commands/random_command.hpp"

#include <fmt/core.h>

#include <chrono>
#include <filesystem>

#include "random/print.hpp"
#include "runner/base/files.hpp"
#include "runner/base/text.hpp"
#include "runner/commands/reproduce_command.hpp"

namespace cts {
namespace {

/// With several failures, each program gets a folder of its own.
void write_plain_program(const Finding& finding, const RandomOptions& options) {
  const std::string name = random::regression_name(finding.seed, options.search.through);
  if (finding.harmed_device) {
    fmt::print("{} gets no plain program: recording it would fault or hang the device again\n",
               name);
    return;
  }
  const std::filesystem::path folder{options.out};
  try {
    reproduce({.run = {.driver = options.search.driver,
                       .seed = finding.seed,
                       .through = options.search.through,
                       .program = finding.program,
                       .timeout = options.search.timeout},
               .out = options.max_failures == 1 ? folder : folder / name});
  } catch (const std::runtime_error& error) {
    fmt::print("{}\n", printable(error.what()));
  }
}

void report_finding(const Finding& finding, const RandomOptions& options) {
  const random::Through through = options.search.through;
  const std::string file = random::regression_name(finding.seed, through) + ".cpp";
  const std::string text =
      random::regression_file(finding.seed, through, finding.program, finding.error);
  fmt::print("Program {} fails, in {} of its {}. As regressions/{}:\n\n{}\n", finding.seed,
             finding.program.size(), counted(finding.first_size, "step"), file, text);
  if (options.out.empty()) return;
  // A file of that name may be a case that someone has since worked on.
  const std::filesystem::path path = std::filesystem::path{options.out} / file;
  if (std::filesystem::exists(path)) {
    fmt::print("{} exists, and is left as it is\n", path.string());
  } else {
    write_atomically(path, text);
  }
  write_plain_program(finding, options);
}

}  // namespace

bool run_random(const RandomOptions& options) {
  if (!options.out.empty()) prepare_folder(options.out);
  const auto start = std::chrono::steady_clock::now();
  SearchOptions rest = options.search;
  if (options.time_limit != 0) rest.deadline = start + std::chrono::seconds{options.time_limit};
  SearchResult total;
  std::size_t failures = 0;
  while (rest.count > 0 && failures < options.max_failures) {
    const SearchResult result = search(rest);
    total.driver = result.driver;
    total.passed += result.passed;
    total.tally += result.tally;
    if (!result.finding) break;
    report_finding(*result.finding, options);
    ++failures;
    rest.seed += result.passed + 1;
    rest.count -= result.passed + 1;
  }
  if (total.passed + failures == 0) throw std::runtime_error{"no program ran in the time limit"};
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  const random::Tally& tally = total.tally;
  fmt::print("Ran through the {} on {}\n",
             options.search.through == random::Through::library ? "library" : "bare driver",
             total.driver);
  fmt::print("{} steps: {} launches of up to {} nodes, {} updates accepted and {} refused\n",
             with_commas(tally.steps), with_commas(tally.launches), tally.largest,
             with_commas(tally.updates), with_commas(tally.refusals));
  if (const std::uint64_t done = total.passed + failures; done < options.search.count) {
    fmt::print("Stopped at the {}. To go on: --seed {} --count {}\n",
               failures < options.max_failures ? "time limit" : "limit of failures",
               options.search.seed + done, options.search.count - done);
  }
  fmt::print("{}: {} passed and {} failed, in {:.1f} s\n", failures == 0 ? "PASSED" : "FAILED",
             counted(total.passed, "program"), failures, seconds.count());
  return failures == 0;
}

}  // namespace cts
