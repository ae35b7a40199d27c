// Allocation nodes that are many, large or launched often.
#include <cstring>

#include "cells/scale/large_memory.hpp"
#include "cells/scale/workspace.hpp"

namespace cts::scale {
namespace {

struct AllocationCase {
  std::string_view name;
  std::size_t nodes, bytes, launches;
};

// If frees were lost, the launches would ask for more memory than any device has.
const Axis<AllocationCase> allocation_case_axis{
    "case",
    {{"300_nodes", 300, 4096, 2},
     {"size_past_32_bits", 1, (std::size_t{1} << 32) + 4096, 2},
     {"4200_launches", 1, std::size_t{128} << 20, 4200}}};

CELL(driver, large_allocations, matrix(allocation_case_axis).needs(Capability::memory_pools)) {
  const auto& [name, nodes, bytes, launches] = cell[allocation_case_axis];
  if (bytes >> 32 != 0) {
    if (const std::string lack = lacks_free_memory(bytes); !lack.empty()) GTEST_SKIP() << lack;
  }
  after_cell([] { CU_OK(DeviceGraphMemTrim(raw::device())); });
  Workspace space;
  Mirror& in = space.memory("device", "input", 8 * nodes);
  Mirror& out = space.memory("device", "output", in.size());

  // All allocations are live at once. A word passes through each end of each.
  const raw::Graph graph = raw::new_graph();
  std::vector<raw::Allocation> allocations(nodes);
  raw::Nodes last;
  for (raw::Allocation& allocation : allocations) {
    allocation = raw::add_allocation(graph, bytes);
    last.push_back(allocation.node);
  }
  for (const bool back : {false, true}) {
    for (std::size_t i = 0; i < 2 * nodes; ++i) {
      const raw::Place end{CU_MEMORYTYPE_DEVICE,
                           allocations[i / 2].address + (i % 2 * (bytes - 4))};
      last = {add(graph,
                  back ? raw::Copy{out.place(4 * i), end, 4} : raw::Copy{end, in.place(4 * i), 4},
                  last)};
    }
  }
  for (const raw::Allocation& each : allocations) raw::add_free(graph, each.address, last);
  const raw::Exec exec = raw::instantiate(graph);

  for (std::size_t i = 0; i < launches; ++i) {
    const bool checked = i == 0 || i == launches - 1;
    if (checked) space.refill();
    CU_OK(GraphLaunch(exec, space.stream()));
    std::memcpy(out.model(), in.model(), in.size());
    if (checked) space.expect_model(i == 0 ? "in the first launch" : "in the last launch");
  }
}

}  // namespace
}  // namespace cts::scale
