// A stream and mirrored memory, with steps that write that memory and know their effect.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string_view>

#include "cells/scale/mirror.hpp"
#include "cells/scale/plan.hpp"

namespace cts::scale {

/// What writes the bytes. A child holds a kernel, and `copy_3d` has two slices of two rows.
enum class Writer : std::uint8_t { kernel, copy, copy_3d, memset, host, batch, child };

/// A place in a mirror.
struct Spot {
  Mirror& mirror;
  std::size_t offset = 0;
};

/// A kind of node with the memory that it reads and writes. Several writers take turns.
struct NodeKind {
  std::string_view name;
  std::vector<Writer> writers;
  std::string_view src = "device";
  std::string_view dst = "device";

  [[nodiscard]] Writer writer(std::size_t index) const { return writers[index % writers.size()]; }
};

extern const Axis<NodeKind> node_axis;

/// Leaves out what a path cannot hold, and what cannot be disabled where `disables` holds.
[[nodiscard]] Matrix where_node_fits(const Matrix& cells, const Predicate& disables);

class Workspace {
 public:
  Workspace();
  /// Waits, so that however the cell ends, no work outlives what it uses.
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  [[nodiscard]] CUstream stream() const { return stream_; }
  [[nodiscard]] Mirror& memory(std::string_view kind, std::string_view label, std::size_t bytes);

  /// Writes whole words at `dst`. They depend on `src` if the writer can read, and on `salt` unless
  /// it is a copy.
  [[nodiscard]] Step write(Writer writer, Spot dst, Spot src, std::size_t bytes, std::size_t salt);

  /// Queues a delay and then refills all memory, which spoils the results of any work that does
  /// not wait for its stream.
  void refill();
  /// Waits for the stream, and fails the cell unless all memory matches its model.
  void expect_model(std::string_view when);
  /// Refills, launches and compares.
  void expect_launch(const Instance& instance, const Plan& plan, std::string_view when);

 private:
  struct Addition {
    std::uint8_t* dst;
    const std::uint8_t* src;
    std::size_t bytes;
    std::uint8_t add;

    void operator()() const;
  };

  CUstream stream_;
  std::deque<Mirror> mirrors_;
  std::deque<Addition> host_work_;
};

/// Takes long enough that work which is not ordered behind it overtakes it.
[[nodiscard]] Step delay_step();

/// Multiplies the word by 31 and adds `value`, so the result tells the count and order of runs.
[[nodiscard]] Step mix_step(Spot word, std::size_t value);

}  // namespace cts::scale
