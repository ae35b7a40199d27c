// What the headers do not say about a call's arguments: which member of a union counts, how long a
// list is, and which way data goes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runner/trace/api.hpp"

namespace cts::trace {

/// A call's parameters, or one structure, with their present values.
struct Fields {
  std::span<const Member> members;
  std::string bytes;
  const Fields* outer = nullptr;  ///< What holds the pointer to this.

  /// The member's value; for an array, that of one element.
  [[nodiscard]] std::uint64_t read(const Member& member, std::size_t element = 0) const;
  /// The value of the member with that name, in the same inner structure as `neighbour`.
  [[nodiscard]] std::optional<std::uint64_t> beside(const Member& neighbour,
                                                    std::string_view name) const;

  /// Whether the driver looks at the member. Padding never counts.
  [[nodiscard]] bool counts(const Member& member) const;
  /// How many elements the member points to, or nothing if it is no list.
  [[nodiscard]] std::optional<std::size_t> length(const Member& member) const;
  /// How many bytes from the address in the member a copy or a registration reaches; else 0.
  [[nodiscard]] std::size_t reach(const Member& member) const;
};

[[nodiscard]] bool is_reserved(const Member& member);
/// Whether the driver fills this member of a structure that it otherwise reads.
[[nodiscard]] bool is_filled_member(const Member& member);

/// Whether the driver reads, and whether it fills, what a pointer parameter points to.
[[nodiscard]] bool is_read(const Function& function, const Member& parameter);
[[nodiscard]] bool is_filled(const Function& function, const Member& parameter);

/// A number as source code: by the names of its enumerator or flags where it has some.
[[nodiscard]] std::string spelled(std::string_view function, const Member& member,
                                  std::uint64_t value);

}  // namespace cts::trace
