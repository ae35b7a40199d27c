// Nodes and graphs as text.
#include <graphlet/graph.hpp>
#include <ostream>

#include "nodes/all.hpp"

namespace graphlet {

using detail::cat;

namespace {

std::string line(std::string head, const Params& params) {
  std::string rest = detail::describe(params);
  if (const auto* child = std::get_if<Child>(&params); child && child->graph != GraphView{}) {
    rest += cat(", ", detail::Counted{child->graph.nodes().size(), "node"});
  }
  return rest.empty() ? std::move(head) : cat(head, ": ", rest);
}

/// Graphviz gives meaning to quotes, backslashes and HTML entities in a label.
std::string dot_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    if (letter == '&') result += "amp;";
  }
  return result + "\"";
}

void write_dot(const GraphView& graph, const std::string& indent, std::string& out) {
  for (const Node& node : graph.nodes()) {
    out += cat(indent, "n", node.id(), " [label=", dot_string(to_string(node)), "];\n");
    std::vector<GraphView> inner;
    if (node.is<Child>()) inner = {node.as<Child>().params().graph};
    if (node.is<Conditional>()) inner = node.as<Conditional>().params().branches;
    for (std::size_t index = 0; index < inner.size(); ++index) {
      out += cat(indent, "subgraph cluster_", node.id(), "_", index, " {\n", indent, "  label=\"",
                 node.is<Child>() ? "inside" : cat("branch ", index, " of"), " node ", node.id(),
                 "\";\n");
      write_dot(inner[index], indent + "  ", out);
      out += indent + "}\n";
    }
  }
  for (const Edge& edge : graph.edges()) {
    out += cat(indent, "n", edge.from.id(), " -> n", edge.to.id());
    if (edge.data != EdgeData{}) {
      out += cat(" [style=dashed, label=\"port ", edge.data.from_port, ", type ", edge.data.type,
                 "\"]");
    }
    out += ";\n";
  }
}

}  // namespace

std::string_view kind_name(const Params& params) { return detail::info(params).name; }

std::string to_string(const Params& params) { return line(std::string{kind_name(params)}, params); }

std::string to_string(const Node& node) {
  const Params params = node.params();
  return line(detail::label(kind_name(params), node.id()), params);
}

std::ostream& operator<<(std::ostream& out, const Node& node) { return out << to_string(node); }

std::string GraphView::dot() const {
  std::string out = "digraph {\n  node [shape=box];\n";
  write_dot(*this, "  ", out);
  return out + "}\n";
}

}  // namespace graphlet
