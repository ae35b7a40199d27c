// What each node of an executable runs. The driver cannot read an executable back, so the library
// remembers it, which also keeps it alive.
#pragma once

#include "graph/graph_record.hpp"
#include "nodes/kernel_snapshot.hpp"

namespace graphlet::detail {

/// Names a node of an executable for good: a rebuild passes it on to the node that takes over.
using Role = std::uint64_t;

struct Slot {
  Slot() = default;
  /// With the node's Record, or with none yet.
  Slot(CUgraphNode known_by, Id id, Id numbered, Role named, const auto&... source)
      : handle{known_by}, role{named}, node{id}, number{numbered}, record{source...} {}

  [[nodiscard]] std::string label() const {
    return detail::label(info(record.params).name, number);
  }

  CUgraphNode handle = nullptr;  ///< By which the driver knows it.
  Role role = 0;
  Id node = no_id, number = no_id;  ///< In the graph that the executable last saw.
  InitialState initial;
  Context context = Context::known;
  bool disabled = false;
  bool overridden = false;  ///< It may differ from that graph.
  /// While this is set, a kernel's record has only its attributes and its context.
  const KernelSnapshot::Launch* unread = nullptr;
  const Shape* inside = nullptr;  ///< Of a child.
  Record record;
};

/// A slot has the index of its node in the graph that was instantiated.
class Slots {
 public:
  Slots() = default;
  /// For an instantiation of `graph`, which has just been refreshed or skimmed, and has this shape.
  Slots(GraphRecord& graph, const Shape& shape, const ExecutableOptions& options, Role first_role);

  [[nodiscard]] Id size() const { return static_cast<Id>(slots_.size()); }
  [[nodiscard]] Slot& operator[](Id slot) { return slots_[slot]; }
  [[nodiscard]] const Slot& operator[](Id slot) const { return slots_[slot]; }
  [[nodiscard]] auto begin() const { return slots_.begin(); }
  [[nodiscard]] auto end() const { return slots_.end(); }
  /// The slot that has this role, or no_id. `last_seen` is where it was.
  [[nodiscard]] Id find(Role role, Id last_seen);

  /// No update changes them.
  [[nodiscard]] const ContextSet& contexts(const Device& device);
  /// Before the instantiation, tests the contexts that the driver hides: if there may be another
  /// than the primary one, or if the graph will be unable to have a second executable.
  [[gnu::cold]] void settle_contexts(GraphRecord& graph);
  void note_context(Id slot, CUcontext context, Context state);

  /// Gives the slots of unread kernels their attributes and contexts. Until then they are Empty,
  /// which serves an executable that is only launched.
  void inflate(const Device& device) {
    if (!inflated_) [[unlikely]] {
      inflate_now(device);
    }
  }
  /// All of a slot's parameters.
  Params& params(Id slot, const Device& device) {
    if (slots_[slot].unread != nullptr) [[unlikely]] {
      fill(slots_[slot], device);
    }
    return slots_[slot].record.params;
  }

  std::vector<Id> device_updatable;
  std::vector<Id> allocations;
  Refusal unsafe;         ///< Why the graph must not be instantiated, although the driver would.
  bool has_work = false;  ///< Some node is neither empty nor a child.
  KernelSnapshot snapshot;

 private:
  [[gnu::noinline]] void fill(Slot& slot, const Device& device);
  [[gnu::noinline]] void inflate_now(const Device& device);
  void take_unread(const Reader& reader, Id slot);
  bool follow(const Shape& shape, bool behind_callback, bool in_branch);

  RecycledVector<Slot> slots_;
  std::optional<ContextSet> contexts_;
  bool inflated_ = true;
  RecycledVector<std::pair<Id, KernelAttributes>> attributes_;  // Until then, those that are set.
  std::unordered_map<Role, Id> by_role_;                        // Filled when it is first needed.
};

}  // namespace graphlet::detail
