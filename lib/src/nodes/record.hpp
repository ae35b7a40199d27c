// What the library remembers of a node, and which resources that keeps alive.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <graphlet/graph.hpp>
#include <limits>
#include <type_traits>
#include <vector>

#include "base/text.hpp"

namespace graphlet::detail {

/// Numbers a node or a level within its outermost graph. Never reused.
using Id = std::uint32_t;
inline constexpr Id no_id = std::numeric_limits<Id>::max();

struct Record {
  Record() = default;
  /// Takes Params, or one of its kinds. As an aggregate, g++ would first clear it, slowly.
  template <std::convertible_to<Params> Given>
  Record(Given&& given, Owner also = {})  // NOLINT(*-explicit-*,*-forwarding-reference-overload)
      : params{std::forward<Given>(given)}, kept{std::move(also)} {}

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

/// Which kind some parameters are of.
struct KindTag {
  // NOLINTBEGIN(*-explicit-*): the parameters themselves are passed
  KindTag(const Params& params) : index{params.index()} {}
  template <class Kind>
  KindTag(const Kind& /*params*/) : KindTag{std::type_identity<Kind>{}} {}
  template <class Kind>
  constexpr KindTag(std::type_identity<Kind> /*kind*/)
      : index{index_of<Kind>(static_cast<const Params*>(nullptr))} {}
  // NOLINTEND(*-explicit-*)

  [[nodiscard]] std::string_view name() const;

  std::size_t index;

 private:
  template <class Kind, class... Kinds>
  static consteval std::size_t index_of(const std::variant<Kinds...>* /*params*/) {
    constexpr std::array is_it{std::same_as<Kind, Kinds>...};
    static_assert(std::ranges::count(is_it, true) == 1);
    return std::ranges::find(is_it, true) - is_it.begin();
  }
};

/// "memcpy node 3"
inline std::string label(KindTag kind, Id id) {
  return id == no_id ? cat("a new ", kind.name(), " node") : cat(kind.name(), " node ", id);
}

}  // namespace graphlet::detail
