#include "nodes/all.hpp"

namespace graphlet::detail {
namespace {

template <class Kind>
Change<Kind> narrowed(const Change<Params>& change) {
  return {std::get<Kind>(change.from), std::get<Kind>(change.to), change.initial, change.by};
}

}  // namespace

[[gnu::noinline]] Params blank(CUgraphNodeType type) {
  Params found = Opaque{type};
  [&]<class... Kinds>(const std::variant<Kinds...>&) {
    ((NodeOps<Kinds>::info.type == type ? void(found.emplace<Kinds>()) : void()), ...);
  }(found);
  return found;
}

CUcontext context_of(const Params& params) {
  return std::visit(
      [](const auto& node) -> CUcontext {
        if constexpr (requires { node.context; }) return node.context;
        if constexpr (requires { node.condition; }) {
          if (node.condition) return Access::state(node.condition).context;
        }
        return nullptr;
      },
      params);
}

void inherit_context(Params& params, CUcontext context) {
  std::visit(
      [&](auto& node) {
        if constexpr (requires { node.context; }) {
          if (node.context == nullptr) node.context = context;
        }
      },
      params);
}

void prepare(Params& params, const Params* previous, const Site& site) {
  if (previous != nullptr && previous->index() != params.index()) {
    site.action.refuse({cat("the new parameters are for ", one(info(params).name), " node")});
  }
  if (previous != nullptr && !info(params).is(editable)) {
    site.action.refuse(unsupported("the driver cannot change a node of this kind"));
  }
  std::visit([&]<class Kind>(Kind& node) { prepare(node, std::get_if<Kind>(previous), site); },
             params);
}

[[gnu::noinline]] Encoded encode(const Params& params, const Device& device) {
  return std::visit([&](const auto& node) { return encoded(node, device); }, params);
}

[[gnu::noinline]] Params decode(const Reader& reader, const Params& before) {
  return std::visit(
      [&]<class Kind>(const Kind& old) -> Params { return NodeOps<Kind>::decode(reader, old); },
      before);
}

std::string describe(const Params& params) {
  return std::visit(
      []<class Kind>(const Kind& node) -> std::string {
        if constexpr (Given<decltype(NodeOps<Kind>::describe)>)
          return NodeOps<Kind>::describe(node);
        return "";
      },
      params);
}

[[gnu::noinline]] Refusal explain(const Params& params, const Device& device) {
  return std::visit(
      [&]<class Kind>(const Kind& node) -> Refusal {
        using Ops = NodeOps<Kind>;
        if constexpr (Given<decltype(Ops::explain)>) return Ops::explain(node, device);
        return {};
      },
      params);
}

[[gnu::noinline]] Refusal explain_change(const Change<Params>& change) {
  return std::visit(
      [&]<class Kind>(const Kind&) -> Refusal {
        using Ops = NodeOps<Kind>;
        if constexpr (Given<decltype(Ops::explain_change)>) {
          return Ops::explain_change(narrowed<Kind>(change));
        }
        return {};
      },
      change.from);
}

[[gnu::noinline]] Refusal unsafe_change(const Change<Params>& change) {
  // A whole update may accept a copy or memset of another context, and leave it where it was.
  if (context_of(change.from) != context_of(change.to))
    return unsupported("its context changes", allow_rebuild);
  return std::visit(
      [&]<class Kind>(const Kind&) -> Refusal {
        using Ops = NodeOps<Kind>;
        if constexpr (Given<decltype(Ops::unsafe_change)>) {
          return Ops::unsafe_change(narrowed<Kind>(change));
        }
        return {};
      },
      change.from);
}

bool allows_one_executable(const Params& params) {
  return !info(params).is(copyable) || device_updatable(params);
}

bool hangs_in_branch(const Params& params) {
  if (driver().version != 13010) return false;  // That of driver 590.
  const auto* const copy = std::get_if<Memcpy>(&params);
  const auto* const fill = std::get_if<Memset>(&params);
  return copy != nullptr ? NodeOps<Memcpy>::is_too_tall(*copy)
                         : fill != nullptr && fill->height > 0xFFFF;
}

}  // namespace graphlet::detail
