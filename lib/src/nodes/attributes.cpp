#include "nodes/attributes.hpp"

#include <array>
#include <cstring>
#include <tuple>

namespace graphlet::detail {
namespace {

using Value = CUlaunchAttributeValue;
using enum Attributes;

// Each field has the layout of the driver's value, but for these.

template <class Field>
void put(const Field& field, Value& value) {
  std::memcpy(&value, &field, sizeof field);
}
template <class Field>
void get(const Value& value, Field& field) {
  std::memcpy(static_cast<void*>(&field), &value, sizeof field);
}
void get(const Value& value, bool& field) { field = value.cooperative != 0; }
void put(const std::optional<std::uint8_t>& field, Value& value) {
  value.sharedMemCarveout = field.value_or(0);
}
void get(const Value& value, std::optional<std::uint8_t>& field) {
  field = value.sharedMemCarveout != 0 ? std::optional{value.sharedMemCarveout} : std::nullopt;
}
void put(const AccessWindow& field, Value& value) {  // Without its padding.
  std::memcpy(&value, &field, offsetof(AccessWindow, miss) + sizeof field.miss);
}

struct Attribute {
  int number;  ///< A CUlaunchAttributeID, which cuda.h may be too old to name.
  std::string_view name;
  Attributes group;
  int since;
  void (*write)(const KernelAttributes&, Value&);
  void (*read)(const Value&, KernelAttributes&);

  [[nodiscard]] CUlaunchAttributeID id() const { return static_cast<CUlaunchAttributeID>(number); }
  [[nodiscard]] Value value(const KernelAttributes& attributes) const {
    Value result;
    std::memset(&result, 0, sizeof result);
    write(attributes, result);
    return result;
  }
  [[nodiscard]] bool differs(const KernelAttributes& a, const KernelAttributes& b) const {
    return std::memcmp(value(a).pad, value(b).pad, sizeof(Value::pad)) != 0;
  }
};

template <auto field>
constexpr Attribute attribute(int number, std::string_view name, Attributes group, int since = 0) {
  return {number,
          name,
          group,
          since,
          [](const KernelAttributes& all, Value& value) { put(all.*field, value); },
          [](const Value& value, KernelAttributes& all) { get(value, all.*field); }};
}

// In the order of setting: what allows a cluster comes before it, and device updates come last,
// because they cannot be taken back if a later attribute is refused.
using A = KernelAttributes;
constexpr std::array attribute_table{
    attribute<&A::portable_cluster_size>(17, "portable cluster size mode", all, 13010),
    attribute<&A::shared_memory_mode>(18, "shared memory mode", all, 13010),
    attribute<&A::cluster>(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, "cluster shape", observable),
    attribute<&A::preferred_cluster>(CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION,
                                     "preferred cluster shape", observable),
    attribute<&A::cluster_policy>(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
                                  "cluster policy", all),
    attribute<&A::cooperative>(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, "cooperative attribute",
                               observable),
    attribute<&A::priority>(CU_LAUNCH_ATTRIBUTE_PRIORITY, "priority", priority),
    attribute<&A::sync_domain>(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, "synchronisation domain", all),
    attribute<&A::sync_domain_map>(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP,
                                   "synchronisation domain map", all),
    attribute<&A::access_window>(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, "access window", all),
    attribute<&A::shared_memory_carveout>(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                          "shared memory carveout", all),
    attribute<&A::nvlink_scheduling>(16, "NVLink scheduling", all, 13000),
    attribute<&A::device_updatable>(CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                    "device-updatable attribute", observable),
};

/// Leaves `value` alone if the driver or the GPU has no such attribute.
bool read_value(const Reader& reader, int number, Value& value) {
  unsigned& unreadable = reader.known.unreadable_attributes;
  if ((unreadable >> number & 1U) != 0) return false;
  const CUresult result = driver().GraphKernelNodeGetAttribute(
      reader.node, static_cast<CUlaunchAttributeID>(number), &value);
  if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_NOT_SUPPORTED) {
    unreadable |= 1U << number;
    return false;
  }
  check(result, "read a kernel node's attributes");
  return true;
}

}  // namespace

bool has_cluster_of(const Reader& reader, const KernelAttributes& attributes) {
  const auto has = [&](CUlaunchAttributeID id, const Dim3& shape) {
    Value value;
    value.clusterDim = {};
    read_value(reader, id, value);
    return Dim3{value.clusterDim.x, value.clusterDim.y, value.clusterDim.z} == shape;
  };
  return has(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, attributes.cluster) &&
         (attributes.cluster == no_cluster ||
          has(CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION, attributes.preferred_cluster));
}

[[gnu::flatten, gnu::noinline]] KernelAttributes read_attributes(const Reader& reader,
                                                                 Attributes which) {
  KernelAttributes found = default_attributes;
  const auto read = [&](const Attribute& entry) {
    if (entry.group > which || (entry.since != 0 && entry.since > driver().version)) return;
    const bool preferred = entry.number == CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION;
    if (preferred && which != all && found.cluster == no_cluster) return;
    if (Value value{}; read_value(reader, entry.number, value)) entry.read(value, found);
  };
  std::apply([&](const auto&... entries) { (read(entries), ...); }, attribute_table);  // Unrolled.
  // A GPU with one domain reports a map that means the same as the default.
  if (found.sync_domain_map != SyncDomainMap{} &&
      reader.device.attribute(CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT) <= 1) {
    found.sync_domain_map = {};
  }
  return found;
}

KernelAttributes only(Attributes which, const KernelAttributes& from, KernelAttributes to) {
  for (const Attribute& entry : attribute_table) {
    if (entry.group > which) entry.read(entry.value(from), to);
  }
  return to;
}

[[gnu::noinline]] std::vector<CUlaunchAttribute> changed_attributes(const KernelAttributes& from,
                                                                    const KernelAttributes& to) {
  std::vector<CUlaunchAttribute> changed;
  if (from == to) return changed;
  for (const Attribute& entry : attribute_table) {
    if (entry.differs(from, to)) changed.push_back({.id = entry.id(), .value = entry.value(to)});
  }
  return changed;
}

CUresult write_attributes(CUgraphNode node, const KernelAttributes& from,
                          const KernelAttributes& to) {
  for (const CUlaunchAttribute& entry : changed_attributes(from, to)) {
    const CUresult result = driver().GraphKernelNodeSetAttribute(node, entry.id, &entry.value);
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
  for (const Attribute& entry : attribute_table) {
    if (entry.differs(from, to)) return entry.name;
  }
  return {};
}

}  // namespace graphlet::detail
