// The state behind an Executable. The driver cannot read an executable back, so this remembers what
// each of its nodes runs, which also keeps that alive.
#pragma once

#include <cuda.h>

#include <graphlet/executable.hpp>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "executable/launches.hpp"
#include "executable/spares.hpp"
#include "graph/tree.hpp"
#include "nodes/hazards.hpp"

namespace graphlet::detail {

/// One node of the executable. Slots are numbered as the nodes of the graph that was instantiated.
struct Slot {
  Slot() = default;
  explicit Slot(const NodeState& node)
      : handle{node.handle}, fixed{node.record.params}, record{node.record} {}

  CUgraphNode handle = nullptr;  ///< By which the driver knows it.
  Fixed fixed;
  bool disabled = false;
  bool overridden = false;  ///< It may differ from the graph that the executable last saw.
  Record record;
};

/// Which slot each node of one graph stands for.
struct Mapping {
  std::weak_ptr<RawGraph> graph;
  const RawGraph* identity = nullptr;  ///< To compare with, as long as `graph` has not expired.
  std::shared_ptr<const Shape> shape;  ///< The shape for which the mapping is complete, if any.
  std::vector<Id> slot_of;

  [[nodiscard]] bool is_for(const Tree& tree) const {
    return identity == tree.raw.get() && !graph.expired();
  }
};

/// A raw executable, destroyed with this.
struct RawExecutable {
  CUgraphExec handle = nullptr;
  Cleanup destroy;
};

class Instance {
 public:
  Instance(Tree& tree, const ExecutableOptions& options);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  // Launches and single nodes: instance.cpp.

  void launch(const Stream& stream);
  void upload(const Stream& stream);
  void replace(const Node& node, Params&& params);
  void set_argument(const Node& node, std::size_t index, Argument&& value);
  [[nodiscard]] const Params& params(const Node& node) {
    return slots_[slot_for(node)].record.params;
  }
  [[nodiscard]] ExecutableOptions options() const;
  [[nodiscard]] CUgraphExec hand_out();
  /// False after a rebuild() that had to destroy the executable first, and then failed.
  [[nodiscard]] bool alive() const { return raw_.handle != nullptr; }

  // Disabled nodes: disable.cpp.

  void set_enabled(const Node& node, bool enabled);
  [[nodiscard]] bool enabled(const Node& node);

  // The whole graph: update.cpp, patch.cpp and rebuild.cpp.

  UpdateReport update(Tree& tree, Route route);
  void force_rebuild(Tree& tree);

 private:
  struct Comparison;

  /// Instantiates a graph, or says why the driver will not. `may_be_taken` is whether the graph may
  /// have an executable already.
  [[nodiscard]] RawExecutable instantiate(Tree& tree, bool may_be_taken, Refusal& refusal);
  /// Fills the slots for an instantiation of `tree`.
  void follow(Tree& tree);
  [[nodiscard]] Id slot_for(const Node& node) {
    const bool same_number =
        Access::tree(node).still_has(shape_) && slots_[node.id()].handle != nullptr;
    return same_number ? node.id() : look_up_slot(node);
  }
  [[nodiscard, gnu::noinline]] Id look_up_slot(const Node& node);
  [[nodiscard]] CUgraphNode handle_of(Id slot) const;
  [[nodiscard]] CUgraphNode require_handle(Id slot, const Action& action) const;
  /// Supersedes what the slot keeps alive and `record` does not.
  void make_way(const Slot& slot, const Record& record);
  void assign(Slot& slot, const Record& record);
  void override(Id slot);
  void replace_child(Id slot, const Child& child, const Action& action);
  void wait_for_predecessor(const Stream& stream);
  [[noreturn]] void refuse_launch(const Stream& stream, CUresult result) const;

  [[nodiscard]] CUresult switch_off(CUgraphExec executable, CUgraphNode node, const Params& params);
  /// For a disabled memset that an update has given its real parameters.
  void divert_again(Id slot) noexcept;
  /// Why a disabled memset could not be diverted again after an update of many nodes.
  [[nodiscard]] Refusal explain_lost_diversion() const;

  /// Whether the most common update will do, which needs no Comparison: from the graph that was
  /// instantiated, after nothing but Edit::numbers.
  [[nodiscard]] bool only_numbers_changed(const Tree& tree) const;
  /// Makes that update, or else leaves the executable as it was.
  [[nodiscard]] bool patch_numbers(Tree& tree);
  [[nodiscard]] CUresult set_slot(Id slot, const Params& params);
  void roll_back(Id slot, const Record& given);

  [[nodiscard]] UpdateReport try_each_route(Tree& tree, Route route);
  [[nodiscard]] Comparison compare(Tree& tree);
  /// For each slot, the node of `tree` that takes it over, or no_id.
  [[nodiscard]] std::vector<Id> heirs(Tree& tree, const Comparison& comparison) const;
  [[nodiscard]] Refusal try_patch(Tree& tree, const Comparison& comparison);
  [[nodiscard]] Refusal try_whole(Tree& tree, const Comparison& comparison);
  [[nodiscard]] Refusal explain_whole(Tree& tree, const Comparison& comparison,
                                      CUgraphNode culprit) const;
  [[nodiscard]] Refusal try_rebuild(Tree& tree, const Comparison& comparison, bool forced);
  void commit(Tree& tree, Comparison& comparison, Method method);

  // What each update reads comes first.
  RawExecutable raw_;
  Device device_;
  std::shared_ptr<RawGraph> origin_;  // Its handles name the executable's nodes.
  std::shared_ptr<RawGraph> latest_;  // Its allocations and user objects may be in use.
  std::shared_ptr<const Shape> shape_;
  std::vector<Slot> slots_;
  std::vector<Owner> kept_;
  EditLog::Time seen_at_ = 0;  // When `latest_` was seen.
  bool handed_out_ = false;
  std::vector<Id> overridden_;
  std::vector<Id> device_updatable_;
  std::vector<Id> changed_;  // The nodes that the update in progress has to look at.
  std::set<Id> diverted_;    // The disabled memsets.
  Launches launches_;
  Event predecessor_;  // The end of the launches made before a rebuild.

  ExecutableOptions options_;
  std::vector<Mapping> mappings_;  // The first is for `latest_`.
  std::vector<Id> node_of_;        // The inverse of that first mapping.
  Spares spares_;                  // For disabled memsets and LeadIns.
};

}  // namespace graphlet::detail
