// The rarer ways to launch a kernel, and the rarer kinds of argument.
#include <numeric>

#include "cells/features/feature.hpp"
#include "kernels/features.hpp"

namespace cts::features {
namespace {

/// Lets its dependents start, and stores long after. Only one that waits for it sees the value.
raw::Kernel late_store(CUdeviceptr word, std::uint32_t value) {
  return {"signal_then_store", {word, value, raw::delay_ns}};
}

raw::Kernel patient_copy(const Operands& x) { return {"wait_then_copy", {x.dst, x.scratch}}; }

void serialize_programmatically(CUstream stream, const Operands& x) {
  raw::issue(late_store(x.scratch, x.value), stream);
  raw::Kernel consumer = patient_copy(x);
  consumer.attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      .programmaticStreamSerializationAllowed = 1;
  raw::issue(consumer, stream);
}

raw::Event untimed_event() {
  raw::Event event;
  CU_OK(EventCreate(event.out(), CU_EVENT_DISABLE_TIMING));
  return event;
}

/// Runs `consumer` in another stream, behind `event`, and joins that stream.
void follow(CUevent event, const raw::Kernel& consumer, CUstream stream) {
  const raw::Event done = untimed_event();
  CU_OK(StreamWaitEvent(raw::side_stream(), event, 0));
  raw::issue(consumer, raw::side_stream());
  CU_OK(EventRecord(done, raw::side_stream()));
  CU_OK(StreamWaitEvent(stream, done, 0));
}

template <int AtBlockStart>
void trigger_event(CUstream stream, const Operands& x) {
  const raw::Event event = untimed_event();
  raw::Kernel producer = late_store(x.scratch, x.value);
  producer.attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT).programmaticEvent = {event, 0,
                                                                                  AtBlockStart};
  raw::issue(producer, stream);
  follow(event, patient_copy(x), stream);
}

/// The consumer may run beside the producer, so each adds to a word that a third kernel reads.
void complete_launch(CUstream stream, const Operands& x) {
  const raw::Event event = untimed_event();
  raw::issue(raw::delay(), stream);
  raw::issue(raw::copy_word(x.scratch, x.src), stream);
  raw::Kernel producer{"add", {x.scratch, x.value - 1}};
  producer.attribute(CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT).launchCompletionEvent = {event,
                                                                                           0};
  raw::issue(producer, stream);
  follow(event, {"add", {x.scratch, 1U}}, stream);
  raw::issue(raw::copy_word(x.dst, x.scratch), stream);
}

void launch_cooperatively(CUstream stream, const Operands& x) {
  const raw::Kernel kernel{"transform_cooperative", {x.dst, x.src, 1U, x.value}};
  const CUDA_KERNEL_NODE_PARAMS call = kernel.typed();
  FEATURE_OK(LaunchCooperativeKernel(call.func, 2, 1, 1, 32, 1, 1, 0, stream, call.kernelParams));
}

constexpr Model first_byte_if_cooperative = [](auto dst, auto src, auto value) {
  return (dst & ~0xFFU) | ((src + value + 128) & 0xFFU);
};

void launch_from_a_kernel(CUstream stream, const Operands& x) {
  launch_from(nested_launch_image(), "add_in_nested_launch", stream, {x.dst, x.src, x.value});
}

LongList counting_from(std::uint32_t value) {
  LongList list{};
  std::iota(std::begin(list.words), std::end(list.words), value);
  return list;
}

void pass_long_list(CUstream stream, const Operands& x) {
  const LongList list = counting_from(x.value);
  launch_from(feature_image(), "add_long_list", stream,
              {x.dst, x.src, raw::Argument{std::as_bytes(std::span{list.words})}});
}

constexpr Model sum_with_list = [](auto, auto src, auto value) {
  const LongList list = counting_from(value);
  std::uint32_t mixed = 0;
  for (const std::uint32_t word : list.words) mixed = (mixed * 31) + word;
  return src + mixed;
};

std::uint64_t make_texture(const Operands& x) {
  CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_LINEAR};
  resource.res.linear = {x.src, CU_AD_FORMAT_UNSIGNED_INT32, 1, 512};
  const CUDA_TEXTURE_DESC sampling{.flags = CU_TRSF_READ_AS_INTEGER};
  CUtexObject texture{};
  FEATURE_OK(TexObjectCreate(&texture, &resource, &sampling, nullptr));
  after_cell([texture] { FEATURE_OK(TexObjectDestroy(texture)); });
  return texture;
}

void read_texture(CUstream stream, const Operands& x) {
  launch_from(feature_image(), "add_from_texture", stream, {x.dst, x.handle, x.value});
}

void read_tensor(CUstream stream, const Operands& x) {
  alignas(128) CUtensorMap map{};
  const cuuint64_t words = 4;
  const cuuint64_t row_bytes = 16;
  const cuuint32_t box = 4;
  const cuuint32_t step = 1;
  FEATURE_OK(TensorMapEncodeTiled(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 1, reinterpret_cast<void*>(x.src), &words, &row_bytes,
      &box, &step, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
      CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  launch_from(feature_image(), "add_from_tensor", stream,
              {raw::Argument{std::as_bytes(std::span{&map, 1})}, x.dst, x.value});
}

}  // namespace

std::vector<Feature> launch_features() {
  using enum Capability;
  // clang-format off
  return {
      {"programmatic_serialization", serialize_programmatically, the_value, {programmatic_edges}},
      {"programmatic_event", trigger_event<0>, the_value, {programmatic_edges}},
      {"programmatic_event_at_start", trigger_event<1>, the_value, {programmatic_edges}},
      {"launch_completion_event", complete_launch, sum, {programmatic_edges}},
      {.name = "cooperative_launch", .issue = launch_cooperatively, .model = first_byte_if_cooperative, .needs = {cooperative_launch}, .fits_a_branch = true},
      {"nested_launch", launch_from_a_kernel, sum, {gpu_code, nested_launches}},
      {.name = "long_arguments", .issue = pass_long_list, .model = sum_with_list, .needs = {gpu_code, long_arguments}, .fits_a_branch = true},
      {.name = "texture", .issue = read_texture, .needs = {gpu_code}, .prepare = make_texture, .fits_a_branch = true},
      {.name = "tensor_map", .issue = read_tensor, .needs = {gpu_code, tensor_maps}, .fits_a_branch = true},
  };
  // clang-format on
}

}  // namespace cts::features
