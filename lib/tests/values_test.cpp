// Parameters as values: how they compare and print.
#include <sstream>

#include "fixture.hpp"

namespace unit {
namespace {

using Values = Fixture;

/// Each of `others` differs from `first` in one field.
template <class T>
void expect_every_field_counts(const T& first, const std::vector<T>& others) {
  EXPECT_TRUE(first == T{first});
  for (std::size_t index = 0; index < others.size(); ++index) {
    EXPECT_FALSE(first == others[index]) << "number " << index;
  }
}

// An attribute that comparison missed would be dropped by an update, which would report success.
TEST_F(Values, EveryKernelAttributeCounts) {
  expect_every_field_counts<gl::KernelAttributes>(
      {}, {{.cluster = {1, 0, 0}},
           {.cluster = {0, 1, 0}},
           {.cluster = {0, 0, 1}},
           {.cooperative = true},
           {.priority = -1},
           {.device_updatable = true},
           {.preferred_cluster = 2},
           {.cluster_policy = CU_CLUSTER_SCHEDULING_POLICY_SPREAD},
           {.sync_domain = CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE},
           {.sync_domain_map = {.local = 1}},
           {.sync_domain_map = {.remote = 0}},
           {.access_window = {.address = 256}},
           {.access_window = {.size = 256}},
           {.access_window = {.hit_ratio = 1}},
           {.access_window = {.hit = CU_ACCESS_PROPERTY_PERSISTING}},
           {.access_window = {.miss = CU_ACCESS_PROPERTY_STREAMING}},
           {.shared_memory_carveout = 50}});
}

TEST_F(Values, EdgesAndOptionsCompareByEveryField) {
  const gl::Graph graph{device};
  const gl::Node a = graph.add(gl::Empty{});
  const gl::Node b = graph.add(gl::Empty{});
  expect_every_field_counts<gl::EdgeData>({}, {{.from_port = 1}, {.to_port = 1}, {.type = 1}});
  expect_every_field_counts<gl::Dependency>({a}, {{b}, {a, gl::programmatic}});
  expect_every_field_counts<gl::Edge>({a, b}, {{b, b}, {a, a}, {a, b, gl::programmatic}});
  expect_every_field_counts<gl::PeerAccess>(
      {}, {{.device = 1}, {.flags = CU_MEM_ACCESS_FLAGS_PROT_READ}});
  expect_every_field_counts<gl::ExecutableOptions>(
      {}, {{.auto_free = true}, {.device_launch = true}, {.node_priority = true}});
}

TEST_F(Values, ViewsAreEqualIfTheyShowOneGraph) {
  const gl::Graph graph{device};
  const auto child = graph.add(gl::Child{gl::Graph{device}});
  expect_every_field_counts<gl::GraphView>(graph, {graph.clone(), child.params().graph});
  EXPECT_TRUE(child.graph() == graph);
  EXPECT_EQ(child.params().graph.device().context(), device.context());
}

TEST_F(Values, AConditionKnowsItsInitialValue) {
  const gl::Graph graph{device};
  EXPECT_EQ(graph.condition(3).initial(), 3U);
  EXPECT_EQ(graph.condition(std::nullopt).initial(), std::nullopt);
}

TEST_F(Values, ParametersPrintBeforeTheyAreAdded) {
  const gl::Span memory{0x100, 64, gl::Memory::pool, nullptr};
  const gl::Operand side{memory};
  EXPECT_EQ(gl::to_string(gl::Memcpy{.dst = side.at(0, 1), .src = side.at(0, 0, 2)}),
            "memcpy: all bytes from pool 0x100 at (0, 0, 2) to pool 0x100 at (0, 1, 0)");
  EXPECT_EQ(gl::to_string(gl::Memset{.dst = memory, .value = 255}),
            "memset: all elements of 1 byte to 0xff in pool 0x100");
  EXPECT_EQ(gl::to_string(gl::BatchMemOp{
                {{CU_STREAM_MEM_OP_BARRIER}, {CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES}}}),
            "batch memory operation: barrier, flush");
  EXPECT_EQ(gl::to_string(gl::Allocate{.size = 8, .access = {{1}, {2}}, .memory = memory}),
            "allocation: 8 bytes of device memory at 0x100, shared with GPU 1, GPU 2");
  EXPECT_EQ(gl::to_string(gl::Child{}), "child graph: copied in");
}

TEST_F(Values, ANodePrintsToAStream) {
  std::ostringstream text;
  text << gl::Graph{device}.add(gl::Empty{});
  EXPECT_EQ(text.str(), "empty node 0");
}

}  // namespace
}  // namespace unit
