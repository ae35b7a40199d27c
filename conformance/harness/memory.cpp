#include "harness/memory.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace cts {
namespace {

using gl::Memory;

gl::Span new_buffer(Memory memory, std::size_t /*slot*/) {
  return gl::Buffer{device(), layout::size, memory};
}

gl::Span staging_buffer(Memory /*memory*/, std::size_t slot) {
  return new_buffer(Memory::device, slot);
}

gl::Span pitched_buffer(Memory /*memory*/, std::size_t /*slot*/) {
  return gl::Buffer::pitched(device(), layout::pitch - 12, 2 * layout::rows)
      .subspan(0, layout::size);
}

gl::Span part_of_global(Memory /*memory*/, std::size_t slot) {
  return kernels().global("module_global").subspan(slot * layout::size, layout::size);
}

const std::vector<MemoryType> memory_types{
    {"device", Memory::device, new_buffer},
    {"pool", Memory::pool, new_buffer, {Capability::memory_pools}},
    {"vmm", Memory::vmm, new_buffer, {Capability::virtual_memory}},
    {"managed", Memory::managed, new_buffer, {Capability::managed_memory}},
    {"pinned", Memory::pinned, new_buffer},
    {"registered", Memory::registered, new_buffer, {Capability::host_register}},
    {"pageable", Memory::pageable, new_buffer},
    {"graph", Memory::graph, staging_buffer, {Capability::memory_pools}},
    {"global", Memory::global, part_of_global},
    {"pitched", Memory::pitched, pitched_buffer},
    {"array", Memory::array, nullptr},
};

gl::Array new_array(int dimensions) {
  using layout::pitch, layout::rows, layout::size, layout::slice_rows;
  return {device(), dimensions == 1   ? gl::Array::Shape{size}
                    : dimensions == 2 ? gl::Array::Shape{pitch, rows}
                                      : gl::Array::Shape{pitch, slice_rows, rows / slice_rows}};
}

template <class T, class Make>
const T& stored(Memory memory, std::size_t slot, int dimensions, Make make) {
  static auto* const store = new std::map<std::tuple<Memory, std::size_t, int>, T>;
  const std::tuple key{memory, slot, dimensions};
  if (!store->contains(key)) {
    static_cast<void>(kernels());  // Made first, so that it is counted once.
    create_for_process([&] { store->emplace(key, make()); });
  }
  return store->at(key);
}

}  // namespace

const Axis<MemoryType> axis::mem{"mem", memory_types};
const Axis<MemoryType> axis::src{"src", memory_types};
const Axis<MemoryType> axis::dst{"dst", memory_types};
const Axis<MemoryType> axis::from{"from", memory_types};
const Axis<MemoryType> axis::to{"to", memory_types};

const MemoryType& memory_type(Memory memory) {
  return *std::ranges::find(memory_types, memory, &MemoryType::memory);
}

Region::Region(const MemoryType& type, std::size_t slot, int dimensions) : memory_{type.memory} {
  if (type.allocate == nullptr) {
    array_ = stored<gl::Array>(memory_, slot, dimensions, [&] { return new_array(dimensions); });
    return;
  }
  const auto& all =
      stored<gl::Span>(memory_, slot, 0, [&] { return type.allocate(memory_, slot); });
  storage_ = {all.address(), all.size(), all.memory(), nullptr};
}

gl::Span Region::span(std::size_t offset, std::size_t size) {
  if (memory_ == Memory::graph) return allocation_.subspan(offset, size);
  if (!loan_.made()) loan_ = Loan{lease_};
  return gl::Span{storage_.address(), storage_.size(), memory_, lease_}.subspan(offset, size);
}

gl::Operand Region::operand(std::size_t offset) {
  if (!array_) return span(offset);
  if (!loan_.made()) loan_ = Loan{array_.owner()};
  return gl::Operand{array_}.at(offset);
}

CUDA_MEMCPY3D Region::whole_array() const {
  const gl::Array::Shape shape = array_.shape();
  const std::size_t height = std::max<std::size_t>(shape.height, 1);
  return {.srcPitch = shape.width,
          .srcHeight = height,
          .dstPitch = shape.width,
          .dstHeight = height,
          .WidthInBytes = shape.width,
          .Height = height,
          .Depth = std::max<std::size_t>(shape.depth, 1)};
}

void Region::write(const Bytes& bytes) const {
  if (!array_) {
    stream().write(storage_, bytes);
    return;
  }
  CUDA_MEMCPY3D copy = whole_array();
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = bytes.data();
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.dstArray = array_.handle();
  gl::check(gl::driver().Memcpy3DAsync(&copy, stream().handle()), "fill an array");
  stream().synchronize();
}

Bytes Region::read() const {
  if (!array_) return stream().read<std::uint8_t>(storage_);
  Bytes bytes(layout::size);
  CUDA_MEMCPY3D copy = whole_array();
  copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcArray = array_.handle();
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = bytes.data();
  gl::check(gl::driver().Memcpy3DAsync(&copy, stream().handle()), "read an array");
  stream().synchronize();
  return bytes;
}

}  // namespace cts
