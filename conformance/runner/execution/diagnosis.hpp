// Finds a failed cell's cause, from its first failure and the driver calls that came before it.
#pragma once

#include <string>
#include <string_view>

#include "harness/cell.hpp"
#include "runner/trace/call_trace.hpp"

namespace cts {

struct Diagnosis {
  std::string cause;
  std::string broken_rule;  ///< Empty unless the failure shows that one of the cell's rules broke.
};

[[nodiscard]] Diagnosis diagnose(const CellSpec& cell, std::string_view message,
                                 const CallLog& calls);

}  // namespace cts
