// The host model of a launch: which bytes a graph touches, and what it leaves in them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "random/program.hpp"

namespace cts::random {

struct Node;
/// The nodes of a graph, a child or a branch, in the order of their creation.
using Level = std::vector<Node>;

struct Node {
  int name = 0;
  Work work;
  std::vector<int> after;
  std::vector<Level> bodies;
  bool disabled = false;

  // Times, counted in steps.
  int born = 0;     ///< When it entered its graph.
  int given = 0;    ///< When its work was first given to any node.
  int written = 0;  ///< When its parameters were last set.
};

using BufferName = std::pair<Memory, unsigned>;
using Contents = std::map<BufferName, std::vector<std::uint8_t>>;

struct Access {
  BufferName buffer;
  unsigned begin = 0;
  unsigned end = 0;
  bool writes = false;
};

[[nodiscard]] inline bool stores_a_word(Function function) {
  return function >= Function::add_in_nested_launch;
}

/// CUDA has no packed cooperative launch, and the compiler decides where a tensor map lies.
[[nodiscard]] inline bool can_be_packed(Function function) {
  return function != Function::transform_cooperative && function != Function::add_from_tensor;
}

[[nodiscard]] inline unsigned operand_bytes(const Work& work) {
  return work.operation == Operation::write64 ? 8 : 4;
}

/// The value of one operation of a batch. A wide one has it in both halves.
[[nodiscard]] inline std::uint64_t batch_value(const Work& work, unsigned index) {
  const std::uint64_t value = work.value + index;
  return work.operation == Operation::write64 ? value * 0x1'0000'0001 : value;
}

/// The destination first. Work of several rows counts the gaps between them too.
[[nodiscard]] std::vector<Access> accesses(const Work& work);
/// With those of the nodes inside it.
[[nodiscard]] std::vector<Access> accesses(const Node& node);
[[nodiscard]] bool conflict(const std::vector<Access>& some, const std::vector<Access>& others);

/// Whether work stays inside its buffers, and asks only what CUDA allows of their memory.
[[nodiscard]] bool well_formed(const Work& work);

/// Where the node is in the level, or the level's size.
[[nodiscard]] std::size_t position(const Level& level, int name);
[[nodiscard]] bool runs_after(const Level& level, int later, int earlier);

/// Two nodes of one level that conflict, with no path between them.
struct Race {
  Nesting in;
  int first = 0;
  int second = 0;
};
[[nodiscard]] std::optional<Race> find_race(const Level& level);

/// Does to `memory` what one launch of a race-free graph does.
void evaluate(const Level& level, Contents& memory);

}  // namespace cts::random
