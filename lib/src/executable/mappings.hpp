// Which slot of an executable each node stands for, in each graph that made or updated it.
#pragma once

#include <unordered_map>

#include "executable/slots.hpp"

namespace graphlet::detail {

struct Mapping {
  struct Entry {
    Id number = no_id;  ///< Of the node that had this index.
    Id slot = no_id;
    Role role = 0;
  };

  /// Null if the node was not in the graph at the time.
  [[nodiscard]] const Entry* find(const GraphRecord& in, Id id) const {
    const bool met = id < entries.size() && in.has(id) && entries[id].number == in[id].number;
    return met ? &entries[id] : nullptr;
  }

  std::weak_ptr<const GraphRecord> graph;
  // It is complete as long as the graph has this shape and the executable has not been rebuilt.
  std::weak_ptr<const Shape> shape;
  Role first_role = 0;
  Tick made_at = 0;
  RecycledVector<Entry> entries;  ///< By index.
  std::vector<Pair> doubtful;     ///< As in Pairing.
  bool guessed = false;
};

class Mappings {
 public:
  [[nodiscard]] Mapping* find(const GraphRecord* graph) {
    const auto found = all_.find(graph);
    return found == all_.end() || found->second.graph.expired() ? nullptr : &found->second;
  }

  void put(const GraphRecord& graph, Mapping mapping) {
    if (all_.size() >= sweep_at_) {  // Seldom, since many graphs may be alive.
      std::erase_if(all_, [](const auto& entry) { return entry.second.graph.expired(); });
      sweep_at_ = (2 * all_.size()) + 1;
    }
    all_[&graph] = std::move(mapping);
  }

 private:
  std::unordered_map<const GraphRecord*, Mapping> all_;
  std::size_t sweep_at_ = 1;
};

}  // namespace graphlet::detail
