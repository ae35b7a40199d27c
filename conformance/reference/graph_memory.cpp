#include "reference/graph_memory.hpp"

#include <algorithm>

#include "reference/device.hpp"

namespace reference {
namespace {

constexpr std::size_t reservation_step = 32 << 20;
constexpr int managed_allocation = 2;  // CU_MEM_ALLOCATION_TYPE_MANAGED, which came with CUDA 13.

std::size_t outstanding_bytes = 0;
std::size_t reserved_bytes = 0;
std::size_t most_used_bytes = 0;
std::size_t most_reserved_bytes = 0;
auto& queued_frees = *new Tasks;

struct Allocation;

/// Allocation nodes, by their address.
auto& allocations = *new std::map<CUdeviceptr, Allocation*>;

void end_outstanding(Block& block) {
  if (!block.is_clients()) return;
  outstanding_bytes -= block.size;
  block.take_from_client();
}

void check_may_hold_memory_nodes(const Graph& graph) {
  require(graph.role == Graph::Role::top || graph.role == Graph::Role::conditional_body,
          CUDA_ERROR_NOT_SUPPORTED, "a child graph cannot gain memory nodes");
}

void check_allocation(const CUDA_MEM_ALLOC_NODE_PARAMS_v2& params) {
  const CUmemPoolProps& pool = params.poolProps;
  const bool is_managed =
      static_cast<int>(pool.allocType) == managed_allocation && driver_version() >= 13000;
  require(params.bytesize > 0, "the size is 0");
  require(pool.allocType == CU_MEM_ALLOCATION_TYPE_PINNED || is_managed,
          "there is no such type of allocation");
  require(pool.handleTypes == CU_MEM_HANDLE_TYPE_NONE, CUDA_ERROR_NOT_SUPPORTED,
          "graph memory cannot be shared");
  if (!is_managed) {
    require(pool.location.type != CU_MEM_LOCATION_TYPE_INVALID, "the location is missing");
    require(pool.location.type == CU_MEM_LOCATION_TYPE_DEVICE, CUDA_ERROR_NOT_SUPPORTED,
            "a graph cannot allocate host memory");
  }
  require(pool.location.id == 0, "there is only device 0");
  require(params.accessDescCount <= 1, "there is one device to give access to");
  if (params.accessDescCount == 0) return;
  const auto& [location, access] = at(params.accessDescs);
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE && location.id == 0,
          "there is only device 0");
  require(access == CU_MEM_ACCESS_FLAGS_PROT_READWRITE, CUDA_ERROR_NOT_SUPPORTED,
          "a device cannot lose access to its own memory");
}

struct Allocation : Operation {
  Allocation(const Graph& graph, const CUDA_MEM_ALLOC_NODE_PARAMS_v2& params)
      : Operation{CU_GRAPH_NODE_TYPE_MEM_ALLOC},
        given{params},
        access(params.accessDescs, params.accessDescs + params.accessDescCount),
        block{Block::make(Memory::graph, reserve_addresses(params.bytesize), params.bytesize,
                          nullptr)},
        home{graph.handle()} {
    given.accessDescs = access.data();
    given.dptr = block->base;
    allocations.emplace(block->base, this);
  }

  ~Allocation() override { allocations.erase(block->base); }

  void read(CUgraphNodeParams& params) const override { params.alloc = given; }

  [[nodiscard]] std::string detail() const override { return std::to_string(block->size); }

  void rehearse(Rehearsal& launch) const override {
    require(!block->is_clients() || launch.frees_on_launch,
            "an allocation from an earlier launch has not been freed");
    launch.allocated.insert(block.get());
    launch.bytes += block->is_clients() ? 0 : block->size;
    launch.peak_bytes = std::max(launch.peak_bytes, launch.bytes);
  }

  [[nodiscard]] TaskPtr enqueue(const Tasks& after) const override {
    if (!block->is_clients()) ++block->lives;
    end_outstanding(*block);
    outstanding_bytes += block->size;
    block->give_to_client();
    return Operation::enqueue(after);
  }

  Turn run(const TaskPtr& /*task*/) const override {
    block->bytes = device_bytes(block->size);
    return Turn::done;
  }

  CUDA_MEM_ALLOC_NODE_PARAMS_v2 given;
  std::vector<CUmemAccessDesc> access;
  std::shared_ptr<Block> block;
  CUgraph home;
  std::set<CUgraph> freed_in;
};

struct Free : Operation {
  explicit Free(Block& freed) : Operation{CU_GRAPH_NODE_TYPE_MEM_FREE}, block{freed.share()} {}

  void read(CUgraphNodeParams& params) const override { params.free.dptr = block->base; }

  void rehearse(Rehearsal& launch) const override {
    require(launch.allocated.contains(block.get()) || block->is_clients(),
            "a free node's memory is not allocated");
    launch.bytes -= std::min(launch.bytes, block->size);
  }

  [[nodiscard]] TaskPtr enqueue(const Tasks& after) const override {
    return free_graph_memory(*block, after);
  }

  std::shared_ptr<Block> block;
};

std::size_t& graph_memory_counter(CUgraphMem_attribute attribute) {
  switch (attribute) {
    case CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT:  // Memory stays with its graph until it is trimmed.
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT:
      return reserved_bytes;
    case CU_GRAPH_MEM_ATTR_USED_MEM_HIGH:
      return most_used_bytes;
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH:
      return most_reserved_bytes;
    default:
      refuse(CUDA_ERROR_INVALID_VALUE, "there is no such attribute");
  }
}

}  // namespace

OperationPtr make_allocation(const Graph& graph, CUDA_MEM_ALLOC_NODE_PARAMS_v2& params) {
  check_may_hold_memory_nodes(graph);
  check_allocation(params);
  auto allocation = std::make_shared<Allocation>(graph, params);
  params.dptr = allocation->block->base;
  return allocation;
}

OperationPtr make_free(const Graph& graph, CUdeviceptr address) {
  check_may_hold_memory_nodes(graph);
  Block* block = Block::holding(address);
  require(block != nullptr && block->memory == Memory::graph && block->base == address,
          "no allocation node gave that address");
  if (const auto found = allocations.find(address); found != allocations.end()) {
    Allocation& allocation = *found->second;
    require(!allocation.freed_in.contains(graph.handle()),
            "the graph already frees that allocation");
    require(graph.handle() == allocation.home ? allocation.freed_in.empty()
                                              : !allocation.freed_in.contains(allocation.home),
            "an allocation is freed in its own graph or in others, not in both");
    allocation.freed_in.insert(graph.handle());
  }
  return std::make_shared<Free>(*block);
}

bool is_hidden_from(CUgraph graph, const Operation& operation) {
  return std::ranges::any_of(operation.addresses(), [graph](CUdeviceptr address) {
    const Block* block = Block::holding(address);
    const auto found = block != nullptr ? allocations.find(block->base) : allocations.end();
    if (found == allocations.end()) return false;
    const Allocation& allocation = *found->second;
    return allocation.home != graph && allocation.freed_in.contains(allocation.home);
  });
}

TaskPtr free_graph_memory(Block& block, const Tasks& after) {
  if (!queued_frees.empty() && is_done(queued_frees.back())) std::erase_if(queued_frees, is_done);
  queued_frees.push_back(schedule(after, [freed = block.share()](const TaskPtr&) {
    freed->bytes = nullptr;
    return Turn::done;
  }));
  end_outstanding(block);
  return queued_frees.back();
}

void free_graph_memory_now(Block& block) {
  block.bytes = nullptr;
  end_outstanding(block);
}

void reserve_graph_memory(std::size_t bytes) {
  const std::size_t needed = outstanding_bytes + bytes;
  require(needed <= device_memory, CUDA_ERROR_OUT_OF_MEMORY, "the device is full");
  reserved_bytes = std::max(reserved_bytes,
                            (needed + reservation_step - 1) / reservation_step * reservation_step);
  most_used_bytes = std::max(most_used_bytes, reserved_bytes);
  most_reserved_bytes = std::max(most_reserved_bytes, reserved_bytes);
}

ENTRY_POINT(DeviceGraphMemTrim, 11040, CUdevice device) {
  check_device(device);
  std::erase_if(queued_frees, is_done);
  if (!queued_frees.empty()) return;  // Work that is still to run needs the memory.
  reserved_bytes = 0;
  reserve_graph_memory(0);
}

ENTRY_POINT(DeviceGetGraphMemAttribute, 11040, CUdevice device, CUgraphMem_attribute attribute,
            void* value) {
  check_device(device);
  at(static_cast<cuuint64_t*>(value)) = graph_memory_counter(attribute);
}

ENTRY_POINT(DeviceSetGraphMemAttribute, 11040, CUdevice device, CUgraphMem_attribute attribute,
            void* value) {
  check_device(device);
  std::size_t& counter = graph_memory_counter(attribute);
  require(&counter != &reserved_bytes && at(static_cast<cuuint64_t*>(value)) == 0,
          "only a high-water mark can be set, and only to 0");
  counter = reserved_bytes;
}

}  // namespace reference
