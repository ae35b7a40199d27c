#include "random/arena.hpp"

#include <algorithm>
#include <array>

#include "harness/code.hpp"
#include "harness/fixture.hpp"
#include "kernels/kernels.hpp"
#include "subjects/driver/subject.hpp"
#include "subjects/library/subject.hpp"

namespace cts::random {
namespace {

/// Those of enum Function in its order, then the two that loops use.
constexpr std::array kernel_names{
    "transform", "transform_inverted", "transform_struct", "transform_shared", "transform_cluster",
    "add",       "count_down",         "nothing"};

}  // namespace

std::shared_ptr<Subject> new_subject(Through through) {
  return through == Through::library ? library::new_subject()
                                     : raw::new_subject(raw::Calls::generic);
}

const Arena& Arena::get(Through through) {
  static std::array<const Arena*, 2> arenas{};  // The driver may be gone before a destructor.
  const Arena*& arena = arenas.at(static_cast<std::size_t>(through));
  if (arena == nullptr) create_for_process([&] { arena = new Arena{through}; });
  return *arena;
}

Arena::Arena(Through through) {
  const auto add_buffer = [&](const MemoryType& type, unsigned number) {
    regions_.try_emplace({type.memory, number}, type, "random " + std::to_string(number),
                         gl::Array::Shape{array_pitch, buffer_bytes / array_pitch});
  };
  for (const MemoryType& type : memory_types()) {
    if (type.memory == Memory::graph || !std::ranges::all_of(type.needs, has)) continue;
    for (const unsigned number : {0U, 1U}) add_buffer(type, number);
  }
  add_buffer(memory_type(Memory::device), counters);

  const std::shared_ptr<Subject> subject = new_subject(through);
  for (const Lane lane : {Lane::main, Lane::side, Lane::main, Lane::side}) {
    CUevent event = nullptr;
    gl::check(gl::driver().EventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event");
    gl::check(gl::driver().EventRecord(event, subject->stream(lane)), "record an event");
    wait_for(subject->stream(lane));
    events_.push_back(gl::Event::borrow(event));
  }
  for (const char* name : kernel_names) {
    through == Through::library ? static_cast<void>(kernel(name))
                                : static_cast<void>(load_kernel(name));
  }
}

gl::Span Arena::span(const Place& place, const gl::Owner& owner) const {
  const Storage& storage = regions_.at({place.memory, place.buffer}).storage();
  return gl::Span{storage.address, storage.size, place.memory, owner}.subspan(place.offset);
}

gl::Operand Arena::operand(const Work& work, const Place& place, const gl::Owner& owner) const {
  const unsigned x = place.pitch == 0 ? place.offset : place.offset % place.pitch;
  const unsigned y = place.pitch == 0 ? 0 : place.offset / place.pitch;
  if (place.memory == Memory::array) {
    const gl::Array& array = regions_.at({place.memory, place.buffer}).array();
    return gl::Operand{array}.at(x, y).tagged(gl::Tag::array);
  }
  gl::Operand side{span(work.coordinates ? Place{place.memory, place.buffer} : place, owner)};
  if (work.coordinates) side = side.at(x, y);
  side.pitch = place.pitch;
  side.rows = work.depth > 1 ? work.height + 1 : 0;
  side.tag = work.unified                ? gl::Tag::unified
             : gl::is_host(place.memory) ? gl::Tag::host
                                         : gl::Tag::device;
  return side;
}

op::Kernel Arena::kernel_call(const Work& work, const gl::Owner& owner) const {
  op::Kernel call{.function = kernel_names.at(static_cast<std::size_t>(work.function)),
                  .grid = work.grid,
                  .block = work.block,
                  .shared_memory = work.shared,
                  .packed = work.packed};
  if (work.cluster != 0) call.attributes.cluster = work.cluster;
  const gl::Span dst = span(work.dst, owner);
  if (work.function == Function::add) {
    call.args = {dst, work.value};
  } else if (const gl::Span src = span(work.src, owner);
             work.function == Function::transform_struct) {
    const TransformArgs args{dst.data<std::uint8_t>(), src.data<std::uint8_t>(), work.width,
                             work.value};
    call.args = {gl::Argument{args}.keeping(dst, src)};
  } else {
    call.args = {dst, src, work.width, work.value};
  }
  return call;
}

op::Params Arena::params(const Work& work, const gl::Owner& owner) const {
  switch (work.kind) {
    case Kind::kernel:
      return kernel_call(work, owner);
    case Kind::copy:
      return gl::Memcpy{operand(work, work.dst, owner), operand(work, work.src, owner), work.width,
                        work.height, work.depth};
    case Kind::fill:
      return gl::Memset{span(work.dst, owner), work.value,    work.element, work.width,
                        work.height,           work.dst.pitch};
    case Kind::write: {
      gl::BatchMemOp batch;
      for (unsigned i = 0; i < work.width; ++i) {
        batch.ops.push_back(
            {.word = span(work.dst, owner).subspan(std::size_t{4} * i), .value = work.value + i});
      }
      return batch;
    }
    case Kind::call:
      return gl::HostCall{[work, bytes = span(work.dst, owner)] {
        for (unsigned i = 0; i < work.width; ++i) bytes.data<std::uint8_t>()[i] += work.value;
      }};
    case Kind::record:
      return gl::EventRecord{events_[work.value % 2]};
    case Kind::wait:
      return gl::EventWait{events_[2 + (work.value % 2)]};
    default:
      return gl::Empty{};
  }
}

void Arena::write(const Contents& contents, CUstream stream) const {
  for (const auto& [name, bytes] : contents)
    regions_.at(name).storage().write(bytes.data(), stream);
}

void Arena::read(Contents& contents, CUstream stream) const {
  for (const bool on_host : {false, true}) {
    for (auto& [name, bytes] : contents) {
      const Storage& storage = regions_.at(name).storage();
      if (storage.host == on_host) storage.read(bytes.data(), stream);
    }
    if (!on_host) wait_for(stream);
  }
}

std::vector<Capability> needs(const Work& work) {
  std::vector<Capability> all;
  for (const Access& access : accesses(work)) {
    for (const Capability need : memory_type(access.buffer.first).needs) all.push_back(need);
  }
  if (work.cluster != 0) all.push_back(Capability::clusters);
  if (work.moved) all.push_back(Capability::moved_children);
  if (work.kind == Kind::staged) all.push_back(Capability::memory_pools);
  if (work.kind == Kind::conditional) all.push_back(Capability::conditionals);
  if (work.branching == Branching::if_else || work.branching == Branching::switch_case) {
    all.push_back(Capability::else_and_switch);
  }
  return all;
}

}  // namespace cts::random
