#include "cells/driver/refusal.hpp"

namespace cts::raw {

void Attempt::ready() {
  nodes_ = nodes_of(graph);
  edges_ = edge_count(graph);
}

bool Attempt::graph_is_intact() const {
  return nodes_of(graph) == nodes_ && edge_count(graph) == edges_;
}

Matrix refusals(const Axis<Refusal>& axis) {
  Matrix cells = matrix(axis);
  for (const Refusal& refusal : axis.entries()) {
    cells = cells.refused(axis.is(refusal.name), *refusal.rule);
  }
  return cells;
}

void check_refusal(const Refusal& refusal) {
  {
    Attempt control{false};
    EXPECT_RESULT(refusal.attempt(control), CUDA_SUCCESS);
  }
  Attempt breach{true};
  if (refusal.code == CUDA_ERROR_UNKNOWN) {
    EXPECT_REFUSED(refusal.attempt(breach));
  } else {
    EXPECT_RESULT(refusal.attempt(breach), refusal.code);
  }
  EXPECT_TRUE(breach.graph_is_intact()) << "the call changed the graph";
}

}  // namespace cts::raw
