// The steps as a careful user of the bare driver writes them: the call made for each kind of node,
// parameters on the stack, no allocation, and no check but of the result.
#include <array>

#include "side.hpp"

namespace bench {
namespace {

class RawSide final : public Side {
 public:
  using Side::Side;
  RawSide(const RawSide&) = delete;
  RawSide& operator=(const RawSide&) = delete;
  ~RawSide() override {
    drop_executable();
    drop_graph();
  }

  [[gnu::flatten]] void build() override {
    gl::check(cu_.GraphCreate(&graph_, 0), "create a graph");
    for (std::uint32_t node = 0; node < workload_.nodes; ++node) {
      const std::span after = predecessors_of(node);
      const auto add = [&](auto call, auto... params) {
        return call(&nodes_[node], graph_, after.data(), after.size(), params...);
      };
      with_params(
          node, [&](auto* kernel) { return add(cu_.GraphAddKernelNode, kernel); },
          [&](auto* copy) { return add(cu_.GraphAddMemcpyNode, copy, context_); },
          [&](auto* fill) { return add(cu_.GraphAddMemsetNode, fill, context_); });
    }
  }

  void capture() override { graph_ = record(true); }

  void instantiate() override {
    gl::check(cu_.GraphInstantiateWithFlags(&executable_, graph_, 0), "instantiate");
  }

  void launch() override { gl::check(cu_.GraphLaunch(executable_, stream_), "launch"); }

  void drop_graph() override {
    if (graph_ != nullptr) cu_.GraphDestroy(std::exchange(graph_, nullptr));
  }

  void drop_executable() override {
    if (executable_ != nullptr) cu_.GraphExecDestroy(std::exchange(executable_, nullptr));
  }

  void edit_graph() override {
    for (const std::uint32_t node : chosen_) {
      CUgraphNode handle = nodes_[node];
      with_params(
          node, [&](auto* kernel) { return cu_.GraphKernelNodeSetParams(handle, kernel); },
          [&](auto* copy) { return cu_.GraphMemcpyNodeSetParams(handle, copy); },
          [&](auto* fill) { return cu_.GraphMemsetNodeSetParams(handle, fill); });
    }
  }

  void edit_executable() override {
    for (const std::uint32_t node : chosen_) {
      const auto set = [&](auto call, auto... params) {
        return call(executable_, nodes_[node], params...);
      };
      with_params(
          node, [&](auto* kernel) { return set(cu_.GraphExecKernelNodeSetParams, kernel); },
          [&](auto* copy) { return set(cu_.GraphExecMemcpyNodeSetParams, copy, context_); },
          [&](auto* fill) { return set(cu_.GraphExecMemsetNodeSetParams, fill, context_); });
    }
  }

  void update(gl::Route route) override {
    if (route == gl::Route::patch) {
      edit_executable();
    } else if (route == gl::Route::whole) {
      update_from(graph_);
    } else {
      drop_executable();
      instantiate();
    }
  }

  void update_from_twin() override {
    CUgraph twin = record(false);
    update_from(twin);
    cu_.GraphDestroy(twin);
  }

  void update_from_raw_launches() override { update_from_twin(); }
  void instantiate_foreign() override {
    gl::check(cu_.GraphInstantiateWithFlags(&executable_, foreign_, 0), "instantiate");
  }
  void update_from_foreign() override { update_from(foreign_); }

 private:
  std::vector<CUgraphDeviceNode> allow_device_updates() override {
    constexpr auto attribute = CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE;
    std::vector<CUgraphDeviceNode> handles;
    for (CUgraphNode node : nodes_) {
      CUlaunchAttributeValue value{.deviceUpdatableKernelNode = {1, nullptr}};
      gl::check(cu_.GraphKernelNodeSetAttribute(node, attribute, &value), "set an attribute");
      gl::check(cu_.GraphKernelNodeGetAttribute(node, attribute, &value), "read an attribute");
      handles.push_back(value.deviceUpdatableKernelNode.devNode);
    }
    return handles;
  }

  void upload() override { gl::check(cu_.GraphUpload(executable_, stream_), "upload"); }

  /// Passes the node's parameters to the one of three calls that fits its kind.
  void with_params(std::uint32_t node, auto on_kernel, auto on_copy, auto on_fill) const {
    CUdeviceptr to = word_of(node);
    std::uint32_t value = values_[node];
    if (works_[node] == Work::kernel) {
      std::array<void*, 2> arguments{&to, &value};
      const CUDA_KERNEL_NODE_PARAMS kernel{store_, 1, 1, 1, 1, 1, 1, 0, arguments.data()};
      gl::check(on_kernel(&kernel), "pass a kernel's parameters");
    } else if (works_[node] == Work::memset) {
      const CUDA_MEMSET_NODE_PARAMS fill{to, 0, value, word, 1, 1};
      gl::check(on_fill(&fill), "pass a memset's parameters");
    } else {
      const auto tag = works_[node] == Work::unified ? CU_MEMORYTYPE_UNIFIED : CU_MEMORYTYPE_DEVICE;
      const CUDA_MEMCPY3D copy{.srcMemoryType = tag,
                               .srcDevice = number(value),
                               .dstMemoryType = tag,
                               .dstDevice = to,
                               .WidthInBytes = word,
                               .Height = 1,
                               .Depth = 1};
      gl::check(on_copy(&copy), "pass a copy's parameters");
    }
  }

  /// Valid until the next call.
  std::span<CUgraphNode> predecessors_of(std::uint32_t node) {
    std::size_t count = 0;
    for (const std::uint32_t earlier : predecessors_[node]) after_.at(count++) = nodes_[earlier];
    return std::span{after_}.first(count);
  }

  /// A chain needs no handles to be captured, so it asks for them only if told to.
  CUgraph record(bool keep_handles) {
    const bool chain = workload_.shape == Shape::chain;
    gl::check(cu_.StreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "capture");
    for (std::uint32_t node = 0; node < workload_.nodes; ++node) {
      if (!chain) {
        const std::span after = predecessors_of(node);
        gl::check(cu_.StreamUpdateCaptureDependencies(stream_, after.data(), nullptr, after.size(),
                                                      CU_STREAM_SET_CAPTURE_DEPENDENCIES),
                  "set the dependencies of a capture");
      }
      issue(node);
      if (keep_handles || !chain) nodes_[node] = last_captured();
    }
    CUgraph graph = nullptr;
    gl::check(cu_.StreamEndCapture(stream_, &graph), "finish a capture");
    return graph;
  }

  [[nodiscard]] CUgraphNode last_captured() const {
    CUstreamCaptureStatus status{};
    const CUgraphNode* last = nullptr;
    std::size_t count = 0;
    gl::check(cu_.StreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &last, nullptr, &count),
              "read the state of a capture");
    return *last;
  }

  void update_from(CUgraph graph) {
    CUgraphExecUpdateResultInfo info{};
    gl::check(cu_.GraphExecUpdate(executable_, graph, &info), "update the executable");
  }

  CUgraph graph_ = nullptr;
  CUgraphExec executable_ = nullptr;
  std::vector<CUgraphNode> nodes_ = std::vector<CUgraphNode>(workload_.nodes);
  std::array<CUgraphNode, 2> after_{};
};

}  // namespace

std::unique_ptr<Side> make_raw_side(const Rig& rig, const Workload& workload) {
  return std::make_unique<RawSide>(rig, workload);
}

}  // namespace bench
