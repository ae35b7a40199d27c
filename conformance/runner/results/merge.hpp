// The shards of one run as one result.
#pragma once

#include <string>
#include <vector>

#include "runner/results/results.hpp"

namespace cts {

/// The cells of an absent shard are `missing`. Throws, naming both files, if two are from different
/// GPUs, drivers, suites or selections, or are the same shard.
[[nodiscard]] Results merge_shards(const std::vector<std::string>& paths);

}  // namespace cts
