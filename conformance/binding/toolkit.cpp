#include "binding/toolkit.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "binding/signatures.hpp"
#include "toolkit_calls.hpp"

namespace cts {

std::vector<DeclaredCall> declared_calls() {
  std::set<std::pair<std::string, int>> versions;
  std::istringstream typedefs{GRAPHLET_TOOLKIT_CALLS};
  for (std::string type; typedefs >> type;) {
    const std::size_t suffix = type.rfind("_v");
    versions.emplace(type.substr(0, suffix), std::stoi(type.substr(suffix + 2)));
  }
  std::vector<DeclaredCall> calls;
  for (const auto& [name, version] : versions) {
    if (name.starts_with("cuGraphics")) continue;
    DeclaredCall& call = calls.emplace_back(DeclaredCall{name, version});
    const auto is_this = [&](const Signature& each) {
      return each.name == call.name && each.version == call.version;
    };
    if (std::ranges::any_of(signatures(), is_this)) continue;
    call.why_untested = name.ends_with("ToCig") ? "it records into a Direct3D 12 command list"
                                                : "it is newer than the suite";
  }
  return calls;
}

}  // namespace cts
