// Each type of memory, and how the host fills and reads it, by the plainest driver calls.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <graphlet/memory.hpp>
#include <string_view>
#include <vector>

#include "harness/capability.hpp"

namespace cts {

namespace gl = graphlet;

struct MemoryType {
  std::string_view name;
  gl::Memory memory;
  /// Memory that is never freed. Null for an array, which has no address.
  CUdeviceptr (*allocate)(std::size_t bytes);
  std::vector<Capability> needs;

  [[nodiscard]] bool host() const { return gl::is_host(memory); }
  /// Whether kernels, memsets and memory operations can use it.
  [[nodiscard]] bool addressable() const {
    return memory != gl::Memory::pageable && memory != gl::Memory::array;
  }
};

[[nodiscard]] const std::vector<MemoryType>& memory_types();
[[nodiscard]] const MemoryType& memory_type(gl::Memory memory);

/// An array of bytes that is never destroyed.
[[nodiscard]] CUarray allocate_array(const gl::Array::Shape& shape);

/// A whole allocation or array.
struct Storage {
  bool host = false;
  CUdeviceptr address = 0;
  std::size_t size = 0;
  CUarray array = nullptr;
  gl::Array::Shape shape{};

  /// Host memory is copied at once, so no work may be using it. Any other is copied in `stream`.
  void write(const void* source, CUstream stream) const;
  void read(void* destination, CUstream stream) const;
};

void wait_for(CUstream stream);

}  // namespace cts
