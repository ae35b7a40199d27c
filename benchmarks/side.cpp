#include "side.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>

#include "kernels/kernels.hpp"

namespace bench {

Rig::Rig()
    : stream{device},
      module{device, cts::kernel_image()},
      store{module.function("store")},
      set_node_arguments{module.function("set_node_arguments")},
      mix_list{module.function("mix_list")},
      numbers{device, (last_value + 1) * sizeof(std::uint32_t)} {
  std::vector<std::uint32_t> counting(last_value + 1);
  std::iota(counting.begin(), counting.end(), 0);
  stream.write(numbers, counting);
  while (stores.size() < 39)
    stores.push_back(gl::Module{device, cts::kernel_image()}.function("store"));
}

Side::Side(const Rig& rig, const Workload& workload)
    : rig_{rig},
      workload_{workload},
      output_{rig.device, workload.nodes * word},
      values_(workload.nodes, 1) {
  for (std::uint32_t node = 0; node < workload.nodes; ++node) {
    works_.push_back(workload.work_of(node));
    predecessors_.push_back(workload.predecessors(node));
  }
}

Side::~Side() {
  if (foreign_ != nullptr) cu_.GraphDestroy(foreign_);
}

void Side::set_up(bool device_updatable) {
  const bool foreign = workload_.work == Work::model;
  if (foreign) {
    capture_foreign();
  } else if (workload_.work == Work::unified) {
    capture();
  } else {
    build();
  }
  if (device_updatable) {
    device_nodes_ = allow_device_updates();
    chosen_device_nodes_ = gl::Buffer{rig_.device, workload_.nodes * sizeof(void*)}.span();
  }
  foreign ? instantiate_foreign() : instantiate();
  upload();
  launch();
  wait();
}

void Side::advance() {
  value_ = value_ % Rig::last_value + 1;
  for (const std::uint32_t node : chosen_) values_[node] = value_;
  if (!device_nodes_.empty()) {
    std::vector<CUgraphDeviceNode> handles;
    handles.reserve(chosen_.size());
    for (const std::uint32_t node : chosen_) handles.push_back(device_nodes_[node]);
    rig_.stream.write(chosen_device_nodes_, handles);
  }
  gl::check(cu_.MemsetD32Async(word_of(0), 0, workload_.nodes, stream_), "clear the output");
  wait();
}

void Side::wait() const { gl::check(cu_.StreamSynchronize(stream_), "wait for the stream"); }

void Side::verify() const {
  const std::vector written = rig_.stream.read<std::uint32_t>(output_);
  const auto [found, wanted] = std::ranges::mismatch(written, values_);
  if (found == written.end()) return;
  throw std::runtime_error{"node " + std::to_string(found - written.begin()) + " wrote " +
                           std::to_string(*found) + ", not " + std::to_string(*wanted)};
}

void Side::edit_from_kernel() const {
  constexpr unsigned block = 128;
  CUdeviceptr handles = chosen_device_nodes_.address();
  auto count = static_cast<std::uint32_t>(chosen_.size());
  std::uint64_t offset = sizeof(CUdeviceptr);
  std::uint32_t value = value_;
  std::array<void*, 4> arguments{&handles, &count, &offset, &value};
  gl::check(cu_.LaunchKernel(rig_.set_node_arguments.handle(), (count + block - 1) / block, 1, 1,
                             block, 1, 1, 0, stream_, arguments.data(), nullptr),
            "launch the updating kernel");
}

void Side::capture_foreign() {
  if (foreign_ != nullptr) cu_.GraphDestroy(std::exchange(foreign_, nullptr));
  gl::check(cu_.StreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "capture");
  issue_all();
  gl::check(cu_.StreamEndCapture(stream_, &foreign_), "finish a capture");
}

void Side::issue_packed(std::uint32_t node) const {
  struct {
    CUdeviceptr to;
    cts::WordList list;
  } arguments{word_of(node), {}};
  std::end(arguments.list.words)[-1] = values_[node];  // After zeros, it mixes to itself.
  std::size_t size = sizeof arguments;
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments,
                             CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                            .value{.clusterDim{2, 1, 1}}};
  const unsigned attributes =
      rig_.device.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0 ? 1 : 0;
  const CUlaunchConfig config{2, 1, 1, 1, 1, 1, 0, stream_, &cluster, attributes};
  gl::check(cu_.LaunchKernelEx(&config, rig_.mix_list.handle(), nullptr, extra.data()),
            "launch a kernel");
}

void Side::issue(std::uint32_t node) const {
  CUdeviceptr to = word_of(node);
  std::uint32_t value = values_[node];
  if (works_[node] == Work::kernel) {
    std::array<void*, 2> arguments{&to, &value};
    CUfunction function =
        workload_.work == Work::model ? rig_.stores[node % rig_.stores.size()].handle() : store_;
    gl::check(cu_.LaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream_, arguments.data(), nullptr),
              "launch a kernel");
  } else if (works_[node] == Work::packed) {
    issue_packed(node);
  } else if (works_[node] == Work::memset) {
    gl::check(cu_.MemsetD32Async(to, value, 1, stream_), "set a word");
  } else if (works_[node] == Work::unified) {
    gl::check(cu_.MemcpyAsync(to, number(value), word, stream_), "copy a word");
  } else {
    gl::check(cu_.MemcpyDtoDAsync(to, number(value), word, stream_), "copy a word");
  }
}

void Side::issue_all() const {
  for (std::uint32_t node = 0; node < workload_.nodes; ++node) issue(node);
}

}  // namespace bench
