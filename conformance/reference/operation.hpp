// One piece of work, the same in a stream, in a node and in an executable.
#pragma once

#include <set>

#include "reference/scheduler.hpp"

namespace reference {

struct Block;
struct Operation;

/// Operations never change, so nodes, executables and launches in flight share them.
using OperationPtr = std::shared_ptr<const Operation>;

/// A dry run of a launch, in an order that respects its edges.
struct Rehearsal {
  bool frees_on_launch = false;
  std::set<const Block*> allocated;
  std::size_t bytes = 0;
  std::size_t peak_bytes = 0;
};

struct Operation : std::enable_shared_from_this<Operation> {
  explicit Operation(CUgraphNodeType node_type) : type{node_type} {}
  Operation(const Operation&) = default;
  virtual ~Operation() = default;

  /// Fills this kind's member of the union. What it points at belongs to this operation.
  virtual void read(CUgraphNodeParams& /*params*/) const {}

  /// What a drawing shows beside the kind.
  [[nodiscard]] virtual std::string detail() const { return {}; }

  /// The addresses that a copy or a memset starts from.
  [[nodiscard]] virtual std::vector<CUdeviceptr> addresses() const { return {}; }

  /// Whether it needs no help from the host, as in a conditional body or a device launch.
  [[nodiscard]] virtual bool runs_on_device() const { return type == CU_GRAPH_NODE_TYPE_EMPTY; }

  /// Throws Mismatch unless `next`, of the same kind, can take its place in an executable.
  virtual void check_update(const Operation& /*next*/) const {}

  /// Refuses a launch that this operation does not allow.
  virtual void rehearse(Rehearsal& /*launch*/) const {}

  /// Queues the work, which by default is run(), and returns its end.
  [[nodiscard]] virtual TaskPtr enqueue(const Tasks& after) const {
    return schedule(after,
                    [self = shared_from_this()](const TaskPtr& task) { return self->run(task); });
  }

  virtual Turn run(const TaskPtr& /*task*/) const { return Turn::done; }

  const CUgraphNodeType type;
};

/// A change that an executable cannot take.
struct Mismatch : Refusal {
  CUgraphExecUpdateResult result;
  CUgraphNode node = nullptr;
  CUgraphNode from = nullptr;
};

inline void require_match(
    bool holds, const char* otherwise,
    CUgraphExecUpdateResult result = CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED) {
  if (!holds) throw Mismatch{{CUDA_ERROR_INVALID_VALUE, otherwise}, result};
}

// Each of these checks its parameters and copies what they point at.

/// Keeps the attributes of `previous`, if there is one.
OperationPtr make_kernel(const CUDA_KERNEL_NODE_PARAMS_v3& params, const Operation* previous);
OperationPtr make_copy(const CUDA_MEMCPY_NODE_PARAMS& params);
OperationPtr make_fill(const CUDA_MEMSET_NODE_PARAMS_v2& params);
OperationPtr make_host_call(const CUgraphNodeParams& params);
OperationPtr make_memory_operations(const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2& params);
OperationPtr make_event_record(CUevent event);
OperationPtr make_event_wait(CUevent event);
OperationPtr make_semaphore_operation(CUgraphNodeType type, unsigned count);

}  // namespace reference
