#include "cells/matrix/every_node.hpp"

#include <gmock/gmock.h>

#include <chrono>
#include <map>
#include <thread>

#include "harness/nodes.hpp"
#include "harness/properties.hpp"
#include "harness/routes.hpp"
#include "harness/rules.hpp"
#include "harness/workloads/copies.hpp"
#include "subjects/library/subject.hpp"
#include "subjects/subjects.hpp"

namespace cts::every_node {
namespace {

/// The tag that a copy's operand must read back with: what its path told the driver. Of a capture
/// cuda.h does not say, but the library does.
gl::Tag recorded_tag(const gl::Operand& side, const gl::Memcpy& copy, const Cell& cell) {
  const Path& path = cell[axis::path];
  if (side.array) return gl::Tag::array;
  if (path.captures() && on_driver()(cell)) return gl::Tag::automatic;
  const bool by_pointers = copy.height == 1 && !copy.src.array && !copy.dst.array;
  if (path.via == Path::Via::runtime || (path.via == Path::Via::capture && by_pointers)) {
    return gl::Tag::unified;
  }
  return gl::is_host(side.memory()) ? gl::Tag::host : gl::Tag::device;
}

/// What `target` must read back as in this cell.
Target as_recorded(Target target, const Cell& cell) {
  if (auto* copy = std::get_if<gl::Memcpy>(&target.given)) {
    copy->src.tag = recorded_tag(copy->src, *copy, cell);
    copy->dst.tag = recorded_tag(copy->dst, *copy, cell);
  }
  const bool unreadable = (cell[axis::path].name == "adopted" || on_driver()(cell)) &&
                          gl::driver().GraphNodeGetParams == nullptr;
  if (unreadable && std::holds_alternative<op::Conditional>(target.given)) {
    target.given = op::Conditional{{}, op::Conditional::Type::unknown, 0};
  }
  return target;
}

/// The library prints a node as one line, which its graph's DOT shows.
void expect_printed(const gl::Node& node, const gl::GraphView& graph) {
  const std::string line = gl::to_string(node);
  const std::string label =
      std::string{gl::kind_name(node.params())} + " node " + std::to_string(node.id());
  EXPECT_TRUE(line.starts_with(label)) << line;
  EXPECT_EQ(line.find('\n'), std::string::npos) << line;
  EXPECT_NE(graph.dot().find(line), std::string::npos) << line << " is not in " << graph.dot();
}

/// `attempt` must be refused; by a subject that gives reasons, with this one.
void expect_refusal(const Subject& subject, const char* reason,
                    const std::function<void()>& attempt) {
  try {
    attempt();
    ADD_FAILURE() << "it was accepted";
  } catch (const gl::MissingEntryPoint&) {
    throw;
  } catch (const gl::Error& error) {
    if (subject.supports(Feature::reasons)) {
      EXPECT_THAT(error.what(), testing::HasSubstr(reason));
    }
  }
}

/// User objects are destroyed some time after the work that held them.
std::size_t loans_left(Workload& work) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{5};
  while (gl::drain(), work.loans().first != 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
  }
  return work.loans().first;
}

constexpr const char* hidden_allocation = "hides its allocation";

void update_by(std::string_view route, Workload& work, const Cell& cell) {
  const bool rows = cell.has(axis::node) && cell[axis::node].kind == NodeType::Kind::memcpy;
  ExpectedUpdate expected =
      ExpectedUpdate::of(cell, rows ? "more than one row" : hidden_allocation);
  expected.tries_graph_again = true;
  check_update(work, cell[axis::path], route_named(route), expected);
}

}  // namespace

// Recording runs nothing, and each launch reads memory as it is then.
void replay(Workload& work, const Cell& cell) {
  work.refill();
  const ExecHandle executable = work.instantiate(cell[axis::path]);
  ASSERT_TRUE(work.matches_model()) << "recording ran the work";
  for (int launch = 1; launch <= 3; ++launch) {
    ASSERT_TRUE(work.runs_as(Version::original, executable)) << "in launch " << launch;
  }
}

// A node gives back what it was given.
void read_back(Workload& work, const Cell& cell) {
  const Built built = work.build(cell[axis::path]);
  EXPECT_TRUE(reads_back(work.subject(), as_recorded(built.target, cell)));
  if (!on_driver()(cell)) {
    expect_printed(library::node(built.target.node), library::view(built.graph));
  }
}

// An edit reaches later executables, and no earlier one.
void edit(Workload& work, const Cell& cell) {
  Subject& subject = work.subject();
  const Built built = work.build(cell[axis::path]);
  Version version = Version::changed;
  {
    const ExecHandle earlier = subject.instantiate(built.graph);
    const Target changed{built.edited().node, work.params(Version::changed)};
    try {
      subject.set(changed.node, changed.given);
    } catch (const gl::Error& error) {
      if (!cell.is_open() || error.code() != CUDA_ERROR_INVALID_VALUE) throw;
      if (subject.supports(Feature::reasons)) {
        EXPECT_THAT(error.what(), testing::HasSubstr(hidden_allocation));
      }
      version = Version::original;
    }
    if (cell.is_open()) note("verdict", version == Version::changed ? "accepted" : "refused");
    // A layer may have a setter without its getter, so there the later executable must tell.
    if (!cell.has(axis::via)) {
      EXPECT_TRUE(reads_back(subject, as_recorded(by(version, built.edited(), changed), cell)));
    }
    EXPECT_TRUE(work.runs_as(Version::original, earlier))
        << "the edit reached an earlier executable";
  }
  EXPECT_TRUE(work.runs_as(version, subject.instantiate(built.graph)));
}

void update_node(Workload& work, const Cell& cell) { update_by("node", work, cell); }
void update_whole(Workload& work, const Cell& cell) { update_by("whole", work, cell); }
void patch(Workload& work, const Cell& cell) { update_by("patch", work, cell); }

// A disabled node does nothing and keeps its parameters. Other kinds cannot be disabled, nor a
// cooperative kernel, whose launch would fault: see docs/driver-defects.md.
void disable(Workload& work, const Cell& cell) {
  Subject& subject = work.subject();
  const Built built = work.build(cell[axis::path]);
  const NodeHandle& node = built.target.node;
  const ExecHandle executable = subject.instantiate(built.graph);
  const auto* const kernel = std::get_if<op::Kernel>(&built.target.given);
  const bool cooperative = kernel != nullptr && kernel->attributes.cooperative;
  const bool guards = subject.supports(Feature::guards);
  const bool refused = (cooperative && guards) || cell.refusal() != nullptr;
  if (refused) {
    expect_refusal(subject, cooperative ? "it is cooperative" : "only kernel, memcpy and memset",
                   [&] { subject.set_enabled(executable, node, false); });
  } else {
    subject.set_enabled(executable, node, false);
    EXPECT_FALSE(subject.enabled(executable, node));
    EXPECT_TRUE(work.does_nothing(executable)) << "while disabled";
    subject.set_enabled(executable, node, true);
  }
  // The driver answers only for the kinds that it can disable.
  if (guards || !refused) {
    EXPECT_TRUE(subject.enabled(executable, node));
  }
  EXPECT_TRUE(work.runs_as(Version::original, executable));
}

// An executable holds what it uses after its graph has gone, a launch after its executable has
// gone, and then nothing does.
void outlive(Workload& work, const Cell& cell) {
  const bool owns = work.subject().supports(Feature::ownership);
  {
    const ExecHandle executable = work.instantiate(cell[axis::path]);
    if (owns) {
      gl::drain();
      const auto [held, lent] = work.loans();
      EXPECT_EQ(held, lent) << "resources that the executable still holds";
    }
    work.refill();
    work.launch(Version::original, executable);
  }
  EXPECT_TRUE(work.matches_model());
  if (owns) {
    EXPECT_EQ(loans_left(work), 0U) << "resources that are still held after the last launch";
  }
}

Predicate is_nested() {
  return axis::path.where(&Path::in_child) || axis::path.where(&Path::in_branch);
}

void is_refused(Workload& work, const Cell& cell) {
  static const std::map<const Rule*, const char*> reasons{
      {&rule::memory_nodes_cannot_be_cloned, "allocation node"},
      {&rule::memory_nodes_cannot_be_copied_in, "Ownership::move"},
      {&rule::conditionals_cannot_be_cloned, "conditional node"},
      {&rule::conditionals_cannot_be_children, "conditional node"},
      {&rule::body_node_types, "branches may hold only"},
      {&rule::body_memory_types, "which a branch cannot"},
  };
  const Path& path = cell[axis::path];
  if (!work.subject().supports(Feature::reasons)) {
    // Without a reason, only controls tell a refusal from a layer that lacks the node or the path.
    static_cast<void>(work.instantiate(plain_path_like(path)));
    static_cast<void>(make_copy({new_subject(cell)}, 1)->instantiate(path));
  }
  work.refill();
  expect_refusal(work.subject(), reasons.at(cell.refusal()),
                 [&] { static_cast<void>(work.instantiate(path)); });
  EXPECT_TRUE(work.matches_model());  // It would throw if the stream were still capturing.
}

}  // namespace cts::every_node
