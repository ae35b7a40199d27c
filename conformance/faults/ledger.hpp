// What a driver knows and its API does not tell: where memory came from, and how a graph was made.
// The ledger learns it by watching calls. It relies on the reference driver never reusing a handle.
#pragma once

#include <graphlet/driver.hpp>
#include <graphlet/memory.hpp>
#include <mutex>
#include <string_view>
#include <vector>

namespace cts::faults {

/// The driver without the fault, which is what a fault calls.
inline graphlet::Driver sound;

/// The driver with the fault.
inline graphlet::Driver faulty;

/// Guards the ledger, and whatever a fault remembers.
inline std::recursive_mutex layer_lock;

/// Sets `sound` to the table with the ledger watching it, and returns that.
graphlet::Driver open_ledger(const graphlet::Driver& table);

[[nodiscard]] graphlet::Memory memory_at(CUdeviceptr address);

struct Listed {
  CUgraphNode node;
  CUgraphNodeType type;
  std::string_view path;  ///< How it got into its graph, as a value of the suite's `path` axis.
  bool captured_into;     ///< Whether cuStreamBeginCaptureToGraph was used on its graph.
};

/// Every node in the order of creation, each followed by those of its child or branches.
[[nodiscard]] std::vector<Listed> list_nodes(CUgraph graph);

/// The graph that the executable was made from, or null once that has been destroyed.
[[nodiscard]] CUgraph origin_of(CUgraphExec exec);

/// How often the executable has been launched.
[[nodiscard]] std::size_t launches_of(CUgraphExec exec);

/// Whether work on the stream is being captured.
[[nodiscard]] bool is_capturing(CUstream stream);

}  // namespace cts::faults
