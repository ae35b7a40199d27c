// The page that says which changes an executable takes in place, as one run found them.
#pragma once

#include <string>

#include "runner/results/results.hpp"

namespace cts {

/// Markdown. Throws if the run has none of the cells that the page is made from.
[[nodiscard]] std::string update_rules_page(const Results& results);

}  // namespace cts
