// Reading a node back. The driver gives bare addresses and handles, which get their owners here.
#pragma once

#include <cuda.h>

#include <graphlet/driver.hpp>
#include <graphlet/graph.hpp>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "resources/access.hpp"
#include "resources/memory.hpp"

namespace graphlet::detail {

/// What a graph knows about the addresses and handles in its nodes.
struct KnownHandles {
  std::map<CUdeviceptr, Span> memory;  ///< From keep().
  /// Clear it before each pass over a graph: a borrowed handle may have been reused since the last.
  std::unordered_map<CUfunction, Function> functions;
  /// Those of its capture's streams, or of its first kernel. The first is the guess for a copy or
  /// memset, whose context no driver before CUDA 13.2 tells.
  std::vector<CUcontext> contexts;
  /// The kernel attributes that the driver has refused to read, since it is slow to refuse.
  unsigned unreadable_attributes = 0;
};

const auto* element(const auto& list, std::size_t index) {
  return index < list.size() ? &list[index] : nullptr;
}

/// An Array, Event or Semaphore: the old one if the handle is the same, else a borrowed one.
template <class Thing, class Handle>
Thing recognise(Handle handle, const Thing* before) {
  const bool same = before != nullptr && before->owner() && before->handle() == handle;
  return same ? *before : Thing::borrow(handle);
}

struct Reader {
  CUgraphNode node;
  KnownHandles& known;
  const Device& device;

  template <class Raw>
  Raw get(CUresult (*call)(CUgraphNode, Raw*)) const {
    Raw raw{};
    check(call(node, &raw), "read a node back from the driver");
    return raw;
  }
  /// The struct for any kind, which has more than the kinds' own. It came with CUDA 13.2.
  [[nodiscard]] std::optional<CUgraphNodeParams> general() const {
    if (driver().GraphNodeGetParams == nullptr) return std::nullopt;
    return get(driver().GraphNodeGetParams);
  }
  [[nodiscard]] CUcontext context(CUcontext raw) const { return recorded(raw, device); }

  [[nodiscard]] CUcontext guessed_context() const {
    return known.contexts.empty() ? nullptr : context(known.contexts.front());
  }

  /// The memory from `address` on. It has at least the `used` bytes that the driver has accepted,
  /// which may span several mappings.
  [[nodiscard]] Span memory(CUdeviceptr address, std::size_t used, const Span* before) const {
    const bool same = before != nullptr && before->address() == address;
    Span span = same && before->owner() ? *before : kept(address);
    if (span.address() == 0 || (same && !span.owner())) span = same ? *before : locate(address);
    return span.size() >= used ? span : Span{address, used, span.memory(), span.owner()};
  }
  /// The same where only the GPU could use the address. The driver calls it pageable if it is that
  /// of an allocation node which is not running.
  [[nodiscard]] Span gpu_memory(CUdeviceptr address, std::size_t used, const Span* before) const {
    Span span = memory(address, used, before);
    const bool idle_allocation = span.memory() == Memory::pageable && !span.owner();
    return idle_allocation ? Span{address, whole, Memory::graph, nullptr} : span;
  }

 private:
  [[nodiscard]] Span kept(CUdeviceptr address) const {
    auto after = known.memory.upper_bound(address);
    if (after == known.memory.begin()) return {};
    const auto& [start, span] = *--after;
    const bool inside = address - start < span.size() && span.size() != whole;
    return inside ? span.subspan(address - start) : Span{};
  }
};

}  // namespace graphlet::detail
