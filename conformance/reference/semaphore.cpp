// External semaphores. None can be imported, so only operations on no semaphores are accepted.
#include "reference/stream.hpp"

namespace reference {
namespace {

constexpr const char* no_semaphores = "the reference driver cannot import a semaphore";

}  // namespace

OperationPtr make_semaphore_operation(CUgraphNodeType type, unsigned count) {
  require(count == 0, no_semaphores);
  return std::make_shared<Operation>(type);
}

ENTRY_POINT(ImportExternalSemaphore, 10000, CUexternalSemaphore* /*semaphore*/,
            const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC* /*description*/) {
  refuse(CUDA_ERROR_NOT_SUPPORTED, no_semaphores);
}

ENTRY_POINT(DestroyExternalSemaphore, 10000, CUexternalSemaphore /*semaphore*/) {
  refuse(CUDA_ERROR_INVALID_HANDLE, no_semaphores);
}

ENTRY_POINT(SignalExternalSemaphoresAsync, 10000, const CUexternalSemaphore* /*semaphores*/,
            const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS* /*params*/, unsigned count,
            CUstream stream) {
  Stream::use(stream).submit(make_semaphore_operation(CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL, count));
}

ENTRY_POINT(WaitExternalSemaphoresAsync, 10000, const CUexternalSemaphore* /*semaphores*/,
            const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS* /*params*/, unsigned count,
            CUstream stream) {
  Stream::use(stream).submit(make_semaphore_operation(CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT, count));
}

}  // namespace reference
