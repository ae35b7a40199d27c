// Which object each handle, address and callback of a recorded process is.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runner/trace/program.hpp"

namespace cts::trace {

/// What the stand-ins for host functions add to their counter, so that it tells which one ran.
inline constexpr std::array<std::size_t, 3> callback_amounts{1, 1000, 1'000'000};

/// An object, and an offset in it.
struct Place {
  ObjectId object = no_object;
  std::uint64_t offset = 0;
};

class Names {
 public:
  explicit Names(std::uint64_t context);
  /// For a replay, in which the objects get their values anew.
  explicit Names(std::vector<Object> objects) : objects_{std::move(objects)} {}

  /// From now on its value means this object, since a driver gives old values out again.
  ObjectId add(const Object& object);
  /// The same for an object that is listed already.
  void bind(ObjectId id, std::uint64_t value);
  /// The driver has given the allocation at that address back to the host.
  void forget_memory(std::uint64_t address);

  [[nodiscard]] ObjectId handle(const std::string& type, std::uint64_t value) const;
  /// The end of an allocation counts as in it.
  [[nodiscard]] std::optional<Place> address(std::uint64_t value) const;
  /// A kernel's argument of 8 bytes has no type, so it is whatever has that value.
  [[nodiscard]] std::optional<Place> word(std::uint64_t value) const;

  /// The stand-ins for a host function and its data, made at their first use.
  ObjectId callback(std::uint64_t function);
  ObjectId counter(std::uint64_t data);

  [[nodiscard]] const std::vector<Object>& objects() const { return objects_; }

 private:
  std::vector<Object> objects_;
  std::map<std::pair<std::string, std::uint64_t>, ObjectId> handles_;
  std::map<std::uint64_t, ObjectId> memory_;
  std::map<std::uint64_t, ObjectId> callbacks_;
  std::map<std::uint64_t, ObjectId> counters_;
};

}  // namespace cts::trace
