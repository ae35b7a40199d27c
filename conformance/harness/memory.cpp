#include "harness/memory.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "harness/fixture.hpp"

namespace cts {
namespace {

std::pair<Storage, gl::Array> allocate_region(const MemoryType& type, const gl::Array::Shape& shape,
                                              bool owned) {
  const std::size_t size =
      shape.width * std::max<std::size_t>(shape.height, 1) * std::max<std::size_t>(shape.depth, 1);
  if (type.allocate != nullptr) {
    return {{.host = type.host(), .address = type.allocate(size), .size = size}, gl::Array{}};
  }
  const gl::Array array =
      owned ? gl::Array{device(), shape} : gl::Array::borrow(allocate_array(shape));
  return {{.size = size, .array = array.handle(), .shape = shape}, array};
}

}  // namespace

const Axis<MemoryType> axis::mem{"mem", memory_types()};
const Axis<MemoryType> axis::src{"src", memory_types()};
const Axis<MemoryType> axis::dst{"dst", memory_types()};
const Axis<MemoryType> axis::from{"from", memory_types()};
const Axis<MemoryType> axis::to{"to", memory_types()};

Region::Region(const MemoryType& type, const std::string& label, const gl::Array::Shape& shape,
               bool owned)
    : memory_{type.memory} {
  std::tuple key{memory_,      label,       shape.width,
                 shape.height, shape.depth, owned && memory_ == gl::Memory::array};
  static auto& stored = *new std::map<decltype(key), std::pair<Storage, gl::Array>>;
  if (!stored.contains(key)) {
    create_for_process([&] { stored.emplace(key, allocate_region(type, shape, owned)); });
  }
  std::tie(storage_, array_) = stored.at(key);
}

gl::Span Region::span(std::size_t offset, std::size_t size) {
  if (memory_ == gl::Memory::graph) return allocation_.subspan(offset, size);
  if (!loan_.made()) loan_ = Loan{lease_};
  return gl::Span{storage_.address, storage_.size, memory_, lease_}.subspan(offset, size);
}

gl::Operand Region::operand(std::size_t offset) {
  if (!array_) return span(offset);
  if (!loan_.made()) loan_ = Loan{array_.owner()};
  return gl::Operand{array_}.at(offset);
}

gl::Span Region::staging() const {
  return {storage_.address, storage_.size, gl::Memory::device, nullptr};
}

}  // namespace cts
