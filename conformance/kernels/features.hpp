// The images of features.cu and nested_launch.cu, which the reference driver cannot run.
#pragma once

#include <cstdint>

namespace cts {

[[nodiscard]] const void* feature_image();
/// Linked code has no PTX, so this runs only on the GPUs that the toolkit knows.
[[nodiscard]] const void* nested_launch_image();

/// The size of the bit mask of `mark_multiprocessors`.
inline constexpr std::uint32_t mask_words = 64;

/// An argument far past 4 KiB.
struct LongList {
  std::uint32_t words[8000];
};

}  // namespace cts
