// Resources that hold other resources, and the seal that a Replay puts on its own.
#pragma once

#include <graphlet/resource.hpp>
#include <vector>

namespace graphlet::detail {

/// What Argument::keeping() holds. It is sealed if any part is.
struct Bundle : Resource {
  std::vector<Owner> parts;  ///< None is a Bundle.
};

/// All that a graph was told to keep(), newest first. So sharing the list is one step at any
/// length.
struct KeptList : Resource {
  KeptList(Owner first, std::shared_ptr<KeptList> others)
      : resource{std::move(first)}, rest{std::move(others)} {}
  /// A loop, because a long list would overflow the stack.
  ~KeptList() override {
    while (rest.use_count() == 1) rest = std::shared_ptr{rest->rest};
  }

  Owner resource;
  std::shared_ptr<KeptList> rest;
};

/// How many Replays there have been. With none, a pass over a whole graph need not look for seals.
inline std::atomic<std::uint64_t> replays_made{0};

[[gnu::cold, gnu::noinline]] void check_seals(const Resource& resource);

/// Throws if a Replay has sole use of the resource.
inline void require_unsealed(const Owner& owner) {
  if (owner && (owner->sealed.load(std::memory_order_relaxed) || owner->bundle))
    check_seals(*owner);
}

}  // namespace graphlet::detail
