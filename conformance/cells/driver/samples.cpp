#include "cells/driver/samples.hpp"

#include <stdexcept>

namespace cts::raw {
namespace {

Kernel report_kernel(Scene& scene) {
  Kernel kernel{"report_shape", {scene.out(), 7U}};
  kernel.grid = {2, 2, 1};
  kernel.block = {4, 2, 1};
  return kernel;
}

Kernel transform_kernel(Scene& scene) {
  Kernel kernel{"transform", {scene.out(), scene.in(), 100U, 1U}};
  kernel.block.x = 32;
  return kernel;
}

Kernel packed_kernel(Scene& scene) {
  Kernel kernel = transform_kernel(scene);
  kernel.packed = true;
  return kernel;
}

Kernel context_free_kernel(Scene& scene) {
  Kernel kernel = transform_kernel(scene);
  kernel.context_free = true;
  return kernel;
}

Kernel shared_kernel(Scene& scene) {
  Kernel kernel = transform_kernel(scene);
  kernel.name = "transform_shared";
  kernel.shared_bytes = 64;
  return kernel;
}

Kernel cluster_kernel(Scene& scene) {
  Kernel kernel = report_kernel(scene);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {2, 1, 1};
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)
      .clusterSchedulingPolicyPreference = CU_CLUSTER_SCHEDULING_POLICY_SPREAD;
  return kernel;
}

Kernel cooperative_kernel(Scene& scene) {
  Kernel kernel = report_kernel(scene);
  kernel.name = "report_launch";
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  return kernel;
}

// With every attribute that is only a hint, so that an edit can put each one back.
Kernel hinted_kernel(Scene& scene) {
  Kernel kernel = transform_kernel(scene);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_PRIORITY);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP);
  kernel.attribute(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  return kernel;
}

Copy device_copy(Scene& scene) { return {scene.out(), scene.in(), 256}; }
Copy unified_copy(Scene& scene) { return {scene.out().unified(), scene.in().unified(), 256}; }
Copy upload_copy(Scene& scene) { return {scene.out(), scene.in("pinned"), 256}; }
Copy download_copy(Scene& scene) { return {scene.out("pinned"), scene.in(), 256}; }
Copy host_copy(Scene& scene) { return {scene.out("pinned"), scene.in("pinned"), 256}; }
Copy pageable_upload(Scene& scene) { return {scene.out(), scene.in("pageable"), 256}; }
Copy pageable_download(Scene& scene) { return {scene.out("pageable"), scene.in(), 256}; }

Copy box_copy(const Place& dst, const Place& src, std::size_t height, std::size_t depth) {
  Copy copy{dst, src, 24};
  copy.srcPitch = copy.dstPitch = 64;
  copy.srcHeight = copy.dstHeight = 8;
  copy.Height = height;
  copy.Depth = depth;
  return copy;
}

Copy row_copy(Scene& scene) { return box_copy(scene.out(), scene.in(), 1, 1); }
Copy plane_copy(Scene& scene) { return box_copy(scene.out(), scene.in(), 4, 1); }
Copy volume_copy(Scene& scene) { return box_copy(scene.out(), scene.in(), 4, 3); }

Copy array_copy(const Place& dst, const Place& src, std::size_t height) {
  Copy copy{dst, src, 24};
  (dst.array == nullptr ? copy.dstPitch : copy.srcPitch) = 64;
  copy.Height = height;
  return copy;
}

Copy row_to_array(Scene& scene) { return array_copy(scene.out("array"), scene.in(), 1); }
Copy plane_to_array(Scene& scene) { return array_copy(scene.out("array"), scene.in(), 4); }
Copy plane_from_array(Scene& scene) { return array_copy(scene.out(), scene.in("array"), 4); }

Fill byte_fill(Scene& scene) { return {scene.out(), 0x5A, 1, 64}; }
Fill half_fill(Scene& scene) { return {scene.out(), 0x5A6B, 2, 64}; }
Fill word_fill(Scene& scene) { return {scene.out(), 0x5A6B7C8D, 4, 64}; }

Fill plane_fill(Scene& scene) {
  Fill fill{scene.out(), 0x5A, 2, 12};
  fill.pitch = 64;
  fill.height = 4;
  return fill;
}

Callback host_callback(Scene& scene) { return {add_one, scene.out("pageable").pointer()}; }

EventRecord event_record(Scene& scene) { return EventRecord{scene.event(0)}; }

EventWait event_wait(Scene& scene) {
  EventWait wait{scene.gate_event()};
  wait.at_gate = AtGate::stops;
  return wait;
}

Batch narrow_writes(Scene& scene) {
  return Batch{{Batch::write32(scene.out(), 1), Batch::barrier(CU_STREAM_MEMORY_BARRIER_TYPE_SYS),
                Batch::write32(scene.out().plus(8), 2)}};
}

Batch wide_write(Scene& scene) { return Batch{{Batch::write64(scene.out(), 0x1'0000'0002)}}; }

Batch gate_wait(Scene& scene) {
  Batch wait{{Batch::wait32(scene.gate_high(), Scene::gate_open, CU_STREAM_WAIT_VALUE_AND)}};
  wait.at_gate = AtGate::stops;
  return wait;
}

Batch low_gate_wait(Scene& scene) {
  Batch wait{{Batch::wait32(scene.gate_low(), Scene::gate_open, CU_STREAM_WAIT_VALUE_GEQ)}};
  wait.at_gate = AtGate::stops;
  return wait;
}

Child chain_child(Scene& scene) { return Child{mix_chain(scene.out(), {1, 2})}; }

template <auto Make>
std::unique_ptr<Work> boxed(Scene& scene) {
  // Not make_unique, which would need to move the work and be instantiated for each type.
  return std::unique_ptr<Work>{new auto(Make(scene))};  // NOLINT(modernize-make-unique)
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
