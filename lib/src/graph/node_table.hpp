// The records of a graph's nodes, by their numbers.
#pragma once

#include <cuda.h>

#include <memory>

#include "base/prefetch.hpp"
#include "base/recycler.hpp"
#include "graph/shape.hpp"
#include "resources/release.hpp"

namespace graphlet::detail {

struct NodeState {
  NodeState() = default;
  /// Takes Params, or one of its kinds.
  template <class Given>
  NodeState(CUgraphNode made, Id in, Given&& params)
      : handle{made}, level{in}, record{std::forward<Given>(params)} {}

  CUgraphNode handle = nullptr;  ///< Null once it has been removed.
  Id level = 0;
  Id first_inner = 0, inner_count = 0;
  Rank rank = unranked;
  Record record;
  Links after;
  std::unique_ptr<Pin> pin;
};

/// Records lie in blocks, so that they never move, and few of them cost an allocation.
class NodeTable {
  using Block = RecycledVector<NodeState>;

 public:
  /// One more than the highest number so far.
  [[nodiscard]] Id size() const { return size_; }

  /// Null if there is no such node.
  [[nodiscard]] NodeState* find(Id id) const {
    if (id >= size_) return nullptr;
    Block& block = blocks_[id / per_block];
    return block.empty() || block[id % per_block].handle == nullptr ? nullptr
                                                                    : &block[id % per_block];
  }
  /// For a node that is known to be there.
  [[nodiscard]] NodeState& operator[](Id id) const {
    return blocks_[id / per_block][id % per_block];
  }

  [[nodiscard]] NodeState& back() const { return blocks_.back().back(); }

  template <class... Parts>
  NodeState& emplace(Parts&&... parts) {
    if (size_ / per_block == blocks_.size()) add_block();
    NodeState& state = blocks_.back().emplace_back(std::forward<Parts>(parts)...);
    ++size_;
    prefetch(&state + 1);
    return state;
  }

  void erase(Id id) {
    Block& block = blocks_[id / per_block];
    block[id % per_block] = {};
    const bool spent = block.size() == per_block && std::ranges::none_of(block, &NodeState::handle);
    if (spent) block = Block{};
  }

 private:
  [[gnu::noinline]] void add_block() {
    Block block;
    block.reserve(per_block);
    blocks_.push_back(std::move(block));
  }

  static constexpr Id per_block = 64;

  mutable RecycledVector<Block> blocks_;
  Id size_ = 0;
};

}  // namespace graphlet::detail
