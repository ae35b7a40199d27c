#include "nodes/attributes.hpp"

#include <array>
#include <cstring>

#include "resources/release.hpp"

namespace graphlet::detail {
namespace {

using Value = CUlaunchAttributeValue;

struct Attribute {
  CUlaunchAttributeID id;
  std::string_view name;
  void (*put)(const KernelAttributes&, Value&);
  void (*take)(const Value&, KernelAttributes&);

  [[nodiscard]] Value value(const KernelAttributes& attributes) const {
    Value result;
    std::memset(&result, 0, sizeof result);
    put(attributes, result);
    return result;
  }
  [[nodiscard]] bool differs(const KernelAttributes& a, const KernelAttributes& b) const {
    return std::memcmp(value(a).pad, value(b).pad, sizeof(Value::pad)) != 0;
  }
};

// Device updates come last, because they cannot be taken back if a later attribute is refused.
constexpr std::array<Attribute, 10> attribute_table{{
    {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, "cluster shape",
     [](auto& a, auto& v) { v.clusterDim = {a.cluster.x, a.cluster.y, a.cluster.z}; },
     [](auto& v, auto& a) { a.cluster = {v.clusterDim.x, v.clusterDim.y, v.clusterDim.z}; }},
    {CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION, "preferred cluster shape",
     [](auto& a, auto& v) {
       v.preferredClusterDim = {a.preferred_cluster.x, a.preferred_cluster.y,
                                a.preferred_cluster.z};
     },
     [](auto& v, auto& a) {
       a.preferred_cluster = {v.preferredClusterDim.x, v.preferredClusterDim.y,
                              v.preferredClusterDim.z};
     }},
    {CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, "cluster policy",
     [](auto& a, auto& v) { v.clusterSchedulingPolicyPreference = a.cluster_policy; },
     [](auto& v, auto& a) { a.cluster_policy = v.clusterSchedulingPolicyPreference; }},
    {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, "cooperative attribute",
     [](auto& a, auto& v) { v.cooperative = a.cooperative ? 1 : 0; },
     [](auto& v, auto& a) { a.cooperative = v.cooperative != 0; }},
    {CU_LAUNCH_ATTRIBUTE_PRIORITY, "priority", [](auto& a, auto& v) { v.priority = a.priority; },
     [](auto& v, auto& a) { a.priority = v.priority; }},
    {CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, "synchronisation domain",
     [](auto& a, auto& v) { v.memSyncDomain = a.sync_domain; },
     [](auto& v, auto& a) { a.sync_domain = v.memSyncDomain; }},
    {CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, "synchronisation domain map",
     [](auto& a, auto& v) {
       v.memSyncDomainMap = {a.sync_domain_map.local, a.sync_domain_map.remote};
     },
     [](auto& v, auto& a) {
       a.sync_domain_map = {v.memSyncDomainMap.default_, v.memSyncDomainMap.remote};
     }},
    {CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, "access window",
     [](auto& a, auto& v) {
       v.accessPolicyWindow.base_ptr = reinterpret_cast<void*>(a.access_window.address);
       v.accessPolicyWindow.num_bytes = a.access_window.size;
       v.accessPolicyWindow.hitRatio = a.access_window.hit_ratio;
       v.accessPolicyWindow.hitProp = a.access_window.hit;
       v.accessPolicyWindow.missProp = a.access_window.miss;
     },
     [](auto& v, auto& a) {
       const CUaccessPolicyWindow& window = v.accessPolicyWindow;
       a.access_window = {reinterpret_cast<CUdeviceptr>(window.base_ptr), window.num_bytes,
                          window.hitRatio, window.hitProp, window.missProp};
     }},
    {CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, "shared memory carveout",
     [](auto& a, auto& v) { v.sharedMemCarveout = a.shared_memory_carveout; },
     [](auto& v, auto& a) { a.shared_memory_carveout = v.sharedMemCarveout; }},
    {CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, "device-updatable attribute",
     [](auto& a, auto& v) {
       v.deviceUpdatableKernelNode.deviceUpdatable = a.device_updatable ? 1 : 0;
     },
     [](auto& v, auto& a) {
       a.device_updatable = v.deviceUpdatableKernelNode.deviceUpdatable != 0;
     }},
}};

}  // namespace

KernelAttributes read_attributes(CUgraphNode node, const Device& device) {
  KernelAttributes found;
  for (const Attribute& attribute : attribute_table) {
    Value value = attribute.value(found);
    const CUresult result = driver().GraphKernelNodeGetAttribute(node, attribute.id, &value);
    // That is how a driver or GPU says that it has no such attribute.
    if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_NOT_SUPPORTED) continue;
    check(result, "read a kernel node's attributes");
    attribute.take(value, found);
  }
  // A GPU with one domain reports a map that means the same as the default.
  if (found.sync_domain_map != SyncDomainMap{} &&
      device.attribute(CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT) <= 1) {
    found.sync_domain_map = {};
  }
  return found;
}

std::vector<CUlaunchAttribute> changed_attributes(const KernelAttributes& from,
                                                  const KernelAttributes& to) {
  std::vector<CUlaunchAttribute> changed;
  if (from == to) return changed;
  for (const Attribute& attribute : attribute_table) {
    if (attribute.differs(from, to)) {
      changed.push_back({.id = attribute.id, .value = attribute.value(to)});
    }
  }
  return changed;
}

CUresult write_attributes(CUgraphNode node, const KernelAttributes& from,
                          const KernelAttributes& to) {
  for (const CUlaunchAttribute& attribute : changed_attributes(from, to)) {
    const CUresult result =
        driver().GraphKernelNodeSetAttribute(node, attribute.id, &attribute.value);
    if (result != CUDA_SUCCESS) return result;
  }
  return CUDA_SUCCESS;
}

std::string_view effective_change(const KernelAttributes& from, KernelAttributes to) {
  // Capture records the default policy as `spread`, and without clusters no policy matters.
  const auto balances = [](const KernelAttributes& attributes) {
    return attributes.cluster != no_cluster &&
           attributes.cluster_policy == CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING;
  };
  if (balances(from) == balances(to)) to.cluster_policy = from.cluster_policy;
  if (from == to) return {};
  for (const Attribute& attribute : attribute_table) {
    if (attribute.differs(from, to)) return attribute.name;
  }
  return {};
}

}  // namespace graphlet::detail
