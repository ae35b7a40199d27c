#include "runner/commands/reproduce_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "harness/cell.hpp"
#include "random/print.hpp"
#include "runner/base/files.hpp"
#include "runner/base/text.hpp"
#include "runner/commands/reproduce_script.hpp"
#include "runner/execution/reproduction.hpp"
#include "runner/trace/source.hpp"
#include "subjects/subjects.hpp"

namespace cts {
namespace {

/// What a cell with that need uses and no plain program can, or null.
const char* beyond_a_program(Capability need) {
  switch (need) {
    case Capability::runtime:
      return "the CUDA runtime's calls";
    case Capability::cublas:
      return "cuBLAS and the CUDA runtime's calls";
    case Capability::semaphores:
      return "Vulkan's calls, for a semaphore";
    case Capability::gpu_code:
      return "kernels other than the suite's own";
    default:
      return nullptr;
  }
}

void check_cell(const ReproduceOptions& options) {
  const std::string& name = options.run.cell;
  const auto cell = std::ranges::find(all_cells(), name, &CellSpec::name);
  if (cell == all_cells().end()) {
    throw std::runtime_error{
        "no cell has that name; `graphlet-cts list --filter GLOB` prints names"};
  }
  if (name.starts_with("driver.lookup_")) {
    throw std::runtime_error{"it calls cuGetProcAddress itself, and that call is not recorded"};
  }
  std::string uses;
  for (const Capability need : cell->needs) {
    if (const char* const what = beyond_a_program(need))
      uses += (uses.empty() ? "" : ", and ") + std::string{what};
  }
  if (!uses.empty())
    throw std::runtime_error{"it uses " + uses + ", which a program cannot express"};
  if (cell->opt_in && !options.opt_in) {
    throw std::runtime_error{"it may fault the device, so it runs only with --opt-in"};
  }
}

std::string start_of(const std::filesystem::path& file, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(
      std::ifstream{file, std::ios::binary}.read(bytes.data(), static_cast<long>(size)).gcount());
  return bytes;
}

/// A folder's files are replaced only if they came from an earlier run.
void write_files(const std::filesystem::path& folder, const trace::Source& source) {
  const bool ours =
      start_of(folder / "repro.cpp", trace::source_opening.size()) == trace::source_opening;
  for (const auto& [name, text] : source.files) {
    if (!ours && std::filesystem::exists(folder / name) &&
        start_of(folder / name, text.size() + 1) != text) {
      throw std::runtime_error{(folder / name).string() +
                               " would be lost; name another folder with --out"};
    }
  }
  for (const auto& [name, text] : source.files) write_atomically(folder / name, text);
}

std::string failure_of(const Recorded& recorded) {
  if (!recorded.skipped.empty()) {
    throw std::runtime_error{"it is skipped on " + recorded.driver + ": " + recorded.skipped};
  }
  if (recorded.driver.empty()) {
    throw std::runtime_error{"as the driver started, the process " + recorded.end.how()};
  }
  if (!recorded.end.finished) return "the process " + recorded.end.how() + recorded.end.last_call;
  if (recorded.passed()) throw std::runtime_error{"run alone, it passes on " + recorded.driver};
  constexpr std::size_t longest = 280;
  return recorded.failure.substr(0, longest) + (recorded.failure.size() > longest ? "..." : "");
}

void write_reproduction(const ReproduceOptions& options, const std::string& name) {
  if (!options.run.cell.empty()) check_cell(options);
  if (!subject_of(name).empty()) return write_script(options);
  const std::filesystem::path folder = options.out.empty() ? "repro" : options.out;
  prepare_folder(folder);
  // A race may need several runs to show.
  constexpr int most_runs = 5;
  Recorded recorded = record_apart(options.run);
  for (int run = 1; run < most_runs && recorded.passed(); ++run)
    recorded = record_apart(options.run);
  const std::string failure = failure_of(recorded);
  const Reproduction found = find_reproduction(recorded, options.run, options.time_limit);

  std::vector<std::string> remarks{fmt::format(" for {}, on {}.", name, recorded.driver),
                                   "The suite reported: " + failure};
  remarks.insert(remarks.end(), found.remarks.begin(), found.remarks.end());
  const trace::Source source = source_of(found.program, found.difference, remarks);
  write_files(folder, source);
  fmt::print("Wrote {}, of {}\n  Expected: {}\n  Seen: {}\n",
             printable((folder / "repro.cpp").string()),
             counted(std::ranges::count(source.files.at("repro.cpp"), '\n'), "line"),
             source.expected, source.seen);
  for (const std::string& remark : found.remarks) fmt::print("  {}\n", remark);
}

}  // namespace

void reproduce(const ReproduceOptions& options) {
  const std::string name = options.run.cell.empty()
                               ? random::regression_name(options.run.seed, options.run.through)
                               : options.run.cell;
  try {
    write_reproduction(options, name);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{fmt::format("cannot reproduce {}: {}", name, error.what())};
  }
}

}  // namespace cts
