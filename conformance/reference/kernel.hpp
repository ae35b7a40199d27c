// A kernel launch: function, shape, arguments and attributes.
#pragma once

#include "kernels/kernels.hpp"
#include "reference/module.hpp"
#include "reference/operation.hpp"

namespace reference {

struct Launch;

/// What device code has changed in a device-updatable node.
struct DeviceNode : Named<DeviceNode, CUgraphDeviceNode> {
  static constexpr Kind kind{"device node", CUDA_ERROR_ILLEGAL_ADDRESS};

  std::map<std::size_t, std::byte> arguments;  ///< By offset.
};

struct Attributes {
  CUaccessPolicyWindow window{};
  int cooperative = 0;
  cts::Shape cluster{};  ///< Zeros without clusters.
  CUclusterSchedulingPolicy cluster_policy{};
  int priority = 0;  ///< As requested, before it is clamped.
  CUlaunchMemSyncDomainMap domain_map{0, 1};
  CUlaunchMemSyncDomain domain{};
  unsigned carveout = 0;
  std::shared_ptr<DeviceNode> device_node;
};

/// A copy of the arguments, and the two forms in which a client can read them back.
struct Arguments {
  std::vector<std::byte> bytes;
  bool is_packed = false;  ///< Whether they came through `extra`.
  std::size_t packed_size = 0;
  std::vector<void*> list;
};

struct KernelCall : Operation {
  KernelCall(const CUDA_KERNEL_NODE_PARAMS_v3& params, Attributes with);

  /// Refuses a shape, or attributes, with which the function cannot be launched.
  /// An instantiation does not look at the limit on shared memory again.
  void check(bool instantiating = false) const;
  [[nodiscard]] bool fits_shared_limit() const;

  /// Sets an attribute of a node. A device-updatable node's handle comes back through `value`.
  void set_attribute(CUlaunchAttributeID id, CUlaunchAttributeValue& value);

  void read(CUgraphNodeParams& params) const override;
  [[nodiscard]] std::string detail() const override { return code->name; }
  [[nodiscard]] bool runs_on_device() const override { return true; }
  void check_update(const Operation& operation) const override;
  void rehearse(Rehearsal& /*launch*/) const override { Function::find(function); }
  Turn run(const TaskPtr& task) const override;

  const Code* code;
  CUfunction function;
  CUkernel kernel;
  cts::Shape grid;
  cts::Shape block;
  unsigned shared_bytes;
  std::shared_ptr<const Arguments> arguments;
  Attributes attributes;
};

constexpr std::uint64_t volume(const cts::Shape& shape) {
  return std::uint64_t{shape.x} * shape.y * shape.z;
}

/// The operation as a kernel, or null if it is of another kind.
inline const KernelCall* as_kernel(const Operation& operation) {
  return operation.type == CU_GRAPH_NODE_TYPE_KERNEL ? static_cast<const KernelCall*>(&operation)
                                                     : nullptr;
}

/// What surrounds one run of a kernel.
struct Surroundings {
  Launch* launch = nullptr;           ///< Null in a stream.
  bool dependencies_running = false;  ///< It was started early, by a programmatic edge.
  bool dependents_waiting = false;    ///< It can start others early.
};

/// How a run of a kernel ended. One that stopped short is later run again from its start.
enum class Exit { finished, at_wait, at_trigger };

/// Runs every thread of a kernel, one after another.
Exit execute(const KernelCall& call, const TaskPtr& task, Surroundings surroundings);

}  // namespace reference
