// Area `allocation`: the kinds of memory that a graph can allocate for itself.
#include "harness/properties.hpp"
#include "harness/rules.hpp"
#include "harness/workloads/allocations.hpp"
#include "subjects/library/subject.hpp"

namespace cts {
namespace {

struct AllocationKind {
  std::string_view name;
  gl::Allocate params;
  std::vector<Capability> needs{Capability::memory_pools};
};

const Axis<AllocationKind> allocation_kinds{
    "type",
    {
        {"device", {.size = 1000, .device = 0}},
        {"shared", {.size = 1000, .access = {{0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}}}},
        {"read_only", {.size = 1000, .access = {{0, CU_MEM_ACCESS_FLAGS_PROT_READ}}}},
        {"managed",
         {1000, gl::Memory::managed},
         {Capability::memory_pools, Capability::managed_memory}},
        {"pinned", {1000, gl::Memory::pinned}},
    }};

}  // namespace

// These are only added and read back: managed memory of a graph comes in blocks far above a
// cell's share, and a kernel could not write the read-only one.
CELL(allocation, reads_back_or_is_refused,
     matrix(allocation_kinds)
         .open(!allocation_kinds.is("device"),
               "cuda.h does not say which kinds a graph can allocate")
         .checks(rule::parameters_read_back)) {
  const gl::Allocate& given = cell[allocation_kinds].params;
  const auto subject = library::new_subject();
  const GraphHandle graph = subject->new_graph();
  try {
    EXPECT_TRUE(reads_back(*subject, {subject->add(graph, given, {}), given}));
    note("verdict", "accepted");
  } catch (const gl::MissingEntryPoint&) {
    throw;
  } catch (const gl::Error& error) {
    note("verdict", "refused");
    EXPECT_TRUE(cell.is_open()) << error.what();
    EXPECT_EQ(error.code(), CUDA_ERROR_NOT_SUPPORTED) << error.what();
    EXPECT_TRUE(library::view(graph).nodes().empty());
  }
}

CELL(allocation, shared_with_its_own_device_works, matrix().needs(Capability::memory_pools)) {
  const auto work = make_allocation({library::new_subject()}, {.size = 1024, .access = {{0}}});
  EXPECT_TRUE(work->runs_as(Version::original, work->instantiate(path_named("explicit"))));
}

namespace {
const Axis<Named<bool>> allocation_ends{"node", {{"allocation", false}, {"free", true}}};
}

CELL(allocation, cannot_be_changed,
     matrix(allocation_ends)
         .needs(Capability::memory_pools)
         .refused(always(), rule::memory_nodes_cannot_be_set)) {
  const auto subject = library::new_subject();
  const auto work =
      cell[allocation_ends].value ? make_free({subject}) : make_allocation({subject}, {1024});
  const Built built = work->build(path_named("explicit"));
  const ExecHandle executable = subject->instantiate(built.graph);
  EXPECT_THROW(subject->set(built.target.node, built.target.given), gl::Error);
  EXPECT_THROW(subject->update_node(executable, built.target.node, built.target.given), gl::Error);
  EXPECT_TRUE(work->runs_as(Version::original, executable));

  // The control: the nodes around it can change, from a twin with allocations of its own.
  subject->update(executable, work->graph(path_named("explicit"), Version::changed),
                  gl::Route::whole);
  EXPECT_TRUE(work->runs_as(Version::changed, executable));
}

}  // namespace cts
