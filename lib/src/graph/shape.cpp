#include "graph/shape.hpp"

#include <algorithm>

namespace graphlet::detail {
namespace {

/// The nodes of a level that nothing depends on, by rank.
std::vector<Id> sinks(const Shape& shape, Id level, std::vector<bool>& depended_on) {
  for (const Id id : shape.levels[level]) {
    for (const Link& link : shape.links_of(shape.nodes[id])) depended_on[link.from] = true;
  }
  std::vector<Id> found;
  for (const Id id : shape.levels[level]) {
    if (!depended_on[id]) found.push_back(id);
  }
  std::ranges::sort(found, {}, [&](Id id) { return shape.nodes[id].rank; });
  return found;
}

class Matcher {
 public:
  Matcher(const Shape& old, const Shape& now)
      : partner(now.nodes.size(), no_id),
        old_{old},
        now_{now},
        taken_(old.nodes.size()),
        old_depended_on_(old.nodes.size()),
        new_depended_on_(now.nodes.size()) {}

  std::string match_levels(Id old_level, Id new_level) {
    const std::size_t before = old_.levels[old_level].size();
    const std::size_t after = now_.levels[new_level].size();
    if (before != after) return cat("the number of nodes changes from ", before, " to ", after);

    const std::vector<Id> old_sinks = sinks(old_, old_level, old_depended_on_);
    const std::vector<Id> new_sinks = sinks(now_, new_level, new_depended_on_);
    if (old_sinks.size() != new_sinks.size()) {
      return cat("the number of nodes that nothing depends on changes from ", old_sinks.size(),
                 " to ", new_sinks.size());
    }
    if (new_sinks.size() > 1 && (old_.nodes[old_sinks.front()].rank == unranked ||
                                 now_.nodes[new_sinks.front()].rank == unranked)) {
      return "after raw calls or a removal, the driver's order of the last nodes is not known";
    }

    std::vector<std::pair<Id, Id>> work;
    work.reserve(new_sinks.size());
    for (std::size_t index = 0; index < new_sinks.size(); ++index) {
      work.emplace_back(old_sinks[index], new_sinks[index]);
    }
    while (!work.empty()) {
      const auto [old_id, new_id] = work.back();
      work.pop_back();
      if (partner[new_id] == old_id) continue;
      if (std::string mismatch = match_nodes(old_id, new_id, work); !mismatch.empty())
        return mismatch;
    }
    const auto unpaired = [&](Id id) { return partner[id] == no_id; };
    return std::ranges::any_of(now_.levels[new_level], unpaired) ? "the graph has a cycle" : "";
  }

  std::vector<Id> partner;

 private:
  std::string match_nodes(Id old_id, Id new_id, std::vector<std::pair<Id, Id>>& work) {
    const Shape::Node& was = old_.nodes[old_id];
    const Shape::Node& node = now_.nodes[new_id];
    if (was.kind.index != node.kind.index) {
      return cat("node ", new_id, " changes kind from ", was.kind.name(), " to ", node.kind.name());
    }
    const std::span old_links = old_.links_of(was);
    const std::span new_links = now_.links_of(node);
    if (partner[new_id] != no_id || taken_[old_id] ||
        !std::ranges::equal(old_links, new_links, {}, &Link::data, &Link::data)) {
      return cat("the edges of ", label(node.kind, new_id), " change");
    }
    if (was.inner_count != node.inner_count) {
      return cat("the branches of ", label(node.kind, new_id), " change");
    }
    partner[new_id] = old_id;
    taken_[old_id] = true;
    for (std::size_t index = 0; index < new_links.size(); ++index) {
      work.emplace_back(old_links[index].from, new_links[index].from);
    }
    for (Id index = 0; index < node.inner_count; ++index) {
      const std::string mismatch = match_levels(was.first_inner + index, node.first_inner + index);
      if (!mismatch.empty()) return cat("inside ", label(node.kind, new_id), ", ", mismatch);
    }
    return "";
  }

  const Shape& old_;
  const Shape& now_;
  std::vector<bool> taken_, old_depended_on_, new_depended_on_;
};

}  // namespace

Pairing pair(const Shape& old, Id old_level, const Shape& now, Id new_level) {
  Matcher matcher{old, now};
  std::string mismatch = matcher.match_levels(old_level, new_level);
  return {std::move(matcher.partner), std::move(mismatch)};
}

}  // namespace graphlet::detail
