// What the library remembers of a node, and which resources that keeps alive.
#pragma once

#include <cstdint>
#include <graphlet/graph.hpp>
#include <limits>
#include <vector>

#include "text.hpp"

namespace graphlet::detail {

/// Numbers a node or a level within its outermost graph. Never reused.
using Id = std::uint32_t;
inline constexpr Id no_id = std::numeric_limits<Id>::max();

struct Record {
  /// A Child or Conditional has no views here: they would keep their own graph alive.
  Params params;
  /// For a child graph, what its source was told to keep().
  Owner kept;
};

/// Calls `use` with each resource that the node keeps alive.
template <class Use>
void for_each_owner(const Record& record, Use use) {
  const auto offer = [&](const Owner& owner) {
    if (owner && !owner->borrowed) use(owner);
  };
  offer(record.kept);
  std::visit(
      [&]<class Kind>(const Kind& node) {
        if constexpr (std::same_as<Kind, Kernel>) {
          offer(node.function.owner());
          for (const Argument& argument : node.args) offer(argument.owner());
        } else if constexpr (std::same_as<Kind, Memcpy>) {
          for (const Operand* side : {&node.dst, &node.src}) {
            offer(side->span.owner());
            offer(side->array.owner());
          }
        } else if constexpr (std::same_as<Kind, Memset>) {
          offer(node.dst.owner());
        } else if constexpr (requires { node.ops; }) {
          for (const MemOp& op : node.ops) offer(op.word.owner());
        } else if constexpr (requires { node.callback; }) {
          offer(node.callback.owner());
        } else if constexpr (requires { node.event; }) {
          offer(node.event.owner());
        } else if constexpr (requires { node.semaphores; }) {
          for (const SemaphoreValue& entry : node.semaphores) offer(entry.semaphore.owner());
        }
      },
      record.params);
}

inline std::vector<Owner> owners(const Record& record) {
  std::vector<Owner> all;
  for_each_owner(record, [&](const Owner& owner) { all.push_back(owner); });
  return all;
}

template <class... Kinds>
bool is(const Params& params) {
  return (std::holds_alternative<Kinds>(params) || ...);
}

inline bool device_updatable(const Params& params) {
  const auto* kernel = std::get_if<Kernel>(&params);
  return kernel != nullptr && kernel->attributes.device_updatable;
}

/// The bytes that an operation reads or writes; 0 for a barrier or a flush.
inline std::size_t word_size(CUstreamBatchMemOpType operation) {
  switch (operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
      return 4;
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
      return 8;
    default:
      return 0;
  }
}

/// "memcpy node 3"
inline std::string label(const Params& params, Id id) {
  return id == no_id ? cat("a new ", kind_name(params), " node")
                     : cat(kind_name(params), " node ", id);
}

}  // namespace graphlet::detail
