// Work that is a kernel.
#include <algorithm>

#include "harness/code.hpp"
#include "subjects/driver/work.hpp"

namespace cts::raw {
namespace {

/// Where each argument starts in a packed buffer. Ours are aligned to their size, up to 8.
std::vector<std::size_t> packed_offsets(const std::vector<Argument>& arguments) {
  std::vector<std::size_t> offsets;
  std::size_t end = 0;
  for (const Argument& argument : arguments) {
    const std::size_t alignment = std::min<std::size_t>(argument.bytes.size(), 8);
    offsets.push_back((end + alignment - 1) / alignment * alignment);
    end = offsets.back() + argument.bytes.size();
  }
  return offsets;
}

const char* packed_buffer(void** extra) {
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) return static_cast<const char*>(extra[1]);
  }
  return nullptr;
}

/// A launch takes a CUkernel in the place of a function.
CUfunction launched_function(const CUDA_KERNEL_NODE_PARAMS& given) {
  return given.func != nullptr ? given.func : reinterpret_cast<CUfunction>(given.kern);
}

}  // namespace

CUDA_KERNEL_NODE_PARAMS Kernel::typed() const {
  const LoadedKernel& code = load_kernel(name);
  const bool by_kernel = context_free || other_context != nullptr;
  CUDA_KERNEL_NODE_PARAMS result{by_kernel ? nullptr : code.function,
                                 grid.x,
                                 grid.y,
                                 grid.z,
                                 block.x,
                                 block.y,
                                 block.z,
                                 shared_bytes};
  if (by_kernel) result.kern = code.context_free();
  result.ctx = other_context;

  list_.clear();
  if (packed) {
    const std::vector<std::size_t> offsets = packed_offsets(arguments);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      buffer_.resize(offsets[i]);
      buffer_ += arguments[i].bytes;
    }
    buffer_size_ = buffer_.size();
    list_ = {CU_LAUNCH_PARAM_BUFFER_POINTER, buffer_.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
             &buffer_size_, CU_LAUNCH_PARAM_END};
    result.extra = list_.data();
  } else {
    for (const Argument& argument : arguments) {
      list_.push_back(const_cast<char*>(argument.bytes.data()));
    }
    result.kernelParams = list_.data();
  }
  return result;
}

CUgraphNodeParams Kernel::params() const {
  const CUDA_KERNEL_NODE_PARAMS older = typed();
  CUgraphNodeParams result = blank(CU_GRAPH_NODE_TYPE_KERNEL);
  result.kernel = {older.func,  grid.x,       grid.y,
                   grid.z,      block.x,      block.y,
                   block.z,     shared_bytes, older.kernelParams,
                   older.extra, older.kern,   older.ctx};
  return result;
}

CUlaunchAttributeValue& Kernel::attribute(CUlaunchAttributeID id) {
  for (CUlaunchAttribute& known : attributes_) {
    if (known.id == id) return known.value;
  }
  attributes_.push_back({.id = id});
  return attributes_.back().value;
}

void Kernel::set_attributes(CUgraphNode node) const {
  for (CUlaunchAttribute each : attributes_) {
    CU_OK(GraphKernelNodeSetAttribute(node, each.id, &each.value));
  }
}

CUresult Kernel::add_typed(CUgraphNode* node, CUgraph graph, const Nodes& after) const {
  const CUDA_KERNEL_NODE_PARAMS given = typed();
  return cu().GraphAddKernelNode(node, graph, after.data(), after.size(), &given);
}

CUresult Kernel::set_typed(CUgraphNode node) const {
  const CUDA_KERNEL_NODE_PARAMS given = typed();
  return cu().GraphKernelNodeSetParams(node, &given);
}

CUresult Kernel::update_typed(CUgraphExec exec, CUgraphNode node) const {
  const CUDA_KERNEL_NODE_PARAMS given = typed();
  return cu().GraphExecKernelNodeSetParams(exec, node, &given);
}

bool Kernel::is_in(CUgraphNode node) const {
  CUDA_KERNEL_NODE_PARAMS read{};
  CU_OK(GraphKernelNodeGetParams(node, &read));
  const LoadedKernel& code = load_kernel(name);
  if (!code.is(read.func, read.kern) ||
      Shape{read.gridDimX, read.gridDimY, read.gridDimZ} != grid ||
      Shape{read.blockDimX, read.blockDimY, read.blockDimZ} != block ||
      read.sharedMemBytes != shared_bytes) {
    return false;
  }
  return std::ranges::equal(arguments_in(read.kernelParams, read.extra), arguments, {}, {},
                            &Argument::bytes);
}

std::vector<std::string> Kernel::arguments_in(void** list, void** extra) const {
  const char* const buffer = packed && extra != nullptr ? packed_buffer(extra) : nullptr;
  if (packed ? buffer == nullptr : list == nullptr) return {};
  const std::vector<std::size_t> offsets = packed_offsets(arguments);
  std::vector<std::string> found;
  found.reserve(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    found.emplace_back(packed ? buffer + offsets[i] : static_cast<const char*>(list[i]),
                       arguments[i].bytes.size());
  }
  return found;
}

// Only cuLaunchKernelEx takes attributes.
CUresult Kernel::issue(CUstream stream) const {
  if (!attributes_.empty()) return capture_generic(stream);
  const CUDA_KERNEL_NODE_PARAMS given = typed();
  return cu().LaunchKernel(launched_function(given), grid.x, grid.y, grid.z, block.x, block.y,
                           block.z, shared_bytes, stream, given.kernelParams, given.extra);
}

CUresult Kernel::capture_generic(CUstream stream) const {
  const CUDA_KERNEL_NODE_PARAMS given = typed();
  std::vector<CUlaunchAttribute> attributes = attributes_;
  const CUlaunchConfig config{
      grid.x,  grid.y,       grid.z, block.x,           block.y,
      block.z, shared_bytes, stream, attributes.data(), static_cast<unsigned>(attributes.size())};
  return cu().LaunchKernelEx(&config, launched_function(given), given.kernelParams, given.extra);
}

Kernel store(CUdeviceptr word, std::uint32_t value) { return {"store", {word, value}}; }
Kernel mix(CUdeviceptr word, std::uint32_t value) { return {"mix", {word, value}}; }
Kernel copy_word(CUdeviceptr dst, CUdeviceptr src) { return {"copy_word", {dst, src}}; }
Kernel delay() { return {"spin", {delay_ns}}; }

}  // namespace cts::raw
