// Cuts a program down to what its last step needs.
#pragma once

#include <chrono>
#include <functional>

#include "runner/trace/program.hpp"

namespace cts::trace {

/// The program up to the step with that id.
[[nodiscard]] Program ending_at(const Program& program, std::size_t last);

/// The program without the calls that only read or make something which no step uses, the last
/// step aside. A right driver acts the same without them.
[[nodiscard]] Program without_unused(const Program& program);

using Deadline = std::chrono::steady_clock::time_point;

/// Offers `accept` ever shorter and plainer programs, each made from the last one that it accepted.
/// All have the same last step. After the deadline it only offers to link the entry points.
void reduce(const Program& program, Deadline deadline,
            const std::function<bool(const Program&)>& accept);

}  // namespace cts::trace
