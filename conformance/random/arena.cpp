#include "random/arena.hpp"

#include <algorithm>
#include <cstring>

#include "harness/cell.hpp"

namespace cts::random {
namespace {

constexpr std::size_t most_buffers = 24;

std::vector<Capability> needs_of(Memory memory) {
  switch (memory) {
    case Memory::pool:
      return {Capability::memory_pools};
    case Memory::vmm:
      return {Capability::virtual_memory};
    case Memory::managed:
      return {Capability::managed_memory};
    case Memory::registered:
      return {Capability::host_register};
    default:
      return {};
  }
}

}  // namespace

const Arena& Arena::get() {
  static const Arena* const arena = [] {
    const Arena* made = nullptr;
    create_for_process([&] { made = new Arena; });  // The driver may be gone before a destructor.
    return made;
  }();
  return *arena;
}

Arena::Arena() : staging_{gl::Buffer{device(), most_buffers * buffer_bytes, Memory::pinned}} {
  for (const unsigned buffer : {0U, 1U}) {
    for (const Memory memory : {Memory::device, Memory::pool, Memory::vmm, Memory::managed,
                                Memory::pinned, Memory::registered, Memory::pageable}) {
      if (!std::ranges::all_of(needs_of(memory), has)) continue;
      spans_[{memory, buffer}] = gl::Buffer{device(), buffer_bytes, memory};
    }
    spans_[{Memory::pitched, buffer}] =
        gl::Buffer::pitched(device(), buffer_bytes / 2, 2).subspan(0, buffer_bytes);
    spans_[{Memory::global, buffer}] =
        kernels().global("module_global").subspan(std::size_t{buffer} * buffer_bytes, buffer_bytes);
    arrays_.at(buffer) = {device(), {array_pitch, buffer_bytes / array_pitch}};
  }
  spans_[{Memory::device, counters}] = gl::Buffer{device(), buffer_bytes};
  for (int i = 0; i < 4; ++i) stream().record(events_.emplace_back(device()));
  for (const char* name : {"transform", "transform_inverted", "transform_struct",
                           "transform_shared", "transform_cluster", "add"}) {
    functions_.push_back(kernel(name));
  }
  for (const char* name : {"count_down", "nothing"}) static_cast<void>(kernel(name));
  side_stream().synchronize();
  stream().synchronize();
}

gl::Span Arena::span(const Place& place) const {
  return spans_.at({place.memory, place.buffer}).subspan(place.offset);
}

gl::Operand Arena::operand(const Work& work, const Place& place, const gl::Owner& owner) const {
  const unsigned x = place.pitch == 0 ? place.offset : place.offset % place.pitch;
  const unsigned y = place.pitch == 0 ? 0 : place.offset / place.pitch;
  if (place.memory == Memory::array) {
    return gl::Operand{arrays_.at(place.buffer)}.at(x, y).tagged(gl::Tag::array);
  }
  const gl::Span start = span(work.coordinates ? Place{place.memory, place.buffer} : place);
  gl::Operand side{gl::Span{start.address(), start.size(), place.memory, owner}};
  if (work.coordinates) side = side.at(x, y);
  side.pitch = place.pitch;
  side.rows = work.depth > 1 ? work.height + 1 : 0;
  side.tag = work.unified                ? gl::Tag::unified
             : gl::is_host(place.memory) ? gl::Tag::host
                                         : gl::Tag::device;
  return side;
}

const gl::Event& Arena::event(const Work& work) const {
  return events_[work.value % 2 + (work.kind == Kind::wait ? 2 : 0)];
}

const gl::Function& Arena::function(Function function) const {
  return functions_[static_cast<std::size_t>(function)];
}

void Arena::transfer(BufferName name, std::uint8_t* staged, bool upload,
                     const gl::Stream& on) const {
  const gl::Driver& cu = gl::driver();
  const auto address = reinterpret_cast<CUdeviceptr>(staged);
  if (name.first != Memory::array) {
    const CUdeviceptr buffer = spans_.at(name).address();
    gl::check(cu.MemcpyAsync(upload ? buffer : address, upload ? address : buffer, buffer_bytes,
                             on.handle()),
              "fill or read a buffer");
    return;
  }
  CUarray array = arrays_.at(name.second).handle();
  const CUDA_MEMCPY2D copy{.srcMemoryType = upload ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_ARRAY,
                           .srcHost = staged,
                           .srcArray = array,
                           .srcPitch = array_pitch,
                           .dstMemoryType = upload ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_HOST,
                           .dstHost = staged,
                           .dstArray = array,
                           .dstPitch = array_pitch,
                           .WidthInBytes = array_pitch,
                           .Height = buffer_bytes / array_pitch};
  gl::check(cu.Memcpy2DAsync(&copy, on.handle()), "fill or read an array");
}

void Arena::write(const Contents& contents, const gl::Stream& on) const {
  auto* staged = staging_.data<std::uint8_t>();
  for (const auto& [name, bytes] : contents) {
    const bool on_host = gl::is_host(name.first);
    std::memcpy(on_host ? spans_.at(name).data() : staged, bytes.data(), buffer_bytes);
    if (!on_host) transfer(name, staged, true, on);
    staged += buffer_bytes;
  }
}

void Arena::read(Contents& contents, const gl::Stream& on) const {
  auto* staged = staging_.data<std::uint8_t>();
  for (const auto& [name, bytes] : contents) {
    if (!gl::is_host(name.first)) transfer(name, staged, false, on);
    staged += buffer_bytes;
  }
  on.synchronize();
  staged = staging_.data<std::uint8_t>();
  for (auto& [name, bytes] : contents) {
    const bool on_host = gl::is_host(name.first);
    std::memcpy(bytes.data(), on_host ? spans_.at(name).data() : staged, buffer_bytes);
    staged += buffer_bytes;
  }
}

std::vector<Capability> needs(const Work& work) {
  std::vector<Capability> all;
  for (const Access& access : accesses(work)) {
    for (const Capability need : needs_of(access.buffer.first)) all.push_back(need);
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
