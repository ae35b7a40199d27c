// The records of a graph's nodes, by index. The index of a removed node is used again.
#pragma once

#include <cuda.h>

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "base/prefetch.hpp"
#include "base/recycler.hpp"
#include "nodes/all.hpp"

namespace graphlet::detail {

/// Counts the changes to a graph's structure. 0 is before the first.
using Tick = std::uint64_t;

/// No driver call returns the order of the leaf nodes, by which an update pairs two graphs. So a
/// node's rank is the tick at which we saw it become a leaf.
inline constexpr Tick unranked = 0;

/// How much of a node's record is known to be what the driver has.
enum class Known : std::uint8_t {
  kind,    ///< Foreign work that has not been read.
  launch,  ///< What was enqueued. The stream may have added attributes.
  all,
};

/// What is known of a copy's or a memset's context: see contexts.hpp.
enum class Context : std::uint8_t {
  known,
  guessed,
  foreign,     ///< A green context that the library has not met.
  untestable,  ///< The last test could not tell.
};

inline bool is_unknown(Context state) { return state > Context::guessed; }

struct NodeState {
  NodeState() = default;
  /// Takes Params, or one of its kinds.
  template <class Kind>
  NodeState(CUgraphNode made, Id in, Kind&& params)
      : handle{made}, subgraph{in}, record{std::forward<Kind>(params)} {}

  [[nodiscard]] std::string label() const {
    return detail::label(info(record.params).name, number);
  }
  [[nodiscard]] Action action(const char* verb, const char* where = "") const {
    return {verb, info(record.params).name, number, where};
  }
  /// Only kernels are left unread in a graph that is in use, since they are dear to read.
  [[nodiscard]] bool is_unread_kernel() const {
    return known != Known::all && is<Kernel>(record.params);
  }

  CUgraphNode handle = nullptr;  ///< Null once it has been removed.
  Id subgraph = 0;
  Id number = 0;    ///< Node::id().
  Id position = 0;  ///< In its subgraph's list.
  Known known = Known::all;
  Context context = Context::known;
  /// The dependencies that it was added with, if few and plain. They spare a call of the driver.
  std::optional<std::uint8_t> source_count;
  std::array<Id, 2> sources{};
  Tick rank = unranked;
  Tick order = 0;  ///< See Subgraph::ordered.
  Record record;
  std::vector<Id> inner;  ///< The subgraphs that it holds.
  std::unique_ptr<UserObjectRef> user_object;
};

/// Records lie in blocks, so that they never move, and few of them cost an allocation.
class NodeTable {
 public:
  /// One more than the highest index so far.
  [[nodiscard]] Id size() const { return size_; }
  [[nodiscard]] NodeState& operator[](Id id) const {
    return blocks_[id / per_block][id % per_block];
  }

  /// Returns the record and its index.
  template <class... Parts>
  std::pair<NodeState&, Id> emplace(Parts&&... parts) {
    if (!unused_.empty()) [[unlikely]] {
      const Id id = reuse(NodeState{std::forward<Parts>(parts)...});
      return {(*this)[id], id};
    }
    if (size_ % per_block == 0) add_block();
    NodeState& state = blocks_.back().emplace_back(std::forward<Parts>(parts)...);
    prefetch(&state + 1);
    return {state, size_++};
  }
  void erase(Id id) {
    (*this)[id] = {};
    unused_.push_back(id);
  }

 private:
  using Block = RecycledVector<NodeState>;
  static constexpr Id per_block = 64;

  [[gnu::noinline]] void add_block() {
    if (size_ / per_block != blocks_.size()) return;  // An earlier emplace() threw after this.
    Block block;
    block.reserve(per_block);
    blocks_.push_back(std::move(block));
  }
  [[gnu::noinline]] Id reuse(NodeState&& state) {
    const Id id = unused_.back();
    unused_.pop_back();
    (*this)[id] = std::move(state);
    return id;
  }

  mutable RecycledVector<Block> blocks_;
  std::vector<Id> unused_;
  Id size_ = 0;
};

}  // namespace graphlet::detail
