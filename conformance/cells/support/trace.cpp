#include "cells/support/trace.hpp"

#include <array>
#include <vector>

#include "cells/support/checks.hpp"

namespace cts::scene {

Word::Word(std::uint32_t value) : buffer_{device(), sizeof value} {
  prepare_scene();
  write(value);
}

gl::Kernel Word::store(std::uint32_t value) const {
  return {.function = kernel("store"), .args = {buffer_, value}};
}

gl::Kernel Word::add(std::uint32_t value) const {
  return {.function = kernel("add"), .args = {buffer_, value}};
}

gl::Kernel Word::copy_of(const gl::Span& source) const {
  return {.function = kernel("copy_word"), .args = {buffer_, source}};
}

std::uint32_t Word::read() const { return stream().read<std::uint32_t>(buffer_).front(); }
void Word::write(std::uint32_t value) const { stream().write(buffer_, std::array{value}); }

gl::Kernel Trace::step(std::uint32_t value) const {
  return {.function = kernel("mix"), .args = {span(), value}};
}

gl::Graph Trace::chain(std::string_view steps) const {
  gl::Graph graph{device()};
  std::vector<gl::Dependency> last;
  for (const char letter : steps) last = {graph.add(step(letter - '0'), last)};
  return graph;
}

std::string Trace::take() const {
  constexpr std::uint32_t base = 31;  // What `mix` multiplies by.
  std::string steps;
  for (std::uint32_t rest = word_.read(); rest != 0; rest /= base) {
    steps.insert(steps.begin(), static_cast<char>('0' + (rest % base)));
  }
  word_.write(0);
  return steps;
}

std::string Trace::run(gl::Executable& exec) const {
  exec.launch(stream());
  return take();
}

std::string Trace::run(const gl::Graph& graph) const {
  gl::Executable exec = graph.instantiate();
  return run(exec);
}

gl::Kernel delay() { return {.function = kernel("spin"), .args = {std::uint64_t{2'000'000}}}; }

void add_allocation_and_free(const gl::Graph& graph) {
  const auto allocation = graph.add(gl::Allocate{.size = 64});
  graph.add(gl::Free{allocation.params().memory}, {allocation});
}

void launch_directly(const gl::Kernel& launch, const gl::Stream& on) {
  std::vector<void*> arguments;
  arguments.reserve(launch.args.size());
  for (const gl::Argument& argument : launch.args) {
    arguments.push_back(const_cast<std::byte*>(argument.bytes().data()));
  }
  const gl::Dim3& grid = launch.grid;
  const gl::Dim3& block = launch.block;
  gl::check(gl::driver().LaunchKernel(launch.function.handle(), grid.x, grid.y, grid.z, block.x,
                                      block.y, block.z, launch.shared_memory, on.handle(),
                                      arguments.data(), nullptr),
            "launch a kernel");
}

}  // namespace cts::scene
