// Compares what a node reads back as with what it was given, property by property.
#pragma once

#include <gtest/gtest.h>

#include "harness/fixture.hpp"

namespace cts {

/// Leaves out only what `given` leaves to the library: automatic tags, and pitches of 0.
[[nodiscard]] testing::AssertionResult reads_back_as(const gl::Params& actual,
                                                     const gl::Params& given);

}  // namespace cts
