// Compares what a node reads back as with what it was given, property by property.
#pragma once

#include <gtest/gtest.h>

#include "harness/paths.hpp"

namespace cts {

/// Leaves out only what the target's parameters leave open: automatic tags, and pitches of 0.
[[nodiscard]] testing::AssertionResult reads_back(Subject& subject, const Target& target);

}  // namespace cts
