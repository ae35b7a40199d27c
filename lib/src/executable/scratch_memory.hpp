// Device memory for the memsets that an executable runs only for their place in the order.
#pragma once

#include <algorithm>
#include <graphlet/memory.hpp>
#include <vector>

namespace graphlet::detail {

/// Nothing reads it. All that it has given out lives as long as it does, so it grows by doubling.
class ScratchMemory {
 public:
  [[nodiscard]] const Span& at_least(std::size_t size, const Device& device) {
    const std::size_t most = spans_.empty() ? 0 : spans_.back().size();
    if (most < size) spans_.push_back(Buffer{device, std::max(size, 2 * most)});
    return spans_.back();
  }

 private:
  std::vector<Span> spans_;
};

}  // namespace graphlet::detail
