// One workload with a graph and an executable of its own, and the steps that routes are made of.
// It comes in two forms that do the same work: on the bare driver, and through the library.
#pragma once

#include <cstdint>
#include <graphlet/graphlet.hpp>
#include <memory>
#include <vector>

#include "workload.hpp"

namespace bench {

namespace gl = graphlet;

/// What all sides share.
struct Rig {
  Rig();

  /// Nodes write values from 1 to this.
  static constexpr std::uint32_t last_value = 1000;

  gl::Device device;
  gl::Stream stream;
  gl::Module module;
  gl::Function store;
  gl::Function set_node_arguments;
  gl::Function mix_list;
  std::vector<gl::Function> stores;  ///< Copies of `store`, each from a module of its own.
  gl::Buffer numbers;                ///< Word N holds N, for copies to read.
};

class Side {
 public:
  Side(const Rig& rig, const Workload& workload);
  Side(const Side&) = delete;
  Side& operator=(const Side&) = delete;
  virtual ~Side();

  // Around a sample.

  /// Makes the graph and the executable, and launches once.
  void set_up(bool device_updatable);
  /// Chooses the nodes that the steps below change.
  void choose(std::uint32_t count) { chosen_ = workload_.pick(count); }
  /// Gives the chosen nodes a new value to write, and clears the output.
  void advance();
  void wait() const;
  /// Throws unless each node has written its latest value.
  void verify() const;

  // Steps.

  /// Adds the nodes to a new graph one by one.
  virtual void build() = 0;
  /// Captures a new graph.
  virtual void capture() = 0;
  virtual void instantiate() = 0;
  virtual void launch() = 0;
  virtual void drop_graph() = 0;
  virtual void drop_executable() = 0;

  virtual void edit_graph() = 0;
  virtual void edit_executable() = 0;
  /// Brings the executable up to date with the graph.
  virtual void update(gl::Route route) = 0;
  /// Captures a twin, and updates the executable from that.
  virtual void update_from_twin() = 0;
  /// The same with raw launches in the capture.
  virtual void update_from_raw_launches() = 0;
  /// Makes a new foreign graph by raw calls, as another library would.
  void capture_foreign();
  virtual void instantiate_foreign() = 0;
  virtual void update_from_foreign() = 0;
  /// Starts a kernel that edits the executable.
  void edit_from_kernel() const;

  /// Does the work with no graph.
  void issue_all() const;

 protected:
  /// Makes every kernel of the graph device-updatable, and returns their device handles.
  virtual std::vector<CUgraphDeviceNode> allow_device_updates() = 0;
  virtual void upload() = 0;

  /// Puts one node's work on the stream.
  void issue(std::uint32_t node) const;
  [[nodiscard]] CUdeviceptr word_of(std::uint32_t node) const {
    return output_address_ + node * word;
  }
  [[nodiscard]] CUdeviceptr number(std::uint32_t value) const {
    return numbers_address_ + value * word;
  }

  static constexpr std::size_t word = sizeof(std::uint32_t);

  const Rig& rig_;
  const Workload workload_;
  const gl::Buffer output_;
  std::vector<Work> works_;
  std::vector<std::vector<std::uint32_t>> predecessors_;
  std::vector<std::uint32_t> values_;
  std::vector<std::uint32_t> chosen_;

  // Looked up once, so that raw steps run no code of the library.
  const gl::Driver& cu_ = gl::driver();
  CUstream stream_ = rig_.stream.handle();
  CUfunction store_ = rig_.store.handle();
  CUcontext context_ = rig_.device.context();
  CUgraph foreign_ = nullptr;

 private:
  void issue_packed(std::uint32_t node) const;

  CUdeviceptr output_address_ = output_.address();
  CUdeviceptr numbers_address_ = rig_.numbers.address();
  std::uint32_t value_ = 1;
  std::vector<CUgraphDeviceNode> device_nodes_;
  gl::Span chosen_device_nodes_;
};

using MakeSide = std::unique_ptr<Side>(const Rig& rig, const Workload& workload);
MakeSide make_raw_side;
MakeSide make_library_side;

}  // namespace bench
