// Nodes that write constants: memsets and memory operations.
#pragma once

#include "harness/workload.hpp"

namespace cts {

/// The sub-cases are elements of 1, 2 and 4 bytes.
inline constexpr std::size_t memset_subcases = 3;
/// In three more, the changed version has the next size of element.
inline constexpr std::size_t memset_subcases_with_new_elements = 2 * memset_subcases;

/// The changed version has another address and value; with `reshaped`, another width too.
[[nodiscard]] std::unique_ptr<Workload> make_memset(const Setup& setup, std::size_t height,
                                                    bool reshaped = false);

/// Writes a word, waits for it and writes another, in words of `width` bytes.
[[nodiscard]] std::unique_ptr<Workload> make_batch(const Setup& setup, std::size_t width);

}  // namespace cts
