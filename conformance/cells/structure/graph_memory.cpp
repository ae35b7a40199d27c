// The memory behind allocation nodes: reuse, auto-free and trim.
#include "cells/support/checks.hpp"
#include "cells/support/trace.hpp"

namespace cts::scene {
namespace {

constexpr std::size_t block_size = std::size_t{32} << 20;
const Matrix graph_memory = matrix().needs(Capability::memory_pools);

void trim() {
  stream().synchronize();
  gl::check(gl::driver().DeviceGraphMemTrim(device().handle()), "trim graph memory");
}

std::uint64_t reserved_bytes() {
  stream().synchronize();
  cuuint64_t bytes = 0;
  gl::check(gl::driver().DeviceGetGraphMemAttribute(device().handle(),
                                                    CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &bytes),
            "read a graph memory counter");
  return bytes;
}

/// Allocates a block, and passes `value` through its last word into `out`.
gl::Span pass_through_block(const gl::Capture& c, const Word& out, std::uint32_t value) {
  gl::Span block = c.add(gl::Allocate{.size = block_size}).params().memory;
  const gl::Span word = block.subspan(block_size - sizeof value);
  c.add(gl::Memset{.dst = word, .value = value, .element_size = sizeof value});
  c.add(out.copy_of(word));
  return block;
}

gl::Executable use_blocks_in_turn(const Word& out, std::uint32_t count) {
  const auto scope = [&](gl::Capture& c) {
    for (std::uint32_t turn = 1; turn <= count; ++turn) {
      c.add(gl::Free{pass_through_block(c, out, turn)});
    }
  };
  return gl::capture(stream(), scope).instantiate();
}

const Axis<Named<bool>> block_users{"users", {{"one_graph", true}, {"four_graphs", false}}};

// Reuse is allowed and not promised, so whether it happened is only recorded.
CELL(structure, freed_graph_memory_can_serve_again,
     matrix(block_users).needs(Capability::memory_pools).own_process()) {
  const Word out;
  const std::uint32_t per_graph = cell[block_users].value ? 4 : 1;
  std::vector<gl::Executable> users;
  while (users.size() * per_graph < 4) users.push_back(use_blocks_in_turn(out, per_graph));
  const auto run_all = [&] {
    for (gl::Executable& user : users) {
      out.write(0);
      user.launch(stream());
      EXPECT_EQ(out.read(), per_graph);
    }
    return reserved_bytes();
  };
  const std::uint64_t at_first = run_all();
  note("reuse", at_first < 4 * block_size ? "yes" : "no");
  EXPECT_LE(run_all(), at_first) << "launching again took more memory";
}

CELL(structure, trim_gives_back_only_idle_memory,
     graph_memory.own_process().checks(rule::trim_frees_idle_memory)) {
  const Word out;
  gl::Span block;
  gl::Executable exec = gl::capture(stream(), [&](gl::Capture& c) {
                          block = pass_through_block(c, out, 7);
                        }).instantiate();
  for (int round = 0; round < 2; ++round) {
    exec.launch(stream());
    trim();
    EXPECT_GE(reserved_bytes(), block_size);
    EXPECT_EQ(stream().read<std::uint32_t>(block.subspan(block_size - 4)).at(0), 7U);
    stream().free(block);
    trim();
    EXPECT_EQ(reserved_bytes(), 0U);
  }
}

// Each update is from a twin, since a graph that allocates allows only one executable.
const Axis<Named<gl::Route>> twin_route{
    "route", {{"whole", gl::Route::whole}, {"rebuild", gl::Route::rebuild}}};

CELL(structure, update_from_twin_with_allocations,
     matrix(twin_route).needs(Capability::memory_pools).checks(rule::update_is_true)) {
  const Word out;
  // By a kernel: whether a memset can follow is left open, as in node.update_whole.
  const auto twin = [&](std::uint32_t value) {
    return gl::capture(stream(), [&](gl::Capture& c) {
      const gl::Span block = c.add(gl::Allocate{.size = block_size}).params().memory;
      const gl::Span word = block.subspan(block.size() - sizeof value);
      c.add(gl::Kernel{.function = kernel("store"), .args = {word, value}});
      c.add(out.copy_of(word));
      c.add(gl::Free{block});
    });
  };
  gl::Executable exec = twin(1).instantiate();
  for (const std::uint32_t value : {2, 3}) {
    exec.launch(stream());
    note("route", name(exec.update(twin(value), cell[twin_route].value).method));
    EXPECT_EQ(out.read(), value - 1);
    exec.launch(stream());
    EXPECT_EQ(out.read(), value);
  }
}

CELL(structure, auto_free_allows_relaunch, graph_memory.checks(rule::relaunch_needs_free)) {
  const Word out;
  gl::Span block;
  const gl::Graph graph =
      gl::capture(stream(), [&](gl::Capture& c) { block = pass_through_block(c, out, 0); });
  const auto fill = graph.nodes<gl::Memset>().at(0);
  gl::Executable exec = graph.instantiate({.auto_free = true});
  for (const gl::Route route : {gl::Route::patch, gl::Route::whole, gl::Route::patch}) {
    const std::uint32_t value = out.read() + 1;
    fill.update({.value = value});
    exec.update(graph, route);
    exec.launch(stream());
    EXPECT_EQ(out.read(), value);
  }
  stream().free(block);
  stream().synchronize();
}

}  // namespace
}  // namespace cts::scene
