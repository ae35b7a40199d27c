// What a GPU may forgive by luck is always an error here.
#include <thread>

#include "reference/tests/fixture.hpp"

namespace reference {
namespace {

using testing::HasSubstr;

class Misuse : public Reference {
 protected:
  [[nodiscard]] std::size_t misuses() const { return control.misuses() - before_; }

  CUdeviceptr allocate(std::size_t size) {
    CUdeviceptr address = 0;
    OK(MemAlloc(&address, size));
    return address;
  }

 private:
  std::size_t before_ = control.misuses();
};

TEST_F(Misuse, AStaleHandleNeverNamesANewObject) {
  CUgraph stale = graph;
  OK(GraphDestroy(stale));
  OK(GraphCreate(&graph, 0));
  EXPECT_EQ(cu.GraphDestroy(stale), CUDA_ERROR_INVALID_VALUE);
  EXPECT_STREQ(control.last_error(), "cuGraphDestroy: the graph has been destroyed");
  EXPECT_EQ(misuses(), 1U);
  control.set_seed(1);
  EXPECT_STREQ(control.last_error(), "");
}

TEST_F(Misuse, ANullOrMistypedHandleIsAnOrdinaryRefusal) {
  EXPECT_EQ(cu.GraphDestroy(nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cu.EventDestroy(reinterpret_cast<CUevent>(stream)), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(misuses(), 0U);
}

TEST_F(Misuse, ADoubleFreeIsCounted) {
  const CUdeviceptr address = allocate(4);
  OK(MemFree(address));
  EXPECT_EQ(cu.MemFree(address), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(misuses(), 1U);
}

TEST_F(Misuse, FreedMemoryFaultsAndTheFaultLasts) {
  const CUdeviceptr freed = allocate(4);
  add_kernel({}, "store", freed, 7U);
  EXPECT_EQ(replay(), CUDA_SUCCESS);
  OK(MemFree(freed));
  const CUdeviceptr next = allocate(4);
  EXPECT_NE(next, freed);
  OK(MemFree(next));
  EXPECT_EQ(replay(), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_THAT(control.last_error(), HasSubstr("is freed"));
  EXPECT_EQ(cu.StreamSynchronize(other), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Misuse, AKernelCannotOverrunByOneByte) {
  launch(stream, "transform", words, words, 16U, 0U);
  OK(StreamSynchronize(stream));
  launch(stream, "transform", words, words, 17U, 0U);
  EXPECT_EQ(cu.StreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Misuse, AKernelCannotReachPageableMemory) {
  std::uint32_t word = 0;
  launch(stream, "store", &word, 7U);
  EXPECT_EQ(cu.StreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(word, 0U);
}

TEST_F(Misuse, PoolMemoryIsGoneOnceItsStreamHasFreedIt) {
  CUdeviceptr address = 0;
  OK(MemAllocAsync(&address, 4, stream));
  launch(stream, "store", address, 7U);
  OK(MemFreeAsync(address, stream));
  OK(StreamSynchronize(stream));
  launch(stream, "store", address, 7U);
  EXPECT_EQ(cu.StreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Misuse, TheHostCannotReadDeviceMemoryOrFreedPinnedMemory) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const CUdeviceptr address = allocate(4);
  void* pinned = nullptr;
  OK(MemHostAlloc(&pinned, 4, 0));
  OK(MemFreeHost(pinned));
  EXPECT_DEATH(*reinterpret_cast<volatile int*>(address) = 1, "");
  EXPECT_DEATH(*static_cast<volatile int*>(pinned) = 1, "");
  OK(MemFree(address));
}

TEST_F(Misuse, ADestructorRunsOnAnotherThreadAndMayNotCallCuda) {
  struct Seen {
    const graphlet::Driver& table;
    std::thread::id thread;
    CUresult result;
  } seen{cu};
  const auto destructor = [](void* data) {
    Seen& out = *static_cast<Seen*>(data);
    out.thread = std::this_thread::get_id();
    out.result = out.table.CtxSynchronize();
  };
  CUuserObject object = nullptr;
  OK(UserObjectCreate(&object, &seen, destructor, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  OK(UserObjectRelease(object, 1));
  control.live_objects(nullptr);
  EXPECT_NE(seen.thread, std::this_thread::get_id());
  EXPECT_EQ(seen.result, CUDA_ERROR_NOT_PERMITTED);
  EXPECT_EQ(misuses(), 1U);
}

TEST_F(Misuse, LiveObjectsAreListedByKind) {
  std::size_t count = 0;
  EXPECT_STREQ(control.live_objects(&count), "1 allocation, 1 graph, 1 library, 2 stream");
  EXPECT_EQ(count, 5U);
}

}  // namespace
}  // namespace reference
