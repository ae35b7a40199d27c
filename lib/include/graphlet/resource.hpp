// Shared ownership of the things that graphs use, and their deferred release.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>

namespace graphlet {

/// Something that must outlive the work that uses it. It is released with its last Owner.
struct Resource {
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;

  /// Set while a Replay has sole use of it.
  std::atomic<bool> sealed{false};
  /// Set if this only describes something that the user keeps alive.
  bool borrowed = false;
  /// Set if this only holds other resources, whose seals then count for it.
  bool bundle = false;
};

/// A share in a resource. Null for borrowed memory.
using Owner = std::shared_ptr<Resource>;

/// A Buffer, Span, Array, Event, Module, Function, Semaphore or Callback.
template <class T>
concept Keepable = requires(const T& thing) {
  { thing.owner() } -> std::convertible_to<Owner>;
};

namespace detail {
/// The thing's owner. Throws if the thing is empty, since keeping it would then keep nothing.
template <Keepable Thing>
[[nodiscard]] Owner owner_of(const Thing& thing) {
  if constexpr (requires { thing.handle(); }) static_cast<void>(thing.handle());
  if constexpr (requires { thing.data(); }) static_cast<void>(thing.data());
  return thing.owner();
}
}  // namespace detail

/// Moves any object into a resource, so that a graph can keep it alive.
template <class T>
[[nodiscard]] Owner own(T object) {
  struct Holder : Resource {
    explicit Holder(T&& moved) : held{std::move(moved)} {}
    T held;
  };
  return std::make_shared<Holder>(std::move(object));
}

/// Releases what finished launches were the last to use, without waiting for any. The library
/// calls it as it goes. Returns how many releases still wait, for a launch or for a raw graph.
std::size_t collect();

/// Waits for every launch that holds back a release, then collects.
std::size_t drain();

}  // namespace graphlet
