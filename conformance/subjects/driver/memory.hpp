// Memory for the driver cells. Allocating costs more than a cell does, so blocks last for the
// process and each cell writes them before it reads them.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "harness/capability.hpp"

namespace cts::raw {

/// An operand as the driver takes it.
struct Place {
  CUmemorytype tag;
  CUdeviceptr address = 0;
  CUarray array = nullptr;

  [[nodiscard]] Place plus(std::size_t bytes) const { return {tag, address + bytes, array}; }
  [[nodiscard]] Place unified() const { return {CU_MEMORYTYPE_UNIFIED, address}; }
  [[nodiscard]] void* pointer() const { return reinterpret_cast<void*>(address); }
  operator CUdeviceptr() const { return address; }
};

struct MemoryKind {
  std::string_view name;
  Place (*allocate)(std::size_t bytes);
  std::vector<Capability> needs{};
};

/// device, pool, vmm, managed, pinned, registered, pageable and array.
extern const std::vector<MemoryKind> memory_kinds;

/// The length of an array's rows.
inline constexpr std::size_t array_row_bytes = 128;

struct Block {
  std::string name;
  Place start;
  std::size_t bytes;

  /// Both take effect in the order of `stream`, which must be idle.
  void write(const char* source, CUstream stream) const;
  void read(char* destination, CUstream stream) const;
};

/// The process's block of that kind, label and size.
[[nodiscard]] const Block& block(std::string_view kind, std::string_view label, std::size_t bytes);

}  // namespace cts::raw
