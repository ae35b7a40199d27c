// Device memory for the memsets that an executable runs only for their place in the order.
#pragma once

#include <graphlet/memory.hpp>
#include <vector>

namespace graphlet::detail {

/// Nothing reads it. All that it has given out lives as long as it does.
class Spares {
 public:
  [[nodiscard]] const Span& at_least(std::size_t size, const Device& device) {
    if (spans_.empty() || spans_.back().size() < size) spans_.push_back(Buffer{device, size});
    return spans_.back();
  }

 private:
  std::vector<Span> spans_;  // The last is the largest.
};

}  // namespace graphlet::detail
