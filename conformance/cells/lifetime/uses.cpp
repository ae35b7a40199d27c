#include "cells/lifetime/uses.hpp"

#include "cells/support/trace.hpp"
#include "harness/semaphore.hpp"
#include "kernels/kernels.hpp"

namespace cts::scene {
namespace {

gl::Kernel store_into(const gl::Span& word) {
  return {.function = kernel("store"), .args = {word, 1U}};
}

Use use_in_struct() {
  const gl::Buffer buffer{device(), 4};
  const TransformArgs args{buffer.data<std::uint8_t>(), buffer.data<std::uint8_t>(), 4, 1};
  return {&follow(buffer.address()), gl::Kernel{.function = kernel("transform_struct"),
                                                .args = {gl::Argument{args}.keeping(buffer)}}};
}

Use use_kept_buffer() {
  const gl::Buffer buffer{device(), 4};
  return {&follow(buffer.address()), store_into(gl::borrow(device(), buffer.address(), 4)),
          buffer.owner()};
}

/// For the other side of a copy; it outlives every cell's graphs.
gl::Span spare_word() { return kernels().global("module_global").subspan(0, 4); }

Use use_as_source() {
  const gl::Buffer buffer{device(), 4, gl::Memory::pinned};
  return {&follow(buffer.address()), gl::Memcpy{.dst = gl::Buffer{device(), 4}, .src = buffer}};
}

Use use_as_destination() {
  const gl::Buffer buffer{device(), 64, gl::Memory::vmm};
  return {&follow(buffer.address()), gl::Memcpy{.dst = buffer.subspan(8, 4), .src = spare_word()}};
}

Use use_array() {
  const gl::Array array{device(), {.width = 4}};
  return {&follow(array.handle()), gl::Memcpy{.dst = array, .src = spare_word(), .size = 4}};
}

Use use_in_memset() {
  const gl::Buffer buffer{device(), 4, gl::Memory::pool};
  return {&follow(buffer.address()), gl::Memset{.dst = buffer}};
}

Use use_in_batch() {
  const gl::Buffer buffer{device(), 4, gl::Memory::registered};
  return {&follow(buffer.address()), gl::BatchMemOp{{{.word = buffer}}}};
}

Use use_function() {
  const gl::Module module{device(), kernel_image()};
  return {&follow(module.handle()), gl::Kernel{.function = module.function("nothing")}};
}

Use use_global() {
  const gl::Module module{device(), kernel_image()};
  return {&follow(module.handle()), store_into(module.global("module_global"))};
}

template <class Kind>
Use use_event() {
  const gl::Event event{device()};
  return {&follow(event.handle()), Kind{event}};
}

Use use_semaphore() {
  const auto exported = std::make_shared<Semaphore>(1);
  after_cell([exported] { gl::drain(); });
  const gl::Semaphore semaphore{device(), exported->export_handle()};
  return {&follow(semaphore.handle()), gl::SemaphoreWait{{{semaphore, 1}}}};
}

}  // namespace

Use use_buffer() {
  const gl::Buffer buffer{device(), 4};
  return {&follow(buffer.address()), store_into(buffer)};
}

Use use_callback() {
  Token token = make_token();
  const Fate& fate = follow(token.get());
  return {&fate, gl::HostCall{[payload = std::move(token)] { *payload = 1; }}};
}

const Axis<ResourceKind> resource{
    "resource",
    {{"argument", use_buffer},
     {"struct_member", use_in_struct},
     {"kept_buffer", use_kept_buffer},
     {"copy_source", use_as_source},
     {"copy_destination", use_as_destination, {Capability::virtual_memory}},
     {"array", use_array},
     {"memset_destination", use_in_memset, {Capability::memory_pools}},
     {"batch_word", use_in_batch, {Capability::host_register}},
     {"function", use_function},
     {"module_global", use_global},
     {"recorded_event", use_event<gl::EventRecord>},
     {"awaited_event", use_event<gl::EventWait>},
     {"semaphore", use_semaphore, {Capability::semaphores}},
     {"callback", use_callback}}};

User::User(Use use) : fate{use.fate} {
  graph.keep(std::move(use.kept));
  const gl::Node slow = graph.add(delay());
  graph.add(count_launch(), {graph.add(std::move(use.params), {slow})});
}

}  // namespace cts::scene
