// The scheduler is hostile, legal and never hangs.
#include <atomic>
#include <chrono>
#include <future>
#include <set>
#include <thread>

#include "reference/tests/fixture.hpp"

namespace reference {
namespace {

using namespace std::chrono_literals;
using Scheduling = Reference;
using Limits = Reference;  // Slow, and of no interest to a thread sanitizer.

// Work is overdue after a quarter of a second, so a stalled machine may run it early once.
template <class Attempt>
bool in_three_tries(Attempt attempt) {
  for (int tries = 0; tries < 3; ++tries) {
    if (attempt()) return true;
  }
  return false;
}

TEST_F(Scheduling, RunsOnlyTheWorkThatIsWaitedFor) {
  EXPECT_TRUE(in_three_tries([this] {
    words[0] = 0;
    launch(other, "store", words, 7U);
    launch(stream, "copy_word", words + 1, words);
    OK(StreamSynchronize(stream));
    const bool missed = words[1] == 0;
    OK(StreamSynchronize(other));
    return missed;
  }));
  EXPECT_EQ(words[0], 7U);
}

TEST_F(Scheduling, AHostFunctionOvertakesASlowKernel) {
  const CUDA_HOST_NODE_PARAMS copy{[](void* data) {
                                     auto* const both = static_cast<std::uint32_t*>(data);
                                     std::atomic_ref{both[1]} = std::atomic_ref{both[0]}.load();
                                   },
                                   words};
  CUgraphNode host = nullptr;
  OK(GraphAddHostNode(&host, graph, nullptr, 0, &copy));
  add_kernel({add_kernel({}, "spin", std::uint64_t{500'000'000})}, "store", words, 7U);
  EXPECT_TRUE(in_three_tries([this] {
    words[0] = 0;
    EXPECT_EQ(replay(), CUDA_SUCCESS);
    return words[1] == 0;
  }));
}

TEST_F(Scheduling, OrdersIndependentNodesByTheSeed) {
  for (const unsigned value : {1U, 2U, 3U}) add_kernel({}, "mix", words, value);
  const auto order = [this](std::uint64_t seed) {
    control.set_seed(seed);
    words[0] = 0;
    EXPECT_EQ(replay(), CUDA_SUCCESS);
    return words[0];
  };
  std::set<std::uint32_t> orders;
  for (std::uint64_t seed = 0; seed < 100; ++seed) orders.insert(order(seed));
  EXPECT_EQ(orders.size(), 6U);
  EXPECT_EQ(order(42), order(42));
}

TEST_F(Scheduling, AProgrammaticEdgeOrdersOnlyAConsumerThatWaits) {
  const CUgraphNode producer = add_kernel({}, "signal_then_store", words, 42U, std::uint64_t{0});
  const CUgraphEdgeData edge{CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0,
                             CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  for (const CUgraphNode consumer : {add_kernel({}, "copy_word", words + 1, words),
                                     add_kernel({}, "wait_then_copy", words + 2, words)}) {
    OK(GraphAddDependencies(graph, &producer, &consumer, &edge, 1));
  }
  std::set<std::uint32_t> seen_without_waiting;
  for (int round = 0; round < 30; ++round) {
    std::fill_n(words, 3, 0);
    ASSERT_EQ(replay(), CUDA_SUCCESS);
    seen_without_waiting.insert(words[1]);
    EXPECT_EQ(words[2], 42U);
  }
  EXPECT_THAT(seen_without_waiting, testing::ElementsAre(0, 42));
}

TEST_F(Scheduling, APollingLoopEnds) {
  launch(stream, "store", words, 7U);
  int polls = 1;
  while (cu.StreamQuery(stream) == CUDA_ERROR_NOT_READY) ASSERT_LT(++polls, 10);
  EXPECT_EQ(words[0], 7U);
}

TEST_F(Scheduling, WorkRunsInTheEndWithoutAnyCall) {
  std::promise<void> ran;
  OK(LaunchHostFunc(
      stream, [](void* data) { static_cast<std::promise<void>*>(data)->set_value(); }, &ran));
  EXPECT_EQ(ran.get_future().wait_for(20s), std::future_status::ready);
  OK(StreamSynchronize(stream));
}

TEST_F(Scheduling, AQueryDoesNotWaitForAHostFunction) {
  std::promise<void> go;
  std::future<void> gate = go.get_future();
  OK(LaunchHostFunc(
      stream, [](void* data) { static_cast<std::future<void>*>(data)->wait_for(20s); }, &gate));
  for (int i = 0; i < 10; ++i) EXPECT_EQ(cu.StreamQuery(stream), CUDA_ERROR_NOT_READY);
  go.set_value();
  OK(StreamSynchronize(stream));
}

TEST_F(Scheduling, SpinningTakesOnlyTheDevicesTime) {
  CUevent start = nullptr;
  CUevent end = nullptr;
  OK(EventCreate(&start, 0));
  OK(EventCreate(&end, 0));
  OK(EventRecord(start, stream));
  // Far longer than the test may take.
  for (int i = 0; i < 1000; ++i) launch(stream, "spin", std::uint64_t{1'000'000'000});
  OK(EventRecord(end, stream));
  for (int i = 0; i < 10; ++i) EXPECT_EQ(cu.EventQuery(end), CUDA_ERROR_NOT_READY);
  OK(EventSynchronize(end));
  float milliseconds = 0;
  OK(EventElapsedTime(&milliseconds, start, end));
  EXPECT_GE(milliseconds, 1'000'000);
  OK(EventDestroy(start));
  OK(EventDestroy(end));
}

TEST_F(Scheduling, AWaitIsMetByAStreamThatNobodyWaitsFor) {
  wait_for_one(stream, words);
  launch(other, "store", words, 1U);
  OK(StreamSynchronize(stream));
}

TEST_F(Scheduling, AWaitIsMetByAnotherThread) {
  wait_for_one(stream, words);
  const std::jthread writer{[this] {
    std::this_thread::sleep_for(5ms);
    std::atomic_ref{words[0]} = 1;
  }};
  OK(StreamSynchronize(stream));
}

TEST_F(Limits, AnUnmetWaitIsAnError) {
  wait_for_one(stream, words);
  EXPECT_EQ(cu.StreamSynchronize(stream), CUDA_ERROR_LAUNCH_TIMEOUT);
  EXPECT_THAT(control.last_error(), testing::HasSubstr("a value that nothing writes"));
}

TEST_F(Limits, AnEndlessLoopIsAnError) {
  CUgraphNodeParams params{CU_GRAPH_NODE_TYPE_CONDITIONAL};
  params.conditional = {.type = CU_GRAPH_COND_TYPE_WHILE, .size = 1, .ctx = context};
  OK(GraphConditionalHandleCreate(&params.conditional.handle, graph, context, 1,
                                  CU_GRAPH_COND_ASSIGN_DEFAULT));
  CUgraphNode node = nullptr;
  OK(GraphAddNode(&node, graph, nullptr, nullptr, 0, &params));
  EXPECT_EQ(replay(), CUDA_ERROR_LAUNCH_TIMEOUT);
  EXPECT_THAT(control.last_error(), testing::HasSubstr("never ends"));
}

// Recursion would overflow the stack, and quadratic time would outlast the test.
TEST_F(Limits, ALongChainAndAWideFanRun) {
  constexpr std::uint32_t count = 50'000;
  const CUgraphNode root = add_kernel({}, "add", words, 0U);
  std::vector<CUgraphNode> fan(count);
  for (CUgraphNode& node : fan) node = add_kernel({root}, "add", words, 1U);
  CUgraphNode last = add_kernel(fan, "add", words, 0U);
  for (std::uint32_t i = 0; i < count; ++i) last = add_kernel({last}, "add", words, 1U);
  EXPECT_EQ(replay(), CUDA_SUCCESS);
  EXPECT_EQ(words[0], 2 * count);
  CUgraphExecUpdateResultInfo info{};
  OK(GraphExecUpdate(exec, graph, &info));
}

TEST_F(Scheduling, ThreadsShareTheDevice) {
  std::vector<std::jthread> threads;
  for (std::uint32_t* word : {words, words + 1, words + 2, words + 3}) {
    threads.emplace_back([this, word] {
      OK(CtxSetCurrent(context));
      for (std::uint32_t round = 1; round <= 200; ++round) {
        launch(CU_STREAM_PER_THREAD, "add", word, 1U);
        OK(LaunchHostFunc(
            CU_STREAM_PER_THREAD, [](void* data) { ++*static_cast<std::uint32_t*>(data); }, word));
        OK(StreamSynchronize(CU_STREAM_PER_THREAD));
        ASSERT_EQ(*word, 2 * round);
      }
    });
  }
}

}  // namespace
}  // namespace reference
