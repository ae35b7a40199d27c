// The language of random programs. Every list of steps is a program: a step that would be illegal
// where it stands is passed over, so any step can be deleted to make a smaller one.
#pragma once

#include <cstdint>
#include <graphlet/executable.hpp>
#include <graphlet/graph.hpp>
#include <vector>

namespace cts::random {

namespace gl = graphlet;
using Branching = gl::Conditional::Type;
using gl::Memory;
using gl::Route;

/// Every buffer has this size. An array has rows of `array_pitch` bytes.
inline constexpr unsigned buffer_bytes = 1024;
inline constexpr unsigned array_pitch = 64;

/// Each type of memory has buffers 0 and 1. Device buffer 2 holds the counters of while loops.
inline constexpr unsigned counters = 2;

struct Place {
  Memory memory = Memory::device;
  unsigned buffer = 0;
  unsigned offset = 0;
  unsigned pitch = 0;  ///< For work of several rows. Slices lie one row apart.
  bool operator==(const Place&) const = default;
};

enum class Kind : std::uint8_t {
  empty,
  kernel,  ///< Runs `function` on `width` bytes, with `value`.
  copy,    ///< `depth` slices of `height` rows of `width` bytes.
  fill,    ///< `height` rows of `width` elements.
  write,   ///< A batch of `width` operations, whose values count up from `value`.
  call,    ///< A host function that adds `value` to `width` bytes.
  record,  ///< Of event number `value`.
  wait,    ///< For event number `value`, which no node records.
  relay,   ///< Two kernels on a programmatic edge: `value` to the word at `src`, and on to `dst`.
  staged,  ///< Four nodes: allocate, copy `src` in, copy out to `dst`, free.
  child,   ///< Runs `graph`.
  conditional,  ///< Its condition starts as `value`. A while loop counts down the word at `dst`.
};

/// The kernels that programs use.
enum class Function : std::uint8_t {
  transform,
  transform_inverted,
  transform_struct,
  transform_shared,
  transform_cluster,
  add,
  transform_cooperative,
  // One thread stores a word, made from that at `src` and from `value`.
  add_in_nested_launch,
  add_long_list,
  add_from_texture,
  add_from_tensor,
};

enum class Operation : std::uint8_t {
  write32,
  write64,
  add32,         ///< An atomic reduction.
  waited_write,  ///< As write32, after a wait that a counter always passes.
};

/// Where a kernel, a copy or a memset runs.
enum class Context : std::uint8_t { primary, green, second };

/// What one node does.
struct Work {
  Kind kind = Kind::empty;
  Place dst;
  Place src;
  unsigned width = 1;
  unsigned height = 1;
  unsigned depth = 1;
  unsigned element = 1;
  unsigned value = 0;

  Function function = Function::transform;
  unsigned grid = 1;
  unsigned block = 1;
  unsigned shared = 0;
  unsigned cluster = 0;
  bool packed = false;

  bool unified = false;      ///< A copy does not say what memory its operands are.
  bool coordinates = false;  ///< A copy gives its offsets as x and y, not in its pointers.

  Context context = Context::primary;
  Operation operation = Operation::write32;
  bool spins = false;  ///< The thread of a host function waits by spinning.

  int graph = 0;
  bool moved = false;
  Branching branching = Branching::if_then;

  bool operator==(const Work&) const = default;
};

/// How nodes get into a graph.
enum class Path : std::uint8_t {
  direct,
  capture,
  capture_global,
  capture_relaxed,
  capture_forked,
  capture_per_thread,
  clone,  ///< Only for Verb::duplicate.
};

enum class Verb : std::uint8_t {
  create,       ///< An empty `graph`.
  duplicate,    ///< Makes `graph` like the graph `from`, by `path`.
  add,          ///< A `node` with `work`, `after` others, by `path`.
  edit,         ///< Gives `node` other `work`, in the definition.
  remove,       ///< `node`.
  connect,      ///< Adds an edge `from` a node to `node`.
  disconnect,   ///< Removes it.
  expose,       ///< Takes the raw handle of `graph`.
  drop_graph,   ///< Destroys `graph`.
  instantiate,  ///< Makes `exec` from `graph`.
  set,          ///< Gives `node` other `work`, in `exec` alone.
  disable,      ///< `node`, in `exec`.
  enable,       ///< `node`, in `exec`.
  update,       ///< `exec` from `graph`, by `route`.
  rebuild,      ///< `exec` from `graph`, even where an update would refuse.
  upload,       ///< `exec`, on `stream`.
  launch,       ///< `exec`, on `stream`.
  drop_exec,    ///< Destroys `exec`.
};

/// The way into a child or a branch: a node and which of its bodies, once for each level.
using Nesting = std::vector<int>;

/// Graphs, nodes and executables are named by numbers. A copy of a node keeps its name.
struct Step {
  Verb verb = Verb::create;
  int exec = 0;
  int graph = 0;
  Nesting in;
  int node = 0;
  int from = 0;
  std::vector<int> after;
  Path path = Path::direct;
  Route route = Route::cheapest;
  unsigned stream = 0;
  bool in_flight = false;  ///< The steps after this launch do not wait for it.
  Work work;

  bool operator==(const Step&) const = default;
};

using Program = std::vector<Step>;

/// What a program drives.
enum class Through : std::uint8_t { library, bare_driver };

}  // namespace cts::random
