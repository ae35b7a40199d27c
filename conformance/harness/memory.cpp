#include "harness/memory.hpp"

#include <map>
#include <tuple>
#include <typeindex>

namespace cts {
namespace {

gl::Array::Shape region_shape(int dimensions) {
  using layout::pitch, layout::rows, layout::size, layout::slice_rows;
  return dimensions == 1   ? gl::Array::Shape{size}
         : dimensions == 2 ? gl::Array::Shape{pitch, rows}
                           : gl::Array::Shape{pitch, slice_rows, rows / slice_rows};
}

/// What `make` gave when it was first called with this key.
template <class Key, class Make>
const auto& stored(const Key& key, Make make) {
  static auto* const store = new std::map<Key, decltype(make())>;
  if (!store->contains(key)) create_for_process([&] { store->emplace(key, make()); });
  return store->at(key);
}

}  // namespace

const Axis<MemoryType> axis::mem{"mem", memory_types()};
const Axis<MemoryType> axis::src{"src", memory_types()};
const Axis<MemoryType> axis::dst{"dst", memory_types()};
const Axis<MemoryType> axis::from{"from", memory_types()};
const Axis<MemoryType> axis::to{"to", memory_types()};

Region::Region(Subject& subject, const MemoryType& type, std::size_t slot, int dimensions)
    : memory_{type.memory}, storage_{.host = type.host(), .size = layout::size} {
  if (type.allocate != nullptr) {
    storage_.address =
        stored(std::pair{memory_, slot}, [&] { return type.allocate(layout::size); });
    return;
  }
  storage_.shape = region_shape(dimensions);
  array_ = stored(std::tuple{std::type_index{typeid(subject)}, slot, dimensions},
                  [&] { return subject.new_array(storage_.shape); });
  storage_.array = array_.handle();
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
