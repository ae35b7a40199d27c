// The rarer ways to launch a kernel, and the rarer kinds of argument.
#include "cells/features/feature.hpp"
#include "harness/descriptors.hpp"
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
  issue_there({"add_in_nested_launch", {x.dst, x.src, x.value}}, stream);
}

void pass_long_list(CUstream stream, const Operands& x) {
  const LongList list = counting_from(x.value);
  issue_there(
      {"add_long_list", {x.dst, x.src, raw::Argument{std::as_bytes(std::span{list.words})}}},
      stream);
}

constexpr Model sum_with_list = [](auto, auto src, auto value) {
  return src + sum_of(counting_from(value));
};

std::uint64_t make_texture(const Operands& x) {
  const CUtexObject texture = new_texture(x.src);
  after_cell([texture] { FEATURE_OK(TexObjectDestroy(texture)); });
  return texture;
}

void read_texture(CUstream stream, const Operands& x) {
  issue_there({"add_from_texture", {x.dst, x.handle, x.value}}, stream);
}

void read_tensor(CUstream stream, const Operands& x) {
  const CUtensorMap map = tensor_map(x.src);
  issue_there(
      {"add_from_tensor", {raw::Argument{std::as_bytes(std::span{&map, 1})}, x.dst, x.value}},
      stream);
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
