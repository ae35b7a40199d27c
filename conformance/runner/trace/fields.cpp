#include "runner/trace/fields.hpp"

#include <cuda.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "runner/trace/host_memory.hpp"

namespace cts::trace {
namespace {

using Selector = std::map<std::uint64_t, std::string_view>;

const Selector node_members{
    {CU_GRAPH_NODE_TYPE_KERNEL, "kernel."},
    {CU_GRAPH_NODE_TYPE_MEMCPY, "memcpy."},
    {CU_GRAPH_NODE_TYPE_MEMSET, "memset."},
    {CU_GRAPH_NODE_TYPE_HOST, "host."},
    {CU_GRAPH_NODE_TYPE_GRAPH, "graph."},
    {CU_GRAPH_NODE_TYPE_WAIT_EVENT, "eventWait."},
    {CU_GRAPH_NODE_TYPE_EVENT_RECORD, "eventRecord."},
    {CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL, "extSemSignal."},
    {CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT, "extSemWait."},
    {CU_GRAPH_NODE_TYPE_MEM_ALLOC, "alloc."},
    {CU_GRAPH_NODE_TYPE_MEM_FREE, "free."},
    {CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, "memOp."},
    {CU_GRAPH_NODE_TYPE_CONDITIONAL, "conditional."},
};

const Selector attribute_members{
    {CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, "accessPolicyWindow."},
    {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, "cooperative"},
    {CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, "syncPolicy"},
    {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, "clusterDim."},
    {CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, "clusterSchedulingPolicyPreference"},
    {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
     "programmaticStreamSerializationAllowed"},
    {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT, "programmaticEvent."},
    {CU_LAUNCH_ATTRIBUTE_PRIORITY, "priority"},
    {CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, "memSyncDomainMap."},
    {CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, "memSyncDomain"},
    {CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION, "preferredClusterDim."},
    {CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT, "launchCompletionEvent."},
    {CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, "deviceUpdatableKernelNode."},
    {CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, "sharedMemCarveout"},
};

const Selector operation_members{
    {CU_STREAM_MEM_OP_WAIT_VALUE_32, "waitValue."},
    {CU_STREAM_MEM_OP_WAIT_VALUE_64, "waitValue."},
    {CU_STREAM_MEM_OP_WRITE_VALUE_32, "writeValue."},
    {CU_STREAM_MEM_OP_WRITE_VALUE_64, "writeValue."},
    {CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES, "flushRemoteWrites."},
    {CU_STREAM_MEM_OP_BARRIER, "memoryBarrier."},
};

/// The enumeration that names the flags of a call or a member, where cuda.h has them as a number.
const std::map<std::string_view, std::string_view> flag_types{
    {"cuEventCreate", "CUevent_flags"},
    {"cuEventRecordWithFlags", "CUevent_record_flags"},
    {"cuGraphExecGetFlags", "CUgraphInstantiate_flags"},
    {"cuGraphInstantiateWithFlags", "CUgraphInstantiate_flags"},
    {"cuGraphInstantiateWithParams", "CUgraphInstantiate_flags"},
    {"cuGraphRetainUserObject", "CUuserObjectRetain_flags"},
    {"cuMemAllocManaged", "CUmemAttach_flags"},
    {"cuStreamCreate", "CUstream_flags"},
    {"cuStreamCreateWithPriority", "CUstream_flags"},
    {"cuStreamUpdateCaptureDependencies", "CUstreamUpdateCaptureDependencies_flags"},
    {"cuStreamWaitEvent", "CUevent_wait_flags"},
    {"cuUserObjectCreate", "CUuserObject_flags"},
    {"waitValue.flags", "CUstreamWaitValue_flags"},
};

/// The member that gives a list's length. "num" stands for the one whose name starts so.
const std::map<std::string_view, std::string_view> length_members{
    {"accessDescs", "accessDescCount"},
    {"attributes", "num"},
    {"attrs", "num"},
    {"data", "num"},
    {"dependencies", "num"},
    {"dependencies_out", "num"},
    {"dependencyData", "num"},
    {"dependentNodes", "num"},
    {"desc", "count"},
    {"edgeData", "num"},
    {"edgeData_out", "num"},
    {"from", "num"},
    {"logBuffer", "bufferSize"},
    {"name", "len"},
    {"nodes", "num"},
    {"paramArray", "count"},
    {"phGraph_out", "size"},
    {"rootNodes", "num"},
    {"to", "num"},
};

bool is_selected(const Selector& selector, std::uint64_t tag, std::string_view name) {
  const auto found = selector.find(tag);
  return found != selector.end() &&
         (found->second.ends_with('.') ? name.starts_with(found->second) : name == found->second);
}

bool operation_uses(std::uint64_t operation, const Member& member) {
  const bool wide =
      operation == CU_STREAM_MEM_OP_WAIT_VALUE_64 || operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
  if (!operation_members.contains(operation)) return std::string_view{member.name} == "operation";
  return is_selected(operation_members, operation, member.name) && member.leaf() != "alias" &&
         member.leaf() != (wide ? "value" : "value64");
}

/// A copy's side has three operands, of which its tag picks one.
bool copy_uses(const Fields& copy, const Member& member) {
  const std::string_view leaf = member.leaf();
  if (!leaf.starts_with("src") && !leaf.starts_with("dst")) return true;
  const auto tag = copy.beside(member, std::string{leaf.substr(0, 3)} + "MemoryType");
  if (!tag) return true;
  if (leaf.ends_with("Host")) return tag == CU_MEMORYTYPE_HOST;
  if (leaf.ends_with("Array")) return tag == CU_MEMORYTYPE_ARRAY;
  return !leaf.ends_with("Device") || (tag != CU_MEMORYTYPE_HOST && tag != CU_MEMORYTYPE_ARRAY);
}

bool only_reads_state(const Function& function) {
  return std::strstr(function.name, "Get") != nullptr;
}

}  // namespace

std::uint64_t Fields::read(const Member& member, std::size_t element) const {
  std::uint64_t value = 0;
  const std::size_t size =
      member.stars > 0 ? sizeof value : std::min(member.type_size, sizeof value);
  std::memcpy(&value, &bytes.at(member.offset + (element * size)), size);
  return value;
}

std::optional<std::uint64_t> Fields::beside(const Member& neighbour, std::string_view name) const {
  const std::string_view path = neighbour.name;
  const std::string wanted = std::string{path.substr(0, path.rfind('.') + 1)}.append(name);
  for (const Member& member : members) {
    const std::string_view candidate = member.name;
    if (name == "num" ? !candidate.starts_with(wanted) : candidate != wanted) continue;
    // A count that the driver fills in is given by its address.
    const bool indirect = member.stars == 1 && member.basic == Basic::natural;
    return indirect ? peek_number(read(member), member.type_size) : read(member);
  }
  return {};
}

bool Fields::counts(const Member& member) const {
  const std::string_view owner = member.owner;
  const std::string_view name = member.name;
  if (member.leaf() == "pad") return false;
  if (owner == "CUgraphNodeParams") {
    if (name.find('.') == std::string_view::npos) return true;
    if (!is_selected(node_members, read(members[0]), name)) return false;
  }
  if (owner == "CUlaunchAttribute") {
    return name == "id" || is_selected(attribute_members, read(members[0]),
                                       name.substr(std::string_view{"value."}.size()));
  }
  if (owner == "CUlaunchAttributeValue") {
    return is_selected(attribute_members, outer->beside(outer->members[0], "attr").value_or(0),
                       name);
  }
  if (owner == "CUstreamBatchMemOpParams") return operation_uses(read(members[0]), member);
  return copy_uses(*this, member);
}

std::optional<std::size_t> Fields::length(const Member& member) const {
  const auto found = length_members.find(member.leaf());
  return found != length_members.end() ? beside(member, found->second) : std::nullopt;
}

std::size_t Fields::reach(const Member& member) const {
  for (const char* name : {"ByteCount", "bytesize"}) {
    if (const auto size = beside(member, name)) return *size;
  }
  const auto own = [&](const char* name) {
    return beside(member, std::string{member.leaf().substr(0, 3)} + name).value_or(0);
  };
  const auto last = [&](const char* name) {
    return std::max<std::uint64_t>(beside(member, name).value_or(1), 1) - 1;
  };
  const std::uint64_t row =
      ((own("Z") + last("Depth")) * own("Height")) + own("Y") + last("Height");
  return (row * own("Pitch")) + own("XInBytes") + beside(member, "WidthInBytes").value_or(0);
}

bool is_reserved(const Member& member) { return member.leaf().starts_with("reserved"); }

bool is_filled_member(const Member& member) {
  const std::string_view name = member.name;
  return name.ends_with("_out") || name.ends_with(".devNode") || name == "alloc.dptr" ||
         (name == "dptr" && std::string_view{member.owner}.starts_with("CUDA_MEM_ALLOC"));
}

bool is_read(const Function& function, const Member& parameter) {
  const std::string_view name = parameter.name;
  if (name.ends_with("_out") || parameter.stars > 1) return false;
  if (parameter.constant || name.starts_with("num") || name == "mode" || name == "attributes") {
    return true;
  }
  if (only_reads_state(function) || name == "resultInfo") return false;
  return parameter.basic == Basic::structure || name == "dependencies" || name == "value";
}

bool is_filled(const Function& function, const Member& parameter) {
  const std::string_view name = parameter.name;
  return !is_read(function, parameter) || name.starts_with("num") || name == "mode";
}

std::string spelled(std::string_view function, const Member& member, std::uint64_t value) {
  const std::string_view leaf = member.leaf();
  std::string text;
  if (member.basic == Basic::enumeration) {
    text = enumerator(member.type, value);
    return text.empty() ? fmt::format("{}({})", member.type, value) : text;
  }
  if (member.basic == Basic::real) {
    float real = 0;
    std::memcpy(&real, &value, sizeof real);
    return fmt::format("{:#}f", real);
  }
  if (leaf == "flags" || leaf == "Flags") {
    auto found = flag_types.find(member.name);
    if (found == flag_types.end()) found = flag_types.find(function);
    text = flag_names(found != flag_types.end() ? found->second : function, value);
  }
  if (!text.empty()) return text;
  if (member.basic == Basic::integer && member.type_size == sizeof(int)) {
    return std::to_string(static_cast<int>(value));
  }
  const bool is_pattern = leaf.starts_with("value") || leaf == "uc" || leaf == "us" || leaf == "ui";
  constexpr std::uint64_t largest_decimal = 100'000'000;
  return value > (is_pattern ? 9 : largest_decimal) ? fmt::format("{:#x}", value)
                                                    : std::to_string(value);
}

}  // namespace cts::trace
