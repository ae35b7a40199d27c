#pragma once

#include "nodes/ops.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<Conditional> {
  static constexpr KindInfo info{"conditional", CU_GRAPH_NODE_TYPE_CONDITIONAL, in_branch};
  using enum Conditional::Type;

  static void prepare(Conditional& node, const Conditional* /*previous*/, const Site& site) {
    if (node.type == unknown) site.action.fail("its type is unknown");
    if (node.type != switch_case) node.cases = node.type == if_else ? 2 : 1;
    if (node.cases == 0) site.action.fail("a switch needs at least one case");
    node.branches.clear();
  }

  static void encode(const Conditional& node, Encoded& out) {
    CUDA_CONDITIONAL_NODE_PARAMS& raw = out.raw.conditional;
    raw.handle = Access::state(node.condition).handle;
    raw.type = node.type == while_loop    ? CU_GRAPH_COND_TYPE_WHILE
               : node.type == switch_case ? CU_GRAPH_COND_TYPE_SWITCH
                                          : CU_GRAPH_COND_TYPE_IF;
    raw.size = node.cases;
    raw.ctx = out.context(Access::state(node.condition).context);
  }

  static Conditional decode(const Reader& reader, const Conditional& before) {
    if (before.condition) return before;  // It cannot change.
    const std::optional general = reader.general();
    if (!general) return {.type = unknown};
    const CUDA_CONDITIONAL_NODE_PARAMS& raw = general->conditional;
    auto state = std::make_shared<ConditionState>();
    state->handle = raw.handle;
    state->context = reader.context(raw.ctx);
    state->borrowed = true;
    return {.condition = Access::condition(std::move(state)),
            .type = raw.type == CU_GRAPH_COND_TYPE_WHILE    ? while_loop
                    : raw.type == CU_GRAPH_COND_TYPE_SWITCH ? switch_case
                    : raw.size == 2                         ? if_else
                                                            : if_then,
            .cases = raw.size};
  }

  static constexpr std::nullptr_t enqueue{}, for_each_owner{};

  static std::string describe(const Conditional& node) {
    constexpr std::array names{"if", "if-else", "while", "switch", "of unknown type"};
    return cat(names.at(static_cast<std::size_t>(node.type)),
               node.type == switch_case ? cat(" of ", Counted{node.cases, "case"}) : "");
  }

  static Refusal explain(const Conditional& node, const Device& /*device*/) {
    if ((node.type == if_else || node.type == switch_case) && driver().version < 12080) {
      return {"else and switch came with CUDA 12.8, and the driver has " +
              version_text(driver().version)};
    }
    return {"", "A condition serves one node, in the graph that made it or inside that."};
  }
  static Refusal explain_change(const Change<Conditional>& change) {
    return {change.from.type != change.to.type ? "its type changes" : "", allow_rebuild};
  }
  static Refusal unsafe_change(const Change<Conditional>& change) {
    const auto& [from, to, initial, by] = change;
    if (!from.condition || !to.condition) {
      return unsupported("its branches cannot be read, so they cannot be checked");
    }
    if (Access::state(from.condition).number == Access::state(to.condition).number) return {};
    return unsupported("its condition was created in another order",
                       "Create conditions in the same order.");
  }
};

}  // namespace graphlet::detail
