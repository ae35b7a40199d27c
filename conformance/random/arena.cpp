#include "random/arena.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "harness/code.hpp"
#include "harness/contexts.hpp"
#include "harness/descriptors.hpp"
#include "harness/fixture.hpp"
#include "kernels/features.hpp"
#include "kernels/kernels.hpp"
#include "subjects/driver/subject.hpp"
#include "subjects/driver/work.hpp"
#include "subjects/library/subject.hpp"

namespace cts::random {
namespace {

/// Those of enum Function, in its order.
constexpr std::array kernel_names{"transform",
                                  "transform_inverted",
                                  "transform_struct",
                                  "transform_shared",
                                  "transform_cluster",
                                  "add",
                                  "transform_cooperative",
                                  "add_in_nested_launch",
                                  "add_long_list",
                                  "add_from_texture",
                                  "add_from_tensor"};

CUcontext context_of(const Work& work) {
  using enum OtherContext::Kind;
  if (work.context == Context::primary) return nullptr;
  return other_context(work.context == Context::green ? green : second).handle;
}

}  // namespace

const char* name_of(Function function) {
  return kernel_names.at(static_cast<std::size_t>(function));
}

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

Arena::Arena(Through through) : through_{through} {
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
    if (feature_image(name) == nullptr) load(name);  // The others wait for prepare().
  }
  for (const char* name : {"count_down", "nothing", "signal_then_store", "wait_then_copy"})
    load(name);

  const Contents zeros{{{Memory::device, counters}, std::vector<std::uint8_t>(buffer_bytes)}};
  write(zeros, subject->stream(Lane::main));
  wait_for(subject->stream(Lane::main));
}

void Arena::load(const char* kernel_name) const {
  through_ == Through::library ? static_cast<void>(kernel(kernel_name))
                               : static_cast<void>(load_kernel(kernel_name));
}

void Arena::prepare(const Work& work) const {
  static_cast<void>(context_of(work));
  if (!stores_a_word(work.function)) return;
  load(name_of(work.function));
  if (work.function != Function::add_from_texture) return;
  const CUdeviceptr words = span(work.src, nullptr).address();
  if (!textures_.contains(words)) textures_[words] = new_texture(words);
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
  op::Kernel call{.function = name_of(work.function),
                  .grid = work.grid,
                  .block = work.block,
                  .shared_memory = work.shared,
                  .packed = work.packed,
                  .context = context_of(work)};
  if (work.cluster != 0) call.attributes.cluster = work.cluster;
  call.attributes.cooperative = work.function == Function::transform_cooperative;
  const gl::Span dst = span(work.dst, owner);
  const gl::Span src = work.function == Function::add ? dst : span(work.src, owner);
  switch (work.function) {
    case Function::add:
      call.args = {dst, work.value};
      break;
    case Function::transform_struct:
      call.args = {gl::Argument{
          TransformArgs{dst.data<std::uint8_t>(), src.data<std::uint8_t>(), work.width, work.value}}
                       .keeping(dst, src)};
      break;
    case Function::add_in_nested_launch:
      call.args = {dst, src, work.value};
      break;
    case Function::add_long_list:
      call.args = {dst, src, gl::Argument{counting_from(work.value)}};
      break;
    case Function::add_from_texture:
      call.args = {dst, textures_.at(src.address()), work.value};
      break;
    case Function::add_from_tensor:
      call.args = {gl::Argument{tensor_map(src.address())}, dst, work.value};
      break;
    default:
      call.args = {dst, src, work.width, work.value};
  }
  return call;
}

// The store comes late, so a consumer that does not wait for it copies the old word.
std::pair<op::Kernel, op::Kernel> Arena::relay(const Work& work, const gl::Owner& owner) const {
  constexpr std::uint64_t delay_ns = 20'000;
  const gl::Span word = span(work.src, owner);
  return {
      {.function = "signal_then_store", .args = {word, work.value, delay_ns}},
      {.function = "wait_then_copy", .args = {span(work.dst, owner), word}, .programmatic = true}};
}

gl::BatchMemOp Arena::batch(const Work& work, const gl::Owner& owner) const {
  gl::BatchMemOp batch;
  if (work.operation == Operation::waited_write) {
    const gl::Span counter = span({Memory::device, counters, work.value % 8 * 4}, owner);
    batch.ops.push_back({CU_STREAM_MEM_OP_WAIT_VALUE_32, counter, 0, CU_STREAM_WAIT_VALUE_GEQ});
  }
  for (unsigned i = 0; i < work.width; ++i) {
    gl::MemOp& each = batch.ops.emplace_back();
    each.word = span(work.dst, owner).subspan(std::size_t{operand_bytes(work)} * i);
    each.value = batch_value(work, i);
    if (work.operation == Operation::write64) each.operation = CU_STREAM_MEM_OP_WRITE_VALUE_64;
    if (work.operation != Operation::add32) continue;
    std::memcpy(&each.operation, &raw::Batch::atomic_reduction, sizeof each.operation);
    each.reduction_type = raw::Batch::unsigned_32;
  }
  return batch;
}

op::Params Arena::params(const Work& work, const gl::Owner& owner) const {
  switch (work.kind) {
    case Kind::kernel:
      return kernel_call(work, owner);
    case Kind::copy:
      return gl::Memcpy{operand(work, work.dst, owner),
                        operand(work, work.src, owner),
                        work.width,
                        work.height,
                        work.depth,
                        context_of(work)};
    case Kind::fill:
      return gl::Memset{span(work.dst, owner), work.value,     work.element,    work.width,
                        work.height,           work.dst.pitch, context_of(work)};
    case Kind::write:
      return batch(work, owner);
    case Kind::call:
      return gl::HostCall{[work, bytes = span(work.dst, owner)] {
                            for (unsigned i = 0; i < work.width; ++i)
                              bytes.data<std::uint8_t>()[i] += work.value;
                          },
                          work.spins ? std::optional{1U} : std::nullopt};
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
  if (work.context == Context::green) all.push_back(Capability::green_contexts);
  if (work.context == Context::second) all.push_back(Capability::second_context);
  if (work.kind == Kind::relay) all.push_back(Capability::programmatic_edges);
  if (work.function == Function::transform_cooperative)
    all.push_back(Capability::cooperative_launch);
  if (stores_a_word(work.function)) all.push_back(Capability::gpu_code);
  if (work.function == Function::add_in_nested_launch) all.push_back(Capability::nested_launches);
  if (work.function == Function::add_long_list) all.push_back(Capability::long_arguments);
  if (work.function == Function::add_from_tensor) all.push_back(Capability::tensor_maps);
  if (work.operation == Operation::write64) all.push_back(Capability::wide_memory_operations);
  if (work.operation == Operation::add32) all.push_back(Capability::atomic_reductions);
  if (work.spins) all.push_back(Capability::host_sync_modes);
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
