// The attributes of a kernel node.
#include <algorithm>

#include "reference/device.hpp"
#include "reference/graph.hpp"
#include "reference/kernel.hpp"

namespace reference {
namespace {

constexpr const char* no_such_attribute = "a kernel node has no such attribute";

const KernelCall& kernel_of(const Node& node) {
  const KernelCall* call = as_kernel(*node.operation);
  require(call != nullptr, "the node is not a kernel node");
  return *call;
}

void set_device_updatable(std::shared_ptr<DeviceNode>& node, CUlaunchAttributeValue& value) {
  auto& [wanted, handle] = value.deviceUpdatableKernelNode;
  require(driver_version() >= 12040, no_such_attribute);
  require(wanted == 0 || wanted == 1, "deviceUpdatable is 0 or 1");
  require(wanted == 1 || !node, CUDA_ERROR_NOT_SUPPORTED, "a node stays device-updatable");
  if (wanted == 0) return;
  if (!node) node = std::make_shared<DeviceNode>();
  handle = node->handle();
}

}  // namespace

void KernelCall::set_attribute(CUlaunchAttributeID id, CUlaunchAttributeValue& value) {
  switch (id) {
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      require(value.accessPolicyWindow.hitRatio >= 0 && value.accessPolicyWindow.hitRatio <= 1,
              "the hit ratio is not from 0 to 1");
      attributes.window = value.accessPolicyWindow;
      return;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      attributes.cooperative = value.cooperative;
      return;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      attributes.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
      return;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      attributes.cluster_policy = value.clusterSchedulingPolicyPreference;
      return;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
      attributes.priority = value.priority;
      return;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
      require(std::max(value.memSyncDomainMap.default_, value.memSyncDomainMap.remote) < 4,
              "there is no such domain");
      attributes.domain_map = value.memSyncDomainMap;
      return;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
      require(static_cast<unsigned>(value.memSyncDomain) <= CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE,
              "there is no such domain");
      attributes.domain = value.memSyncDomain;
      return;
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
      return set_device_updatable(attributes.device_node, value);
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      require(driver_version() >= 12050, no_such_attribute);
      require(value.sharedMemCarveout <= 100, "the carve-out is not a percentage");
      attributes.carveout = value.sharedMemCarveout;
      return;
    default:
      refuse(CUDA_ERROR_INVALID_VALUE, no_such_attribute);
  }
}

ENTRY_POINT(GraphKernelNodeGetAttribute, 11000, CUgraphNode node, CUkernelNodeAttrID id,
            CUkernelNodeAttrValue* result) {
  const Attributes& attributes = kernel_of(Node::find(node)).attributes;
  CUlaunchAttributeValue& value = at(result);
  switch (id) {
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      value.accessPolicyWindow = attributes.window;
      return;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      value.cooperative = attributes.cooperative;
      return;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      value.clusterDim = {attributes.cluster.x, attributes.cluster.y, attributes.cluster.z};
      return;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      value.clusterSchedulingPolicyPreference = attributes.cluster_policy;
      return;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
      value.priority = std::clamp(attributes.priority, greatest_priority, 0);
      return;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
      value.memSyncDomainMap = attributes.domain_map;
      return;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
      value.memSyncDomain = attributes.domain;
      return;
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
      require(driver_version() >= 12040, no_such_attribute);
      value.deviceUpdatableKernelNode = {};
      if (attributes.device_node)
        value.deviceUpdatableKernelNode = {1, attributes.device_node->handle()};
      return;
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      require(driver_version() >= 12050, no_such_attribute);
      value.sharedMemCarveout = attributes.carveout;
      return;
    default:
      refuse(CUDA_ERROR_INVALID_VALUE, no_such_attribute);
  }
}

ENTRY_POINT(GraphKernelNodeSetAttribute, 11000, CUgraphNode handle, CUkernelNodeAttrID id,
            const CUkernelNodeAttrValue* value) {
  Node& node = Node::find(handle);
  const auto changed = std::make_shared<KernelCall>(kernel_of(node));
  // cuda.h promises an output through this pointer, const though it is.
  changed->set_attribute(id, const_cast<CUlaunchAttributeValue&>(at(value)));
  changed->check();
  node.set_operation(changed);
}

ENTRY_POINT(GraphKernelNodeCopyAttributes, 11000, CUgraphNode dst, CUgraphNode src) {
  Node& node = Node::find(dst);
  const auto changed = std::make_shared<KernelCall>(kernel_of(node));
  const Attributes& attributes = kernel_of(Node::find(src)).attributes;
  require(!attributes.device_node && !changed->attributes.device_node, CUDA_ERROR_NOT_SUPPORTED,
          "the attributes of a device-updatable node cannot be copied");
  changed->attributes = attributes;
  changed->check();
  node.set_operation(changed);
}

}  // namespace reference
