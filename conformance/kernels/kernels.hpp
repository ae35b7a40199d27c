// The suite's own kernels, which are in kernels.cu. Load an image with cuLibraryLoadData, then ask
// for a kernel or for `module_global` by name.
#pragma once

#include <cstdint>

namespace cts {

/// A fat binary of kernels.cu for Turing to Blackwell, with PTX for later GPUs.
[[nodiscard]] const void* kernel_image();

/// The size of the module's global array, `module_global`.
inline constexpr std::uint32_t module_global_bytes = 65536;

/// The one argument of `transform_struct`.
struct TransformArgs {
  std::uint8_t* dst;
  const std::uint8_t* src;
  std::uint32_t size;
  std::uint32_t add;
};

/// An argument of `mix_list`. It nearly fills the 4 KiB that every GPU allows for arguments.
struct WordList {
  std::uint32_t words[1000];
};

struct Shape {
  std::uint32_t x, y, z;

  bool operator==(const Shape&) const = default;
};

/// How `report_launch` saw itself launched.
struct LaunchReport {
  Shape grid;
  Shape block;
  Shape cluster;  ///< 1, 1, 1 without clusters.
  std::uint32_t shared_bytes;
  std::uint32_t cooperative;  ///< 0 or 1.
  std::uint32_t tag;

  bool operator==(const LaunchReport&) const = default;
};

}  // namespace cts
