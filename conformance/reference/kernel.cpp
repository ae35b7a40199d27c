#include "reference/kernel.hpp"

#include <algorithm>
#include <cstring>

#include "reference/device.hpp"
#include "reference/event.hpp"
#include "reference/graph.hpp"

namespace reference {
namespace {

const Function& function_of(const CUDA_KERNEL_NODE_PARAMS_v3& params) {
  if (params.func != nullptr || params.kern == nullptr) return Function::find(params.func);
  check_context(params.ctx);
  return Kernel::find(params.kern).function;
}

void unpack(void** extra, Arguments& arguments) {
  const void* buffer = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      require(*extra == CU_LAUNCH_PARAM_BUFFER_SIZE, "there is no such extra setting");
      arguments.packed_size = at(static_cast<const std::size_t*>(extra[1]));
    }
  }
  require(arguments.packed_size <= arguments.bytes.size(),
          "the buffer is larger than the kernel's parameters");
  require(arguments.bytes.empty() || (buffer != nullptr && arguments.packed_size > 0),
          "the arguments are missing");
  std::copy_n(static_cast<const std::byte*>(buffer), arguments.packed_size, arguments.bytes.data());
  arguments.is_packed = true;
  arguments.list = {CU_LAUNCH_PARAM_BUFFER_SIZE, &arguments.packed_size,
                    CU_LAUNCH_PARAM_BUFFER_POINTER, arguments.bytes.data(), CU_LAUNCH_PARAM_END};
}

std::shared_ptr<const Arguments> copy_arguments(const Code& code, void** each, void** extra) {
  require(each == nullptr || extra == nullptr, "the arguments are given in both ways");
  auto arguments = std::make_shared<Arguments>();
  arguments->bytes.resize(code.argument_bytes());
  if (extra != nullptr) {
    unpack(extra, *arguments);
    return arguments;
  }
  for (const auto& [offset, size] : code.parameters) {
    require(each != nullptr && *each != nullptr, "an argument is missing");
    arguments->list.push_back(std::memcpy(&arguments->bytes[offset], *each++, size));
  }
  return arguments;
}

void check_cluster(const cts::Shape& cluster, const cts::Shape& grid, const Function& function) {
  if (cluster == cts::Shape{}) return;
  require(architecture() >= 90, CUDA_ERROR_NOT_SUPPORTED, "the device has no clusters");
  require(volume(cluster) > 0 && volume(cluster) <= (function.allows_large_clusters != 0 ? 16 : 8),
          CUDA_ERROR_INVALID_CLUSTER_SIZE, "a cluster cannot have that many blocks");
  require(grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0,
          CUDA_ERROR_INVALID_CLUSTER_SIZE, "the cluster does not divide the grid");
}

/// Lets the kernels that a stream has just captured start their successor early.
void make_frontier_programmatic(Frontier& frontier) {
  for (std::size_t i = 0; i < frontier.nodes.size(); ++i) {
    if (as_kernel(*Node::find(frontier.nodes[i]).operation) == nullptr) continue;
    frontier.edges[i] = {CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0,
                         CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  }
}

void launch_kernel(const CUlaunchConfig& config, CUfunction function, void** each, void** extra,
                   Stream& stream) {
  // A launch, unlike a node, takes a CUkernel in place of a function.
  if (const Kernel* kernel = Kernel::peek(reinterpret_cast<CUkernel>(function)))
    function = kernel->function.handle();
  const auto call = std::make_shared<KernelCall>(
      CUDA_KERNEL_NODE_PARAMS_v3{function, config.gridDimX, config.gridDimY, config.gridDimZ,
                                 config.blockDimX, config.blockDimY, config.blockDimZ,
                                 config.sharedMemBytes, each, extra},
      Attributes{.cluster_policy = CU_CLUSTER_SCHEDULING_POLICY_SPREAD,
                 .priority = stream.priority});
  bool starts_early = false;
  std::vector<std::pair<Event*, CUgraphEdgeData>> events;
  require(config.numAttrs == 0 || config.attrs != nullptr, "the attributes are null");
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    CUlaunchAttributeValue& value = config.attrs[i].value;
    switch (config.attrs[i].id) {
      case CU_LAUNCH_ATTRIBUTE_IGNORE:
        break;
      case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        starts_early = value.programmaticStreamSerializationAllowed != 0 && architecture() >= 90;
        break;
      case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
        events.push_back(
            {&Event::find(value.programmaticEvent.event),
             {CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC}});
        break;
      case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
        events.push_back({&Event::find(value.launchCompletionEvent.event),
                          {CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER}});
        break;
      default:
        call->set_attribute(config.attrs[i].id, value);
    }
  }
  call->check();
  require(stream.capture || !call->attributes.device_node, CUDA_ERROR_NOT_SUPPORTED,
          "only a node can be device-updatable");
  for (const auto& [event, edge] : events)
    require(!event->is_timed, "a launch cannot record a timed event");

  if (starts_early) make_frontier_programmatic(stream.frontier);
  stream.submit(call);
  for (const auto& [event, edge] : events) {
    event->record(stream);
    if (stream.capture) event->frontier.edges = {edge};
  }
}

}  // namespace

KernelCall::KernelCall(const CUDA_KERNEL_NODE_PARAMS_v3& params, Attributes with)
    : Operation{CU_GRAPH_NODE_TYPE_KERNEL},
      grid{params.gridDimX, params.gridDimY, params.gridDimZ},
      block{params.blockDimX, params.blockDimY, params.blockDimZ},
      shared_bytes{params.sharedMemBytes},
      attributes{std::move(with)} {
  const Function& target = function_of(params);
  code = target.code;
  function = target.handle();
  kernel = target.kernel;
  arguments = copy_arguments(*code, params.kernelParams, params.extra);
}

bool KernelCall::fits_shared_limit() const {
  return shared_bytes <= static_cast<unsigned>(Function::find(function).shared_limit);
}

void KernelCall::check(bool instantiating) const {
  const Function& target = Function::find(function);
  require(volume(grid) > 0 && grid.x <= INT32_MAX && grid.y <= UINT16_MAX && grid.z <= UINT16_MAX,
          "the grid is empty or too large");
  require(volume(block) > 0 && std::max(block.x, block.y) <= max_threads_per_block &&
              block.z <= 64 && volume(block) <= max_threads_per_block,
          "the block is empty or too large");
  require(instantiating || fits_shared_limit(),
          "the function may not have that much shared memory");
  check_cluster(attributes.cluster, grid, target);
  if (attributes.cooperative == 0) return;
  require(!arguments->is_packed, "a cooperative kernel cannot take packed arguments");
  const auto resident = std::min<std::uint64_t>(max_blocks_per_multiprocessor,
                                                max_threads_per_multiprocessor / volume(block));
  require(volume(grid) <= resident * multiprocessors, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
          "the blocks of a cooperative kernel do not all fit on the device");
}

void KernelCall::read(CUgraphNodeParams& params) const {
  void** const list = const_cast<void**>(arguments->list.data());
  params.kernel = {function,
                   grid.x,
                   grid.y,
                   grid.z,
                   block.x,
                   block.y,
                   block.z,
                   shared_bytes,
                   arguments->is_packed ? nullptr : list,
                   arguments->is_packed ? list : nullptr,
                   kernel,
                   the_context()};
}

void KernelCall::check_update(const Operation& operation) const {
  const KernelCall& next = *as_kernel(operation);
  require(next.fits_shared_limit(), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
          "the function may no longer have that much shared memory");
  require_match(code->updates_nodes || !next.code->updates_nodes,
                "the kernel would begin to update nodes",
                CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE);
  require_match((attributes.cooperative != 0) == (next.attributes.cooperative != 0),
                "whether a kernel is cooperative cannot change",
                CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED);
}

Turn KernelCall::run(const TaskPtr& task) const {
  execute(*this, task, {});
  return Turn::done;
}

OperationPtr make_kernel(const CUDA_KERNEL_NODE_PARAMS_v3& params, const Operation* previous) {
  auto call = std::make_shared<KernelCall>(
      params, previous != nullptr ? as_kernel(*previous)->attributes : Attributes{});
  call->check();
  return call;
}

ENTRY_POINT(OccupancyMaxActiveBlocksPerMultiprocessor, 6050, int* blocks, CUfunction function,
            int threads, std::size_t /*shared_bytes*/) {
  if (Kernel::peek(reinterpret_cast<CUkernel>(function)) == nullptr) Function::find(function);
  require(threads > 0, "the block is empty");
  at(blocks) =
      std::min<int>(max_blocks_per_multiprocessor, max_threads_per_multiprocessor / threads);
}

ENTRY_POINT(LaunchKernelEx, 11060, const CUlaunchConfig* config, CUfunction function, void** each,
            void** extra) {
  Stream& stream = Stream::use(at(config).hStream);
  if (stream.capture) stream.capture->check_active();
  try {
    launch_kernel(*config, function, each, extra, stream);
  } catch (const Refusal& refusal) {
    if (stream.capture) stream.capture->spoil(refusal.reason.c_str());
    throw;
  }
}

ENTRY_POINT(LaunchKernel, 4000, CUfunction function, unsigned grid_x, unsigned grid_y,
            unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
            unsigned shared_bytes, CUstream stream, void** each, void** extra) {
  const CUlaunchConfig config{grid_x,  grid_y,  grid_z,       block_x,
                              block_y, block_z, shared_bytes, stream};
  do_LaunchKernelEx(&config, function, each, extra);
}

}  // namespace reference
