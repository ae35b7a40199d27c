// Where a driver's answer to a step is not the one that every right run gave.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runner/trace/program.hpp"
#include "runner/trace/replay.hpp"

namespace cts::trace {

struct Difference {
  enum class Kind : char {
    ending,  ///< The process dies or hangs.
    code,    ///< The call returns one particular error, and should not.
    result,  ///< The call succeeds and should fail, or the reverse.
    bytes,
    output,
  };
  Kind kind{};
  std::size_t step = 0;
  std::size_t index = 0;  ///< Of the output, or of the first byte.
  std::size_t width = 1;  ///< Of the bytes: 1, or 4 for what looks like a count.
  Reading expected;
  Reading seen;
  std::string ending;  ///< As "died of SIGSEGV".
};

/// The difference of that kind at the step. Whatever the right runs disagree on is undefined, as
/// fresh memory is, and is not compared.
[[nodiscard]] std::optional<Difference> difference_at(const Step& step, Difference::Kind kind,
                                                      const std::vector<Observations>& right,
                                                      const Observations& seen);

}  // namespace cts::trace
