// Wrong sizes, overruns and wrong kernel arguments, offered in every way that parameters can be.
#include "fixture.hpp"

namespace unit {
namespace {

/// A graph and its executable, with one sound node of each kind that has parameters to get wrong.
class BadParameters : public Fixture {
 protected:
  BadParameters() {
    graph.add(store(word(out, 0), 1));
    graph.add(gl::Memcpy{.dst = word(out, 1), .src = word(in, 0)});
    graph.add(gl::Memset{.dst = word(out, 2), .value = 3, .element_size = 4});
    graph.add(gl::BatchMemOp{{{.word = word(out, 3), .value = 4}}});
    graph.add(gl::HostCall{[] {}});
    graph.add(gl::EventRecord{gl::Event{device}});
    executable = graph.instantiate();
    before = graph.dot();
  }

  void expect_intact() {
    EXPECT_EQ(graph.dot(), before);
    if (HasFailure()) return;  // What was wrongly accepted must not run.
    EXPECT_EQ(run(graph, out), (Words{1, 2, 3, 4}));
    EXPECT_EQ(run(executable, out), (Words{1, 2, 3, 4}));
    EXPECT_EQ(executable.update(graph).nodes, 0U);
  }

  void expect_not_added(const gl::Params& params, std::string_view why,
                        CUresult code = CUDA_ERROR_INVALID_VALUE) {
    EXPECT_ERROR_CODE(code, why, graph.add(params));
    expect_intact();
  }

  /// Tries to add it, to capture it, and to put it into the definition and the executable.
  void expect_refused(const gl::Params& params, std::string_view why,
                      CUresult code = CUDA_ERROR_INVALID_VALUE) {
    EXPECT_ERROR_CODE(code, why, gl::capture(stream, [&](gl::Capture& c) { c.add(params); }));
    for (const gl::Node& node : graph.nodes()) {
      if (node.params().index() != params.index()) continue;
      EXPECT_ERROR_CODE(code, why, node.replace(params));
      EXPECT_ERROR_CODE(code, why, executable.replace(node, params));
    }
    expect_not_added(params, why, code);
  }

  [[nodiscard]] gl::Kernel shaped(gl::Dim3 grid, gl::Dim3 block) const {
    return gl::patched(store(out, 9), {.grid = grid, .block = block});
  }

  gl::Buffer in = words({2, 0, 0, 0, 0, 0, 0, 0});
  gl::Buffer out = words({0, 0, 0, 0});
  gl::Graph graph{device};
  gl::Executable executable = graph.instantiate();
  std::string before;
};

TEST_F(BadParameters, CopyOverrunsEveryTypeOfMemory) {
  using enum gl::Memory;
  for (const gl::Memory memory : {gl::Memory::device, pool, vmm, pinned, registered, pageable}) {
    const gl::Buffer small{Fixture::device, 8, memory};
    expect_refused(gl::Memcpy{.dst = out, .src = small, .size = 9},
                   "it overruns its source: it needs 9 bytes, and the span has 8");
    expect_refused(gl::Memcpy{.dst = small, .src = in, .size = 9},
                   "it overruns its destination: it needs 9 bytes, and the span has 8");
  }
}

TEST_F(BadParameters, CopyOverrunsThroughItsLayout) {
  const gl::Operand source{in};
  expect_refused(gl::Memcpy{.dst = word(out, 0), .src = in, .size = 5}, "it needs 5 bytes");
  expect_refused(gl::Memcpy{.dst = out, .src = source.at(29), .size = 4}, "it needs 33 bytes");
  expect_refused(gl::Memcpy{.dst = out, .src = source.pitched(32), .size = 4, .height = 2},
                 "it needs 36 bytes");
  expect_refused(gl::Memcpy{.dst = out, .src = source.pitched(8, 4), .size = 4, .depth = 2},
                 "it needs 36 bytes");
}

TEST_F(BadParameters, CopyWhoseExtentOverflows) {
  const gl::Span endless = gl::borrow(device, before.data(), gl::whole);
  expect_refused(
      gl::Memcpy{
          .dst = out, .src = gl::Operand{endless}.pitched(gl::whole / 2), .size = 4, .height = 4},
      "it overruns its source: it needs too many bytes");
  expect_refused(gl::Memcpy{.dst = out, .src = gl::Operand{in}.at(gl::whole - 1), .size = 4},
                 "it needs too many bytes");
}

TEST_F(BadParameters, CopyWithoutSize) {
  const gl::Array array{device, {.width = 16}};
  const gl::Span endless = gl::borrow(device, before.data(), gl::whole);
  expect_refused(gl::Memcpy{.dst = out, .src = in},
                 "its source has 32 bytes and its destination 16");
  expect_refused(gl::Memcpy{.dst = array, .src = out}, "it has no size");
  expect_refused(gl::Memcpy{.dst = out, .src = array}, "it has no size");
  expect_refused(gl::Memcpy{.dst = out, .src = in, .height = 2}, "it has no size");
  expect_refused(gl::Memcpy{.dst = out, .src = in, .depth = 2}, "it has no size");
  expect_refused(gl::Memcpy{.dst = out, .src = endless}, "it has no size");
  expect_refused(gl::Memcpy{.dst = endless, .src = out}, "it has no size");
}

TEST_F(BadParameters, CopyOfNothing) {
  expect_refused(gl::Memcpy{.dst = out, .src = in, .size = 0}, "it copies no bytes");
  expect_refused(gl::Memcpy{.dst = out, .src = in, .size = 4, .height = 0}, "it copies no bytes");
  expect_refused(gl::Memcpy{.dst = out, .src = in, .size = 4, .depth = 0}, "it copies no bytes");
  expect_refused(gl::Memcpy{.dst = out, .size = 4}, "its source is empty or was moved from");
  expect_refused(gl::Memcpy{.dst = moved_from(out.span()), .src = in},
                 "its destination is empty or was moved from");
}

TEST_F(BadParameters, CopyWithOverlappingRows) {
  const gl::Operand source{in};
  expect_refused(gl::Memcpy{.dst = out, .src = source.pitched(2), .size = 4, .height = 2},
                 "its source's pitch of 2 is less than the 4 bytes that a row reaches");
  expect_refused(
      gl::Memcpy{.dst = out, .src = source.pitched(4, 1), .size = 4, .height = 2, .depth = 2},
      "its source's slices of 1 row are less than the 2 that it reaches");
}

TEST_F(BadParameters, CopyOverrunsAnArray) {
  const gl::Array bytes{device, {.width = 4, .height = 2}};
  const gl::Array pairs{device, {.width = 2, .format = CU_AD_FORMAT_FLOAT, .channels = 2}};
  const char* const why = "it overruns its destination, an array of 4x2x0 elements";
  expect_not_added(gl::Memcpy{.dst = bytes, .src = in, .size = 5}, why);
  expect_not_added(gl::Memcpy{.dst = bytes, .src = in, .size = 4, .height = 3}, why);
  expect_not_added(gl::Memcpy{.dst = bytes, .src = in, .size = 4, .depth = 2}, why);
  expect_not_added(gl::Memcpy{.dst = in, .src = pairs, .size = 24},
                   "it overruns its source, an array of 2x0x0 elements");
}

// cuda.h forbids such an offset, but the driver adds the node, so the library must not blame it.
TEST_F(BadParameters, CopyOfPartOfAnElementIsRefusedOnlyIfItOverruns) {
  const gl::Array halves{device, {.width = 4, .format = CU_AD_FORMAT_HALF}};
  expect_not_added(gl::Memcpy{.dst = gl::Operand{halves}.at(7), .src = in, .size = 2},
                   "it overruns its destination, an array of 4x0x0 elements");
  const gl::Memcpy odd{.dst = gl::Operand{halves}.at(1), .src = in, .size = 2};
  EXPECT_EQ(graph.add(odd).params().dst.x, 1U);
  EXPECT_EQ(graph.add(gl::Memcpy{.dst = in, .src = halves, .size = 3}).params().size, 3U);
}

TEST_F(BadParameters, CopyWithTheWrongTag) {
  const gl::Array array{device, {.width = 16}};
  const gl::Buffer pageable{device, 16, gl::Memory::pageable};
  expect_refused(gl::Memcpy{.dst = gl::Operand{out}.tagged(gl::Tag::array), .src = in, .size = 4},
                 "the tag of its destination does not fit device memory");
  expect_refused(gl::Memcpy{.dst = out, .src = gl::Operand{array}.tagged(gl::Tag::host), .size = 4},
                 "the tag of its source does not fit array memory");
  expect_not_added(gl::Memcpy{.dst = out, .src = gl::Operand{pageable}.tagged(gl::Tag::device)},
                   "its source is pageable memory tagged as device memory");
}

TEST_F(BadParameters, MemsetOfTheWrongSize) {
  expect_refused(gl::Memset{.dst = out, .width = 17}, "it needs 17 bytes, and the span has 16");
  expect_refused(gl::Memset{.dst = out, .element_size = 4, .width = 5}, "it needs 20 bytes");
  expect_refused(gl::Memset{.dst = out, .width = 4, .height = 2, .pitch = 16}, "it needs 20 bytes");
  expect_refused(gl::Memset{.dst = out, .width = 0}, "it sets no bytes");
  expect_refused(gl::Memset{.dst = out, .width = 4, .height = 0}, "it sets no bytes");
  expect_refused(gl::Memset{.dst = out, .height = 2}, "it has no width");
  expect_refused(gl::Memset{.dst = out.subspan(0, 6), .element_size = 4}, "it has no width");
  expect_refused(gl::Memset{.dst = gl::borrow(device, before.data(), gl::whole)},
                 "it has no width");
  expect_refused(gl::Memset{}, "its destination is empty or was moved from");
}

TEST_F(BadParameters, MemsetOfTheWrongElements) {
  expect_refused(gl::Memset{.dst = out, .element_size = 8}, "its element size is 8, not 1, 2 or 4");
  expect_refused(gl::Memset{.dst = out, .value = 256}, "its value 0x100 does not fit in 1 byte");
  expect_refused(gl::Memset{.dst = out, .value = 0x10000, .element_size = 2},
                 "its value 0x10000 does not fit in 2 bytes");
  expect_refused(gl::Memset{.dst = out.subspan(1, 4), .element_size = 4},
                 "its rows are not aligned to its elements of 4 bytes");
  expect_refused(gl::Memset{.dst = out, .element_size = 4, .width = 1, .height = 2, .pitch = 6},
                 "its rows are not aligned to its elements of 4 bytes");
  expect_refused(gl::Memset{.dst = out, .width = 8, .height = 2, .pitch = 4},
                 "its pitch of 4 is less than a row of 8 bytes");
}

TEST_F(BadParameters, PageableMemoryWhereOnlyTheGpuWrites) {
  const gl::Buffer pageable{device, 16, gl::Memory::pageable};
  expect_refused(gl::Memset{.dst = pageable}, "its destination is pageable memory");
  expect_refused(gl::BatchMemOp{{{.word = pageable}}}, "its word is pageable memory");
  if (device.attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0) return;
  const char* const why = "argument 0 is pageable memory, which this GPU cannot reach";
  expect_refused(store(pageable, 1), why);
  expect_refused(kernel("store", {gl::Argument{pageable}.keeping(in), 1}), why);
}

TEST_F(BadParameters, MemoryOperations) {
  expect_refused(gl::BatchMemOp{}, "it has no operations");
  expect_refused(gl::BatchMemOp{{{CU_STREAM_MEM_OP_WRITE_VALUE_64, word(out, 0)}}},
                 "it overruns its word: it needs 8 bytes, and the span has 4");
  expect_refused(gl::BatchMemOp{{{.word = out, .value = 1ULL << 32}}},
                 "its value 0x100000000 does not fit in 4 bytes");
  expect_refused(gl::BatchMemOp{{{.word = out.subspan(2)}}}, "its word is not aligned to 4 bytes");
}

TEST_F(BadParameters, KernelWithTheWrongArguments) {
  expect_refused(kernel("store", {out}), "store takes 2 arguments, not 1");
  expect_refused(kernel("store", {out, 1, 2}), "store takes 2 arguments, not 3");
  expect_refused(kernel("nothing", {1}), "nothing takes 0 arguments, not 1");
  expect_refused(kernel("store", {out, 1.0}), "argument 1 of store takes 4 bytes, not 8");
  expect_refused(kernel("store", {1, out}), "argument 0 of store takes 8 bytes, not 4");
  expect_refused(gl::Kernel{}, "this Function: it is empty", CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(BadParameters, OneWrongArgument) {
  const auto node = graph.nodes<gl::Kernel>().front();
  const char* const beyond = "store takes 2 arguments, so it has no argument 2";
  const char* const narrow = "argument 1 of store takes 4 bytes, not 1";
  EXPECT_ERROR(INVALID_VALUE, beyond, node.set_argument(2, 9));
  EXPECT_ERROR(INVALID_VALUE, beyond, executable.set_argument(node, 2, 9));
  EXPECT_ERROR(INVALID_VALUE, narrow, node.set_argument(1, 'x'));
  EXPECT_ERROR(INVALID_VALUE, narrow, executable.set_argument(node, 1, 'x'));
  EXPECT_ERROR(INVALID_VALUE, "transform takes 4 arguments, not 2",
               node.update({.function = module.function("transform")}));
  EXPECT_ERROR(INVALID_VALUE, "cannot read an argument of 4 bytes as 8",
               node.params().args[1].as<double>());
  expect_intact();
}

TEST_F(BadParameters, KernelOfTheWrongShape) {
  expect_refused(shaped({4, 0}, 1), "its grid of 4x0x1 is empty");
  expect_refused(shaped(1, 0), "its block of 0x1x1 is empty");
  expect_refused(shaped(1, {64, 64}),
                 "its block of 64x64x1 has more than the 1024 threads that store allows");
  expect_refused(shaped({1, 65536}, 1), "its grid of 1x65536x1 is beyond this GPU's");
  expect_refused(shaped(1U << 31, 1), "its grid of 2147483648x1x1 is beyond this GPU's");
  expect_refused(shaped(1, {1, 1, 128}), "its block of 1x1x128 is beyond this GPU's 1024x1024x64");
  expect_refused(gl::patched(store(out, 9), {.shared_memory = 1 << 20}),
                 "its shared memory of 1048576 bytes is more than the 49152 that store allows");
}

TEST_F(BadParameters, ClusterThatDoesNotDivideItsGrid) {
  if (device.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0) GTEST_SKIP() << "needs clusters";
  for (const gl::Dim3 cluster : {gl::Dim3{2}, gl::Dim3{1, 2}, gl::Dim3{1, 1, 2}}) {
    const gl::Kernel odd = gl::patched(shaped({3, 3, 3}, 1), {.cluster = cluster});
    const char* const why = "does not divide its grid of 3x3x3";
    EXPECT_ERROR(INVALID_CLUSTER_SIZE, why, graph.nodes().front().replace(odd));
    expect_not_added(odd, why, CUDA_ERROR_INVALID_CLUSTER_SIZE);
  }
}

TEST_F(BadParameters, EmptyCallbackOrEvent) {
  expect_refused(gl::HostCall{}, "it has no callback");
  expect_refused(gl::EventRecord{}, "this Event: it is empty", CUDA_ERROR_INVALID_HANDLE);
  expect_refused(gl::EventWait{}, "this Event: it is empty", CUDA_ERROR_INVALID_HANDLE);
  expect_refused(gl::SemaphoreWait{{{}}}, "this Semaphore: it is empty", CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(BadParameters, AllocationsAndFrees) {
  expect_refused(gl::Allocate{}, "its size is 0");
  expect_refused(gl::Allocate{.size = 4, .type = gl::Memory::vmm},
                 "a graph cannot allocate vmm memory");
  expect_refused(gl::Free{}, "its memory is empty or was moved from");
  expect_refused(gl::Free{in}, "its memory belongs to a Buffer or Module");
  expect_not_added(gl::Free{gl::borrow(device, in.address(), 4)},
                   "A free node takes the start of a graph allocation");
}

TEST_F(BadParameters, Conditionals) {
  using Type = gl::Conditional::Type;
  const gl::Graph other{device};
  expect_refused(gl::Conditional{}, "this Condition: it is empty", CUDA_ERROR_INVALID_HANDLE);
  expect_refused(gl::Conditional{other.condition()}, "its condition belongs to another graph");
  expect_refused(gl::Conditional{other.condition(), Type::unknown}, "its type is unknown");
  expect_refused(gl::Conditional{other.condition(), Type::switch_case},
                 "a switch needs at least one case");
}

TEST_F(BadParameters, OpaqueNode) {
  expect_refused(gl::Opaque{}, "its parameters are not known", CUDA_ERROR_NOT_SUPPORTED);
}

TEST_F(BadParameters, OfAnotherKind) {
  const gl::Node node = graph.nodes().front();
  EXPECT_ERROR(INVALID_VALUE, "cannot update kernel node 0: the new parameters are for an empty",
               node.replace(gl::Empty{}));
  EXPECT_ERROR(INVALID_VALUE, "kernel node 0 in place: the new parameters are for a memset node",
               executable.replace(node, gl::Memset{.dst = out}));
  EXPECT_ERROR(INVALID_VALUE, "cannot use kernel node 0 as an event wait node",
               node.as<gl::EventWait>());
  expect_intact();
}

TEST_F(BadParameters, ACaptureGoesOnAfterARefusal) {
  const gl::Graph captured = gl::capture(stream, [&](gl::Capture& c) {
    c.add(mix(out, 1));
    EXPECT_ERROR(INVALID_VALUE, "cannot capture a new kernel node", c.add(kernel("mix", {out})));
    c.add(mix(out, 2));
  });
  EXPECT_EQ(run(captured, word(out, 0)), mixed({1, 2}));
}

}  // namespace
}  // namespace unit
