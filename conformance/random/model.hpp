// What a program's graphs and executables hold, and which step may come next. It calls no driver.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>

#include "random/effects.hpp"

namespace cts::random {

/// The most nodes in a graph, counting those in its children and branches.
inline constexpr std::size_t most_nodes = 200;

struct GraphModel {
  Level nodes;
  bool alive = true;
  bool exposed = false;
  /// It has lost a node or an edge, or was captured on several streams, so a driver may not pair
  /// its nodes in the order of their creation.
  bool cut = false;
  bool copied = false;  ///< It has been cloned, or copied into a parent.
};

struct ExecModel {
  Level nodes;
  int origin = 0;            ///< The graph that it was made from.
  int latest = 0;            ///< The graph that it saw last.
  std::set<int> history;     ///< Every graph that it has seen.
  std::map<int, int> known;  ///< The graphs whose nodes name its own, and when it saw each.
  bool updated_since_launch = false;
};

enum class Verdict : std::uint8_t {
  illegal,   ///< The step is passed over.
  open,      ///< It may be refused, and must then change nothing.
  required,  ///< It must be accepted.
};

class Model {
 public:
  explicit Model(Through through) : through_{through} {}

  [[nodiscard]] Verdict judge(const Step& step) const;
  /// Takes a step that is not illegal, and that was accepted.
  void apply(const Step& step);

  /// Dropped graphs stay, since executables remember them.
  [[nodiscard]] const std::map<int, GraphModel>& graphs() const { return graphs_; }
  [[nodiscard]] const std::map<int, ExecModel>& execs() const { return execs_; }
  /// The time of the next step.
  [[nodiscard]] int now() const { return now_; }

 private:
  [[nodiscard]] bool bare() const { return through_ == Through::bare_driver; }
  [[nodiscard]] const GraphModel* living(int graph) const;
  [[nodiscard]] bool is_instantiated(int graph, int except_exec = 0) const;
  [[nodiscard]] bool saw_a_cut(const ExecModel& exec) const;
  [[nodiscard]] bool can_hold(const Step& step, const Level& top) const;
  [[nodiscard]] bool allows_edit(const Step& step, const GraphModel& graph) const;
  [[nodiscard]] Verdict judge_by_the_driver(const Step& step) const;
  [[nodiscard]] Verdict judge_node_update(const Step& step, const ExecModel& exec,
                                          const GraphModel& graph) const;
  [[nodiscard]] Verdict judge_update(const Step& step, const ExecModel& exec,
                                     const GraphModel& graph) const;

  void give_work(Node& node, const Step& step);
  void edit_graph(const Step& step);
  void set_node(const Step& step);
  void update(const Step& step);

  Through through_;
  std::map<int, GraphModel> graphs_;
  std::map<int, ExecModel> execs_;
  int now_ = 1;
};

/// These return null where there is no such thing.
[[nodiscard]] const Level* find_level(const Level& top, const Nesting& in);
[[nodiscard]] const Node* find_node(const Level& top, const Nesting& in, int name);
/// The node must exist.
[[nodiscard]] Node& node_at(Level& top, const Nesting& in, int name);

/// Visits every node, inner ones too, with the way to its level.
void for_each_node(const Level& top, const std::function<void(const Node&, const Nesting&)>& visit);

/// How many nodes a driver has for the node, or for the level with everything inside it.
[[nodiscard]] std::size_t driver_nodes(const Node& node);
[[nodiscard]] std::size_t total_nodes(const Level& level);

[[nodiscard]] bool holds(const Level& level, Kind kind);
[[nodiscard]] std::size_t branch_count(Branching branching);

}  // namespace cts::random
