// Every field of every node's parameters, and every kernel attribute, as a change of that alone.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cells/driver/samples.hpp"

namespace cts::raw {

/// What the documentation says of an update. By default, it allows it.
struct Standing {
  const Rule* refusal = nullptr;
  bool open = false;
};

struct Terms {
  Standing by_node{};
  Standing by_whole{};
  bool invisible = false;  ///< It is not meant to change any result.
  bool attribute = false;  ///< No node update can express it.
};

struct Change {
  std::string name;
  const Sample* sample;
  std::function<void(Work&, DriverFixture&)> edit;
  Terms terms;
  std::vector<Capability> needs;
};

[[nodiscard]] const std::vector<Change>& changes();

}  // namespace cts::raw
