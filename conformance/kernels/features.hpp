// The images of features.cu and nested_launch.cu, which the reference driver cannot run.
#pragma once

#include <cstdint>
#include <string_view>

namespace cts {

/// The image that has this kernel; null for those of kernels.cu. That of `add_in_nested_launch` is
/// linked code without PTX, so it runs only on the GPUs that the toolkit knows.
[[nodiscard]] const void* feature_image(std::string_view kernel);

/// The size of the bit mask of `mark_multiprocessors`.
inline constexpr std::uint32_t mask_words = 64;

/// An argument far past 4 KiB.
struct LongList {
  std::uint32_t words[8000];
};

/// The list that counts up from `value`, and what `add_long_list` adds for it.
[[nodiscard]] LongList counting_from(std::uint32_t value);
[[nodiscard]] std::uint32_t sum_of(const LongList& list);

}  // namespace cts
