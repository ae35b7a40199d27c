// The command line of graphlet-cts.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "runner/base/locations.hpp"
#include "runner/base/text.hpp"
#include "runner/commands/entry_points_command.hpp"
#include "runner/commands/faults_command.hpp"
#include "runner/commands/in_process.hpp"
#include "runner/commands/merge_command.hpp"
#include "runner/commands/random_command.hpp"
#include "runner/commands/reproduce_command.hpp"
#include "runner/commands/run.hpp"
#include "runner/config.hpp"
#include "runner/execution/drivers.hpp"
#include "runner/execution/worker.hpp"
#include "runner/reports/compare.hpp"
#include "runner/reports/reports.hpp"
#include "runner/reports/update_rules.hpp"
#include "runner/results/baseline.hpp"
#include "runner/results/results_file.hpp"
#include "subjects/subjects.hpp"

namespace cts {
namespace {

enum ExitStatus { as_expected = 0, something_red = 1, could_not_run = 2, nothing_ran = 77 };

constexpr const char* examples = R"(Examples:
  graphlet-cts run                                   the whole suite, on the GPU if there is one
  graphlet-cts run --filter '*dst=vmm*' --out vmm    some cells, with the report in vmm/
  graphlet-cts run --driver ./libmycuda.so           your own driver
  graphlet-cts run --subject cuda-core               the matrix through NVIDIA's cuda.core
  graphlet-cts run --shard 1/2 --out a               half of the suite
  graphlet-cts merge a b --out all                   both halves as one report
  graphlet-cts compare old.json new.json             what a new driver changed
  graphlet-cts reproduce CELL --out bug              a red cell as a short, plain program
  graphlet-cts random --count 20000                  random programs against a host model
  graphlet-cts faults                                check that the suite sees seeded bugs
  gdb --args graphlet-cts --gtest_filter=CELL        one cell, in one process

Without a subcommand this is a GoogleTest program, and takes --gtest_* flags.
Exit status: 0 all as expected, 1 something is red, 2 could not run.)";

constexpr const char* random_examples = R"(Examples:
  graphlet-cts random --count 20000 --time-limit 120    through the library, for at most 2 minutes
  graphlet-cts random --bare --driver ./libmycuda.so    straight to your own driver
  graphlet-cts random --seed 4711 --count 1             one program again
  graphlet-cts random --max-failures 5 --out found      up to five regression files in found/)";

constexpr const char* faults_examples = R"(Examples:
  graphlet-cts faults                                  the first cell that catches each fault
  graphlet-cts faults --bare                           only cells that do without the library
  graphlet-cts faults 'memset_*' --filter 'driver.*'   whether these cells catch these faults
  graphlet-cts faults --random                         what random programs catch, in how few steps
  graphlet-cts faults --random --print upload_launches one fault's shrunk case

Faults run on the reference driver only. Exit status 0 means that cells caught them all; or with
--random, that programs caught at least half, each in at most 10 steps.)";

/// The subcommands. Each add_*() declares one's options and what it does.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "graphlet-cts " GRAPHLET_VERSION);
    app_.footer(examples);
    app_.require_subcommand(0, 1);
    add_cell_options(app_);
    add_subject_option(app_);
    add_list();
    add_run();
    add_merge();
    add_compare();
    add_baseline();
    add_update_rules();
    add_entry_points();
    add_reproduce();
    add_random();
    add_faults();
    add_worker();
  }

  int execute(int argc, char** argv) {
    // GoogleTest gets only its own flags, or it would answer --help.
    std::vector<char*> ours{argv[0]};
    std::vector<char*> theirs{argv[0]};
    for (int i = 1; i < argc; ++i) {
      (std::string_view{argv[i]}.starts_with("--gtest_") ? theirs : ours).push_back(argv[i]);
    }
    try {
      app_.parse(static_cast<int>(ours.size()), ours.data());
    } catch (const CLI::ParseError& error) {
      if (app_.exit(error) == 0) return as_expected;
      discard_earlier_report();
      return could_not_run;
    }
    if (action_ && theirs.size() > 1) {
      discard_earlier_report();
      throw std::runtime_error{fmt::format("{} works only without a subcommand", theirs[1])};
    }
    int count = static_cast<int>(theirs.size());
    theirs.push_back(nullptr);
    testing::InitGoogleTest(&count, theirs.data());
    if (count > 1) throw std::runtime_error{fmt::format("GoogleTest does not take {}", theirs[1])};
    return action_ ? action_()
                   : run_in_process(run_.driver, run_.selection.subject, run_.seed, run_.opt_in);
  }

 private:
  /// A script that goes on after a bad option must not find the verdict of an earlier run.
  void discard_earlier_report() {
    const CLI::App& run = *app_.get_subcommand("run");
    if (run.count() == 0 || run.count("--no-report") > 0) return;
    const std::vector<std::string>& out = run.get_option("--out")->results();
    discard_reports(out.empty() ? locations().reports : out.back());
  }

  CLI::App& add_command(const char* name, const char* summary, std::function<int()> action) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.footer("");
    command.callback([this, action = std::move(action)] { action_ = action; });
    return command;
  }

  void add_driver_option(CLI::App& command) {
    command.add_option("--driver", run_.driver, "auto (the default), cuda, reference or a path")
        ->type_name("DRIVER")
        ->check([](const std::string& value) { return value.empty() ? "it is empty" : ""; });
  }

  void add_cell_options(CLI::App& command) {
    add_driver_option(command);
    command.add_option("--seed", run_.seed, "Varies how the reference driver orders work");
    command.add_flag("--opt-in", run_.opt_in, "Also run the cells that may fault the device");
  }

  void add_subject_option(CLI::App& command) {
    std::vector<std::string> names;
    for (const SubjectType& type : axis::via_python.entries()) {
      names.push_back(subject_of(fmt::format("via={}", type.name)));
    }
    command
        .add_option("--subject", run_.selection.subject,
                    "Only the cells of this Python library: " + joined(names, ", "))
        ->transform(CLI::IsMember(names, CLI::ignore_case).description(""))
        ->type_name("NAME");
  }

  void add_selection_options(CLI::App& command) {
    add_subject_option(command);
    Selection& selection = run_.selection;
    command
        .add_option("--filter", selection.filters, "Only these cells: GLOB[:GLOB][-GLOB[:GLOB]]")
        ->type_name("GLOB");
    command
        .add_option("--sample", selection.sample,
                    "values or pairwise: enough cells for each axis value, or pair")
        ->check(CLI::IsMember({"values", "pairwise"}).description(""))
        ->type_name("KIND");
    command.add_option("--shard", selection.shard, "Only part I of N, from 1")->type_name("I/N");
  }

  void add_out_option(CLI::App& command, const char* help) {
    command.add_option("--out", run_.out, help)->type_name("DIR");
  }

  static void add_seconds(CLI::App& command, const char* name, double& seconds, const char* help) {
    command.add_option(name, seconds, help)
        ->check([](const std::string& value) {
          return std::strtod(value.c_str(), nullptr) > 0 ? "" : "it must be a positive number";
        })
        ->type_name("SECONDS");
  }

  void add_list() {
    add_selection_options(add_command("list", "Print the cells' names; needs no GPU", [this] {
      for (const CellSpec* cell : select_cells(run_.selection).cells) std::puts(cell->name.c_str());
      return as_expected;
    }));
  }

  void add_entry_points() {
    add_command("entry-points", "Print the toolkit's graph calls against their cells", [] {
      std::fputs(entry_point_table().c_str(), stdout);
      return as_expected;
    });
  }

  void add_run() {
    CLI::App& run = add_command("run", "Run the suite and write its reports", [this] {
      try {
        const Results results = run_suite(run_);
        if (results.green()) return as_expected;
        return !results.red() && skip_status_ && !gpu_is_required() ? nothing_ran : something_red;
      } catch (const NoGpu& error) {
        if (!skip_status_ || gpu_is_required()) throw;
        std::puts(error.what());
        return nothing_ran;
      }
    });
    add_cell_options(run);
    add_selection_options(run);
    add_out_option(run, "For results.json, junit.xml and index.html");
    run.add_flag("--no-report", run_.no_report, "Write no report");
    run.add_option("-j,--jobs", run_.jobs, "Workers at a time (1, or the cores on the reference)")
        ->check(CLI::Range(1, 256).description(""));
    add_seconds(run, "--timeout", run_.timeout, "Seconds that one cell may take (60)");
    run.add_option_function<std::uint64_t>(
           "--shuffle", [this](std::uint64_t seed) { run_.shuffle = seed; },
           "Run the cells in a random order")
        ->type_name("SEED");
    run.add_option("--max-reruns", run_.max_reruns, "Red cells to run again, each alone (25)");
    run.add_flag("--keep-going", run_.keep_going,
                 "Go on even if the driver fails everything, or keeps hanging");
    run.add_option("--expectations", run_.expectations, "Known failures, besides the suite's own")
        ->type_name("FILE");
    run.add_option("--write-expectations", run_.write_expectations,
                   "Write the red cells as known failures")
        ->type_name("FILE");
    run.add_option("--agree-with", run_.agree_with, "Fail the cells that differ from a baseline")
        ->type_name("PATH");
    run.add_flag("--skip-status", skip_status_, "Exit 77 if there is no GPU or most cells skip");
  }

  void add_merge() {
    CLI::App& merge = add_command("merge", "Join the shards of a run into one report", [this] {
      return run_merge(files_, run_.out) ? as_expected : something_red;
    });
    merge.add_option("SHARD", files_, "A results.json, or its folder")->required()->type_name("");
    add_out_option(merge, "For results.json, junit.xml and index.html");
  }

  void add_compare() {
    CLI::App& command = add_command("compare", "Say what changed; exit 1 if for the worse", [this] {
      const Results old_run = read_results(files_[0]);
      const Comparison comparison = compare(old_run, read_results(files_[1]), compare_);
      std::fputs(comparison.text.c_str(), stdout);
      return comparison.worse ? something_red : as_expected;
    });
    command.add_option("OLD_NEW", files_, "Two results files or baselines, the old one first")
        ->required()
        ->expected(2)
        ->type_name("");
    command.add_option("--max-lines", compare_.max_lines, "Lines for each kind of change (20)");
    command.add_flag("--partial", compare_.partial,
                     "The new run may be a shard, or filtered, or lack --opt-in");
  }

  void add_baseline() {
    CLI::App& baseline = add_command("baseline", "Write <gpu>-<driver>.json to keep", [this] {
      const Results results = files_.empty() ? run_suite({.driver = "cuda", .no_report = true})
                                             : read_results(files_[0]);
      const std::string folder = run_.out.empty() ? locations().baselines : run_.out;
      fmt::print("Wrote {}\n{}\n", write_baseline(results, folder, base_), verdict(results));
      return results.red() ? something_red : as_expected;
    });
    baseline
        .add_option("RESULTS", files_, "A results.json; without one, the suite runs on the GPU")
        ->expected(0, 1)
        ->type_name("");
    add_out_option(baseline, "The folder for the file");
    baseline
        .add_option("--base", base_, "Write only what differs from this baseline, in that folder")
        ->type_name("FILE");
  }

  void add_reproduce() {
    CLI::App& command = add_command("reproduce", "Write a red cell as a plain program", [this] {
      reproduce_.run.driver = run_.driver;
      reproduce_.run.seed = run_.seed;
      reproduce_.opt_in = run_.opt_in;
      reproduce_.out = run_.out;
      reproduce(reproduce_);
      return as_expected;
    });
    command.add_option("CELL", reproduce_.run.cell, "The cell's whole name")
        ->required()
        ->check([](const std::string& value) { return value.empty() ? "it is empty" : ""; })
        ->type_name("");
    add_cell_options(command);
    add_out_option(command, "For repro.cpp and the files that it needs (repro)");
    add_seconds(command, "--timeout", reproduce_.run.timeout,
                "Seconds that one call may take (60)");
    add_seconds(command, "--time-limit", reproduce_.time_limit,
                "Stop shrinking after this long (120)");
  }

  void add_random() {
    CLI::App& command = add_command("random", "Run random programs, and shrink a failure", [this] {
      random_.search.driver = run_.driver;
      random_.out = run_.out;
      return run_random(random_) ? as_expected : something_red;
    });
    add_driver_option(command);
    command.add_option("--seed", random_.search.seed, "That of the first program (1)")
        ->check(CLI::Range(std::int64_t{0}, INT64_MAX).description(""));
    command.add_option("--count", random_.search.count, "How many programs (1000)")
        ->check(CLI::Range(1, 1'000'000'000).description(""));
    command.add_flag_callback(
        "--bare", [this] { random_.search.through = random::Through::bare_driver; },
        "Call the driver directly, not the library");
    command.add_flag("--opt-in", random_.search.opt_in,
                     "Also dynamic parallelism, which may hang the device");
    command.add_option("--max-failures", random_.max_failures, "Stop after this many (1)")
        ->check(CLI::Range(1, 1'000'000).description(""));
    command.add_option("--time-limit", random_.time_limit, "Start no program after this long")
        ->check(CLI::Range(1, 100'000'000).description(""))
        ->type_name("SECONDS");
    add_seconds(command, "--timeout", random_.search.timeout,
                "Seconds that one program may take (60)");
    add_out_option(command, "Also write each regression file and its plain program here");
    command.footer(random_examples);
  }

  void add_update_rules() {
    CLI::App& command = add_command("update-rules", "Print what a driver updates in place", [this] {
      std::fputs(update_rules_page(read_results(files_[0])).c_str(), stdout);
      return as_expected;
    });
    command.add_option("RESULTS", files_, "A results.json or a baseline")
        ->required()
        ->expected(1)
        ->type_name("");
  }

  void add_faults() {
    CLI::App& command = add_command("faults", "Check that seeded driver bugs are caught", [this] {
      if (faults_.only_list) {
        list_faults(faults_);
        return as_expected;
      }
      const bool caught = by_programs_ ? catch_with_programs(faults_) : catch_with_cells(faults_);
      return caught ? as_expected : something_red;
    });
    command.add_option("FAULT", faults_.names, "Only these faults, as globs")->type_name("");
    CLI::Option* const by_programs =
        command.add_flag("--random", by_programs_, "Use random programs, not cells");
    command.add_option("--filter", faults_.cells.filters, "Use only these cells, as for run")
        ->type_name("GLOB")
        ->allow_extra_args(false)
        ->excludes(by_programs);
    command
        .add_option("--count", faults_.programs, "Programs to try, bare and in the library (300)")
        ->check(CLI::Range(1, 1'000'000'000).description(""))
        ->needs(by_programs);
    add_seconds(command, "--timeout", faults_.timeout,
                "Seconds that a cell or program may take (60)");
    command.add_flag("--bare", faults_.only_bare, "Use only the cells on the bare driver")
        ->excludes(by_programs);
    command.add_flag("--print", faults_.print_cases, "Print each shrunk case")->needs(by_programs);
    command.add_flag("--list", faults_.only_list, "Only list the faults, and the calls of each");
    command.footer(faults_examples);
  }

  void add_worker() {
    CLI::App& worker = add_command("worker", "", [this] {
      return run_worker(run_.driver, run_.selection.subject, run_.seed);
    });
    worker.group("");  // Hidden: only the supervisor starts one.
    add_cell_options(worker);
    add_subject_option(worker);
  }

  CLI::App app_{"A conformance and regression suite for CUDA Graphs.", "graphlet-cts"};
  std::function<int()> action_;
  RunOptions run_;
  ReproduceOptions reproduce_;
  RandomOptions random_;
  FaultsOptions faults_;
  bool by_programs_ = false;
  bool skip_status_ = false;
  std::vector<std::string> files_;
  CompareOptions compare_;
  std::string base_;
};

}  // namespace
}  // namespace cts

int main(int argc, char** argv) {
  try {
    // A write past `ulimit -f` then fails like any other.
    std::signal(SIGXFSZ, [](int /*signal*/) {});
    const int status = cts::CommandLine{}.execute(argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    throw std::runtime_error{"cannot write to standard output"};
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "graphlet-cts: %s\n", cts::printable(error.what()).c_str());
    return cts::could_not_run;
  }
}
