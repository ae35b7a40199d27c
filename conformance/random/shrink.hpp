#pragma once

#include <functional>

#include "random/program.hpp"

namespace cts::random {

/// A program that still fails, from which no step can be deleted and in which none can be made
/// plainer. Given the same answers, it asks the same questions.
[[nodiscard]] Program shrink(Program program, const std::function<bool(const Program&)>& fails);

}  // namespace cts::random
