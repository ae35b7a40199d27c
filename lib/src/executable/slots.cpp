#include "executable/slots.hpp"

namespace graphlet::detail {

Slots::Slots(GraphRecord& graph, const Shape& shape, const ExecutableOptions& options,
             Role first_role) {
  bool has_callback = false;
  slots_.reserve(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    if (!graph.has(id)) {
      slots_.emplace_back();
      continue;
    }
    if (id + lookahead < graph.size()) prefetch(slots_.data() + id + lookahead);
    // A borrowed graph must cost little more than it does with raw calls.
    if (!graph.raw->owned && graph[id].known == Known::kind) {
      add_unread(graph, id, first_role + id,
                 {.node_priority = options.node_priority, .hints_known = false});
      continue;
    }
    const Params& params = graph.params(id);
    Slot& slot = slots_.emplace_back(graph[id], id, first_role + id, graph[id].record);
    // A graph may have been given a Replay's memory while that was recording.
    for_each_owner(slot.record, require_unsealed);
    slot.initial.node_priority = options.node_priority;
    if (const auto* const copy = std::get_if<Memcpy>(&params)) {
      slot.initial.dst = copy->dst.memory();
      slot.initial.src = copy->src.memory();
    }
    if (detail::device_updatable(params)) device_updatable.push_back(id);
    if (is<Allocate>(params)) allocations.push_back(id);
    has_callback = has_callback || is<HostCall>(params);
  }
  if (has_callback || !shape.inner.empty()) follow(shape, false);
}

[[gnu::flatten]] void Slots::add_unread(GraphRecord& graph, Id id, Role role,
                                        InitialState initial) {
  Slot& slot = slots_.emplace_back(graph[id], id, role, BlankKernel{});
  auto& kernel = std::get<Kernel>(slot.record.params);
  const Reader reader = graph.reader(id);
  slot.record.kept = graph[id].record.kept;
  slot.initial = initial;
  slot.unread = snapshot.take(reader);
  kernel.context = reader.context(slot.unread->raw.ctx);
  kernel.attributes = read_attributes(reader, NodeOps<Kernel>::known_attributes(initial));
  if (kernel.attributes.device_updatable) device_updatable.push_back(id);
}

/// Notes what the structure says about each slot. Returns whether it has a callback.
bool Slots::follow(const Shape& shape, bool behind_callback) {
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
      if (follow(inner, behind)) after_callback[at] = true;
    }
    const auto* const copy = std::get_if<Memcpy>(&slot.record.params);
    if (copy != nullptr && behind && !unsafe) {
      unsafe = NodeOps<Memcpy>::unsafe_behind_callback(*copy);
      if (unsafe) unsafe.cause = cat(slot.label(), ": ", unsafe.cause);
    }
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
