// A documented refusal beside its control: one function makes a call twice, and only the second
// time breaks the rule.
#pragma once

#include <string_view>
#include <vector>

#include "cells/driver/fixture.hpp"

namespace cts::raw {

class Attempt {
 public:
  explicit Attempt(bool bad) : bad{bad} {}

  /// Ends the set-up. A refusal must leave `graph` with the nodes and edges that it has now.
  void ready();
  [[nodiscard]] bool graph_is_intact() const;
  /// A kernel for any node that the case needs.
  [[nodiscard]] Kernel kernel() const { return store(fixture.word(), 1); }

  const bool bad;  ///< Whether to break the rule.
  DriverFixture fixture;
  const Graph graph = new_graph();

 private:
  Nodes nodes_;
  std::size_t edges_ = 0;
};

struct Refusal {
  std::string_view name;
  const Rule* rule;
  CUresult (*attempt)(Attempt& t);
  std::vector<Capability> needs{};
  CUresult code = CUDA_ERROR_UNKNOWN;  ///< If the documentation names one.
};

/// One cell for each entry, which names its rule.
[[nodiscard]] Matrix refusals(const Axis<Refusal>& axis);
void check_refusal(const Refusal& refusal);

}  // namespace cts::raw
