#include "executable/slots.hpp"

#include "graph/contexts.hpp"

namespace graphlet::detail {

Slots::Slots(GraphRecord& graph, const Shape& shape, const ExecutableOptions& options,
             Role first_role) {
  const bool skimmed = graph.unused;
  const Id count = skimmed ? static_cast<Id>(shape.nodes.size()) : graph.size();
  bool has_callback = false;
  bool has_transfer = false;
  slots_.reserve(count);
  for (Id id = 0; id < count; ++id) {
    if (!skimmed && !graph.has(id)) {
      slots_.emplace_back();
      continue;
    }
    const Reader reader{skimmed ? graph.skimmed[id] : graph[id].handle, graph.known, graph.device};
    // A borrowed graph must cost little more than it does with raw calls.
    const bool unread = skimmed ? shape.nodes[id].kind == &NodeOps<Kernel>::info
                                : !graph.raw->owned && graph[id].known == Known::kind;
    if (unread) {
      if (id + lookahead < count) {  // The two ends are all that is written of it.
        __builtin_prefetch(slots_.data() + id + lookahead, 1);
        __builtin_prefetch(&slots_.data()[id + lookahead].record.kept, 1);
      }
      slots_.emplace_back(reader.node, id, skimmed ? id : graph[id].number, first_role + id);
      if (!skimmed) slots_[id].record.kept = graph[id].record.kept;
    } else if (skimmed) {
      const auto type = static_cast<CUgraphNodeType>(shape.nodes[id].kind->type);
      slots_.emplace_back(reader.node, id, id, first_role + id, decode(reader, blank(type)));
    } else {
      if (id + lookahead < count) {
        prefetch(slots_.data() + id + lookahead);
        prefetch(&graph[id + lookahead].record.params);
      }
      graph.params(id);
      slots_.emplace_back(reader.node, id, graph[id].number, first_role + id, graph[id].record);
    }

    Slot& slot = slots_[id];
    slot.initial = {.node_priority = options.node_priority, .hints_known = !unread};
    has_work = has_work || unread || !is<Empty, Child>(slot.record.params);
    if (unread) {
      take_unread(reader, id);
      continue;
    }
    require_no_seal(slot.record);
    const Params& params = slot.record.params;
    if (const auto* const copy = std::get_if<Memcpy>(&params)) {
      slot.initial.dst = copy->dst.memory();
      slot.initial.src = copy->src.memory();
    }
    if (const auto* const fill = std::get_if<Memset>(&params))
      slot.initial.dst = fill->dst.memory();
    if (detail::device_updatable(params)) device_updatable.push_back(id);
    if (is<Allocate>(params)) allocations.push_back(id);
    has_callback = has_callback || is<HostCall>(params);
    has_transfer = has_transfer || is<Memcpy, Memset>(params);
  }
  if (has_transfer) settle_contexts(graph);
  if (has_callback || !shape.inner.empty()) follow(shape, false, false);
}

const ContextSet& Slots::contexts(const Device& device) {
  if (contexts_) return *contexts_;
  ContextSet found;
  for (const Slot& slot : slots_) {
    if (slot.unread == nullptr) {
      found.add(slot.record.params, slot.context);
    } else {
      found.add(recorded(slot.unread->raw.ctx, device));
    }
  }
  return contexts_.emplace(std::move(found));
}

void Slots::settle_contexts(GraphRecord& graph) {
  if (!hides_contexts() || !(graph.has_foreign_nodes || graph.exposed)) return;
  const auto limits = [](const Slot& slot) { return allows_one_executable(slot.record.params); };
  if (contexts(graph.device).only_primary() && contexts_seen(graph).only_primary() &&
      device_updatable.empty() && std::ranges::none_of(slots_, limits)) {
    return;
  }
  graph.require_alive();  // The nodes of a skimmed graph get their records.
  test_contexts(graph, {});
  for (Id id = 0; id < size(); ++id) {
    if (is<Memcpy, Memset>(slots_[id].record.params))
      note_context(id, context_of(graph[id].record.params), graph[id].context);
  }
}

void Slots::note_context(Id slot, CUcontext context, Context state) {
  set_context(slots_[slot].record.params, context);
  slots_[slot].context = state;
  contexts_.reset();
}

void Slots::take_unread(const Reader& reader, Id slot) {
  if (std::exchange(inflated_, false)) attributes_.reserve(slots_.capacity() / 4);
  slots_[slot].unread = snapshot.take(reader);
  const KernelAttributes attributes =
      read_attributes(reader, NodeOps<Kernel>::known_attributes(slots_[slot].initial));
  if (!are_default(attributes)) attributes_.emplace_back(slot, attributes);
  if (attributes.device_updatable) device_updatable.push_back(slot);
}

void Slots::inflate_now(const Device& device) {
  for (Slot& slot : slots_) {
    if (slot.unread != nullptr)
      slot.record.params = Kernel{.context = recorded(slot.unread->raw.ctx, device)};
  }
  for (const auto& [slot, attributes] : std::exchange(attributes_, {})) {
    std::get<Kernel>(slots_[slot].record.params).attributes = attributes;
  }
  inflated_ = true;
}

/// Notes what the structure says about each slot. Returns whether it has a callback.
bool Slots::follow(const Shape& shape, bool behind_callback, bool in_branch) {
  std::vector<bool> after_callback(shape.nodes.size());
  for (const Id at : shape.sorted()) {
    const Shape::Node& node = shape.nodes[at];
    Slot& slot = slots_[node.id];
    const bool behind = slot.initial.behind_callback =
        behind_callback || std::ranges::any_of(shape.links_of(node), [&](const Link& link) {
          return after_callback[link.from];
        });
    after_callback[at] = behind || is<HostCall>(slot.record.params);
    for (const Shape& inner : shape.inside(node)) {
      slot.inside = &inner;
      if (follow(inner, behind, in_branch || is<Conditional>(slot.record.params)))
        after_callback[at] = true;
    }
    if (unsafe) continue;
    const auto* const copy = std::get_if<Memcpy>(&slot.record.params);
    if (copy != nullptr && behind) unsafe = NodeOps<Memcpy>::unsafe_behind_callback(*copy);
    if (in_branch && !unsafe && hangs_in_branch(slot.record.params)) {
      unsafe = unsupported("it has over 65,535 rows or slices in a branch, which hangs this driver",
                           "Split it into several nodes.");
    }
    if (unsafe) unsafe.cause = cat(slot.label(), ": ", unsafe.cause);
  }
  return std::ranges::find(after_callback, true) != after_callback.end();
}

Id Slots::find(Role role, Id last_seen) {
  if (last_seen < size() && slots_[last_seen].role == role) return last_seen;
  for (Id slot = by_role_.empty() ? 0 : size(); slot < size(); ++slot) {
    by_role_[slots_[slot].role] = slot;
  }
  const auto found = by_role_.find(role);
  return found == by_role_.end() ? no_id : found->second;
}

void Slots::fill(Slot& slot, const Device& device) {
  const InContext scope{device};
  Kernel kernel = snapshot.read(*slot.unread, device);
  kernel.attributes = std::get<Kernel>(slot.record.params).attributes;
  note_accepted(kernel);
  slot.record.params = std::move(kernel);
  slot.unread = nullptr;
}

}  // namespace graphlet::detail
