// The rarer stream calls.
#include "cells/features/feature.hpp"

namespace cts::features {
namespace {

void write_32(CUstream stream, const Operands& x) {
  FEATURE_OK(StreamWriteValue32(stream, x.dst, x.value, 0));
}

/// The value is in the upper half.
void write_64(CUstream stream, const Operands& x) {
  FEATURE_OK(StreamWriteValue64(stream, x.scratch, std::uint64_t{x.value} << 32U, 0));
  raw::issue(raw::copy_word(x.dst, x.scratch + 4), stream);
}

// A stale address or value still lets these waits end, so that a wrong driver cannot hang in one.

void wait_32(CUstream stream, const Operands& x) {
  raw::issue(raw::store(x.scratch, x.value), stream);
  FEATURE_OK(StreamWaitValue32(stream, x.scratch, 0, CU_STREAM_WAIT_VALUE_GEQ));
  raw::issue(raw::copy_word(x.dst, x.scratch), stream);
}

void wait_64(CUstream stream, const Operands& x) {
  raw::issue(raw::store(x.scratch, x.value), stream);
  FEATURE_OK(StreamWaitValue64(stream, x.scratch, 0, CU_STREAM_WAIT_VALUE_GEQ));
  raw::issue(raw::copy_word(x.dst, x.scratch), stream);
}

/// The operations, as CUDA 13.1 numbers them.
enum Reduction : std::uint32_t { add = 0, bit_and = 5, bit_or = 6 };

template <Reduction Operation>
void reduce(CUstream stream, const Operands& x) {
  auto operation = raw::Batch::reduce32(x.dst, x.value * 0x01010101U, Operation);
  CU_OK(StreamBatchMemOp(stream, 1, &operation, 0));
}

template <Reduction Operation>
Feature reduction(std::string_view name) {
  const Model model = [](auto dst, auto, auto value) {
    value *= 0x01010101U;
    return Operation == add ? dst + value : Operation == bit_and ? dst & value : dst | value;
  };
  return {.name = name,
          .issue = reduce<Operation>,
          .model = model,
          .needs = {Capability::atomic_reductions},
          .may_be_fixed = true};
}

template <unsigned SyncMode>
void call_host(CUstream stream, const Operands& operands) {
  const CUhostFn function = [](void* data) {
    const Operands& x = *static_cast<const Operands*>(data);
    *reinterpret_cast<std::uint32_t*>(x.dst) = *reinterpret_cast<std::uint32_t*>(x.src) + x.value;
  };
  FEATURE_OK(LaunchHostFunc(stream, function, const_cast<Operands*>(&operands), SyncMode));
}

constexpr CUmemLocation the_device{CU_MEM_LOCATION_TYPE_DEVICE};

std::uint64_t make_pool(const Operands& /*operands*/) {
  const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = the_device};
  CUmemoryPool pool{};
  FEATURE_OK(MemPoolCreate(&pool, &properties));
  after_cell([pool] { FEATURE_OK(MemPoolDestroy(pool)); });
  return reinterpret_cast<std::uint64_t>(pool);
}

void allocate_from_pool(CUstream stream, const Operands& x) {
  CUdeviceptr word = 0;
  FEATURE_OK(MemAllocFromPoolAsync(&word, 4, reinterpret_cast<CUmemoryPool>(x.handle), stream));
  issue_sum(stream, x, word);
  CU_OK(MemFreeAsync(word, stream));
}

constexpr CUmemcpyAttributes in_stream_order{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};

void copy_in_a_batch(CUstream stream, const Operands& x) {
  std::array<CUdeviceptr, 2> to{x.dst, x.dst + 1};
  std::array<CUdeviceptr, 2> from{x.src, x.src + 1};
  std::array<std::size_t, 2> sizes{1, 3};
  CUmemcpyAttributes attributes = in_stream_order;
  std::size_t from_copy = 0;
  FEATURE_OK(MemcpyBatchAsync(to.data(), from.data(), sizes.data(), 2, &attributes, &from_copy, 1,
                              stream));
}

void copy_with_attributes(CUstream stream, const Operands& x) {
  CUmemcpyAttributes attributes = in_stream_order;
  FEATURE_OK(MemcpyWithAttributesAsync(x.dst, x.src, 4, &attributes, stream));
}

/// One word, as two rows.
CUDA_MEMCPY3D_BATCH_OP copy_of_rows(const Operands& x) {
  CUDA_MEMCPY3D_BATCH_OP copy{.extent = {2, 2, 1},
                              .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  copy.src.type = copy.dst.type = CU_MEMCPY_OPERAND_TYPE_POINTER;
  copy.src.op.ptr.ptr = x.src;
  copy.dst.op.ptr.ptr = x.dst;
  return copy;
}

void copy_rows_in_a_batch(CUstream stream, const Operands& x) {
  CUDA_MEMCPY3D_BATCH_OP copy = copy_of_rows(x);
  FEATURE_OK(Memcpy3DBatchAsync(1, &copy, 0, stream));
}

void copy_rows_with_attributes(CUstream stream, const Operands& x) {
  CUDA_MEMCPY3D_BATCH_OP copy = copy_of_rows(x);
  FEATURE_OK(Memcpy3DWithAttributesAsync(&copy, 0, stream));
}

constexpr std::size_t managed_bytes = 65536;

std::uint64_t make_managed(const Operands& /*operands*/) {
  CUdeviceptr memory = 0;
  CU_OK(MemAllocManaged(&memory, managed_bytes, CU_MEM_ATTACH_GLOBAL));
  after_cell([memory] { CU_OK(MemFree(memory)); });
  return memory;
}

void prefetch(CUstream stream, const Operands& x) {
  FEATURE_OK(MemPrefetchAsync(x.handle, managed_bytes, the_device, 0, stream));
  issue_sum(stream, x, x.handle);
}

void prefetch_in_a_batch(CUstream stream, const Operands& x) {
  CUdeviceptr memory = x.handle;
  std::size_t size = managed_bytes;
  CUmemLocation to = the_device;
  std::size_t from_range = 0;
  FEATURE_OK(MemPrefetchBatchAsync(&memory, &size, 1, &to, &from_range, 1, 0, stream));
  issue_sum(stream, x, x.handle);
}

void discard(CUstream stream, const Operands& x) {
  CUdeviceptr memory = x.handle;
  std::size_t size = managed_bytes;
  FEATURE_OK(MemDiscardBatchAsync(&memory, &size, 1, 0, stream));
  issue_sum(stream, x, x.handle);
}

}  // namespace

std::vector<Feature> stream_features() {
  using enum Capability;
  return {
      {"write_value_32", write_32, the_value},
      {"write_value_64", write_64, the_value, {wide_memory_operations}},
      {"wait_value_32", wait_32, the_value},
      {"wait_value_64", wait_64, the_value, {wide_memory_operations}},
      reduction<add>("reduce_add"),
      reduction<bit_and>("reduce_and"),
      reduction<bit_or>("reduce_or"),
      {.name = "host_blocking", .issue = call_host<0>, .pinned = true},
      {.name = "host_spinning", .issue = call_host<1>, .pinned = true},
      {.name = "own_pool",
       .issue = allocate_from_pool,
       .needs = {memory_pools},
       .prepare = make_pool,
       .allocates = true,
       .may_be_fixed = true},
  };
}

std::vector<Feature> unpromised_features() {
  const std::vector managed{Capability::concurrent_managed_access};
  return {
      {"copy_batch", copy_in_a_batch, the_source},
      {"copy_3d_batch", copy_rows_in_a_batch, the_source},
      {"copy_with_attributes", copy_with_attributes, the_source},
      {"copy_3d_with_attributes", copy_rows_with_attributes, the_source},
      {"prefetch", prefetch, sum, managed, make_managed},
      {"prefetch_batch", prefetch_in_a_batch, sum, managed, make_managed},
      {"discard", discard, sum, managed, make_managed},
  };
}

}  // namespace cts::features
