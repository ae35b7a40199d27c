// The launches of unread kernels, as bytes. An executable must know what it runs after its source
// has changed or gone, but most never need to, and a copy of the bytes costs far less than a
// Kernel.
#pragma once

#include "base/recycler.hpp"
#include "nodes/kernel.hpp"

namespace graphlet::detail {

class KernelSnapshot {
 public:
  /// The arguments follow it, each at its offset.
  struct Launch {
    CUDA_KERNEL_NODE_PARAMS raw;
    std::size_t size;
  };

  /// What it gives lives as long as this does.
  const Launch* take(const Reader& reader) {
    CUDA_KERNEL_NODE_PARAMS raw = NodeOps<Kernel>::read_launch(reader);
    if (const std::span packed = packed_arguments(raw.extra); !packed.empty()) {
      Launch* const launch = make(raw, packed.size());
      std::memcpy(launch + 1, packed.data(), packed.size());
      return launch;
    }
    raw.extra = nullptr;
    const auto [entry, is_new] = layouts_.try_emplace(raw.func);
    std::vector<Function::Parameter>& layout = entry->second;
    if (is_new) layout = parameters_of(raw.func);
    Launch* const launch =
        make(raw, layout.empty() ? 0 : layout.back().offset + layout.back().size);
    for (void* const* argument = raw.kernelParams; const auto& [offset, size] : layout) {
      std::memcpy(reinterpret_cast<std::byte*>(launch + 1) + offset, *argument++, size);
    }
    return launch;
  }

  /// All but the attributes.
  Kernel read(const Launch& launch, const Device& device) {
    // A packed buffer may end before the padding of its last argument.
    std::vector<std::byte> bytes(launch.size + 16);
    std::memcpy(bytes.data(), &launch + 1, launch.size);
    return NodeOps<Kernel>::decode_launch(launch.raw, bytes.data(), {nullptr, known_, device}, {});
  }

 private:
  struct Chunk {
    std::size_t size;
    void operator()(void* memory) const { give_memory_back(memory, size); }
  };

  Launch* make(const CUDA_KERNEL_NODE_PARAMS& raw, std::size_t size) {
    const std::size_t needed = sizeof(Launch) + size;
    if (std::align(alignof(Launch), needed, next_, room_) == nullptr) {
      room_ = std::max(needed, std::size_t{4096} << std::min<std::size_t>(chunks_.size(), 6));
      next_ = chunks_.emplace_back(take_memory(room_), Chunk{room_}).get();
    }
    room_ -= needed;
    for (const int ahead : {256, 320})
      __builtin_prefetch(static_cast<std::byte*>(next_) + std::min(needed + ahead, needed + room_),
                         1);
    return new (std::exchange(next_, static_cast<std::byte*>(next_) + needed)) Launch{raw, size};
  }

  std::vector<std::unique_ptr<void, Chunk>> chunks_;
  void* next_ = nullptr;
  std::size_t room_ = 0;
  std::unordered_map<CUfunction, std::vector<Function::Parameter>> layouts_;
  KnownHandles known_;
};

}  // namespace graphlet::detail
