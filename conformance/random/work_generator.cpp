#include "random/work_generator.hpp"

#include <array>

#include "harness/descriptors.hpp"

namespace cts::random {

/// A rare feature, as a change to common work of any kind that can have it.
struct Rarity {
  void (*apply)(Work& work);
  Kind kind;      ///< One of those kinds,
  Memory memory;  ///< and memory that it can use.
};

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

template <Context Other>
void run_in(Work& work) {
  if (work.kind >= Kind::kernel && work.kind <= Kind::fill) work.context = Other;
}

template <Function Rare, unsigned Alignment = 4>
void call(Work& work) {
  if (work.kind != Kind::kernel || work.function == Function::add) return;
  work.function = Rare;
  work.cluster = 0;
  work.packed = work.packed && can_be_packed(Rare);
  if (!stores_a_word(Rare)) return;
  work.grid = work.block = 1;
  work.dst.offset -= work.dst.offset % 4;
  work.src.offset -= work.src.offset % Alignment;
}

template <Operation Rare>
void operate(Work& work) {
  if (work.kind == Kind::write) work.operation = Rare;
}

constexpr std::array rarities{
    Rarity{run_in<Context::green>, Kind::kernel, Memory::device},
    Rarity{run_in<Context::green>, Kind::copy, Memory::pinned},
    Rarity{run_in<Context::second>, Kind::kernel, Memory::pinned},
    Rarity{call<Function::transform_cooperative>, Kind::kernel, Memory::device},
    Rarity{call<Function::add_in_nested_launch>, Kind::kernel, Memory::device},
    Rarity{call<Function::add_long_list>, Kind::kernel, Memory::device},
    Rarity{call<Function::add_from_texture, texture_bytes>, Kind::kernel, Memory::device},
    Rarity{call<Function::add_from_tensor, tensor_bytes>, Kind::kernel, Memory::device},
    Rarity{operate<Operation::write64>, Kind::write, Memory::device},
    Rarity{operate<Operation::add32>, Kind::write, Memory::device},
    Rarity{operate<Operation::waited_write>, Kind::write, Memory::device},
    Rarity{[](Work& work) { work.spins = work.kind == Kind::call; }, Kind::call, Memory::pinned},
    Rarity{[](Work& /*work*/) {}, Kind::relay, Memory::device}};

}  // namespace

WorkGenerator::WorkGenerator(Rng& rng) : rng_{&rng} {
  for (unsigned count = rng.between(1, 3); count > 0; --count) {
    const Memory memory = rng.percent(2) ? Memory::managed : rng.one_of(common_memory);
    buffers_.emplace_back(memory, 0);
    if (rng.percent(40)) buffers_.emplace_back(memory, 1);
  }
  kinds_.push_back(rng.one_of({Kind::kernel, Kind::copy, Kind::fill}));
  for (const KindOdds& odds : kind_odds) {
    if (!rng.percent(odds.percent_of_programs)) continue;
    kinds_.insert(kinds_.end(), odds.weight, odds.kind);
    if (odds.kind == Kind::call) buffers_.emplace_back(Memory::pinned, 0);
  }
  for (unsigned count = rng.percent(30) ? rng.between(1, 3) : 0; count > 0; --count) {
    const Rarity& rarity = rarities.at(rng.below(rarities.size()));
    rarities_.push_back(&rarity);
    kinds_.insert(kinds_.end(), 4, rarity.kind);
    buffers_.emplace_back(rarity.memory, 0);
  }
}

Place WorkGenerator::place(const Work& work, unsigned alignment) {
  const auto [memory, buffer] = rng_->one_of(buffers_);
  Place place{memory, buffer};
  place.offset = rng_->below(rng_->percent(60) ? 192 : buffer_bytes) / alignment * alignment;
  if (work.height * work.depth > 1) place.pitch = rng_->one_of({32U, 48U, 64U});
  if (memory == Memory::array) place.pitch = array_pitch;
  return place;
}

Work WorkGenerator::draw(Kind kind) {
  Work work = draw_common(kind);
  for (const Rarity* rarity : rarities_) {
    if (rng_->percent(50)) rarity->apply(work);
  }
  return work;
}

Work WorkGenerator::draw_common(Kind kind) {
  Rng& rng = *rng_;
  Work work{.kind = kind};
  switch (kind) {
    case Kind::kernel:
      work.function = static_cast<Function>(rng.below(6));
      work.value = rng.between(1, 255);
      work.grid = rng.one_of({1U, 2U, 4U});
      work.block = rng.one_of({1U, 3U, 8U});
      work.packed = rng.percent(20);
      if (work.function == Function::transform_shared) work.shared = 64 * rng.below(5);
      if (work.function == Function::transform_cluster) work.cluster = rng.one_of({0U, 2U, 4U});
      work.dst = place(work, work.function == Function::add ? 4 : 1);
      if (work.function == Function::add) break;
      work.width = rng.between(1, 96);
      work.src = rng.percent(30) ? work.dst : place(work, 1);
      break;
    case Kind::copy:
      if (rng.percent(30)) work.height = rng.between(2, 4);
      if (work.height > 1 && rng.percent(30)) work.depth = rng.between(2, 3);
      work.width = rng.between(1, work.height > 1 ? 32 : 128);
      work.unified = rng.percent(50);
      work.coordinates = rng.percent(25);
      work.dst = place(work, 1);
      work.src = place(work, 1);
      break;
    case Kind::fill:
      work.element = rng.one_of({1U, 2U, 4U});
      work.value = rng.any() >> (32 - 8 * work.element);
      if (rng.percent(30)) work.height = rng.between(2, 4);
      work.width = rng.between(1, work.height > 1 ? 8 : 48);
      work.dst = place(work, work.element);
      break;
    case Kind::write:
      work.width = rng.between(1, 3);
      work.value = rng.any();
      work.dst = place(work, 4);
      break;
    case Kind::relay:
      work.value = rng.any();
      work.dst = place(work, 4);
      work.src = place(work, 4);
      break;
    case Kind::staged:
      work.src = place(work, 1);
      [[fallthrough]];
    case Kind::call:
      work.width = rng.between(1, 64);
      work.dst = place(work, 1);
      if (kind == Kind::call) work.value = rng.between(1, 255);
      break;
    case Kind::record:
    case Kind::wait:
      work.value = rng.below(2);
      break;
    case Kind::conditional:
      work.branching = static_cast<Branching>(rng.below(4));
      work.value = rng.one_of({0U, 1U, 1U, 2U, 3U});
      if (work.branching == Branching::while_loop) {
        work.dst = {Memory::device, counters, 4 * rng.below(buffer_bytes / 4)};
      }
      break;
    default:
      break;
  }
  return work;
}

Work WorkGenerator::work() {
  const Kind kind = rng_->one_of(kinds_);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (const Work work = draw(kind); well_formed(work)) return work;
  }
  return {};
}

void WorkGenerator::mix(Work& work, const Work& other) {
  switch (rng_->below(9)) {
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
      work.operation = other.operation;
      work.spins = other.spins;
      break;
    case 7:
      if (rng_->percent(30)) work = other;
      break;
    default:
      work.value = other.value;
  }
}

Work WorkGenerator::variation(const Work& work) {
  for (int attempt = 0; attempt < attempts; ++attempt) {
    Work changed = work;
    // Only one function shows its shared memory, and one its cluster.
    if (work.function == Function::transform_shared && rng_->percent(30)) {
      changed.shared = 64 * rng_->below(5);
    } else if (work.function == Function::transform_cluster && rng_->percent(30)) {
      changed.cluster = rng_->one_of({0U, 2U, 4U});
    } else {
      mix(changed, draw(work.kind));
    }
    if (changed != work && well_formed(changed)) return changed;
  }
  return work;
}

}  // namespace cts::random
