// Drawing a graph in the DOT language.
#include <cstdio>

#include "reference/graph.hpp"
#include "reference/memory.hpp"

namespace reference {
namespace {

constexpr const char* kind_labels[] = {
    "KERNEL",       "MEMCPY",       "MEMSET",           "HOST",           "GRAPH",     "EMPTY",
    "EVENT_WAIT",   "EVENT_RECORD", "EXT_SEMAS_SIGNAL", "EXT_SEMAS_WAIT", "MEM_ALLOC", "MEM_FREE",
    "BATCH_MEM_OP", "CONDITIONAL"};

/// Appends a cluster for `graph`, and after it one for each graph within it.
void draw(const Graph& graph, unsigned flags, std::string& text) {
  const std::string number = std::to_string(static_cast<unsigned>(graph.id()));
  text += "subgraph cluster_" + number + " {\nlabel=\"graph_" + number +
          "\" graph[style=\"dashed\"];\n";
  std::map<const Node*, std::string> names;
  for (const auto& [id, node] : graph.nodes) {
    const std::string index = std::to_string(names.size());
    const std::string& name = names[node.get()] = "\"graph_" + number + "_node_" + index + "\"";
    text +=
        name + "[shape=\"rectangle\" label=\"" + index + "\\n" + kind_labels[node->operation->type];
    if (const std::string detail = node->operation->detail(); !detail.empty())
      text += "\\n" + detail;
    if ((flags & (CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE | CU_GRAPH_DEBUG_DOT_FLAGS_HANDLES)) != 0)
      text += "\\n" + hex(id);
    text += "\"];\n";
  }
  for (const auto& [id, node] : graph.nodes) {
    for (const Edge& edge : node->out)
      text += names[node.get()] + " -> " + names[edge.other] + ";\n";
  }
  text += "}\n";
  for (const auto& [id, node] : graph.nodes) {
    for (const auto& body : node->bodies) draw(*body, flags, text);
  }
}

}  // namespace

ENTRY_POINT(GraphDebugDotPrint, 11030, CUgraph handle, const char* path, unsigned flags) {
  std::string text = "digraph dot {\n";
  draw(Graph::find(handle), flags, text);
  text += "}\n";
  std::FILE* file = std::fopen(&at(path), "w");
  require(file != nullptr, CUDA_ERROR_OPERATING_SYSTEM, "the file cannot be opened");
  const bool written = std::fputs(text.c_str(), file) >= 0;
  require(std::fclose(file) == 0 && written, CUDA_ERROR_OPERATING_SYSTEM,
          "the file cannot be written");
}

}  // namespace reference
