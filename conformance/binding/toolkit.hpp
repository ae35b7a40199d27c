// The graph and capture entry points that the toolkit of this build declares.
#pragma once

#include <string>
#include <vector>

namespace cts {

struct DeclaredCall {
  std::string name;  ///< "cuGraphAddNode".
  int version;
  std::string why_untested;  ///< Empty if it has cells.

  /// "cuGraphAddNode_12020", as cells name it.
  [[nodiscard]] std::string label() const { return name + "_" + std::to_string(version); }
};

/// Sorted by name and version.
[[nodiscard]] std::vector<DeclaredCall> declared_calls();

}  // namespace cts
