#pragma once

#include <cstddef>
#include <string>

#include "subjects/driver/raw.hpp"

namespace cts::scale {

/// Why a cell that needs this much device memory skips; empty if there is room. It asks for 4 GiB
/// more, because another worker may be starting such a cell too.
[[nodiscard]] inline std::string lacks_free_memory(std::size_t bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  CU_OK(MemGetInfo(&free, &total));
  const std::size_t wanted = bytes + (std::size_t{4} << 30);
  return free >= wanted ? ""
                        : "needs free memory: the device does not have " +
                              std::to_string(wanted >> 30) + " GiB";
}

}  // namespace cts::scale
