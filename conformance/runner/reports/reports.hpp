// The files that a run leaves behind.
#pragma once

#include <string>

#include "runner/results/results.hpp"

namespace cts {

/// Writes results.json, junit.xml and index.html into an existing folder. Returns the page's path.
std::string write_reports(const Results& results, const std::string& folder);

}  // namespace cts
