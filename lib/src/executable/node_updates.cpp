// Changes to single nodes of an executable.
#include <algorithm>

#include "executable/state.hpp"
#include "graph/explain_graph.hpp"

namespace graphlet::detail {
namespace {

constexpr const char* in_place = " in place";

}  // namespace

Id ExecutableState::look_up_slot(const GraphRecord& graph, Id id) {
  const Mapping* const mapping = mappings_.find(&graph);
  const Mapping::Entry* const entry = mapping != nullptr ? mapping->find(graph, id) : nullptr;
  const Id slot = entry != nullptr ? slots_.find(entry->role, entry->slot) : no_id;
  if (slot != no_id) return slot;
  graph[id]
      .action("find", " in this executable")
      .refuse({mapping == nullptr ? "it belongs to another graph"
                                  : "it was not in its graph when the executable last saw that"});
}

CUgraphNode ExecutableState::handle_of(Id slot) const {
  const Tick* const removed_at = element(origin_->removed_at, slot);
  return removed_at == nullptr || *removed_at <= instantiated_at_ ? slots_[slot].handle : nullptr;
}

CUgraphNode ExecutableState::require_handle(Id slot, const Action& action) {
  CUgraphNode handle = handle_of(slot);
  if (handle == nullptr) {
    action.refuse(
        unsupported("the driver knows it by a node that has since left the instantiated graph",
                    "Update the whole executable, or rebuild it."));
  }
  if (!doubtful_.empty()) resolve_doubts();
  return handle;
}

CUresult ExecutableState::set_slot(Id slot, const Params& params) {
  if (is<Empty, Child>(params)) return CUDA_SUCCESS;
  return set_in_executable(raw_.handle, slots_[slot].handle, params, device_);
}

void ExecutableState::make_way(const Slot& slot, const Record& record) {
  SmallList<const Resource*, 8> staying;
  for_each_owner(record, [&](const Owner& owner) { staying.push_back(owner.get()); });
  for_each_owner(slot.record, [&](const Owner& old) {
    if (std::ranges::find(staying, old.get()) == staying.end()) launches_.supersede(old);
  });
}

void ExecutableState::assign(Slot& slot, const Record& record) {
  make_way(slot, record);
  slot.record = record;
  slot.unread = nullptr;
}

void ExecutableState::assign_unread(Slot& slot, const Record& record,
                                    const KernelSnapshot::Launch* unread) {
  // The driver's update changes neither of these, but for hints.
  const KernelAttributes attributes = std::get<Kernel>(slot.record.params).attributes;
  CUcontext context = std::get<Kernel>(slot.record.params).context;
  assign(slot, record);
  std::get<Kernel>(slot.record.params).attributes = attributes;
  std::get<Kernel>(slot.record.params).context = context;
  slot.unread = unread;
}

void ExecutableState::override(Id slot) {
  if (!std::exchange(slots_[slot].overridden, true)) overridden_.push_back(slot);
}

void ExecutableState::replace(const Node& node, Params&& params) {
  const Id id = slot_for(node);
  Slot& slot = slots_[id];
  const Params& before = this->params(id);
  const Action action{"update", info(before).name, node.id(), in_place};
  const InContext scope{device_};
  prepare(params, &before, {device_, action});
  if (const auto* child = std::get_if<Child>(&params)) {
    replace_child(id, *child, action);
  } else {
    if (CUcontext named = context_of(params)) learn_context(id, named);
    const Change<Params> change{before, params, slot.initial, By::node_update};
    if (const Refusal unsafe = unsafe_change(change)) action.refuse(unsafe);
    if (const CUresult result =
            set_in_executable(raw_.handle, require_handle(id, action), params, device_)) {
      const auto [graph, in_graph] = resolve(node);
      Refusal why = explain(params, device_);
      if (!why) why = explain_change(change);
      if (!why) why = explain_hidden_memory(graph, graph[in_graph].subgraph, params);
      action.refuse(std::move(why).with(result));
    }
    Record record{std::move(params), slot.record.kept};
    make_way(slot, record);
    slot.record = std::move(record);
  }
  override(id);
  if (diverted_.contains(id)) divert_again(id);
  launches_.retire(raw_.handle);
  require_intact("finish the update");
}

void ExecutableState::replace_child(Id slot, const Child& child, const Action& action) {
  const auto [source, from] = resolve(child.graph);
  source.refresh(from);
  Pairing pairing = pair_with(*slots_[slot].inside, source, source.read_shape(from));
  if (pairing.mismatch.empty()) pairing.mismatch = explain_doubts(pairing.doubtful).cause;
  if (!pairing.mismatch.empty()) {
    action.refuse({pairing.mismatch, "Edit the graph and allow a rebuild.",
                   CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE});
  }
  std::ranges::sort(pairing.pairs, {}, &Pair::now);
  const bool tested = test_contexts_of(source);
  const auto first_refusal = [&](Refusal (*judge)(const Change<Params>&)) {
    Refusal found;
    for (const auto& [old, now] : pairing.pairs) {
      Refusal why = judge({params(old), source.params(now), slots_[old].initial, By::whole_update});
      if (!why && tested) why = explain_unknown_context(old, source, now);
      if (!why || (found && !found.guess)) continue;
      found = std::move(why);
      found.cause = cat("in ", source[now].label(), ", ", found.cause);
    }
    return found;
  };
  if (const Refusal unsafe = first_refusal(unsafe_change)) action.refuse(unsafe);
  for (const Pair& pair : pairing.pairs) require_no_seal(source[pair.now].record);
  if (const Refusal lost = explain_lost_diversion()) action.refuse(lost);

  Encoded out = encoded(Child{}, device_);
  out.raw.graph.graph = source.subgraph(from).handle;
  claim_allocations();
  CUgraphNode handle = require_handle(slot, action);
  if (const CUresult result = update_from({source, from}, [&] {
        return driver().GraphExecNodeSetParams(raw_.handle, handle, &out.raw);
      })) {
    action.refuse(first_refusal(explain_change).with(result));
  }
  for (const auto& [old, now] : pairing.pairs) {
    assign(slots_[old], source[now].record);
    if (diverted_.contains(old)) divert_again(old);
    override(old);
  }
  for (const auto& [first, second] : pairing.doubtful)
    doubtful_.insert(doubtful_.end(), {first, second});
  assign(slots_[slot], {slots_[slot].record.params, source.kept_for(from)});
}

void ExecutableState::set_argument(const Node& node, std::size_t index, Argument&& value) {
  const Id id = slot_for(node);
  auto& kernel = std::get<Kernel>(params(id));
  const Action action{"update", NodeOps<Kernel>::info.name, node.id(), in_place};
  check_argument(kernel, index, value, {device_, action});

  const InContext scope{device_};
  if (const CUresult result = NodeOps<Kernel>::set(raw_.handle, require_handle(id, action), kernel,
                                                   EncodedKernel{kernel, index, value})) {
    action.refuse({.code = result});
  }
  Argument& argument = kernel.args[index];
  if (argument.owner() && argument.owner() != value.owner()) launches_.supersede(argument.owner());
  argument = std::move(value);
  override(id);
  launches_.retire(raw_.handle);
}

}  // namespace graphlet::detail
