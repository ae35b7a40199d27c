// The suite's own kernels. nvcc compiles this file for the GPU, and the reference driver compiles
// it for the CPU, so a new kernel is one CTS_KERNEL here. A kernel may use what gpu.cuh declares.
// Its threads may run one after another, so none may wait for another.
#ifdef __CUDACC__
#include "gpu.cuh"
#endif

CTS_GLOBAL(module_global, cts::module_global_bytes);

// The reference driver knows an image of this file by this name.
CTS_GLOBAL(graphlet_suite_kernels, 1);

CTS_FUNCTION bool is_first_thread() { return rank_in_grid() == 0; }

CTS_FUNCTION void wait_a_second_at_most(u64 nanoseconds) {
  constexpr u64 second = 1'000'000'000;
  pass_time(nanoseconds < second ? nanoseconds : second);
}

CTS_FUNCTION void add_to_bytes(Global<u8> dst, Global<const u8> src, u32 size, u32 add) {
  for (u64 i = rank_in_grid(); i < size; i += threads_in_grid()) {
    dst[i] = static_cast<u8>(src[i] + add);
  }
}

// Bytes. Each variant folds one property of its launch into the output, where a test can see it.

CTS_KERNEL(transform, Global<u8> dst, Global<const u8> src, u32 size, u32 add) {
  add_to_bytes(dst, src, size, add);
}

CTS_KERNEL(transform_inverted, Global<u8> dst, Global<const u8> src, u32 size, u32 add) {
  for (u64 i = rank_in_grid(); i < size; i += threads_in_grid()) {
    dst[i] = static_cast<u8>(~src[i] + add);
  }
}

CTS_KERNEL(transform_struct, cts::TransformArgs args) {
  add_to_bytes(args.dst, args.src, args.size, args.add);
}

// Threads take their slots from the far end, which is missing if less was granted than reported.
CTS_KERNEL(transform_shared, Global<u8> dst, Global<const u8> src, u32 size, u32 add) {
  for (u64 i = rank_in_grid(); i < size; i += threads_in_grid()) {
    u8 byte = src[i];
    if (rank_in_block() < shared_bytes()) {
      const u32 slot = shared_bytes() - 1 - rank_in_block();
      shared_memory()[slot] = byte;
      byte = shared_memory()[slot];
    }
    dst[i] = static_cast<u8>(byte + add + shared_bytes() / 64);
  }
}

CTS_KERNEL(transform_cluster, Global<u8> dst, Global<const u8> src, u32 size, u32 add) {
  const cts::Shape cluster = cluster_shape();
  add_to_bytes(dst, src, size, add + 16 * (cluster.x - 1) + 64 * (cluster.y - 1));
}

CTS_KERNEL(transform_cooperative, Global<u8> dst, Global<const u8> src, u32 size, u32 add) {
  add_to_bytes(dst, src, size, add + (is_cooperative() ? 128 : 0));
}

// Words. Every thread takes part in `add`; the others act once, whatever the grid.

CTS_KERNEL(store, Global<u32> dst, u32 value) {
  if (is_first_thread()) *dst = value;
}

CTS_KERNEL(add, Global<u32> x, u32 value) { atomic_add(x, value); }

// The result tells in which order several of these ran.
CTS_KERNEL(mix, Global<u32> x, u32 value) {
  if (is_first_thread()) *x = *x * 31 + value;
}

CTS_KERNEL(copy_word, Global<u32> dst, Global<const u32> src) {
  if (is_first_thread()) *dst = *src;
}

CTS_KERNEL(nothing, void) {}

// dst = what `mix` would make of a to q, in their order.
CTS_KERNEL(mix_many, Global<u32> dst, u32 a, u32 b, u32 c, u32 d, u32 e, u32 f, u32 g, u32 h, u32 i,
           u32 j, u32 k, u32 l, u32 m, u32 n, u32 o, u32 p, u32 q) {
  const u32 values[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q};
  u32 mixed = 0;
  for (const u32 value : values) mixed = (mixed * 31) + value;
  if (is_first_thread()) *dst = mixed;
}

CTS_KERNEL(mix_list, Global<u32> dst, cts::WordList list) {
  u32 mixed = 0;
  for (const u32 value : list.words) mixed = (mixed * 31) + value;
  if (is_first_thread()) *dst = mixed;
}

CTS_KERNEL(report_launch, Global<cts::LaunchReport> out, u32 tag) {
  if (!is_first_thread()) return;
  *out = {grid_shape(), block_shape(), cluster_shape(), shared_bytes(), is_cooperative(), tag};
}

// In a stream, a plain kernel can find itself cooperative if one before it was. So this leaves that
// out.
CTS_KERNEL(report_shape, Global<cts::LaunchReport> out, u32 tag) {
  if (!is_first_thread()) return;
  *out = {grid_shape(), block_shape(), cluster_shape(), shared_bytes(), 0, tag};
}

// Conditions

CTS_KERNEL(set_condition, u64 handle, Global<const u32> value) {
  if (is_first_thread()) set_conditional(handle, *value);
}

CTS_KERNEL(count_down, u64 handle, Global<u32> counter) {
  if (!is_first_thread()) return;
  if (*counter != 0) --*counter;
  set_conditional(handle, *counter != 0);
}

// Time and programmatic edges

CTS_KERNEL(spin, u64 nanoseconds) { wait_a_second_at_most(nanoseconds); }

CTS_KERNEL(signal_then_store, Global<u32> dst, u32 value, u64 delay_ns) {
  let_dependents_start();
  wait_a_second_at_most(delay_ns);
  if (is_first_thread()) *dst = value;
}

CTS_KERNEL(wait_then_copy, Global<u32> dst, Global<const u32> src) {
  wait_for_dependencies();
  if (is_first_thread()) *dst = *src;
}

// Graphs driven from the device

CTS_KERNEL(launch_graph, CUgraphExec exec, u32 tail) {
  if (is_first_thread()) launch_from_device(exec, tail != 0);
}

CTS_KERNEL(set_node_arguments, Global<const CUgraphDeviceNode> nodes, u32 count, u64 offset,
           u32 value) {
  for (u64 i = rank_in_grid(); i < count; i += threads_in_grid()) {
    set_node_argument(nodes[i], offset, value);
  }
}
