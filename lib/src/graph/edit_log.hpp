// Which nodes of a graph were edited when, for executables that last saw it at any time.
#pragma once

#include <cstdint>
#include <vector>

#include "base/prefetch.hpp"
#include "base/recycler.hpp"
#include "base/refusal.hpp"

namespace graphlet::detail {

enum class Edit : std::uint8_t {
  values_only,  ///< Numbers, sizes or addresses: it uses the same resources in the same way.
  anything,
};

/// It lies apart from the nodes' records, so that reading it does not draw them into the cache.
class EditLog {
 public:
  /// Counts edits. 0 is before the first.
  using Time = std::uint64_t;

  void forget(Id id) {
    if (id < latest_.size()) latest_[id] = {};
  }

  /// Asks for what note() will write.
  void expect(Id id) const {
    if (id < latest_.size()) prefetch(&latest_[id]);
    prefetch(entries_.data() + entries_.size());
  }
  void note(Id id, Edit edit) {
    if (id >= latest_.size()) [[unlikely]] {
      grow(id);
    }
    latest_[id].edit = ++now_;
    if (edit != Edit::values_only) latest_[id].replacement = last_replacement_ = now_;
    if (entries_.size() == entries_.capacity()) make_room();
    entries_.push_back({now_, id});
  }

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] bool edited_since(Time time, Id id) const {
    return id < latest_.size() && latest_[id].edit > time;
  }
  /// Whether more than values were edited: in one node, or in any.
  [[nodiscard]] bool replaced_since(Time time, Id id) const {
    return id < latest_.size() && latest_[id].replacement > time;
  }
  [[nodiscard]] bool replaced_since(Time time) const { return last_replacement_ > time; }

  /// Appends each node edited after `time`, once. Costs at most as many steps as there were edits.
  void list_since(Time time, std::vector<Id>& out) const {
    for (auto entry = entries_.rbegin(); entry != entries_.rend() && entry->time > time; ++entry) {
      if (is_latest(*entry)) out.push_back(entry->id);
    }
  }

 private:
  struct Entry {
    Time time;
    Id id;
  };
  struct Latest {
    Time edit = 0;
    Time replacement = 0;
  };

  [[nodiscard]] bool is_latest(const Entry& entry) const {
    return latest_[entry.id].edit == entry.time;
  }
  [[gnu::noinline]] void grow(Id id) { latest_.resize(std::size_t{id} + 1); }
  [[gnu::noinline]] void make_room() {
    std::erase_if(entries_, [this](const Entry& entry) { return !is_latest(entry); });
    entries_.reserve(3 * entries_.size() + 64);
  }

  Time now_ = 0;
  Time last_replacement_ = 0;
  std::vector<Entry> entries_;  // Oldest first. A node's earlier edits are dropped now and then.
  RecycledVector<Latest> latest_;
};

}  // namespace graphlet::detail
