// One piece of work for each node kind and shape.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "cells/driver/fixture.hpp"

namespace cts::raw {

struct Sample {
  std::string_view name;
  CUgraphNodeType type;
  std::unique_ptr<Work> (*make)(DriverFixture& fixture);
  std::vector<Capability> needs{};

  [[nodiscard]] bool can_be_disabled() const;
  /// Whether it may stand in a conditional body, or in a graph for device launch.
  [[nodiscard]] bool runs_on_device() const;
  /// Whether it waits at the fixture's gate, and does nothing else.
  [[nodiscard]] bool waits() const;
};

[[nodiscard]] const std::vector<Sample>& samples();
[[nodiscard]] const Sample& sample(std::string_view name);

/// Host functions that change the byte at `data`, each in its own way.
void add_one(void* data);
void add_two(void* data);

/// A graph of `mix` kernels in a row, one for each value.
[[nodiscard]] Graph mix_chain(CUdeviceptr word, const std::vector<std::uint32_t>& values);

}  // namespace cts::raw
