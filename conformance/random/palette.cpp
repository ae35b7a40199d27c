#include "random/palette.hpp"

#include <array>

namespace cts::random {
namespace {

constexpr int attempts = 20;

constexpr std::array common_memory{Memory::device,     Memory::device,   Memory::pool,
                                   Memory::vmm,        Memory::pinned,   Memory::pinned,
                                   Memory::registered, Memory::pageable, Memory::global,
                                   Memory::pitched,    Memory::array};

struct KindOdds {
  Kind kind;
  unsigned percent_of_programs;
  unsigned weight;
};

constexpr std::array kind_odds{
    KindOdds{Kind::kernel, 70, 5},      KindOdds{Kind::copy, 70, 5},  KindOdds{Kind::fill, 60, 4},
    KindOdds{Kind::empty, 25, 1},       KindOdds{Kind::write, 20, 2}, KindOdds{Kind::call, 12, 2},
    KindOdds{Kind::record, 8, 1},       KindOdds{Kind::wait, 8, 1},   KindOdds{Kind::staged, 4, 2},
    KindOdds{Kind::conditional, 20, 3}, KindOdds{Kind::child, 30, 3}};

}  // namespace

Palette::Palette(Dice& dice) : dice_{&dice} {
  for (unsigned count = dice.between(1, 3); count > 0; --count) {
    const Memory memory = dice.percent(2) ? Memory::managed : dice.one_of(common_memory);
    buffers_.emplace_back(memory, 0);
    if (dice.percent(40)) buffers_.emplace_back(memory, 1);
  }
  kinds_.push_back(dice.one_of({Kind::kernel, Kind::copy, Kind::fill}));
  for (const KindOdds& odds : kind_odds) {
    if (!dice.percent(odds.percent_of_programs)) continue;
    kinds_.insert(kinds_.end(), odds.weight, odds.kind);
    if (odds.kind == Kind::call) buffers_.emplace_back(Memory::pinned, 0);
  }
}

Place Palette::place(const Work& work, unsigned alignment) {
  const auto [memory, buffer] = dice_->one_of(buffers_);
  Place place{memory, buffer};
  place.offset = dice_->below(dice_->percent(60) ? 192 : buffer_bytes) / alignment * alignment;
  if (work.height * work.depth > 1) place.pitch = dice_->one_of({32U, 48U, 64U});
  if (memory == Memory::array) place.pitch = array_pitch;
  return place;
}

Work Palette::draw(Kind kind) {
  Dice& dice = *dice_;
  Work work{.kind = kind};
  switch (kind) {
    case Kind::kernel:
      work.function = static_cast<Function>(dice.below(6));
      work.value = dice.between(1, 255);
      work.grid = dice.one_of({1U, 2U, 4U});
      work.block = dice.one_of({1U, 3U, 8U});
      work.packed = dice.percent(20);
      if (work.function == Function::transform_shared) work.shared = 64 * dice.below(5);
      if (work.function == Function::transform_cluster) work.cluster = dice.one_of({0U, 2U, 4U});
      work.dst = place(work, work.function == Function::add ? 4 : 1);
      if (work.function == Function::add) break;
      work.width = dice.between(1, 96);
      work.src = dice.percent(30) ? work.dst : place(work, 1);
      break;
    case Kind::copy:
      if (dice.percent(30)) work.height = dice.between(2, 4);
      if (work.height > 1 && dice.percent(30)) work.depth = dice.between(2, 3);
      work.width = dice.between(1, work.height > 1 ? 32 : 128);
      work.unified = dice.percent(50);
      work.coordinates = dice.percent(25);
      work.dst = place(work, 1);
      work.src = place(work, 1);
      break;
    case Kind::fill:
      work.element = dice.one_of({1U, 2U, 4U});
      work.value = dice.any() >> (32 - 8 * work.element);
      if (dice.percent(30)) work.height = dice.between(2, 4);
      work.width = dice.between(1, work.height > 1 ? 8 : 48);
      work.dst = place(work, work.element);
      break;
    case Kind::write:
      work.width = dice.between(1, 3);
      work.value = dice.any();
      work.dst = place(work, 4);
      break;
    case Kind::staged:
      work.src = place(work, 1);
      [[fallthrough]];
    case Kind::call:
      work.width = dice.between(1, 64);
      work.dst = place(work, 1);
      if (kind == Kind::call) work.value = dice.between(1, 255);
      break;
    case Kind::record:
    case Kind::wait:
      work.value = dice.below(2);
      break;
    case Kind::conditional:
      work.branching = static_cast<Branching>(dice.below(4));
      work.value = dice.one_of({0U, 1U, 1U, 2U, 3U});
      if (work.branching == Branching::while_loop) {
        work.dst = {Memory::device, counters, 4 * dice.below(buffer_bytes / 4)};
      }
      break;
    default:
      break;
  }
  return work;
}

Work Palette::work() {
  const Kind kind = dice_->one_of(kinds_);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (const Work work = draw(kind); well_formed(work)) return work;
  }
  return {};
}

void Palette::mix(Work& work, const Work& other) {
  switch (dice_->below(9)) {
    case 0:
      work.dst = other.dst;
      break;
    case 1:
      work.src = other.src;
      break;
    case 2:
      work.width = other.width;
      break;
    case 3:
      work.grid = other.grid;
      work.height = other.height;
      break;
    case 4:
      work.block = other.block;
      work.element = other.element;
      break;
    case 5:
      work.function = other.function;
      work.depth = other.depth;
      break;
    case 6:
      work.packed = other.packed;
      work.coordinates = other.coordinates;
      break;
    case 7:
      if (dice_->percent(30)) work = other;
      break;
    default:
      work.value = other.value;
  }
}

Work Palette::variation(const Work& work) {
  for (int attempt = 0; attempt < attempts; ++attempt) {
    Work changed = work;
    // Only one function shows its shared memory, and one its cluster.
    if (work.function == Function::transform_shared && dice_->percent(30)) {
      changed.shared = 64 * dice_->below(5);
    } else if (work.function == Function::transform_cluster && dice_->percent(30)) {
      changed.cluster = dice_->one_of({0U, 2U, 4U});
    } else {
      mix(changed, draw(work.kind));
    }
    if (changed != work && well_formed(changed)) return changed;
  }
  return work;
}

}  // namespace cts::random
