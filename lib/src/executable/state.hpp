// The state behind an Executable.
#pragma once

#include <cuda.h>

#include <graphlet/executable.hpp>
#include <memory>
#include <set>
#include <vector>

#include "executable/launches.hpp"
#include "executable/mappings.hpp"
#include "executable/scratch_memory.hpp"
#include "graph/lent_kernels.hpp"

namespace graphlet::detail {

/// A raw executable, destroyed with this.
struct RawExecutable {
  CUgraphExec handle = nullptr;
  Cleanup destroy;
};

// Reasons why a graph was not patched.
inline constexpr const char* asked_for = "that route was asked for";
inline constexpr const char* another_graph = "the executable last saw another graph";

/// Makes a call that updates an executable from a subgraph, with lowered limits raised if need be.
[[nodiscard]] CUresult update_from(Place source, const std::function<CUresult()>& call);

[[nodiscard]] Refusal unsafe_to_disable(const Params& params);

class ExecutableState {
 public:
  // Its life: instantiate.cpp.

  ExecutableState(GraphRecord& graph, const ExecutableOptions& options);
  ExecutableState(const ExecutableState&) = delete;
  ExecutableState& operator=(const ExecutableState&) = delete;
  ~ExecutableState();
  /// False after a rebuild() that had to destroy the executable first, and then failed.
  [[nodiscard]] bool alive() const { return raw_.handle != nullptr; }
  [[nodiscard]] std::size_t node_count() const { return shape_->size(); }

  // Launches: launch.cpp.

  void launch(const Stream& stream);
  void upload(const Stream& stream);
  [[nodiscard]] ExecutableOptions options() const;
  [[nodiscard]] CUgraphExec hand_out();

  // Single nodes: node_updates.cpp and disable.cpp.

  [[nodiscard]] const Params& params(const Node& node) { return params(slot_for(node)); }
  void replace(const Node& node, Params&& params);
  void set_argument(const Node& node, std::size_t index, Argument&& value);
  void set_enabled(const Node& node, bool enabled);
  [[nodiscard]] bool enabled(const Node& node);

  // The whole graph: update.cpp, patch.cpp, whole_update.cpp, recapture.cpp and rebuild.cpp.

  UpdateReport update(GraphRecord& graph, Route route);
  /// Makes a whole update from a graph that nothing has used since its capture, or leaves all as it
  /// was.
  [[nodiscard]] bool try_recapture(GraphRecord& graph);
  void force_rebuild(GraphRecord& graph);

 private:
  struct Comparison;

  /// Instantiates a graph, or says why that cannot be done.
  [[nodiscard]] RawExecutable instantiate(GraphRecord& graph, const Shape& shape,
                                          const Slots& slots, bool may_be_taken, Refusal& refusal);
  /// Takes over an instantiation of `graph`.
  void follow(GraphRecord& graph, std::shared_ptr<const Shape> shape, Slots slots);
  /// Leaves what the launches so far have allocated to the owners of that memory.
  void claim_allocations() noexcept;

  void wait_for_predecessor(const Stream& stream);
  void mark_empty_launch(const Stream& stream) noexcept;
  [[noreturn]] void refuse_launch(const Stream& stream, CUresult result) const;
  /// Throws if the executable is broken.
  void require_intact(std::string_view action) const;

  /// Does what an instantiation or an update has put off until the slots are needed.
  void catch_up() {
    slots_.inflate(device_);
    if (lent_.kernels) take_lent_kernels();
  }
  [[nodiscard]] Id slot_for(const Node& node) {
    const auto [graph, id] = resolve(node);
    catch_up();
    return graph.still_has(shape_) ? id : look_up_slot(graph, id);
  }
  [[nodiscard, gnu::noinline]] Id look_up_slot(const GraphRecord& graph, Id id);
  Params& params(Id slot) { return slots_.params(slot, device_); }
  /// Null if its node has left the instantiated graph.
  [[nodiscard]] CUgraphNode handle_of(Id slot) const;
  /// For a call that changes the slot.
  [[nodiscard]] CUgraphNode require_handle(Id slot, const Action& action);
  [[nodiscard]] CUresult set_slot(Id slot, const Params& params);
  /// Supersedes what the slot keeps alive and `record` does not.
  void make_way(const Slot& slot, const Record& record);
  void assign(Slot& slot, const Record& record);
  /// For a kernel whose attributes were not read.
  void assign_unread(Slot& slot, const Record& record, const KernelSnapshot::Launch* unread);
  void override(Id slot);
  void replace_child(Id slot, const Child& child, const Action& action);

  [[nodiscard]] Pairing pair_with(const Shape& old, GraphRecord& graph, const Shape& now);
  /// Why it matters which way round the driver pairs these slots; empty if it does not.
  [[nodiscard]] Refusal explain_doubts(std::span<const Pair> doubtful);
  /// Gives each doubtful slot what we take it to run, so that it does.
  [[gnu::noinline]] void resolve_doubts();

  /// Whether the two show several contexts between them, and the driver hides some.
  [[nodiscard]] bool is_mixed_with(GraphRecord& graph);
  /// Tests the graph's copies and memsets if so. Then each needs explain_unknown_context().
  [[nodiscard]] bool test_contexts_of(GraphRecord& graph);
  [[nodiscard]] Refusal explain_unknown_context(Id slot, GraphRecord& graph, Id id) const;
  /// Asks the executable whether a slot that seems to be in the primary context is in `named`.
  [[gnu::cold]] void learn_context(Id slot, CUcontext named);

  [[nodiscard]] CUresult switch_off(CUgraphExec executable, CUgraphNode node, const Params& params);
  /// For a disabled memset that an update has given its real parameters.
  void divert_again(Id slot) noexcept;
  /// Why a disabled memset could not be diverted again after an update of many nodes.
  [[nodiscard]] Refusal explain_lost_diversion() const;

  /// Whether the most common update will do, which needs no Comparison: from the graph that was
  /// instantiated, after nothing but Edit::values_only.
  [[nodiscard]] bool only_values_changed(const GraphRecord& graph) const;
  /// Makes that update, or else leaves the executable as it was.
  [[nodiscard]] bool patch_values(GraphRecord& graph);
  void roll_back(Id slot, const Record& given);

  [[nodiscard]] UpdateReport try_each_route(GraphRecord& graph, Route route);
  [[nodiscard]] Comparison compare(GraphRecord& graph);
  [[nodiscard]] Mapping new_mapping(GraphRecord& graph,
                                    const std::shared_ptr<const Shape>& shape) const;
  /// For each slot, the node of `graph` that takes it over, or no_id.
  [[nodiscard]] std::vector<Id> heirs(GraphRecord& graph, const Comparison& comparison);
  [[nodiscard]] Refusal try_patch(GraphRecord& graph, const Comparison& comparison);
  [[nodiscard]] Refusal try_whole(GraphRecord& graph, Comparison& comparison);
  [[nodiscard]] Refusal check_nodes(GraphRecord& graph, Comparison& comparison);
  [[nodiscard]] Refusal explain_whole(GraphRecord& graph, const Comparison& comparison,
                                      const CUgraphExecUpdateResultInfo& info);
  [[nodiscard]] Refusal try_rebuild(GraphRecord& graph, const Comparison& comparison, bool forced);
  void commit(GraphRecord& graph, Comparison& comparison, Method method);
  /// Notes that the executable is `graph` again.
  void finish_update(GraphRecord& graph);

  /// Whether the graph pairs node by node, and is safe. `others` gets what is no kernel, by index.
  [[nodiscard]] bool check_recapture(GraphRecord& graph, Mapping& mapping,
                                     std::vector<std::pair<Id, Record>>& others);
  void take_lent_kernels();

  // What each update reads comes first.
  RawExecutable raw_;
  Device device_;
  std::shared_ptr<RawGraph> origin_;  // Its handles name the executable's nodes.
  std::shared_ptr<RawGraph> latest_;  // Its allocations and user objects may be in use.
  std::shared_ptr<const Shape> shape_;
  std::shared_ptr<KeptList> kept_;
  EditLog::Time seen_at_ = 0;  // When `latest_` was seen.
  bool handed_out_ = false;
  bool broken_ = false;  // It runs half an update, or a memset that should be disabled.
  std::vector<Id> overridden_;
  std::vector<Id> doubtful_;  // The driver may have given these each other's parameters.
  std::vector<Id> changed_;   // The nodes that the update in progress has to look at.
  std::set<Id> diverted_;     // The disabled memsets.
  Launches launches_;
  Event predecessor_;  // The end of launches that the driver does not order the next one behind.
  Slots slots_;
  /// While this is set, the slots of kernels have only attributes and contexts.
  struct {
    std::shared_ptr<LentKernels> kernels;
    Owner share;  // Gives them back.
    const GraphRecord* graph = nullptr;
    bool has_resources = false;
  } lent_;
  std::optional<bool> single_leaf_;

  ExecutableOptions options_;
  Tick instantiated_at_ = 0;  // By the clock of `origin_`.
  Role first_role_ = 1;       // Of the latest instantiation.
  Mappings mappings_;
  ScratchMemory scratch_;  // For disabled memsets and LoopPadding.
};

}  // namespace graphlet::detail
