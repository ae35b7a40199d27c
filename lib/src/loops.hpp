// A loop faults the device now and then if it sets a condition while another conditional node is
// being run (see docs/driver-defects.md). The library lets no executable do that.
#pragma once

#include <vector>

#include "tree.hpp"

namespace graphlet::detail {

struct LoopSurvey {
  /// Why the graph must not be instantiated.
  Refusal hazard;
  /// The nodes inside loops that may run beside a conditional node, and so may take no condition.
  std::vector<Id> beside_conditional;
};

[[nodiscard]] LoopSurvey survey_loops(Tree& tree);

}  // namespace graphlet::detail
