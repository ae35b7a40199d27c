#include "resources/graph_memory.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "resources/release.hpp"

namespace graphlet::detail {
namespace {

/// Tells one life of an address from the next. It is 0 as soon as a free has been enqueued.
unsigned long long buffer_id(CUdeviceptr address) {
  CUpointer_attribute key = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  unsigned long long id = 0;
  void* value = &id;
  check(driver().PointerGetAttributes(1, &key, &value, address), "ask the driver about a pointer");
  return id;
}

struct GraphAllocation : Resource {
  GraphAllocation(const Device& on, CUdeviceptr start) : device{on}, address{start} {}
  ~GraphAllocation() override;

  Device device;
  CUdeviceptr address;
  std::size_t size = 0;
  std::atomic<unsigned long long> claimed{0};
};

struct Registry {
  /// Never destroyed, since a graph may go at any time before the program has ended.
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::mutex mutex;
  std::map<CUdeviceptr, std::weak_ptr<GraphAllocation>> allocations;
};

GraphAllocation::~GraphAllocation() {
  const Cleanup free{device, [on = device, start = address, id = claimed.load()] {
                       if (id == 0 || buffer_id(start) != id) return;
                       driver().MemFreeAsync(start, Stream{on}.handle());
                     }};
  auto& [mutex, allocations] = Registry::instance();
  const std::scoped_lock lock{mutex};
  if (allocations[address].expired()) allocations.erase(address);
}

}  // namespace

Span graph_memory(const Device& device, CUdeviceptr address, std::size_t size) {
  auto& [mutex, allocations] = Registry::instance();
  const std::scoped_lock lock{mutex};
  std::shared_ptr allocation = allocations[address].lock();
  if (!allocation) {
    allocations[address] = allocation = std::make_shared<GraphAllocation>(device, address);
  }
  allocation->size = std::max(allocation->size, size);
  return {address, size, Memory::graph, std::move(allocation)};
}

Span find_graph_memory(CUdeviceptr address) {
  std::shared_ptr<GraphAllocation> found;  // Before the lock, which its destructor takes.
  auto& [mutex, allocations] = Registry::instance();
  const std::scoped_lock lock{mutex};
  const auto after = allocations.upper_bound(address);
  if (after != allocations.begin()) found = std::prev(after)->second.lock();
  if (!found || address - found->address >= found->size) return {};
  return {address, found->address + found->size - address, Memory::graph, found};
}

bool is_allocated(const Span& memory) { return buffer_id(memory.address()) != 0; }

void claim(const Span& memory) noexcept {
  auto& allocation = static_cast<GraphAllocation&>(*memory.owner());
  quietly([&] {
    const InContext scope{allocation.device};
    allocation.claimed = buffer_id(allocation.address);
  });
}

}  // namespace graphlet::detail
