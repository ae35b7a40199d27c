// A regression is one cell, `regression.NAME`, that replays a bug from the field.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/cell.hpp"

namespace cts {

/// What a regression may name after its link, besides capabilities.
enum class Isolation {
  own_process,  ///< It may crash, or it reads process-wide counters.
  own_device,   ///< It reads device-wide counters. It gets a process of its own too.
  opt_in,       ///< It may fault the device.
};

inline void require(CellSpec& cell, const char* link) { cell.link = link; }
inline void require(CellSpec& cell, Capability capability) { cell.needs.push_back(capability); }
inline void require(CellSpec& cell, Isolation isolation) {
  (isolation == Isolation::opt_in ? cell.opt_in : cell.own_process) = true;
  if (isolation == Isolation::own_device) cell.own_device = true;
}

template <class... Needs>
bool add_regression(const char* name, void (*body)(), const char* file, int line, Needs... needs) {
  return add_cells([=] {
    CellSpec cell{.name = name, .body = body, .file = file, .line = line};
    (require(cell, needs), ...);
    return std::vector{cell};
  });
}

}  // namespace cts

/// Defines the cell `regression.name`. The link to the bug's report comes next, and then any
/// capabilities and isolation that the case needs:
///
///     REGRESSION(pool_memset, "https://...", cts::Capability::memory_pools) { ... }
#define REGRESSION(name, ...)                                                           \
  static void regression_##name();                                                      \
  [[maybe_unused]] static const bool regression_##name##_added = ::cts::add_regression( \
      "regression." #name, regression_##name, __FILE__, __LINE__, __VA_ARGS__);         \
  static void regression_##name()
