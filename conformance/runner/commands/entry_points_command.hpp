// graphlet-cts entry-points
#pragma once

#include <string>

namespace cts {

/// A Markdown table of the toolkit's graph and capture entry points against their cells.
[[nodiscard]] std::string entry_point_table();

}  // namespace cts
