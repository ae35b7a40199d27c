// The whole update of a loop that captures the same work in each round. The graph has one leaf, and
// its nodes come in the executable's order, so one pass both pairs and guards them. Its kernels get
// no records and no slots: see graph/lent_kernels.hpp. Whatever is not so takes the general way.
#include "executable/state.hpp"

namespace graphlet::detail {
namespace {

/// Finds whether the kernels of a graph have the cluster shapes of the slots.
class ClusterGuard {
 public:
  bool passes(const Reader& reader, const Kernel* enqueued, const KernelAttributes& slot) {
    if (enqueued == nullptr || slot.cluster != no_cluster ||
        enqueued->attributes.cluster != no_cluster) {
      return has_cluster_of(reader, slot);
    }
    // Only its function could have given it a shape that it was not enqueued with.
    CUfunction function = enqueued->function.handle();
    CUfunction& seen =
        without_shape_[std::bit_cast<std::uintptr_t>(function) % without_shape_.size()];
    return std::exchange(seen, function) == function || has_cluster_of(reader, slot);
  }

 private:
  std::array<CUfunction, 61> without_shape_{};
};

}  // namespace

bool ExecutableState::check_recapture(GraphRecord& graph, Mapping& mapping,
                                      std::vector<std::pair<Id, Record>>& others) {
  const Shape& shape = *shape_;
  // One more than expected, so that one call tells whether there are more.
  RecycledVector<CUgraphNode> handles(shape.nodes.size() + 1);
  std::size_t count = handles.size();
  check(driver().GraphGetNodes(graph.raw->handle, handles.data(), &count), "list nodes");
  if (count != shape.nodes.size()) return false;

  mapping.entries.resize(count);
  Neighbours dependencies;
  ClusterGuard guard;
  const bool mixed = is_mixed_with(graph);
  const Id enlisted = graph.size();
  Id next_enlisted = 0;
  Id next_foreign = enlisted;  // The index and number that it will get when the graph is listed.
  for (Id at = 0; at < count; ++at) {
    const Shape::Node& old = shape.nodes[at];
    const Reader reader{handles[at], graph.known, device_};
    const bool ours = next_enlisted < enlisted && graph[next_enlisted].handle == reader.node;
    const Id id = ours ? next_enlisted++ : next_foreign++;
    const int type =
        ours ? info(graph[id].record.params).type : reader.get(driver().GraphNodeGetType);
    if (id >= count || type != old.kind->type ||
        !dependencies.are(reader.node, shape.links_of(old), handles)) {
      return false;
    }
    const Slot& slot = slots_[old.id];
    mapping.entries[id] = {id, old.id, slot.role};
    if (ours) require_no_seal(graph[id].record);

    if (const auto* const kernel = std::get_if<Kernel>(&slot.record.params)) {
      const bool enqueued = ours && graph[id].known != Known::kind;
      if (!guard.passes(reader, enqueued ? &std::get<Kernel>(graph[id].record.params) : nullptr,
                        kernel->attributes)) {
        return false;
      }
    } else {
      if (ours) graph.params(id);
      const bool guessed = ours ? graph[id].context != Context::known || is_unknown(slot.context)
                                : is<Memcpy, Memset>(slot.record.params);
      if (guessed && mixed) return false;
      const Params& params =
          others
              .emplace_back(id, ours ? graph[id].record
                                     : decode(reader, blank(static_cast<CUgraphNodeType>(type))))
              .second.params;
      if (unsafe_change({slot.record.params, params, slot.initial, By::whole_update})) return false;
    }
  }
  return true;
}

[[gnu::noinline]] bool ExecutableState::try_recapture(GraphRecord& graph) {
  if (!single_leaf_) single_leaf_ = shape_->inner.empty() && shape_->leaves().size() == 1;
  if (!*single_leaf_ || graph.device.context() != device_.context() || !graph.is_fresh_capture() ||
      !slots_.device_updatable.empty() || !diverted_.empty()) {
    return false;
  }
  slots_.inflate(device_);
  const InContext scope{device_};
  Mapping mapping = new_mapping(graph, nullptr);
  std::vector<std::pair<Id, Record>> others;
  if (!check_recapture(graph, mapping, others)) return false;
  claim_allocations();
  CUgraphExecUpdateResultInfo info{};
  if (driver().GraphExecUpdate(raw_.handle, graph.raw->handle, &info) != CUDA_SUCCESS) return false;

  for (const auto& [id, record] : others) {
    assign(slots_[mapping.entries[id].slot], record);
    slots_[mapping.entries[id].slot].number = id;
  }
  for (Id slot = 0; !lent_.kernels && slot < slots_.size(); ++slot) {
    if (is<Kernel>(slots_[slot].record.params)) assign_unread(slots_[slot], Kernel{}, nullptr);
  }
  if (lent_.has_resources) launches_.supersede(std::move(lent_.share));
  graph.lent = std::make_shared<LentKernels>(graph.shared_from_this());
  lent_ = {graph.lent, Owner{nullptr, [kernels = graph.lent](Resource*) { kernels->give_back(); }},
           &graph, graph.size() != 0 || !graph.known.memory.empty()};
  slots_.snapshot = {};
  mappings_.put(graph, std::move(mapping));
  finish_update(graph);
  launches_.retire(raw_.handle);
  return true;
}

[[gnu::noinline]] void ExecutableState::take_lent_kernels() {
  LentKernels& lent = *lent_.kernels;
  lent.copy();
  for (Id at = 0; at < lent.nodes.size(); ++at) {
    Slot& slot = slots_[shape_->nodes[at].id];
    slot.node = lent.shape->nodes[at].id;
    slot.number = lent.shape->nodes[at].number;
    if (is<Kernel>(slot.record.params))
      assign_unread(slot, lent.nodes[at].record, lent.nodes[at].unread);
  }
  if (Mapping* const mapping = mappings_.find(lent_.graph)) mapping->shape = lent.shape;
  slots_.snapshot = std::move(lent.snapshot);
  lent.nodes.clear();
  lent_ = {};
}

}  // namespace graphlet::detail
