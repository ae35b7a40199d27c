// Draws work for nodes. Each program keeps to a few buffers and kinds of its own, so that its nodes
// meet, and so that a rare pair of features is common in some programs.
#pragma once

#include <vector>

#include "random/effects.hpp"
#include "random/rng.hpp"

namespace cts::random {

struct Rarity;

class WorkGenerator {
 public:
  explicit WorkGenerator(Rng& rng);

  /// Well-formed work. A child has no graph yet.
  [[nodiscard]] Work work();
  /// Well-formed work of the same kind, which most often differs in one respect.
  [[nodiscard]] Work variation(const Work& work);

 private:
  Work draw(Kind kind);
  Work draw_common(Kind kind);
  Place place(const Work& work, unsigned alignment);
  void mix(Work& work, const Work& other);

  Rng* rng_;
  std::vector<BufferName> buffers_;
  std::vector<Kind> kinds_;
  std::vector<const Rarity*> rarities_;
};

}  // namespace cts::random
