// Kernels for features that only a GPU has. Each stores `*src + value`, or says what else.
#include "features.hpp"
#include "gpu.cuh"

// Sets the bit of the multiprocessor that each block runs on.
CTS_KERNEL(mark_multiprocessors, u32* mask) {
  u32 id;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  atomicOr(&mask[id / 32 % cts::mask_words], 1U << (id % 32));
  pass_time(2000);
}

// Stores 0 if more than `most` bits are set.
CTS_KERNEL(add_if_within, u32* dst, const u32* src, u32 value, const u32* mask, u32 most) {
  u32 marked = 0;
  for (u32 i = 0; i < cts::mask_words; ++i) marked += __popc(mask[i]);
  *dst = marked <= most ? *src + value : 0;
}

// The value is what `mix` would make of the list.
CTS_KERNEL(add_long_list, u32* dst, const u32* src, const __grid_constant__ cts::LongList list) {
  u32 mixed = 0;
#pragma unroll 1
  for (const u32 word : list.words) mixed = (mixed * 31) + word;
  *dst = *src + mixed;
}

CTS_KERNEL(add_from_texture, u32* dst, cudaTextureObject_t src, u32 value) {
  *dst = tex1Dfetch<u32>(src, 0) + value;
}

// `src` maps four words. Nothing is stored if they do not arrive.
CTS_KERNEL(add_from_tensor, const __grid_constant__ CUtensorMap src, u32* dst, u32 value) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) u32 tile[4];
  __shared__ alignas(8) u64 barrier;
  const auto at_tile = static_cast<u32>(__cvta_generic_to_shared(tile));
  const auto at_barrier = static_cast<u32>(__cvta_generic_to_shared(&barrier));
  asm volatile(
      "mbarrier.init.shared::cta.b64 [%1], 1;"
      "fence.proxy.async;"
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%1], 16;"
      "cp.async.bulk.tensor.1d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
      " [%0], [%2, {%3}], [%1];"
      :
      : "r"(at_tile), "r"(at_barrier), "l"(&src), "r"(0)
      : "memory");
  u32 arrived = 0;
  for (u32 naps = 0; naps < 10'000 && arrived == 0; ++naps) {
    __nanosleep(1000);
    asm volatile(
        "{ .reg .pred done;"
        "mbarrier.test_wait.parity.shared::cta.b64 done, [%1], 0;"
        "selp.u32 %0, 1, 0, done; }"
        : "=r"(arrived)
        : "r"(at_barrier)
        : "memory");
  }
  if (arrived != 0) *dst = tile[0] + value;
#endif
}
