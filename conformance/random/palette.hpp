// Draws work for nodes. Each program keeps to a few buffers and kinds of its own, so that its nodes
// meet, and so that a rare pair of features is common in some programs.
#pragma once

#include <vector>

#include "random/dice.hpp"
#include "random/effects.hpp"

namespace cts::random {

class Palette {
 public:
  explicit Palette(Dice& dice);

  /// Well-formed work. A child has no graph yet.
  [[nodiscard]] Work work();
  /// Well-formed work of the same kind, which most often differs in one respect.
  [[nodiscard]] Work variation(const Work& work);

 private:
  Work draw(Kind kind);
  Place place(const Work& work, unsigned alignment);
  void mix(Work& work, const Work& other);

  Dice* dice_;
  std::vector<BufferName> buffers_;
  std::vector<Kind> kinds_;
};

}  // namespace cts::random
