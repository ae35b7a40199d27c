// The control of a cell that has failed in a Python library: the same cell on the bare driver.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace cts {

/// Begins the failure by which a cell is charged to the driver.
inline constexpr std::string_view charged_to_driver = "the bare driver fails this too: ";

/// How the running cell's `body` first fails without the library. Empty if it does not.
[[nodiscard]] std::string failure_on_bare_driver(const std::function<void()>& body);

}  // namespace cts
