// Each kind of node as a program on the CUDA runtime would issue it.
#include "harness/runtime.hpp"

#include <stdexcept>

#include "harness/fixture.hpp"

namespace cts {

void check_runtime(cudaError_t result) {
  if (result == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());
  // The two sets of codes agree wherever both have the error.
  throw gl::Error{static_cast<CUresult>(result),
                  std::string{"the runtime refuses: "} + cudaGetErrorName(result)};
}

namespace {

cudaError_t call_runtime(CUstream stream, const op::Kernel& kernel) {
  std::vector<void*> pointers;
  pointers.reserve(kernel.args.size());
  for (const op::Argument& argument : kernel.args) {
    pointers.push_back(const_cast<std::byte*>(std::get<gl::Argument>(argument).bytes().data()));
  }
  const gl::KernelAttributes& wanted = kernel.attributes;
  std::vector<cudaLaunchAttribute> attributes;
  const auto attribute = [&](cudaLaunchAttributeID id) -> cudaLaunchAttributeValue& {
    return attributes.emplace_back(cudaLaunchAttribute{.id = id}).val;
  };
  if (wanted.cluster != gl::no_cluster) {
    attribute(cudaLaunchAttributeClusterDimension).clusterDim = {wanted.cluster.x, wanted.cluster.y,
                                                                 wanted.cluster.z};
  }
  if (wanted.cooperative) attribute(cudaLaunchAttributeCooperative).cooperative = 1;
  if (wanted.priority != 0) attribute(cudaLaunchAttributePriority).priority = wanted.priority;

  CUkernel handle = nullptr;
  gl::check(gl::driver().LibraryGetKernel(&handle, kernels().handle(), kernel.function.c_str()),
            "find a kernel");
  const cudaLaunchConfig_t config{{kernel.grid.x, kernel.grid.y, kernel.grid.z},
                                  {kernel.block.x, kernel.block.y, kernel.block.z},
                                  kernel.shared_memory,
                                  stream,
                                  attributes.data(),
                                  static_cast<unsigned>(attributes.size())};
  return cudaLaunchKernelExC(&config, handle, pointers.data());
}

cudaError_t call_runtime(CUstream stream, const gl::Memcpy& copy) {
  if (!copy.dst.array && !copy.src.array && copy.height == 1) {
    return cudaMemcpyAsync(copy.dst.span.data(), copy.src.span.data(), copy.size, cudaMemcpyDefault,
                           stream);
  }
  const auto place = [&](const gl::Operand& side, cudaArray_t& array, cudaPitchedPtr& pointer) {
    if (side.array) {
      array = reinterpret_cast<cudaArray_t>(side.array.handle());
    } else {
      pointer = {side.span.data(), side.pitch != 0 ? side.pitch : copy.size, copy.size,
                 side.rows != 0 ? side.rows : side.y + copy.height};
    }
    return cudaPos{side.x, side.y, side.z};
  };
  cudaMemcpy3DParms raw{.extent = {copy.size, copy.height, copy.depth}, .kind = cudaMemcpyDefault};
  raw.srcPos = place(copy.src, raw.srcArray, raw.srcPtr);
  raw.dstPos = place(copy.dst, raw.dstArray, raw.dstPtr);
  return cudaMemcpy3DAsync(&raw, stream);
}

cudaError_t call_runtime(CUstream stream, const gl::Memset& fill) {
  const int value = static_cast<int>(fill.value);
  if (fill.element_size == 1) {
    return fill.height == 1 ? cudaMemsetAsync(fill.dst.data(), value, fill.width, stream)
                            : cudaMemset2DAsync(fill.dst.data(), fill.pitch, value, fill.width,
                                                fill.height, stream);
  }
  // The runtime's stream calls set only bytes; wider elements need its graph call.
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  const CUgraphNode* after = nullptr;
  std::size_t count = 0;
  gl::check(
      gl::driver().StreamGetCaptureInfo(stream, &status, nullptr, &graph, &after, nullptr, &count),
      "read the state of a capture");
  const cudaMemsetParams raw{fill.dst.data(),   fill.pitch, fill.value,
                             fill.element_size, fill.width, fill.height};
  CUgraphNode node = nullptr;
  check_runtime(cudaGraphAddMemsetNode(&node, graph, after, count, &raw));
  gl::check(gl::driver().StreamUpdateCaptureDependencies(stream, &node, nullptr, 1,
                                                         CU_STREAM_SET_CAPTURE_DEPENDENCIES),
            "set the dependencies of a capture");
  return cudaSuccess;
}

cudaError_t call_runtime(CUstream stream, const gl::HostCall& call) {
  return cudaLaunchHostFunc(stream, call.callback.function(), call.callback.user_data());
}

cudaError_t call_runtime(CUstream stream, const gl::EventRecord& record) {
  return cudaEventRecordWithFlags(record.event.handle(), stream, cudaEventRecordExternal);
}

cudaError_t call_runtime(CUstream stream, const gl::EventWait& wait) {
  return cudaStreamWaitEvent(stream, wait.event.handle(), cudaEventWaitExternal);
}

template <class Raw>
cudaError_t call_runtime(CUstream stream, const std::vector<gl::SemaphoreValue>& list,
                         cudaError_t (*call)(const cudaExternalSemaphore_t*, const Raw*, unsigned,
                                             cudaStream_t)) {
  std::vector<cudaExternalSemaphore_t> handles;
  std::vector<Raw> values(list.size());
  for (const gl::SemaphoreValue& entry : list) {
    values[handles.size()].params.fence.value = entry.value;
    handles.push_back(reinterpret_cast<cudaExternalSemaphore_t>(entry.semaphore.handle()));
  }
  return call(handles.data(), values.data(), static_cast<unsigned>(list.size()), stream);
}

cudaError_t call_runtime(CUstream stream, const gl::SemaphoreSignal& signal) {
  return call_runtime(stream, signal.semaphores, cudaSignalExternalSemaphoresAsync);
}

cudaError_t call_runtime(CUstream stream, const gl::SemaphoreWait& wait) {
  return call_runtime(stream, wait.semaphores, cudaWaitExternalSemaphoresAsync);
}

cudaError_t call_runtime(CUstream stream, const gl::Allocate& allocate) {
  void* pointer = nullptr;
  return cudaMallocAsync(&pointer, allocate.size, stream);
}

cudaError_t call_runtime(CUstream stream, const gl::Free& free) {
  return cudaFreeAsync(free.memory.data(), stream);
}

template <class Kind>
cudaError_t call_runtime(CUstream /*stream*/, const Kind& /*kind*/) {
  throw std::logic_error{"the runtime has no stream call for this kind of node"};
}

}  // namespace

NodeHandle RuntimeCapturer::add(const op::Params& params) {
  return add_foreign(params, [&](CUstream stream) {
    check_runtime(std::visit([&](const auto& kind) { return call_runtime(stream, kind); }, params));
  });
}

}  // namespace cts
