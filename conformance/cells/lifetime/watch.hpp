// Sees when the library gives a resource back, through a layer over the driver table.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>

#include "harness/fixture.hpp"

namespace cts::scene {

/// What has become of one resource.
struct Fate {
  int releases = 0;
  std::uint32_t launches = 0;  ///< How many had finished when it was first released.
  bool operator==(const Fate&) const = default;
};
std::ostream& operator<<(std::ostream& out, const Fate& fate);

inline constexpr Fate alive{};
[[nodiscard]] constexpr Fate released_after(std::uint32_t launches) { return {1, launches}; }

/// Starts to watch, until the cell ends. The functions below need it.
void watch_releases();

/// A kernel that counts a launch as finished. It belongs after all other nodes.
[[nodiscard]] gl::Kernel count_launch();

/// The fate of the allocation at an address, or of the driver object with a handle.
[[nodiscard]] const Fate& follow(CUdeviceptr address);
[[nodiscard]] const Fate& follow(const void* handle);
/// A copy of a fate that another thread may be deciding.
[[nodiscard]] Fate now(const Fate& fate);

/// A move-only host object, which follow() knows by `get()`.
using Token = std::unique_ptr<char, void (*)(const char*)>;
[[nodiscard]] Token make_token();

}  // namespace cts::scene
