#include "graph/shape.hpp"

#include <algorithm>

namespace graphlet::detail {
namespace {

using Positions = RecycledVector<Id>;

Positions dependent_counts(const Shape& shape) {
  Positions counts(shape.nodes.size());
  for (const Link& link : shape.links) ++counts[link.from];
  return counts;
}

/// For each node, a hash of its kind and of all that it depends on. Partners have the same one.
std::vector<std::uint64_t> ancestries(const Shape& shape) {
  std::vector<std::uint64_t> hashes(shape.nodes.size());
  for (const Id at : shape.sorted()) {
    const auto mix = [&hash = hashes[at]](std::uint64_t value) {
      hash = (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15;
    };
    mix(shape.nodes[at].kind->type + 2);
    for (const Shape& inner : shape.inside(shape.nodes[at])) mix(inner.nodes.size() + 1);
    for (const Link& link : shape.links_of(shape.nodes[at])) mix(hashes[link.from]);
  }
  return hashes;
}

std::string label(const Shape::Node& node) { return detail::label(node.kind->name, node.number); }

class Matcher {
 public:
  Matcher(const Shape& old, const Shape& now, const std::function<bool(Pair)>& same_work,
          Pairing& out)
      : old_{old}, now_{now}, same_work_{same_work}, out_{out} {}

  /// Returns the mismatch, if there is one.
  std::string match() {
    if (old_.nodes.size() != now_.nodes.size()) {
      return with_first_difference(
          cat("the number of nodes changes from ", old_.nodes.size(), " to ", now_.nodes.size()));
    }
    std::vector<Id> old_leaves = old_.leaves();
    std::vector<Id> new_leaves = now_.leaves();
    if (old_leaves.size() != new_leaves.size()) {
      return with_first_difference(cat("the number of nodes that nothing depends on changes from ",
                                       old_leaves.size(), " to ", new_leaves.size()));
    }
    const bool guess = new_leaves.size() > 1 && (old_.nodes[old_leaves[0]].rank == unranked ||
                                                 now_.nodes[new_leaves[0]].rank == unranked);
    if (guess && !sort_by_ancestry(old_leaves, new_leaves)) {
      return with_first_difference("the edges or kinds of its nodes change");
    }
    out_.guessed = out_.guessed || guess;

    partner_.assign(now_.nodes.size(), no_id);
    taken_.assign(old_.nodes.size(), false);
    for (std::size_t at = 0; at < new_leaves.size(); ++at) {
      work_.push_back({old_leaves[at], new_leaves[at]});
    }
    while (!work_.empty()) {
      const Pair next = work_.back();
      work_.pop_back();
      if (partner_[next.now] == next.old) continue;
      if (std::string mismatch = match_nodes(next); !mismatch.empty()) {
        return guess ? unknown_order : mismatch;
      }
    }
    return std::ranges::find(partner_, no_id) != partner_.end() ? "the graph has a cycle" : "";
  }

 private:
  std::string match_nodes(Pair at) {
    const Shape::Node& was = old_.nodes[at.old];
    const Shape::Node& node = now_.nodes[at.now];
    if (was.kind != node.kind) {
      return with_first_difference(
          cat("node ", node.number, " changes kind from ", was.kind->name, " to ", node.kind->name),
          at.now);
    }
    const std::span old_links = old_.links_of(was);
    const std::span new_links = now_.links_of(node);
    if (partner_[at.now] != no_id || taken_[at.old] ||
        !std::ranges::equal(old_links, new_links, {}, &Link::data, &Link::data)) {
      return with_first_difference(cat("the edges of ", label(node), " change"), at.now);
    }
    if (was.inner_count != node.inner_count) return cat("the branches of ", label(node), " change");
    partner_[at.now] = at.old;
    taken_[at.old] = true;
    out_.pairs.push_back({was.id, node.id});
    for (std::size_t index = 0; index < new_links.size(); ++index) {
      work_.push_back({old_links[index].from, new_links[index].from});
    }
    for (Id index = 0; index < node.inner_count; ++index) {
      const std::string mismatch =
          Matcher{old_.inside(was)[index], now_.inside(node)[index], same_work_, out_}.match();
      if (!mismatch.empty()) return cat("inside ", label(node), ", ", mismatch);
    }
    return {};
  }

  /// If the driver accepts the update, it has paired leaves of one ancestry. Where several have the
  /// same one, it may have paired them in any order.
  bool sort_by_ancestry(std::vector<Id>& old_leaves, std::vector<Id>& new_leaves) {
    const std::vector old_hashes = ancestries(old_);
    const std::vector new_hashes = ancestries(now_);
    const auto old_hash = [&](Id at) { return old_hashes[at]; };
    const auto new_hash = [&](Id at) { return new_hashes[at]; };
    std::ranges::sort(old_leaves, {}, [&](Id at) { return std::pair{old_hash(at), at}; });
    std::ranges::sort(new_leaves, {}, [&](Id at) { return std::pair{new_hash(at), at}; });

    std::vector<Pair> alike;
    for (std::size_t at = 1; at < old_leaves.size(); ++at) {
      const Pair neighbours{old_leaves[at - 1], old_leaves[at]};
      if (old_hash(neighbours.old) == old_hash(neighbours.now)) alike.push_back(neighbours);
    }
    // Sets of nodes that are known to be alike, so that none is visited twice.
    std::vector<Id> set(old_.nodes.size(), no_id);
    const auto root = [&](Id at) {
      for (; set[at] != no_id; at = set[at]) {
        if (set[set[at]] != no_id) set[at] = set[set[at]];
      }
      return at;
    };
    while (!alike.empty()) {
      const auto [first, second] = alike.back();
      alike.pop_back();
      if (root(first) == root(second)) continue;
      set[root(second)] = root(first);
      out_.doubtful.push_back({old_.nodes[first].id, old_.nodes[second].id});
      const std::span a = old_.links_of(old_.nodes[first]);
      const std::span b = old_.links_of(old_.nodes[second]);
      for (std::size_t at = 0; at < std::min(a.size(), b.size()); ++at) {
        alike.push_back({a[at].from, b[at].from});
      }
    }
    return std::ranges::equal(old_leaves, new_leaves, {}, old_hash, new_hash);
  }

  /// Compares the nodes in the order of their making. `named` is the one that `mismatch` names.
  [[nodiscard]] std::string with_first_difference(std::string mismatch, Id named = no_id) const {
    const auto same = [&](const Shape::Node& was, const Shape::Node& node) {
      return was.kind == node.kind && std::ranges::equal(old_.links_of(was), now_.links_of(node)) &&
             same_work_({was.id, node.id});
    };
    const auto [was, node] = std::ranges::mismatch(old_.nodes, now_.nodes, same);
    if (node != now_.nodes.end() && node - now_.nodes.begin() != named) {
      mismatch += cat("; the first node that differs is ", label(*node));
    } else if (node == now_.nodes.end() && was != old_.nodes.end()) {
      mismatch += cat("; the first node that is gone is ", label(*was));
    }
    return mismatch;
  }

  const Shape& old_;
  const Shape& now_;
  const std::function<bool(Pair)>& same_work_;
  Pairing& out_;
  Positions partner_;
  std::vector<bool> taken_;
  std::vector<Pair> work_;
};

}  // namespace

std::size_t Shape::size() const {
  std::size_t count = nodes.size();
  for (const Shape& shape : inner) count += shape.size();
  return count;
}

std::vector<Id> Shape::leaves() const {
  const Positions dependents = dependent_counts(*this);
  std::vector<Id> found;
  for (Id at = 0; at < dependents.size(); ++at) {
    if (dependents[at] == 0) found.push_back(at);
  }
  std::ranges::sort(found, {}, [&](Id at) { return std::pair{nodes[at].rank, at}; });
  return found;
}

std::vector<Id> Shape::sorted() const {
  Positions dependents = dependent_counts(*this);
  std::vector<Id> order = leaves();
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const Link& link : links_of(nodes[order[next]])) {
      if (--dependents[link.from] == 0) order.push_back(link.from);
    }
  }
  std::ranges::reverse(order);
  return order;
}

Pairing pair(const Shape& old, const Shape& now, const std::function<bool(Pair)>& same_work) {
  Pairing pairing;
  pairing.pairs.reserve(now.nodes.size());
  std::string mismatch = Matcher{old, now, same_work, pairing}.match();
  if (!mismatch.empty()) return {.mismatch = std::move(mismatch)};
  return pairing;
}

}  // namespace graphlet::detail
