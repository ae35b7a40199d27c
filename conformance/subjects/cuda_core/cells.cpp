// The cells that are scripts: what a library adds to the driver, and the regressions from
// cuda.core's tracker. A script gets its cell's axes as arguments `key=value`.
#include <fmt/core.h>

#include <string>
#include <vector>

#include "harness/matrix.hpp"
#include "subjects/bridge/interpreter.hpp"
#include "subjects/subjects.hpp"

namespace cts::cuda_core {
namespace {

struct Word {
  std::string_view name;
  std::vector<Capability> needs;
};

const Axis<Word> nodes{"node", {{"kernel"}, {"memcpy"}, {"memset"}}};
const Axis<Word> ways{"given", {{"added"}, {"edited"}, {"node_update"}, {"whole_update"}}};
const Axis<Word> releases{"release", {{"close"}, {"drop"}}};
const Axis<Word> steps{
    "step", {{"add"}, {"capture"}, {"edit"}, {"edit_other_args"}, {"edit_other_kernel"}}};
const Axis<Word> uses{"use", {{"edges"}, {"pred"}, {"succ"}, {"remove"}, {"launch"}}};
const Axis<Word> calls{"call",
                       {{"add"}, {"edit"}, {"instantiate"}, {"node_update"}, {"whole_update"}}};
const Axis<Word> forbidden{"case",
                           {
                               {"add_clustered", {Capability::clusters}},
                               {"add_cooperative", {Capability::cooperative_launch}},
                               {"edit_to_clustered", {Capability::clusters}},
                               {"edit_to_cooperative", {Capability::cooperative_launch}},
                               {"edit_captured_clustered", {Capability::clusters}},
                               {"edit_captured_cooperative", {Capability::cooperative_launch}},
                               {"update_to_clustered", {Capability::clusters}},
                               {"update_to_cooperative", {Capability::cooperative_launch}},
                               {"kernel_without_args"},
                               {"buffer_with_owner"},
                               {"wide_fill_value"},
                               {"callable_with_data"},
                               {"edit_copy_of_rows"},
                               {"embed_allocation", {Capability::memory_pools}},
                               {"embed_own_graph"},
                               {"update_other_topology"},
                               {"read_while_building"},
                           }};

struct ScriptCells {
  std::string test;  ///< area.script
  Matrix cells;
  int report = 0;  ///< For a regression, its number in cuda.core's tracker.
};

std::vector<ScriptCells> script_cells() {
  using enum Capability;
  const Axis<SubjectType>& via = axis::via_python;
  return {
      {"lifetime.buffer_release", matrix(nodes, ways, releases, via)},
      {"lifetime.argument_list_reuse",
       matrix(ways, via).omit(ways.is("whole_update"), "a whole update takes no list")},
      {"structure.priority_kept", matrix(steps, via)},
      {"structure.edge_with_data", matrix(uses, via).needs(programmatic_edges)},
      {"structure.no_context", matrix(nodes, calls, via)},
      {"structure.refuses", matrix(forbidden, via)},
      {"structure.refusal_reason", matrix(via).needs(conditionals)},
      {"structure.captured_copy_in_executable", matrix(via)},
      {"regression.captured_memcpy_update", matrix(via), 2649},
      {"regression.cluster_attribute_kept", matrix(via).needs(clusters), 2421},
      {"regression.failed_body_capture", matrix(via).needs(conditionals).own_process(), 2918},
      {"regression.invalidated_capture_cleanup", matrix(via).own_process(), 2834},
      {"regression.large_graph_query", matrix(via), 2529},
      {"regression.release_on_driver_thread", matrix(via), 2371},
  };
}

void run_script(const std::string& cell) {
  after_cell(bridge::collect_garbage);
  bridge::evaluate(fmt::format("host.run_script('{}', {}, {})", cell,
                               static_cast<void*>(bridge::call_mark.data()),
                               bridge::call_mark.size()));
}

[[maybe_unused]] const bool scripts_listed = add_cells([] {
  std::vector<CellSpec> all;
  for (const auto& [test, cells, report] : script_cells()) {
    for (CellSpec& cell : cells.omit(!axis::via_python.is("cuda_core"), "it is another library")
                              .specs(test, nullptr, __FILE__, __LINE__)) {
      cell.body = [name = cell.name] { run_script(name); };
      if (report != 0) {
        cell.link = fmt::format("https://github.com/NVIDIA/cuda-python/issues/{}", report);
      }
      all.push_back(std::move(cell));
    }
  }
  return all;
});

}  // namespace
}  // namespace cts::cuda_core
