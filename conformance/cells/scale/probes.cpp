#include "cells/scale/probes.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <vector>

#include "cells/scale/mirror.hpp"

namespace cts::scale {
namespace {

/// A range of offsets into some memory.
struct Window {
  std::size_t begin, end;
};

/// Sorted, and joined where one call is cheaper than two.
std::vector<Window> joined(std::vector<Window> windows) {
  std::ranges::sort(windows, {}, &Window::begin);
  std::vector<Window> result;
  for (const Window& window : windows) {
    if (result.empty() || window.begin > result.back().end + 256) result.push_back(window);
    result.back().end = std::max(result.back().end, window.end);
  }
  return result;
}

/// The ends of an extent, a point between them, and where a narrow integer would wrap.
std::vector<std::size_t> marks_in(std::size_t extent) {
  std::vector<std::size_t> marks{0, extent / 3, extent - 1};
  for (const int bits : {8, 16, 24, 31, 32}) {
    const std::size_t mark = std::size_t{1} << bits;
    if (mark < extent) marks.push_back(mark);
  }
  return marks;
}

std::vector<Window> target_windows(const Box& box) {
  std::vector<Window> windows;
  for (const std::size_t slice : marks_in(box.depth)) {
    for (const std::size_t row : marks_in(box.height)) {
      for (const std::size_t column : marks_in(box.width)) {
        const std::size_t offset = box.dst.offset(column, row, slice);
        windows.push_back({offset - Box::margin, offset + Box::margin});
      }
    }
  }
  return joined(windows);
}

/// For a byte of the destination within the box: its offset in the source, or a memset's column.
std::optional<std::size_t> origin_of(const Box& box, std::size_t offset) {
  const std::size_t first = box.dst.offset(0, 0, 0);
  if (offset < first) return std::nullopt;
  std::size_t rest = offset - first;
  const auto take = [&rest](std::size_t extent, std::size_t stride) {
    const std::size_t index = extent > 1 ? rest / stride : 0;
    rest -= index * stride;
    return index;
  };
  const std::size_t slice = take(box.depth, box.dst.rows * box.dst.pitch);
  const std::size_t row = take(box.height, box.dst.pitch);
  if (slice >= box.depth || row >= box.height || rest >= box.width) return std::nullopt;
  return box.element != 0 ? rest : box.src.offset(rest, row, slice);
}

std::vector<Window> source_windows(const Box& box, const std::vector<Window>& targets) {
  std::vector<Window> windows;
  for (const Window& target : targets) {
    for (std::size_t offset = target.begin; box.element == 0 && offset < target.end; ++offset) {
      const std::optional<std::size_t> origin = origin_of(box, offset);
      if (!origin) continue;
      if (windows.empty() || windows.back().end != *origin) windows.push_back({*origin, *origin});
      ++windows.back().end;
    }
  }
  return joined(windows);
}

/// Never zero, which is what untouched memory may hold.
std::uint8_t noise_at(std::size_t offset, std::size_t seed) {
  const std::uint64_t mixed = (offset + (seed << 40)) * 0x9E3779B97F4A7C15U;
  return static_cast<std::uint8_t>(1 +
                                   (((mixed ^ (mixed >> 29)) * 0xBF58476D1CE4E5B9U) >> 56) % 255);
}

/// Pinned memory for the probes' bytes, so that their copies do not each wait for the stream.
class Staging {
 public:
  std::uint8_t* take(std::size_t bytes) {
    if (bytes > capacity - used_) throw std::logic_error{"the probes are too many"};
    used_ += bytes;
    return start_ + used_ - bytes;
  }

 private:
  static constexpr std::size_t capacity = 65536;

  std::uint8_t* start_ =
      static_cast<std::uint8_t*>(lasting_memory("pinned", "probes", capacity).pointer());
  std::size_t used_ = 0;
};

void write_noise(const raw::Place& memory, const std::vector<Window>& windows, std::size_t seed,
                 Staging& staging, CUstream stream) {
  const bool on_host = memory.tag == CU_MEMORYTYPE_HOST;
  for (const auto& [begin, end] : windows) {
    std::uint8_t* const bytes = on_host ? static_cast<std::uint8_t*>(memory.plus(begin).pointer())
                                        : staging.take(end - begin);
    for (std::size_t i = begin; i < end; ++i) bytes[i - begin] = noise_at(i, seed);
    if (!on_host) CU_OK(MemcpyHtoDAsync(memory.plus(begin), bytes, end - begin, stream));
  }
}

}  // namespace

std::string probe(const Box& box, CUstream stream, const std::function<void()>& launch) {
  static std::size_t seeds = 0;  // Memory is reused, and an earlier result must not pass for this.
  const std::size_t source_seed = ++seeds;
  const std::size_t target_seed = ++seeds;
  const std::vector<Window> targets = target_windows(box);
  Staging staging;
  write_noise(box.src.memory, source_windows(box, targets), source_seed, staging, stream);
  write_noise(box.dst.memory, targets, target_seed, staging, stream);
  launch();

  std::vector<const std::uint8_t*> seen;
  for (const auto& [begin, end] : targets) {
    const raw::Place place = box.dst.memory.plus(begin);
    const bool on_host = place.tag == CU_MEMORYTYPE_HOST;
    void* const bytes = on_host ? place.pointer() : staging.take(end - begin);
    if (!on_host) CU_OK(MemcpyDtoHAsync(bytes, place, end - begin, stream));
    seen.push_back(static_cast<const std::uint8_t*>(bytes));
  }
  CU_OK(StreamSynchronize(stream));

  for (std::size_t i = 0; i < targets.size(); ++i) {
    for (std::size_t offset = targets[i].begin; offset < targets[i].end; ++offset) {
      const std::optional<std::size_t> origin = origin_of(box, offset);
      const std::uint8_t wanted =
          !origin ? noise_at(offset, target_seed)
          : box.element == 0
              ? noise_at(*origin, source_seed)
              : static_cast<std::uint8_t>(box.value >> (8 * (*origin % box.element)));
      const std::uint8_t is = seen[i][offset - targets[i].begin];
      if (is == wanted) continue;
      return "byte " + std::to_string(offset - box.dst.base) + " of the destination is " +
             std::to_string(is) + ", not " + std::to_string(wanted);
    }
  }
  return {};
}

}  // namespace cts::scale
