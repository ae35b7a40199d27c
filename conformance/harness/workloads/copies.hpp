#pragma once

#include "harness/workload.hpp"

namespace cts {

/// Where a copy starts in a region.
struct Corner {
  std::size_t x = 0, y = 0, z = 0;
};

struct CopyPlan {
  Corner from;
  Corner to;
  std::size_t size = 0;
  std::size_t height = 1;
  std::size_t depth = 1;
};

/// Any copy. One row between two spans is given as two pointers, as cuMemcpyAsync takes it;
/// anything else as corners and pitches.
class Copy : public Workload {
 public:
  Copy(const Setup& setup, const CopyPlan& original, const CopyPlan& changed,
       gl::Tag tag = gl::Tag::automatic)
      : Workload{setup, original.depth > 1    ? 3
                        : original.height > 1 ? 2
                                              : 1},
        plans_{original, changed},
        tag_{tag} {}

  op::Params params(Version version) override;

 protected:
  void model(Version version, Images& memory) const override;

 private:
  std::array<CopyPlan, 2> plans_;
  gl::Tag tag_;
};

inline constexpr std::size_t copy_subcases = 2;

/// A copy of 1, 2 or 3 dimensions, whose changed version has other corners and another size.
/// Sub-case 0 is aligned, and sub-case 1 is not.
[[nodiscard]] std::unique_ptr<Workload> make_copy(const Setup& setup, int dimensions,
                                                  gl::Tag tag = gl::Tag::automatic);

}  // namespace cts
