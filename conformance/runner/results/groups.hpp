// Says which cells are meant in a few lines: "all 44 cells with dst=vmm and path=clone".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cts {

using NameList = std::vector<std::string_view>;

/// Lines that between them cover `chosen`, largest group first. "All" is said of a group only if
/// no cell of `population`, which includes the chosen ones, fits it without being chosen.
/// After `max_lines` lines, one more counts the cells that are left.
[[nodiscard]] std::vector<std::string> describe_groups(const NameList& chosen,
                                                       const NameList& population,
                                                       std::size_t max_lines);

}  // namespace cts
