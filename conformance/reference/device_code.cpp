#include "reference/device_code.hpp"

#include "reference/kernel.hpp"
#include "reference/launch.hpp"
#include "reference/memory.hpp"

namespace reference {
namespace {

/// Memory that the running kernel has already reached, so that most accesses need no search.
struct Window {
  CUdeviceptr begin = 0;
  CUdeviceptr end = 0;
  std::byte* bytes = nullptr;
};

/// The thread of the kernel that is running. Kernels run under the lock, so there is one.
struct RunningThread {
  const KernelCall* call;
  Surroundings surroundings;
  std::uint64_t threads;
  std::uint8_t* shared;
  std::uint64_t rank = 0;
  std::uint64_t time_spent = 0;
  Window windows[2];
} running;

Launch& running_launch() {
  require(running.surroundings.launch != nullptr, CUDA_ERROR_ILLEGAL_ADDRESS,
          "a kernel outside any graph calls a function for kernels in graphs");
  return *running.surroundings.launch;
}

}  // namespace

Exit execute(const KernelCall& call, const TaskPtr& task, Surroundings surroundings) {
  if (Function::peek(call.function) == nullptr) {
    misuse(CUDA_ERROR_ILLEGAL_ADDRESS, "the library of a queued kernel has been unloaded");
  }
  std::vector<std::byte> arguments = call.arguments->bytes;
  if (call.attributes.device_node) {
    for (const auto& [offset, byte] : call.attributes.device_node->arguments) {
      if (offset < arguments.size()) arguments[offset] = byte;
    }
  }
  std::vector<std::uint8_t> shared(call.shared_bytes);
  running = {&call, surroundings, volume(call.grid) * volume(call.block), shared.data()};
  std::uint64_t longest = 0;
  try {
    for (const std::byte* bytes = arguments.data(); running.rank < running.threads;
         ++running.rank) {
      call.code->run_thread(*call.code, bytes);
      if (running.time_spent > longest) longest = running.time_spent;
      running.time_spent = 0;
    }
  } catch (const Exit& stop) {
    return stop;
  }
  if (longest > 0) stay_busy(task, std::chrono::nanoseconds{longest});
  return Exit::finished;
}

namespace device_code {

void* locate(CUdeviceptr address, std::size_t size, std::size_t alignment) {
  if (address % alignment != 0)
    refuse(CUDA_ERROR_MISALIGNED_ADDRESS, hex(address) + " is misaligned");
  for (const Window& window : running.windows) {
    if (address >= window.begin && address < window.end && size <= window.end - address) {
      return window.bytes + (address - window.begin);
    }
  }
  Block& block = reachable_block(address, size);
  block.touch(block.base, block.size);  // The window lets the kernel reach all of it.
  running.windows[1] = running.windows[0];
  running.windows[0] = {block.base, block.base + block.size, block.bytes.get()};
  return block.bytes.get() + (address - block.base);
}

cts::Shape grid_shape() { return running.call->grid; }
cts::Shape block_shape() { return running.call->block; }

cts::Shape cluster_shape() {
  const cts::Shape& cluster = running.call->attributes.cluster;
  return cluster.x == 0 ? cts::Shape{1, 1, 1} : cluster;
}

u32 rank_in_block() { return running.rank % volume(running.call->block); }
u64 rank_in_grid() { return running.rank; }
u64 threads_in_grid() { return running.threads; }
bool is_cooperative() { return running.call->attributes.cooperative != 0; }
u32 shared_bytes() { return running.call->shared_bytes; }
u8* shared_memory() { return running.shared; }
void pass_time(u64 nanoseconds) { running.time_spent += nanoseconds; }

void let_dependents_start() {
  if (running.surroundings.dependents_waiting) throw Exit{Exit::at_trigger};
}

void wait_for_dependencies() {
  if (running.surroundings.dependencies_running) throw Exit{Exit::at_wait};
}

void set_conditional(u64 handle, u32 value) {
  set_condition_from_device(running_launch(), handle, value);
}

void launch_from_device(CUgraphExec exec, bool tail) {
  if (running.surroundings.launch != nullptr)
    launch_graph_from_device(running_launch(), exec, tail);
}

void set_node_argument(CUgraphDeviceNode node, u64 offset, u32 value) {
  DeviceNode& target = DeviceNode::find(node);
  for (std::size_t i = 0; i < sizeof value; ++i) {
    target.arguments[offset + i] = static_cast<std::byte>(value >> (8 * i));
  }
}

#include "kernels/kernels.cu"

}  // namespace device_code
}  // namespace reference
