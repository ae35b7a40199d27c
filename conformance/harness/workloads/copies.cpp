#include "harness/workloads/copies.hpp"

#include <cstring>

namespace cts {

op::Params Copy::params(Version version) {
  const CopyPlan& plan = plans_.at(static_cast<std::size_t>(version));
  const auto operand = [&](Region& region, const Corner& corner) {
    const bool array = region.memory() == gl::Memory::array;
    gl::Operand side = plan.height == 1 ? region.operand(corner.x)
                                        : region.operand().at(corner.x, corner.y, corner.z);
    if (array) return side;
    if (plan.height > 1)
      side = side.pitched(layout::pitch, plan.depth > 1 ? layout::slice_rows : 0);
    return side.tagged(tag_);
  };
  return gl::Memcpy{operand(dst(version), plan.to), operand(src(version), plan.from), plan.size,
                    plan.height, plan.depth};
}

void Copy::model(Version version, Images& memory) const {
  const CopyPlan& plan = plans_.at(static_cast<std::size_t>(version));
  for (std::size_t z = 0; z < plan.depth; ++z) {
    for (std::size_t y = 0; y < plan.height; ++y) {
      const auto row = [&](const Region& region, const Corner& corner) {
        return &memory[&region].at(
            ((corner.z + z) * layout::slice_rows + corner.y + y) * layout::pitch + corner.x);
      };
      std::memcpy(row(dst(version), plan.to), row(src(version), plan.from), plan.size);
    }
  }
}

std::unique_ptr<Workload> make_copy(const Setup& setup, int dimensions, gl::Tag tag) {
  // By dimensions, then sub-case, then version.
  static constexpr CopyPlan plans[3][copy_subcases][2] = {
      // NOLINT(*-c-arrays): a table
      {{{{256}, {512}, 64}, {{1024}, {128}, 32}},  //
       {{{3}, {17}, 1}, {{5}, {1001}, 4099}}},
      {{{{16, 1}, {32, 2}, 64, 3}, {{64, 4}, {0, 8}, 32, 5}},
       {{{3, 0}, {1, 9}, 509, 7}, {{7, 2}, {500, 1}, 1, 2}}},
      {{{{16, 1, 0}, {32, 2, 1}, 64, 2, 2}, {{0, 0, 1}, {64, 1, 0}, 32, 3, 3}},
       {{{3, 0, 1}, {1, 0, 0}, 509, 4, 3}, {{7, 2, 2}, {9, 1, 2}, 5, 2, 2}}},
  };
  const auto& pair = plans[dimensions - 1][setup.subcase];
  return std::make_unique<Copy>(setup, pair[0], pair[1], tag);
}

}  // namespace cts
