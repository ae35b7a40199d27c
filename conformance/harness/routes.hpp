// The ways to bring an executable to new parameters, and the check of the one law for each.
#pragma once

#include <string>
#include <string_view>

#include "harness/workload.hpp"

namespace cts {

struct UpdateRoute {
  std::string_view name;
  bool edits = false;  ///< It edits the graph that was instantiated, rather than building a twin.
  std::optional<gl::Route> route;  ///< None for a node update.
};

namespace axis {
/// node, patch, whole, and cheapest, which may rebuild.
extern const Axis<UpdateRoute> route;
}  // namespace axis

[[nodiscard]] const UpdateRoute& route_named(std::string_view name);

/// What must become of a change to an executable.
struct ExpectedUpdate {
  enum class Verdict : std::uint8_t {
    accepted,
    refused,  ///< By the driver.
    open,     ///< Accepted, or refused by the driver.
    guarded,  ///< Refused by the library, which must not ask the driver.
  };
  Verdict verdict = Verdict::accepted;
  std::string reason;              ///< What a refusal must say.
  bool tries_graph_again = false;  ///< After a node update on the bare driver.

  /// By what the cell's matrix says of it.
  [[nodiscard]] static ExpectedUpdate of(const Cell& cell, std::string reason = "");
};

/// Whether an error says no to what was asked, and not that a layer lacks the call.
[[nodiscard]] bool is_refusal(const Subject& subject, const gl::Error& error);

/// Instantiates the original version and changes it by `route`. If that is accepted the executable
/// must run as the changed version, and if it is refused, as the original.
void check_update(Workload& work, const Path& path, const UpdateRoute& route,
                  const ExpectedUpdate& expected);

}  // namespace cts
