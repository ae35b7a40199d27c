#include "executable/instance.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "graph/explain_graph.hpp"
#include "nodes/calls.hpp"
#include "nodes/settle.hpp"
#include "resources/memory.hpp"

namespace graphlet::detail {
namespace {

constexpr const char* in_place = " in place";

}  // namespace

Instance::Instance(Tree& tree, const ExecutableOptions& options)
    : device_{tree.device}, launches_{tree.device}, options_{options} {
  tree.refresh();
  const bool may_be_taken = tree.may_have_executable();
  follow(tree);  // First, because the driver's work drives the graph out of the cache.
  Refusal refusal;
  raw_ = instantiate(tree, may_be_taken, refusal);
  if (raw_.handle == nullptr) refusal.raise("instantiate the graph");
}

Instance::~Instance() {
  const Owner everything = own(std::tuple{std::move(slots_), std::move(kept_), std::move(spares_)});
  launches_.supersede(everything);
  // Twice, since this is the last chance. A driver that fails both times has lost its context.
  launches_.retire(raw_.handle);
  launches_.retire(raw_.handle);
  raw_ = {};
}

void Instance::follow(Tree& tree) {
  origin_ = latest_ = tree.raw;
  shape_ = tree.shape();
  kept_ = tree.kept;
  seen_at_ = tree.edits.now();
  overridden_.clear();
  device_updatable_.clear();
  diverted_.clear();

  slots_.clear();
  slots_.reserve(tree.size());
  for (Id id = 0; id < tree.size(); ++id) {
    if (!tree.has(id)) {
      slots_.emplace_back();
      continue;
    }
    if (id + lookahead < tree.size()) prefetch(slots_.data() + id + lookahead);
    const NodeState& node = tree.node(id);
    slots_.emplace_back(node);
    if (device_updatable(node.record.params)) device_updatable_.push_back(id);
  }
  node_of_.resize(tree.size());
  std::iota(node_of_.begin(), node_of_.end(), 0);
  std::erase_if(mappings_, [&](const Mapping& mapping) { return mapping.is_for(tree); });
  mappings_.insert(mappings_.begin(), {tree.raw, tree.raw.get(), shape_, node_of_});
}

Id Instance::look_up_slot(const Node& node) {
  const Tree& tree = Access::tree(node);
  const Params& params = tree.node(node.id()).record.params;
  const auto mapping =
      std::ranges::find_if(mappings_, [&](const Mapping& m) { return m.is_for(tree); });
  if (mapping != mappings_.end() && node.id() < mapping->slot_of.size()) {
    const Id slot = mapping->slot_of[node.id()];
    if (slot != no_id) return slot;
  }
  Action{"find", params, node.id(), " in this executable"}.refuse(
      {mapping == mappings_.end() ? "it belongs to another graph"
                                  : "it was not in its graph when the executable last saw that"});
}

CUgraphNode Instance::handle_of(Id slot) const {
  return origin_->removed.empty() || !origin_->removed.contains(slot) ? slots_[slot].handle
                                                                      : nullptr;
}

CUgraphNode Instance::require_handle(Id slot, const Action& action) const {
  CUgraphNode handle = handle_of(slot);
  if (handle == nullptr) {
    action.refuse({"the driver knows it by a node that has since left the instantiated graph",
                   "Update the whole executable, or rebuild it.", CUDA_ERROR_NOT_SUPPORTED});
  }
  return handle;
}

void Instance::make_way(const Slot& slot, const Record& record) {
  for_each_owner(slot.record, [&](const Owner& old) {
    bool stays = false;
    for_each_owner(record, [&](const Owner& now) { stays = stays || now == old; });
    if (!stays) launches_.supersede(old);
  });
}

void Instance::assign(Slot& slot, const Record& record) {
  make_way(slot, record);
  slot.record = record;
}

void Instance::override(Id slot) {
  if (!std::exchange(slots_[slot].overridden, true)) overridden_.push_back(slot);
}

void Instance::wait_for_predecessor(const Stream& stream) {
  if (!predecessor_.owner()) [[likely]] {
    return;
  }
  if (stream.capturing()) refuse_launch(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  // Until it has passed, and not just once: the driver does not order the launches of an empty
  // graph.
  const BesideCapture scope{device_};
  if (driver().EventQuery(predecessor_.handle()) == CUDA_SUCCESS) {
    predecessor_ = {};
  } else {
    stream.wait(predecessor_);
  }
}

void Instance::launch(const Stream& stream) {
  const std::shared_ptr<StreamState>& state = Access::state(stream);
  const InContext scope{state->device};
  wait_for_predecessor(stream);
  if (const CUresult result = driver().GraphLaunch(raw_.handle, state->handle)) {
    refuse_launch(stream, result);
  }
  launches_.note(state);
}

void Instance::refuse_launch(const Stream& stream, CUresult result) const {
  if (result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && stream.capturing()) {
    Refusal{"the stream is capturing", "Add the graph as a Child.", result}.raise("launch");
  }
  const auto freed = [&](const Allocate& allocation) {
    return std::ranges::any_of(slots_, [&](const Slot& slot) {
      const auto* const free = std::get_if<Free>(&slot.record.params);
      return free != nullptr && free->memory.address() == allocation.memory.address();
    });
  };
  for (Id slot = 0;
       result == CUDA_ERROR_INVALID_VALUE && !options_.auto_free && slot < slots_.size(); ++slot) {
    const auto* const allocation = std::get_if<Allocate>(&slots_[slot].record.params);
    if (allocation != nullptr && !freed(*allocation) &&
        locate(allocation->memory.address()).memory() != Memory::pageable) {
      Refusal{cat("allocation node ", node_of_[slot], " has not been freed since the last launch"),
              "Free it, add a Free node, or instantiate with auto_free.", result}
          .raise("launch");
    }
  }
  for (Id slot = 0; result == CUDA_ERROR_INVALID_VALUE && slot < slots_.size(); ++slot) {
    const auto* const batch = std::get_if<BatchMemOp>(&slots_[slot].record.params);
    for (const MemOp& op : batch != nullptr ? batch->ops : std::span<const MemOp>{}) {
      const Memory memory = op.word.memory();
      if (memory != Memory::managed && memory != Memory::pool && memory != Memory::graph) continue;
      Refusal{
          cat(label(*batch, node_of_[slot]), " uses ", name(memory), " memory, which it cannot"),
          "Use device or pinned memory.", result}
          .raise("launch");
    }
  }
  Refusal{.code = result}.raise("launch");
}

void Instance::upload(const Stream& stream) {
  const InContext scope{stream.device()};
  if (predecessor_.owner() && !stream.capturing()) stream.wait(predecessor_);
  check(driver().GraphUpload(raw_.handle, stream.handle()), "upload an executable");
}

void Instance::replace(const Node& node, Params&& params) {
  const Id id = slot_for(node);
  Slot& slot = slots_[id];
  const Action action{"update", slot.record.params, node.id(), in_place};
  const InContext scope{device_};
  settle(params, &slot.record.params, device_, action);
  if (const auto* child = std::get_if<Child>(&params)) {
    replace_child(id, *child, action);
    return;
  }
  if (const Refusal hazard = node_update_hazard(slot.record.params, slot.fixed, params)) {
    action.refuse(hazard);
  }
  if (const CUresult result =
          set_in_executable(raw_.handle, require_handle(id, action), params, device_)) {
    Refusal why = explain(params, device_);
    if (!why) why = explain_change(slot.record.params, params, options_);
    const Tree& tree = Access::tree(node);
    if (!why) why = explain_hidden_memory(tree, tree.node(node.id()).level, params);
    action.refuse(std::move(why).with(result));
  }
  Record record{std::move(params)};
  make_way(slot, record);
  slot.record = std::move(record);
  if (diverted_.contains(id)) divert_again(id);
  override(id);
  launches_.retire(raw_.handle);
}

void Instance::replace_child(Id slot, const Child& child, const Action& action) {
  Tree& source = Access::tree(child.graph);
  const Id level = Access::level(child.graph);
  source.refresh();
  const Params copied = Child{child.graph};
  Encoded encoded{copied, device_};

  const Pairing pairing = pair(*shape_, shape_->nodes[slot].first_inner, *source.shape(), level);
  if (!pairing.mismatch.empty()) {
    action.refuse({pairing.mismatch, "Edit the graph and allow a rebuild.",
                   CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE});
  }
  for (Id id = 0; id < source.size(); ++id) {
    if (pairing.partner[id] != no_id) for_each_owner(source.node(id).record, require_unsealed);
  }
  const auto first_refusal = [&](auto judge) {
    Refusal found;
    for (Id id = 0; id < source.size() && (!found || found.guess); ++id) {
      if (pairing.partner[id] == no_id) continue;
      const Params& params = source.node(id).record.params;
      if (Refusal why = judge(slots_[pairing.partner[id]], params)) {
        why.cause = cat("in ", label(params, id), ", ", why.cause);
        found = std::move(why);
      }
    }
    return found;
  };
  if (const Refusal hazard = first_refusal([](const Slot& old, const Params& now) {
        return whole_update_hazard(old.record.params, old.fixed, now);
      })) {
    action.refuse(hazard);
  }
  if (const Refusal lost = explain_lost_diversion()) action.refuse(lost);
  if (const CUresult result = driver().GraphExecNodeSetParams(
          raw_.handle, require_handle(slot, action), &encoded.get())) {
    action.refuse(first_refusal([&](const Slot& old, const Params& now) {
                    return explain_change(old.record.params, now, options_);
                  }).with(result));
  }

  for (Id id = 0; id < source.size(); ++id) {
    if (pairing.partner[id] == no_id) continue;
    assign(slots_[pairing.partner[id]], source.node(id).record);
    if (diverted_.contains(pairing.partner[id])) divert_again(pairing.partner[id]);
    override(pairing.partner[id]);
  }
  assign(slots_[slot], {slots_[slot].record.params, source.kept_for(level)});
  override(slot);
  launches_.retire(raw_.handle);
}

void Instance::set_argument(const Node& node, std::size_t index, Argument&& value) {
  const Id id = slot_for(node);
  auto& kernel = std::get<Kernel>(slots_[id].record.params);
  const Action action{"update", kernel, node.id(), in_place};
  check_new_argument(kernel, index, value, device_, action);

  const InContext scope{device_};
  if (const CUresult result = set_in_executable(raw_.handle, require_handle(id, action),
                                                EncodedKernel{kernel, index, value})) {
    action.refuse({.code = result});
  }
  Argument& argument = kernel.args[index];
  if (argument.owner() && argument.owner() != value.owner()) launches_.supersede(argument.owner());
  argument = std::move(value);
  override(id);
  launches_.retire(raw_.handle);
}

ExecutableOptions Instance::options() const {
  const InContext scope{device_};
  cuuint64_t flags = 0;
  check(driver().GraphExecGetFlags(raw_.handle, &flags), "read an executable's flags");
  return {.auto_free = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0,
          .device_launch = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0,
          .node_priority = options_.node_priority};  // Driver 580 does not report this one.
}

CUgraphExec Instance::hand_out() {
  // A raw launch would not wait for the launches made before a rebuild.
  if (predecessor_.owner()) {
    const BesideCapture scope{device_};
    predecessor_.synchronize();
    predecessor_ = {};
  }
  handed_out_ = true;
  launches_.lose_sight(true);
  return raw_.handle;
}

}  // namespace graphlet::detail
