#include "random/effects.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <functional>

#include "harness/descriptors.hpp"
#include "kernels/features.hpp"

namespace cts::random {
namespace {

using NodeSet = std::bitset<256>;

/// The level's nodes in an order that its edges allow, and each one's ancestors.
struct Order {
  explicit Order(const Level& level) : ancestors(level.size()) {
    std::map<int, std::size_t> positions;
    for (std::size_t i = 0; i < level.size(); ++i) positions[level[i].name] = i;
    NodeSet seen;
    const std::function<void(std::size_t)> visit = [&](std::size_t i) {
      if (seen[i]) return;
      seen.set(i);
      for (const int name : level[i].after) {
        const std::size_t earlier = positions.at(name);
        visit(earlier);
        (ancestors[i] |= ancestors[earlier]).set(earlier);
      }
      sequence.push_back(i);
    };
    for (std::size_t i = 0; i < level.size(); ++i) visit(i);
  }

  std::vector<NodeSet> ancestors;
  std::vector<std::size_t> sequence;
};

unsigned row_start(const Work& work, const Place& place, unsigned row, unsigned slice) {
  return place.offset + (slice * (work.height + 1) + row) * place.pitch;
}

Access access_to(const Work& work, const Place& place, unsigned row_bytes, bool writes) {
  return {{place.memory, place.buffer},
          place.offset,
          row_start(work, place, work.height - 1, work.depth - 1) + row_bytes,
          writes};
}

bool gpu_can_reach(const Place& place) {
  return place.memory != Memory::pageable && place.memory != Memory::array;
}

bool fits_copy(const Work& work, const Place& place) {
  if (place.memory == Memory::array) {
    return place.pitch == array_pitch && work.depth == 1 &&
           place.offset % array_pitch + work.width <= array_pitch;
  }
  if (work.height == 1 && work.depth == 1) return place.pitch == 0;
  if (place.pitch < work.width) return false;
  return !work.coordinates ||
         (work.depth == 1 && place.offset % place.pitch + work.width <= place.pitch);
}

/// For a function that reads one word: how many bytes it fetches, which are aligned to that.
unsigned fetched_bytes(Function function) {
  return function == Function::add_from_texture  ? texture_bytes
         : function == Function::add_from_tensor ? tensor_bytes
                                                 : 4;
}

bool fits_word_kernel(const Work& work) {
  const unsigned fetched = fetched_bytes(work.function);
  return work.grid * work.block == 1 && work.dst.offset % 4 == 0 &&
         work.src.offset % fetched == 0 && (fetched == 4 || work.src.memory == Memory::device);
}

/// An edit gives a memset the context of its memory, unless its own is green.
bool fits_context(const Work& work, const std::vector<Access>& touched) {
  if (work.context == Context::primary) return true;
  const bool plain_kernel =
      work.kind == Kind::kernel && work.function <= Function::add && work.cluster == 0;
  const auto is_shared = [](const Access& access) { return access.buffer.first == Memory::pinned; };
  return (plain_kernel || work.kind == Kind::copy || work.kind == Kind::fill) &&
         (work.context == Context::green ||
          (work.kind != Kind::fill && std::ranges::all_of(touched, is_shared)));
}

bool fits_kernel(const Work& work) {
  if (work.function > Function::add && work.cluster != 0) return false;
  if (work.packed && !can_be_packed(work.function)) return false;
  if (stores_a_word(work.function) && !fits_word_kernel(work)) return false;
  return gpu_can_reach(work.dst) && work.grid >= 1 && work.block >= 1 &&
         (work.cluster == 0 || work.grid % work.cluster == 0) &&
         (work.function == Function::add ? work.dst.offset % 4 == 0 : gpu_can_reach(work.src));
}

class Evaluation {
 public:
  explicit Evaluation(Contents& memory) : memory_{&memory} {}

  void run(const Level& level) {
    for (const std::size_t i : Order{level}.sequence) {
      if (!level[i].disabled) run(level[i]);
    }
  }

 private:
  std::uint8_t* at(const Work& work, const Place& place, unsigned row = 0, unsigned slice = 0) {
    return &memory_->at({place.memory, place.buffer}).at(row_start(work, place, row, slice));
  }

  std::uint32_t add_to_word(const Work& work, std::uint32_t amount) {
    std::uint32_t word = 0;
    std::memcpy(&word, at(work, work.dst), sizeof word);
    word += amount;
    std::memcpy(at(work, work.dst), &word, sizeof word);
    return word;
  }

  void run(const Node& node) {
    const Work& work = node.work;
    switch (work.kind) {
      case Kind::kernel:
        return kernel(work);
      case Kind::copy:
      case Kind::staged:
        return copy(work);
      case Kind::fill:
        return fill(work);
      case Kind::write:
        return batch(work);
      case Kind::relay:
        for (const Place& place : {work.src, work.dst})
          std::memcpy(at(work, place), &work.value, 4);
        return;
      case Kind::call:
        for (unsigned i = 0; i < work.width; ++i) at(work, work.dst)[i] += work.value;
        return;
      case Kind::child:
        return run(node.bodies[0]);
      case Kind::conditional:
        return branch(node);
      default:
        return;
    }
  }

  void batch(const Work& work) {
    const std::size_t bytes = operand_bytes(work);
    for (unsigned i = 0; i < work.width; ++i) {
      std::uint8_t* const operand = at(work, work.dst) + (bytes * i);
      std::uint64_t value = 0;
      if (work.operation == Operation::add32) std::memcpy(&value, operand, bytes);
      value += batch_value(work, i);
      std::memcpy(operand, &value, bytes);
    }
  }

  void kernel(const Work& work) {
    if (stores_a_word(work.function)) {
      std::uint32_t word = 0;
      std::memcpy(&word, at(work, work.src), sizeof word);
      word +=
          work.function == Function::add_long_list ? sum_of(counting_from(work.value)) : work.value;
      std::memcpy(at(work, work.dst), &word, sizeof word);
      return;
    }
    if (work.function == Function::add) {
      add_to_word(work, work.value * work.grid * work.block);
      return;
    }
    unsigned add = work.value;
    if (work.function == Function::transform_cooperative) add += 128;
    if (work.function == Function::transform_shared) add += work.shared / 64;
    if (work.function == Function::transform_cluster && work.cluster != 0) {
      add += 16 * (work.cluster - 1);
    }
    const unsigned flip = work.function == Function::transform_inverted ? 0xFF : 0;
    std::uint8_t* const dst = at(work, work.dst);
    const std::uint8_t* const src = at(work, work.src);
    for (unsigned i = 0; i < work.width; ++i) dst[i] = (src[i] ^ flip) + add;
  }

  void copy(const Work& work) {
    for (unsigned slice = 0; slice < work.depth; ++slice) {
      for (unsigned row = 0; row < work.height; ++row) {
        std::memcpy(at(work, work.dst, row, slice), at(work, work.src, row, slice), work.width);
      }
    }
  }

  void fill(const Work& work) {
    for (unsigned row = 0; row < work.height; ++row) {
      std::uint8_t* const dst = at(work, work.dst, row);
      for (unsigned i = 0; i < work.width * work.element; ++i) {
        dst[i] = work.value >> (8 * (i % work.element));
      }
    }
  }

  void branch(const Node& node) {
    const Work& work = node.work;
    if (work.branching == Branching::while_loop) {
      for (bool again = work.value != 0; again;) {
        run(node.bodies[0]);
        again = add_to_word(work, 0) != 0 && add_to_word(work, ~0U) != 0;
      }
      return;
    }
    const bool is_switch = work.branching == Branching::switch_case;
    const unsigned taken = is_switch ? work.value : work.value == 0 ? 1 : 0;
    if (taken < node.bodies.size()) run(node.bodies[taken]);
  }

  Contents* memory_;
};

}  // namespace

std::vector<Access> accesses(const Work& work) {
  const auto to = [&](unsigned bytes) { return access_to(work, work.dst, bytes, true); };
  switch (work.kind) {
    case Kind::kernel:
      if (work.function == Function::add) return {to(4)};
      if (stores_a_word(work.function)) {
        return {to(4), access_to(work, work.src, fetched_bytes(work.function), false)};
      }
      [[fallthrough]];
    case Kind::copy:
    case Kind::staged:
      return {to(work.width), access_to(work, work.src, work.width, false)};
    case Kind::fill:
      return {to(work.width * work.element)};
    case Kind::write:
      return {to(work.width * operand_bytes(work))};
    case Kind::relay:
      return {to(4), access_to(work, work.src, 4, true)};
    case Kind::call:
      return {to(work.width)};
    case Kind::conditional:
      if (work.branching == Branching::while_loop) return {to(4)};
      [[fallthrough]];
    default:
      return {};
  }
}

std::vector<Access> accesses(const Node& node) {
  std::vector<Access> all = accesses(node.work);
  for (const Level& body : node.bodies) {
    for (const Node& inner : body) {
      for (const Access& access : accesses(inner)) all.push_back(access);
    }
  }
  return all;
}

bool conflict(const std::vector<Access>& some, const std::vector<Access>& others) {
  for (const Access& a : some) {
    for (const Access& b : others) {
      if (a.begin < b.end && b.begin < a.end && (a.writes || b.writes) && a.buffer == b.buffer) {
        return true;
      }
    }
  }
  return false;
}

bool well_formed(const Work& work) {
  const bool has_rows = work.kind == Kind::copy || work.kind == Kind::fill;
  if (work.width == 0 || work.height == 0 || work.depth == 0) return false;
  if ((work.height > 1 && !has_rows) || (work.depth > 1 && work.kind != Kind::copy)) return false;

  // A copy may read pageable memory as its launch is issued, before any callback has run.
  if (work.kind == Kind::call && work.dst.memory == Memory::pageable) return false;

  const std::vector<Access> touched = accesses(work);
  for (const Access& access : touched) {
    if (access.end > buffer_bytes || access.buffer.first == Memory::graph) return false;
    // Nothing else may write a counter, or a loop might never end.
    if (work.kind == Kind::conditional ? access.buffer != BufferName{Memory::device, counters}
                                       : access.buffer.second >= counters) {
      return false;
    }
  }
  const bool in_place = work.kind == Kind::kernel && work.dst == work.src;
  if (touched.size() == 2 && !in_place && conflict({touched[0]}, {touched[1]})) return false;

  if (!fits_context(work, touched)) return false;

  const Place& dst = work.dst;
  switch (work.kind) {
    case Kind::kernel:
      return fits_kernel(work);
    case Kind::copy:
      return fits_copy(work, dst) && fits_copy(work, work.src);
    case Kind::fill:
      return gpu_can_reach(dst) && dst.offset % work.element == 0 &&
             (work.element == 4 || work.value >> (8 * work.element) == 0) &&
             (work.height == 1
                  ? dst.pitch == 0
                  : dst.pitch >= work.width * work.element && dst.pitch % work.element == 0);
    case Kind::write:
      return gpu_can_reach(dst) && dst.memory != Memory::managed && dst.memory != Memory::pool &&
             dst.offset % operand_bytes(work) == 0 &&
             (work.operation != Operation::add32 || dst.memory == Memory::device);
    case Kind::relay:
      return gpu_can_reach(dst) && gpu_can_reach(work.src) &&
             (dst.offset | work.src.offset) % 4 == 0;
    case Kind::call:
      return gl::is_host(dst.memory);
    case Kind::staged:
      return gpu_can_reach(dst) && gpu_can_reach(work.src);
    case Kind::conditional:
      return dst.offset % 4 == 0;
    default:
      return true;
  }
}

std::size_t position(const Level& level, int name) {
  std::size_t i = 0;
  while (i < level.size() && level[i].name != name) ++i;
  return i;
}

bool runs_after(const Level& level, int later, int earlier) {
  return Order{level}.ancestors[position(level, later)][position(level, earlier)];
}

std::optional<Race> find_race(const Level& level) {
  const Order order{level};
  std::vector<std::vector<Access>> touched;
  for (std::size_t i = 0; i < level.size(); ++i) {
    touched.push_back(accesses(level[i]));
    for (std::size_t j = i; j-- > 0;) {
      if (!order.ancestors[i][j] && !order.ancestors[j][i] && conflict(touched[i], touched[j])) {
        return Race{{}, level[j].name, level[i].name};
      }
    }
    for (std::size_t body = 0; body < level[i].bodies.size(); ++body) {
      if (std::optional<Race> race = find_race(level[i].bodies[body])) {
        race->in.insert(race->in.begin(), {level[i].name, static_cast<int>(body)});
        return race;
      }
    }
  }
  return std::nullopt;
}

void evaluate(const Level& level, Contents& memory) { Evaluation{memory}.run(level); }

}  // namespace cts::random
