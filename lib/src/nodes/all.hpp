// The operations of ops.hpp, for parameters of any kind.
#pragma once

#include <variant>

#include "nodes/allocate.hpp"
#include "nodes/batch_mem_op.hpp"
#include "nodes/child.hpp"
#include "nodes/conditional.hpp"
#include "nodes/empty.hpp"
#include "nodes/event_record.hpp"
#include "nodes/event_wait.hpp"
#include "nodes/free.hpp"
#include "nodes/host_call.hpp"
#include "nodes/kernel.hpp"
#include "nodes/memcpy.hpp"
#include "nodes/memset.hpp"
#include "nodes/opaque.hpp"
#include "nodes/semaphores.hpp"

namespace graphlet::detail {

template <class... Kinds>
bool is(const Params& params) {
  return (std::holds_alternative<Kinds>(params) || ...);
}

inline const KindInfo& info(const Params& params) {
  static constexpr auto table = []<class... Kinds>(const std::variant<Kinds...>*) {
    return std::array{&NodeOps<Kinds>::info...};
  }(static_cast<const Params*>(nullptr));
  return *table[params.index()];
}

/// Default parameters of the kind that has this type in the driver.
[[nodiscard]] Params blank(CUgraphNodeType type);

/// Null for the primary context, and for a kind that has none.
[[nodiscard]] CUcontext context_of(const Params& params);
/// For a Memcpy or a Memset.
inline void set_context(Params& params, CUcontext context) {
  (is<Memcpy>(params) ? std::get<Memcpy>(params).context : std::get<Memset>(params).context) =
      context;
}
/// No driver before CUDA 13.2 tells the context of a copy or memset.
inline bool hides_contexts() { return driver().GraphNodeGetParams == nullptr; }
/// Gives `context` to parameters that leave theirs out.
void inherit_context(Params& params, CUcontext context);

/// `previous` is what the parameters replace, if anything.
template <class Kind>
void prepare(Kind& params, const Kind* previous, const Site& site) {
  if constexpr (requires { params.context; }) {
    if (params.context == nullptr && previous != nullptr) params.context = previous->context;
    if (params.context == site.device.context()) params.context = nullptr;
  }
  if constexpr (Given<decltype(NodeOps<Kind>::prepare)>)
    NodeOps<Kind>::prepare(params, previous, site);
}
void prepare(Params& params, const Params* previous, const Site& site);

[[nodiscard]] Encoded encode(const Params& params, const Device& device);
/// `before` must be of the node's kind. A Child or Conditional comes without views.
[[nodiscard]] Params decode(const Reader& reader, const Params& before);
[[nodiscard]] std::string describe(const Params& params);
[[nodiscard]] Refusal explain(const Params& params, const Device& device);
[[nodiscard]] Refusal explain_change(const Change<Params>& change);
[[nodiscard]] Refusal unsafe_change(const Change<Params>& change);
/// Whether a graph that holds it can have only one executable at a time.
[[nodiscard]] bool allows_one_executable(const Params& params);
/// Whether instantiating it in a branch would never return: see docs/driver-defects.md.
[[nodiscard]] bool hangs_in_branch(const Params& params);

struct BlankKernel {
  explicit operator Kernel() const { return {}; }
};

/// What the library remembers of a node.
struct Record {
  Record() {}  // NOLINT(*-use-equals-default): that would clear all of it first
  /// Takes Params, or one of its kinds. As an aggregate, g++ would first clear it, slowly.
  template <std::convertible_to<Params> Kind>
  Record(Kind&& given, Owner also = {})  // NOLINT(*-explicit-*,*-forwarding-reference-overload)
      : params{std::forward<Kind>(given)}, kept{std::move(also)} {}

  /// With an empty kernel, made in place and not cleared first.
  explicit Record(BlankKernel blank) : params{std::in_place_type<Kernel>, blank} {}

  /// A Child or Conditional has no views here: they would keep their own graph alive.
  Params params;
  /// What the graph or capture that the node came from was told to keep().
  Owner kept;
};

/// Calls `use` with each resource that the node keeps alive.
void for_each_owner(const Record& record, auto use) {
  const auto offer = [&](const Owner& owner) {
    if (owner && !owner->borrowed) use(owner);
  };
  offer(record.kept);
  std::visit(
      [&]<class Kind>(const Kind& node) {
        if constexpr (!requires { NodeOps<Kind>::for_each_owner == nullptr; }) {
          NodeOps<Kind>::for_each_owner(node, offer);
        }
      },
      record.params);
}

/// A graph may have been given a Replay's memory while that was recording.
inline void require_no_seal(const Record& record) {
  if (replays_made.load(std::memory_order_relaxed) != 0) for_each_owner(record, require_unsealed);
}

inline std::vector<Owner> owners(const Record& record) {
  std::vector<Owner> all;
  for_each_owner(record, [&](const Owner& owner) { all.push_back(owner); });
  return all;
}

/// Follows an Edit::values_only, which in a kernel is of its arguments.
inline void copy_values(const Params& from, Params& to) {
  if (const auto* kernel = std::get_if<Kernel>(&from)) {
    Argument* target = std::get<Kernel>(to).args.data();
    for (const Argument& argument : kernel->args) Access::copy_bytes(argument, *target++);
  } else if (const auto* copy = std::get_if<Memcpy>(&from)) {
    NodeOps<Memcpy>::copy_values(*copy, std::get<Memcpy>(to));
  } else {
    NodeOps<Memset>::copy_values(std::get<Memset>(from), std::get<Memset>(to));
  }
}

/// Gives a node of an executable its prepared parameters.
inline CUresult set_in_executable(CUgraphExec executable, CUgraphNode node, const Params& params,
                                  const Device& device) {
  const auto transfer = [&]<class Kind>(const Kind& work) {
    // The context of a foreign copy or memset may be a guess, and the driver checks it.
    const bool done = work.context != nullptr &&
                      NodeOps<Kind>::set(executable, node, work, work.context) == CUDA_SUCCESS;
    return done ? CUDA_SUCCESS : NodeOps<Kind>::set(executable, node, work, device.context());
  };
  if (const auto* kernel = std::get_if<Kernel>(&params)) {
    return NodeOps<Kernel>::set(executable, node, *kernel, EncodedKernel{*kernel});
  }
  if (const auto* copy = std::get_if<Memcpy>(&params)) return transfer(*copy);
  if (const auto* fill = std::get_if<Memset>(&params)) return transfer(*fill);
  Encoded out = encode(params, device);
  return driver().GraphExecNodeSetParams(executable, node, &out.raw);
}

}  // namespace graphlet::detail
