// Guards an update against a copy or memset of another context, where the driver does not tell
// which one a node is in: see graph/contexts.hpp.
#include "graph/contexts.hpp"

#include "executable/state.hpp"

namespace graphlet::detail {

bool ExecutableState::is_mixed_with(GraphRecord& graph) {
  // No raw call can have moved a node since the instantiation.
  if (!hides_contexts() || (graph.raw == origin_ && !graph.exposed)) return false;
  ContextSet both = slots_.contexts(device_);
  both.add(contexts_seen(graph));
  return both.mixed();
}

bool ExecutableState::test_contexts_of(GraphRecord& graph) {
  if (!is_mixed_with(graph)) return false;
  test_contexts(graph, slots_.contexts(device_));
  return true;
}

Refusal ExecutableState::explain_unknown_context(Id slot, GraphRecord& graph, Id id) const {
  const Context had = slots_[slot].context;
  const Context has = graph[id].context;
  const bool itself = graph.raw == origin_ && handle_of(slot) == graph[id].handle;
  if (is_unknown(had) ? itself && is_unknown(has) : has == Context::known) return {};
  return unsupported("it may be in another context, and before CUDA 13.2 no driver tells which",
                     allow_rebuild);
}

// Nothing may have named its context when it was instantiated. As in a Trial, a slot of a green
// context refuses the primary one, and a memset is checked only if it changes.
void ExecutableState::learn_context(Id slot, CUcontext named) {
  const Record& record = slots_[slot].record;
  if (!hides_contexts() || !is<Memcpy, Memset>(record.params) ||
      context_of(record.params) != nullptr || handle_of(slot) == nullptr || !doubtful_.empty()) {
    return;
  }
  Params other = record.params;
  if (auto* const fill = std::get_if<Memset>(&other)) fill->value ^= 1;
  if (const CUresult at_home = set_slot(slot, other)) {
    set_context(other, named);
    if (!is_verdict(at_home) || set_slot(slot, other) != CUDA_SUCCESS) return;
    slots_.note_context(slot, named, Context::known);
  }
  roll_back(slot, record);
}

}  // namespace graphlet::detail
