// results.json, as docs/formats.md describes it.
#pragma once

#include <string>

#include "runner/results/results.hpp"

namespace cts {

/// JSON with one cell a line. A field that is empty is left out.
[[nodiscard]] std::string to_json(const Results& results);

/// The same without timings, paths or anything else that differs between two equal runs.
[[nodiscard]] std::string to_baseline_json(const Results& results);

/// Reads a results file or a baseline; for a folder, its results.json. Throws std::runtime_error
/// with the file's name and the cause.
[[nodiscard]] Results read_results(const std::string& path);

}  // namespace cts
