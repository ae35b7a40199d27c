#include "runner/commands/entry_points_command.hpp"

#include <cuda.h>
#include <fmt/core.h>

#include <algorithm>

#include "binding/toolkit.hpp"
#include "harness/cell.hpp"

namespace cts {

std::string entry_point_table() {
  const std::vector<DeclaredCall> calls = declared_calls();
  std::string table = "| entry point | version | cells |\n|---|---|---|\n";
  std::size_t tested = 0;
  for (const DeclaredCall& call : calls) {
    const std::string prefix = "driver.entry_point/call=" + call.label() + "/";
    const auto cells = std::ranges::count_if(
        all_cells(), [&](const CellSpec& cell) { return cell.name.starts_with(prefix); });
    tested += cells > 0 ? 1 : 0;
    table += fmt::format(
        "| `{}` | {} | {} |\n", call.name, call.version,
        cells > 0 ? fmt::format("{}: `{}*`", cells, prefix) : "untested: " + call.why_untested);
  }
  return table + fmt::format("\n{} of the {} signatures of CUDA {}.{} have cells.\n", tested,
                             calls.size(), CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
}

}  // namespace cts
