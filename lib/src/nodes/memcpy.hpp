#pragma once

#include "nodes/operand.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<Memcpy> {
  static constexpr KindInfo info{"memcpy", CU_GRAPH_NODE_TYPE_MEMCPY, any_ability};

  static void prepare(Memcpy& copy, const Memcpy* previous, const Site& site) {
    const Action& action = site.action;
    if (copy.size == whole) copy.size = common_size(copy, action);
    // Captured, an empty copy would silently make no node.
    if (copy.size == 0 || copy.height == 0 || copy.depth == 0) {
      action.advise("Disable the node instead.", "it copies no bytes");
    }
    const bool fresh = previous == nullptr;
    prepare_operand(copy.src, fresh ? nullptr : &previous->src, copy, "source", action);
    prepare_operand(copy.dst, fresh ? nullptr : &previous->dst, copy, "destination", action);
  }
  static std::size_t common_size(const Memcpy& copy, const Action& action) {
    const Span& to = copy.dst.span;
    const Span& from = copy.src.span;
    if (copy.dst.array || copy.src.array || copy.height != 1 || copy.depth != 1) {
      action.advise("Only a plain copy between two spans can leave it out.", "it has no size");
    }
    check_fits(from, copy.src.x, "source", action);
    check_fits(to, copy.dst.x, "destination", action);
    if (from.size() == whole || to.size() == whole) {
      action.fail("it has no size, and that of its memory is not known");
    }
    if (from.size() - copy.src.x != to.size() - copy.dst.x) {
      action.advise("Give a size.", "its source has ", from.size() - copy.src.x,
                    " bytes and its destination ", to.size() - copy.dst.x);
    }
    return to.size() - copy.dst.x;
  }

  static void encode(const Memcpy& copy, Encoded& out) {
    out.raw.memcpy.copyCtx = out.context(copy.context);
    fill_in(copy, out.raw.memcpy.copyParams);
  }
  /// Sets every field.
  static const CUDA_MEMCPY3D* fill_in(const Memcpy& copy, CUDA_MEMCPY3D& raw) {
    // An update takes a copy of several rows only if it is unchanged, so padding must not differ.
    if (copy.height != 1 || copy.depth != 1) std::memset(&raw, 0, sizeof raw);
    source_of(raw).encode(copy.src, copy);
    destination_of(raw).encode(copy.dst, copy);
    raw.srcLOD = raw.dstLOD = 0;
    raw.reserved0 = raw.reserved1 = nullptr;
    std::tie(raw.WidthInBytes, raw.Height, raw.Depth) =
        std::tie(copy.size, copy.height, copy.depth);
    return &raw;
  }

  static Memcpy decode(const Reader& reader, const Memcpy& before) {
    CUDA_MEMCPY3D raw = reader.get(driver().GraphMemcpyNodeGetParams);
    Memcpy copy{.size = raw.WidthInBytes, .height = raw.Height, .depth = raw.Depth};
    copy.src = source_of(raw).decode(reader, before.src, copy);
    copy.dst = destination_of(raw).decode(reader, before.dst, copy);
    const std::optional general = reader.general();
    copy.context = general                ? reader.context(general->memcpy.copyCtx)
                   : before.size != whole ? before.context
                                          : reader.guessed_context();
    return copy;
  }
  /// The driver gives back the pitch that it was told. One that was left out stays so.
  static void keep_defaults(const Memcpy& before, Memcpy& copy) {
    for (auto side : {&Memcpy::src, &Memcpy::dst}) {
      const Operand& old = before.*side;
      if (old.pitch == 0 && (copy.*side).pitch == pitch_of(old, before)) (copy.*side).pitch = 0;
      if (old.rows == 0 && (copy.*side).rows == rows_of(old, before)) (copy.*side).rows = 0;
    }
  }

  static bool is_plain(const Memcpy& copy) {
    return detail::is_plain(copy.dst) && detail::is_plain(copy.src) && copy.height == 1 &&
           copy.depth == 1;
  }
  static CUresult enqueue(Memcpy& copy, CUstream stream, const Device& device) {
    if (is_plain(copy) && copy.dst.tag == Tag::unified && copy.src.tag == Tag::unified) {
      return driver().MemcpyAsync(copy.dst.span.address(), copy.src.span.address(), copy.size,
                                  stream);
    }
    const Encoded out = encoded(copy, device);
    return driver().Memcpy3DAsync(&out.raw.memcpy.copyParams, stream);
  }

  static void for_each_owner(const Memcpy& copy, auto use) {
    for (const Operand* side : {&copy.dst, &copy.src}) {
      use(side->span.owner());
      use(side->array.owner());
    }
  }

  static std::string describe(const Memcpy& copy) {
    return cat(copy.size == whole ? "all" : cat(copy.size),
               copy.height * copy.depth == 1 ? "" : cat("x", copy.height),
               copy.depth == 1 ? "" : cat("x", copy.depth), " bytes from ", place(copy.src, copy),
               " to ", place(copy.dst, copy));
  }

  static Refusal explain(const Memcpy& copy, const Device& /*device*/) {
    Refusal found = explain_operand(copy.src, "source", copy);
    return found ? found : explain_operand(copy.dst, "destination", copy);
  }

  static Refusal explain_change(const Change<Memcpy>& change) {
    const auto& [from, to, initial, by] = change;
    if (Refusal found = explain_operand_change(from.src, to.src, "source")) return found;
    if (Refusal found = explain_operand_change(from.dst, to.dst, "destination")) return found;
    if (from.height * from.depth == 1 && to.height * to.depth == 1) return {};
    const auto bytes = [](const Memcpy& copy) {
      std::array<CUDA_MEMCPY3D, 1> raw;
      std::memset(raw.data(), 0, sizeof raw);
      return std::string(reinterpret_cast<const char*>(fill_in(copy, raw[0])), sizeof raw);
    };
    if (bytes(from) == bytes(to)) return {};
    return {"it changes a copy of more than one row", allow_rebuild};
  }

  static Refusal unsafe_change(const Change<Memcpy>& change) {
    const auto& [from, to, initial, by] = change;
    if (Refusal found = initial.behind_callback ? unsafe_behind_callback(to) : Refusal{})
      return found;
    const auto is_managed = [](const Operand& old, const Operand& now, Memory first) {
      return old.memory() == Memory::managed || now.memory() == Memory::managed ||
             first == Memory::managed;
    };
    Refusal found = unsafe_operand_change(from.src, initial.src, to.src, "source",
                                          is_managed(from.dst, to.dst, initial.dst));
    return found ? found
                 : unsafe_operand_change(from.dst, initial.dst, to.dst, "destination",
                                         is_managed(from.src, to.src, initial.src));
  }
  static Refusal unsafe_behind_callback(const Memcpy& copy) {
    if (copy.src.memory() != Memory::pageable || is_host(copy.dst.memory())) return {};
    return unsupported(
        "it copies from pageable memory after a host node, and the driver reads that memory first",
        "Use pinned memory.");
  }

  /// Whether driver 590 would never return from instantiating it in a branch.
  static bool is_too_tall(const Memcpy& copy) {
    std::size_t bits = copy.size;
    for (const Operand* side : {&copy.src, &copy.dst})
      bits |= side->span.address() | side->x | side->pitch;
    return copy.depth > 0xFFFF || (copy.height > 0xFFFF && bits % 4 != 0);
  }

  // The kind's own calls, which cost less than those for any kind.

  static CUresult add(CUgraphNode& made, CUgraph graph, RawNodes after, const Memcpy& copy,
                      const Device& device) {
    CUDA_MEMCPY3D raw;
    return driver().GraphAddMemcpyNode(&made, graph, after.data(), after.size(), fill_in(copy, raw),
                                       device.context());
  }
  static CUresult set(CUgraphNode node, const Memcpy& copy) {
    CUDA_MEMCPY3D raw;
    return driver().GraphMemcpyNodeSetParams(node, fill_in(copy, raw));
  }
  static CUresult set(CUgraphExec executable, CUgraphNode node, const Memcpy& copy,
                      CUcontext context) {
    CUDA_MEMCPY3D raw;
    return driver().GraphExecMemcpyNodeSetParams(executable, node, fill_in(copy, raw), context);
  }

  // Edits of values alone: see spans.hpp.

  static Memcpy draft(const Memcpy& copy, const Memcpy::Patch& patch) {
    const auto& [dst, src, size, height, depth] = patch;
    return {detail::draft(dst ? *dst : copy.dst),
            detail::draft(src ? *src : copy.src),
            size.value_or(copy.size),
            height.value_or(copy.height),
            depth.value_or(copy.depth),
            copy.context};
  }
  static bool alike(const Memcpy& a, const Memcpy& b) {
    return detail::alike(a.src, b.src) && detail::alike(a.dst, b.dst) && a.context == b.context;
  }
  static void copy_values(const Memcpy& from, Memcpy& to) {
    const auto& [dst, src, size, height, depth, context] = from;
    detail::copy_values(dst, to.dst);
    detail::copy_values(src, to.src);
    std::tie(to.size, to.height, to.depth) = std::tie(size, height, depth);
  }
};

}  // namespace graphlet::detail
