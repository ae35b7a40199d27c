// A program as C++ that needs only cuda.h, for a person to read.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runner/trace/difference.hpp"
#include "runner/trace/program.hpp"

namespace cts::trace {

/// How every repro.cpp starts.
inline constexpr std::string_view source_opening = "// Written by graphlet-cts";

struct Source {
  std::map<std::string, std::string> files;  ///< repro.cpp, and what it reads or was made from.
  std::string expected;                      ///< As in its first comment.
  std::string seen;
};

/// The program's last step is the one that has the difference. `remarks` are paragraphs for the
/// first comment, of which the first follows source_opening.
[[nodiscard]] Source source_of(const Program& program, const Difference& difference,
                               const std::vector<std::string>& remarks);

}  // namespace cts::trace
