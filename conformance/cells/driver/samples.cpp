#include "cells/driver/samples.hpp"

#include <stdexcept>

namespace cts::raw {
namespace {

Kernel report_kernel(DriverFixture& fixture) {
  Kernel kernel{"report_shape", {fixture.out(), 7U}};
  kernel.grid = {2, 2, 1};
  kernel.block = {4, 2, 1};
  return kernel;
}

Kernel transform_kernel(DriverFixture& fixture) {
  Kernel kernel{"transform", {fixture.out(), fixture.in(), 100U, 1U}};
  kernel.block.x = 32;
  return kernel;
}

Kernel packed_kernel(DriverFixture& fixture) {
  Kernel kernel = transform_kernel(fixture);
  kernel.packed = true;
  return kernel;
}

Kernel context_free_kernel(DriverFixture& fixture) {
  Kernel kernel = transform_kernel(fixture);
  kernel.context_free = true;
  return kernel;
}

Kernel shared_kernel(DriverFixture& fixture) {
  Kernel kernel = transform_kernel(fixture);
  kernel.name = "transform_shared";
  kernel.shared_bytes = 64;
  return kernel;
}

Kernel cluster_kernel(DriverFixture& fixture) {
  Kernel kernel = report_kernel(fixture);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {2, 1, 1};
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)
      .clusterSchedulingPolicyPreference = CU_CLUSTER_SCHEDULING_POLICY_SPREAD;
  return kernel;
}

Kernel cooperative_kernel(DriverFixture& fixture) {
  Kernel kernel = report_kernel(fixture);
  kernel.name = "report_launch";
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  return kernel;
}

// With every attribute that is only a hint, so that an edit can put each one back.
Kernel hinted_kernel(DriverFixture& fixture) {
  Kernel kernel = transform_kernel(fixture);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_PRIORITY);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  return kernel;
}

Copy device_copy(DriverFixture& fixture) { return {fixture.out(), fixture.in(), 256}; }
Copy unified_copy(DriverFixture& fixture) {
  return {fixture.out().unified(), fixture.in().unified(), 256};
}
Copy upload_copy(DriverFixture& fixture) { return {fixture.out(), fixture.in("pinned"), 256}; }
Copy download_copy(DriverFixture& fixture) { return {fixture.out("pinned"), fixture.in(), 256}; }
Copy host_copy(DriverFixture& fixture) {
  return {fixture.out("pinned"), fixture.in("pinned"), 256};
}
Copy pageable_upload(DriverFixture& fixture) {
  return {fixture.out(), fixture.in("pageable"), 256};
}
Copy pageable_download(DriverFixture& fixture) {
  return {fixture.out("pageable"), fixture.in(), 256};
}

Copy box_copy(const Place& dst, const Place& src, std::size_t height, std::size_t depth) {
  Copy copy{dst, src, 24};
  copy.srcPitch = copy.dstPitch = 64;
  copy.srcHeight = copy.dstHeight = 8;
  copy.Height = height;
  copy.Depth = depth;
  return copy;
}

Copy row_copy(DriverFixture& fixture) { return box_copy(fixture.out(), fixture.in(), 1, 1); }
Copy plane_copy(DriverFixture& fixture) { return box_copy(fixture.out(), fixture.in(), 4, 1); }
Copy volume_copy(DriverFixture& fixture) { return box_copy(fixture.out(), fixture.in(), 4, 3); }

Copy array_copy(const Place& dst, const Place& src, std::size_t height) {
  Copy copy{dst, src, 24};
  (dst.array == nullptr ? copy.dstPitch : copy.srcPitch) = 64;
  copy.Height = height;
  return copy;
}

Copy row_to_array(DriverFixture& fixture) {
  return array_copy(fixture.out("array"), fixture.in(), 1);
}
Copy plane_to_array(DriverFixture& fixture) {
  return array_copy(fixture.out("array"), fixture.in(), 4);
}
Copy plane_from_array(DriverFixture& fixture) {
  return array_copy(fixture.out(), fixture.in("array"), 4);
}

Fill byte_fill(DriverFixture& fixture) { return {fixture.out(), 0x5A, 1, 64}; }
Fill half_fill(DriverFixture& fixture) { return {fixture.out(), 0x5A6B, 2, 64}; }
Fill word_fill(DriverFixture& fixture) { return {fixture.out(), 0x5A6B7C8D, 4, 64}; }

Fill plane_fill(DriverFixture& fixture) {
  Fill fill{fixture.out(), 0x5A, 2, 12};
  fill.pitch = 64;
  fill.height = 4;
  return fill;
}

Callback host_callback(DriverFixture& fixture) {
  return {add_one, fixture.out("pageable").pointer()};
}

EventRecord event_record(DriverFixture& fixture) { return EventRecord{fixture.event(0)}; }

EventWait event_wait(DriverFixture& fixture) {
  EventWait wait{fixture.gate_event()};
  wait.at_gate = AtGate::stops;
  return wait;
}

Batch narrow_writes(DriverFixture& fixture) {
  return Batch{{Batch::write32(fixture.out(), 1), Batch::barrier(CU_STREAM_MEMORY_BARRIER_TYPE_SYS),
                Batch::write32(fixture.out().plus(8), 2)}};
}

Batch wide_write(DriverFixture& fixture) {
  return Batch{{Batch::write64(fixture.out(), 0x1'0000'0002)}};
}

Batch gate_wait(DriverFixture& fixture) {
  Batch wait{
      {Batch::wait32(fixture.gate_high(), DriverFixture::gate_open, CU_STREAM_WAIT_VALUE_AND)}};
  wait.at_gate = AtGate::stops;
  return wait;
}

Batch low_gate_wait(DriverFixture& fixture) {
  Batch wait{
      {Batch::wait32(fixture.gate_low(), DriverFixture::gate_open, CU_STREAM_WAIT_VALUE_GEQ)}};
  wait.at_gate = AtGate::stops;
  return wait;
}

Child chain_child(DriverFixture& fixture) { return Child{mix_chain(fixture.out(), {1, 2})}; }

template <auto Make>
std::unique_ptr<Work> boxed(DriverFixture& fixture) {
  // Not make_unique, which would need to move the work and be instantiated for each type.
  return std::unique_ptr<Work>{new auto(Make(fixture))};  // NOLINT(modernize-make-unique)
}

}  // namespace

const std::vector<Sample>& samples() {
  constexpr auto kernel = CU_GRAPH_NODE_TYPE_KERNEL;
  constexpr auto copy = CU_GRAPH_NODE_TYPE_MEMCPY;
  constexpr auto fill = CU_GRAPH_NODE_TYPE_MEMSET;
  constexpr auto batch = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
  static const std::vector<Sample> table{
      {"kernel", kernel, boxed<transform_kernel>},
      {"kernel_shape", kernel, boxed<report_kernel>},
      {"kernel_packed", kernel, boxed<packed_kernel>},
      {"kernel_context_free", kernel, boxed<context_free_kernel>},
      {"kernel_shared", kernel, boxed<shared_kernel>},
      {"kernel_cluster", kernel, boxed<cluster_kernel>, {Capability::clusters}},
      {"kernel_cooperative", kernel, boxed<cooperative_kernel>, {Capability::cooperative_launch}},
      {"kernel_hinted", kernel, boxed<hinted_kernel>, {Capability::launch_carveout}},
      {"copy", copy, boxed<device_copy>},
      {"copy_unified", copy, boxed<unified_copy>},
      {"copy_up", copy, boxed<upload_copy>},
      {"copy_down", copy, boxed<download_copy>},
      {"copy_host", copy, boxed<host_copy>},
      {"copy_pageable_up", copy, boxed<pageable_upload>},
      {"copy_pageable_down", copy, boxed<pageable_download>},
      {"copy_row", copy, boxed<row_copy>},
      {"copy_2d", copy, boxed<plane_copy>},
      {"copy_3d", copy, boxed<volume_copy>},
      {"copy_row_to_array", copy, boxed<row_to_array>},
      {"copy_to_array", copy, boxed<plane_to_array>},
      {"copy_from_array", copy, boxed<plane_from_array>},
      {"memset8", fill, boxed<byte_fill>},
      {"memset16", fill, boxed<half_fill>},
      {"memset32", fill, boxed<word_fill>},
      {"memset_2d", fill, boxed<plane_fill>},
      {"host", CU_GRAPH_NODE_TYPE_HOST, boxed<host_callback>},
      {"event_record", CU_GRAPH_NODE_TYPE_EVENT_RECORD, boxed<event_record>},
      {"event_wait", CU_GRAPH_NODE_TYPE_WAIT_EVENT, boxed<event_wait>},
      {"batch_write", batch, boxed<narrow_writes>},
      {"batch_write64", batch, boxed<wide_write>, {Capability::wide_memory_operations}},
      {"batch_wait", batch, boxed<low_gate_wait>},
      {"batch_wait_bits", batch, boxed<gate_wait>},
      {"child", CU_GRAPH_NODE_TYPE_GRAPH, boxed<chain_child>},
  };
  return table;
}

const Sample& sample(std::string_view name) {
  for (const Sample& each : samples()) {
    if (each.name == name) return each;
  }
  throw std::logic_error{"there is no sample '" + std::string{name} + "'"};
}

bool Sample::can_be_disabled() const {
  return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
         type == CU_GRAPH_NODE_TYPE_MEMSET;
}

bool Sample::runs_on_device() const {
  const bool needs_host = name.starts_with("copy_pageable") || name.ends_with("_array");
  return (can_be_disabled() && !needs_host) || type == CU_GRAPH_NODE_TYPE_GRAPH;
}

bool Sample::waits() const {
  return type == CU_GRAPH_NODE_TYPE_WAIT_EVENT || name.starts_with("batch_wait");
}

void add_one(void* data) { *static_cast<unsigned char*>(data) += 1; }
void add_two(void* data) { *static_cast<unsigned char*>(data) += 2; }

Graph mix_chain(CUdeviceptr word, const std::vector<std::uint32_t>& values) {
  Graph graph = new_graph();
  Nodes last;
  for (const std::uint32_t value : values) last = {add(graph, mix(word, value), last)};
  return graph;
}

}  // namespace cts::raw
