#include "workload.hpp"

namespace bench {

Work Workload::work_of(std::uint32_t node) const {
  constexpr std::array in_turn{Work::kernel, Work::memcpy, Work::memset};
  if (work == Work::model) {
    return node % 7 == 3 ? Work::packed : node % 35 == 0 ? Work::memset : Work::kernel;
  }
  return work == Work::mixed ? in_turn.at(node % in_turn.size()) : work;
}

std::vector<std::uint32_t> Workload::predecessors(std::uint32_t node) const {
  constexpr std::uint32_t width = 10;
  if (node == 0 || (shape == Shape::layered && node < width)) return {};
  if (shape == Shape::chain) return {node - 1};
  if (shape == Shape::fan_out) return {0};
  const std::uint32_t layer_before = (node / width - 1) * width;
  return {layer_before + node % width, layer_before + (node + 1) % width};
}

std::vector<std::uint32_t> Workload::pick(std::uint32_t count) const {
  std::vector<std::uint32_t> picked(count);
  for (std::uint64_t index = 0; index < count; ++index) {
    picked[index] = static_cast<std::uint32_t>((2 * index + 1) * nodes / count / 2);
  }
  return picked;
}

std::string Workload::name() const {
  constexpr std::array works{"kernel", "memcpy", "unified", "memset", "mixed", "packed", "model"};
  constexpr std::array shapes{"chain", "fan_out", "layered"};
  return std::string{"work="} + works.at(static_cast<std::size_t>(work)) +
         "/shape=" + shapes.at(static_cast<std::size_t>(shape)) + "/nodes=" + std::to_string(nodes);
}

}  // namespace bench
