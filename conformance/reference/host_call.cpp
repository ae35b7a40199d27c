// Host functions, which run on a thread of the driver's.
#include <cstring>

#include "reference/callback_thread.hpp"
#include "reference/signatures.hpp"
#include "reference/stream.hpp"

namespace reference {
namespace {

auto& host_function_thread = *new CallbackThread{{}};

/// As CUDA 13.2 has them.
struct HostParams {
  CUhostFn fn;
  void* userData;
  unsigned sync_mode;
  unsigned unused;
};

struct HostCall : Operation {
  explicit HostCall(const CUgraphNodeParams& params) : Operation{CU_GRAPH_NODE_TYPE_HOST} {
    std::memcpy(&given, params.reserved1, sizeof given);
    require(given.fn != nullptr, "the function is null");
    require(given.sync_mode <= 1, "there is no such mode of waiting");
  }

  void read(CUgraphNodeParams& params) const override {
    std::memcpy(params.reserved1, &given, sizeof given);
  }

  Turn run(const TaskPtr& task) const override {
    host_function_thread.post(given.fn, given.userData, [task] { complete(task); });
    return Turn::elsewhere;
  }

  HostParams given;
};

}  // namespace

OperationPtr make_host_call(const CUgraphNodeParams& params) {
  return std::make_shared<HostCall>(params);
}

OTHER_SIGNATURE(LaunchHostFunc, 13010, CUstream stream, CUhostFn function, void* data,
                unsigned sync_mode) {
  const HostParams given{function, data, sync_mode};
  CUgraphNodeParams params{};
  std::memcpy(params.reserved1, &given, sizeof given);
  Stream::use(stream).submit(make_host_call(params));
}

ENTRY_POINT(LaunchHostFunc, 10000, CUstream stream, CUhostFn function, void* data) {
  do_LaunchHostFunc_13010(stream, function, data, 0);
}

}  // namespace reference
