// `graphlet-cts merge`: the shards of one run as one report.
#pragma once

#include <string>
#include <vector>

namespace cts {

/// Writes the report into `out`, or the default folder, and never over an input. True if it is
/// green.
[[nodiscard]] bool run_merge(const std::vector<std::string>& shards, const std::string& out);

}  // namespace cts
