#include "cells/matrix/every_node.hpp"

#include <gmock/gmock.h>

#include <chrono>
#include <map>
#include <thread>

#include "harness/nodes.hpp"
#include "harness/properties.hpp"
#include "harness/routes.hpp"
#include "harness/rules.hpp"

namespace cts::every_node {
namespace {

/// The tag that a copy's operand must read back with: what its path told the driver.
gl::Tag recorded_tag(const gl::Operand& side, const gl::Memcpy& copy, const Path& path) {
  if (side.array) return gl::Tag::array;
  const bool by_pointers = copy.height == 1 && !copy.src.array && !copy.dst.array;
  if (path.via == Path::Via::runtime || (path.via == Path::Via::capture && by_pointers)) {
    return gl::Tag::unified;
  }
  return gl::is_host(side.memory()) ? gl::Tag::host : gl::Tag::device;
}

/// What `given` must read back as after `path`.
gl::Params as_recorded(gl::Params given, const Path& path) {
  if (auto* copy = std::get_if<gl::Memcpy>(&given)) {
    copy->src.tag = recorded_tag(copy->src, *copy, path);
    copy->dst.tag = recorded_tag(copy->dst, *copy, path);
  }
  const bool unreadable = path.name == "adopted" && gl::driver().GraphNodeGetParams == nullptr;
  if (unreadable && std::holds_alternative<gl::Conditional>(given)) {
    return gl::Conditional{.type = gl::Conditional::Type::unknown};
  }
  return given;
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
  check_update(work, cell[axis::path], route_named(route),
               Prospect::of(cell, rows ? "more than one row" : hidden_allocation));
}

}  // namespace

// Recording runs nothing, and each launch reads memory as it is then.
void replay(Workload& work, const Cell& cell) {
  work.refill();
  gl::Executable executable = work.build(cell[axis::path]).graph.instantiate();
  ASSERT_TRUE(work.matches_model()) << "recording ran the work";
  for (int launch = 1; launch <= 3; ++launch) {
    ASSERT_TRUE(work.runs_as(Version::original, executable)) << "in launch " << launch;
  }
}

// A node gives back what it was given, and prints as one line, which its graph's DOT shows.
void read_back(Workload& work, const Cell& cell) {
  const Built built = work.build(cell[axis::path]);
  const gl::Params params = built.subject.params();
  EXPECT_TRUE(reads_back_as(params, as_recorded(work.given(), cell[axis::path])));

  const std::string line = gl::to_string(built.subject);
  const std::string label =
      std::string{gl::kind_name(params)} + " node " + std::to_string(built.subject.id());
  EXPECT_TRUE(line.starts_with(label)) << line;
  EXPECT_EQ(line.find('\n'), std::string::npos) << line;
  EXPECT_NE(built.graph.dot().find(line), std::string::npos)
      << line << " is not in " << built.graph.dot();
}

// An edit reaches later executables, and no earlier one.
void edit(Workload& work, const Cell& cell) {
  const Built built = work.build(cell[axis::path]);
  const gl::Node node = work.target(built.subject);
  Version version = Version::changed;
  {
    gl::Executable earlier = built.graph.instantiate();
    const gl::Params changed = work.params(Version::changed);
    try {
      node.replace(changed);
    } catch (const gl::Error& error) {
      if (!cell.is_open() || error.code() != CUDA_ERROR_INVALID_VALUE) throw;
      EXPECT_THAT(error.what(), testing::HasSubstr(hidden_allocation));
      version = Version::original;
    }
    if (cell.is_open()) note("verdict", version == Version::changed ? "accepted" : "refused");
    const gl::Params& now = version == Version::changed ? changed : work.given();
    EXPECT_TRUE(reads_back_as(node.params(), as_recorded(now, cell[axis::path])));
    EXPECT_TRUE(work.runs_as(Version::original, earlier))
        << "the edit reached an earlier executable";
  }
  gl::Executable later = built.graph.instantiate();
  EXPECT_TRUE(work.runs_as(version, later));
}

void update_node(Workload& work, const Cell& cell) { update_by("node", work, cell); }
void update_whole(Workload& work, const Cell& cell) { update_by("whole", work, cell); }
void patch(Workload& work, const Cell& cell) { update_by("patch", work, cell); }

// A disabled node does nothing and keeps its parameters. Other kinds cannot be disabled, nor a
// cooperative kernel, whose launch would fault: see docs/driver-defects.md.
void disable(Workload& work, const Cell& cell) {
  const Built built = work.build(cell[axis::path]);
  gl::Executable executable = built.graph.instantiate();
  const auto* const kernel = std::get_if<gl::Kernel>(&work.given());
  const bool cooperative = kernel != nullptr && kernel->attributes.cooperative;
  if (cooperative || cell.refusal() != nullptr) {
    EXPECT_THAT([&] { executable.set_enabled(built.subject, false); },
                testing::ThrowsMessage<gl::Error>(testing::HasSubstr(
                    cooperative ? "it is cooperative" : "only kernel, memcpy and memset")));
  } else {
    executable.set_enabled(built.subject, false);
    EXPECT_FALSE(executable.enabled(built.subject));
    EXPECT_TRUE(work.does_nothing(executable)) << "while disabled";
    executable.set_enabled(built.subject, true);
  }
  EXPECT_TRUE(executable.enabled(built.subject));
  EXPECT_TRUE(work.runs_as(Version::original, executable));
}

// An executable holds what it uses after its graph has gone, a launch after its executable has
// gone, and then nothing does.
void outlive(Workload& work, const Cell& cell) {
  {
    gl::Executable executable = work.build(cell[axis::path]).graph.instantiate();
    gl::drain();
    const auto [held, lent] = work.loans();
    EXPECT_EQ(held, lent) << "resources that the executable still holds";
    work.refill();
    work.launch(Version::original, executable);
  }
  EXPECT_TRUE(work.matches_model());
  EXPECT_EQ(loans_left(work), 0U) << "resources that are still held after the last launch";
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
  work.refill();
  try {
    static_cast<void>(work.build(cell[axis::path]).graph.instantiate());
    ADD_FAILURE() << "it was accepted";
  } catch (const gl::MissingEntryPoint&) {
    throw;
  } catch (const gl::Error& error) {
    EXPECT_NE(std::string{error.what()}.find(reasons.at(cell.refusal())), std::string::npos)
        << error.what();
  }
  EXPECT_FALSE(stream().capturing());
  EXPECT_TRUE(work.matches_model());
}

}  // namespace cts::every_node
