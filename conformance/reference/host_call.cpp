// Host functions, which run on a thread of the driver's.
#include "reference/callback_thread.hpp"
#include "reference/stream.hpp"

namespace reference {
namespace {

auto& host_function_thread = *new CallbackThread{{}};

struct HostCall : Operation {
  explicit HostCall(const CUDA_HOST_NODE_PARAMS_v2& params)
      : Operation{CU_GRAPH_NODE_TYPE_HOST}, given{params} {
    require(params.fn != nullptr, "the function is null");
  }

  void read(CUgraphNodeParams& params) const override { params.host = given; }

  Turn run(const TaskPtr& task) const override {
    host_function_thread.post(given.fn, given.userData, [task] { complete(task); });
    return Turn::elsewhere;
  }

  CUDA_HOST_NODE_PARAMS_v2 given;
};

}  // namespace

OperationPtr make_host_call(const CUDA_HOST_NODE_PARAMS_v2& params) {
  return std::make_shared<HostCall>(params);
}

ENTRY_POINT(LaunchHostFunc, 10000, CUstream stream, CUhostFn function, void* data) {
  Stream::use(stream).submit(make_host_call({function, data}));
}

}  // namespace reference
