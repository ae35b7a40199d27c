// The files that a run leaves behind.
#pragma once

#include <string>

#include "runner/results/results.hpp"

namespace cts {

/// Removes an earlier run's files, so that they are not taken for the verdict of one that fails.
void discard_reports(const std::string& folder);

/// Writes junit.xml and index.html into an existing folder. Returns the page's path.
std::string write_views(const Results& results, const std::string& folder);

/// The same, and results.json.
std::string write_reports(const Results& results, const std::string& folder);

}  // namespace cts
