#pragma once

#include <tuple>

#include "nodes/ops.hpp"
#include "nodes/spans.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<Memset> {
  static constexpr KindInfo info{"memset", CU_GRAPH_NODE_TYPE_MEMSET, any_ability};

  /// What the driver is given. The record keeps a 0, so that it follows later edits.
  static std::size_t pitch(const Memset& fill) {
    return fill.pitch == 0 && fill.height > 1 ? reach(fill.width, fill.element_size, 0)
                                              : fill.pitch;
  }
  static std::size_t extent(const Memset& fill) {
    return reach(fill.height - 1, pitch(fill), reach(fill.width, fill.element_size, 0));
  }

  static void prepare(Memset& fill, const Memset* /*previous*/, const Site& site) {
    const Action& action = site.action;
    const unsigned element = fill.element_size;
    if (element != 1 && element != 2 && element != 4) {
      action.fail("its element size is ", element, ", not 1, 2 or 4");
    }
    if (element < 4 && fill.value >> (8 * element) != 0) {
      action.fail("its value ", Hex{fill.value}, " does not fit in ", Counted{element, "byte"});
    }
    if (fill.width == whole) {
      check_fits(fill.dst, 0, "destination", action);
      if (fill.height != 1 || fill.dst.size() == whole || fill.dst.size() % element != 0) {
        action.advise("Only one row that fills its span exactly can leave it out.",
                      "it has no width");
      }
      fill.width = fill.dst.size() / element;
    }
    if (fill.width == 0 || fill.height == 0) {
      action.advise("Disable the node instead.", "it sets no bytes");
    }
    check_fits_on_gpu(fill.dst, extent(fill), "destination", action);
  }

  static CUDA_MEMSET_NODE_PARAMS typed(const Memset& fill) {
    return {fill.dst.address(), pitch(fill), fill.value,
            fill.element_size,  fill.width,  fill.height};
  }
  static void encode(const Memset& fill, Encoded& out) {
    out.raw.memset = {fill.dst.address(),       pitch(fill), fill.value,
                      fill.element_size,        fill.width,  fill.height,
                      out.context(fill.context)};
  }

  static Memset decode(const Reader& reader, const Memset& before) {
    const auto raw = reader.get(driver().GraphMemsetNodeGetParams);
    // The driver keeps the bits above an element, and ignores them.
    const std::uint32_t mask = raw.elementSize < 4 ? (1U << (8 * raw.elementSize)) - 1 : ~0U;
    Memset fill{{}, raw.value & mask, raw.elementSize, raw.width, raw.height, raw.pitch};
    fill.dst = reader.gpu_memory(raw.dst, extent(fill), &before.dst);
    const std::optional general = reader.general();
    fill.context = general                 ? reader.context(general->memset.ctx)
                   : before.width != whole ? before.context
                                           : reader.guessed_context();
    return fill;
  }
  /// The driver gives back the pitch that it was told. One that was left out stays so.
  static void keep_defaults(const Memset& before, Memset& fill) {
    if (before.pitch == 0 && (fill.pitch == pitch(before) || fill.height == 1)) fill.pitch = 0;
  }

  static CUresult enqueue(Memset& fill, CUstream stream, const Device& /*device*/) {
    const auto call = [&]<class Element>(auto one_row, auto rows, Element value) {
      const CUdeviceptr dst = fill.dst.address();
      return pitch(fill) == 0 ? one_row(dst, value, fill.width, stream)
                              : rows(dst, pitch(fill), value, fill.width, fill.height, stream);
    };
    const Driver& cu = driver();
    switch (fill.element_size) {
      case 1:
        return call(cu.MemsetD8Async, cu.MemsetD2D8Async, static_cast<std::uint8_t>(fill.value));
      case 2:
        return call(cu.MemsetD16Async, cu.MemsetD2D16Async, static_cast<std::uint16_t>(fill.value));
      default:
        return call(cu.MemsetD32Async, cu.MemsetD2D32Async, fill.value);
    }
  }

  static void for_each_owner(const Memset& fill, auto use) { use(fill.dst.owner()); }

  static std::string describe(const Memset& fill) {
    return cat(fill.width == whole ? "all" : cat(fill.width),
               fill.height == 1 ? "" : cat("x", fill.height),
               fill.width * fill.height == 1 ? " element of " : " elements of ",
               Counted{fill.element_size, "byte"}, " to ", Hex{fill.value}, " in ", place(fill.dst),
               fill.height == 1 ? "" : cat(" pitch ", pitch(fill)));
  }

  static Refusal explain(const Memset& fill, const Device& /*device*/) {
    if (fill.dst.address() % fill.element_size != 0 ||
        (fill.height > 1 && fill.pitch % fill.element_size != 0)) {
      return {cat("its rows are not aligned to its elements of ", fill.element_size, " bytes")};
    }
    if (fill.height == 1 || pitch(fill) >= fill.width * fill.element_size) return {};
    return {cat("its pitch of ", fill.pitch, " is less than a row of ",
                fill.width * fill.element_size, " bytes")};
  }

  static Refusal explain_change(const Change<Memset>& change) {
    const auto& [from, to, initial, by] = change;
    if (from.height != to.height) {
      return {cat("its height changes from ", from.height, " to ", to.height), allow_rebuild};
    }
    if (from.height > 1 && (from.width != to.width || pitch(from) != pitch(to) ||
                            from.element_size != to.element_size)) {
      return {"it changes the shape of a memset of more than one row", allow_rebuild};
    }
    return {};
  }
  static Refusal unsafe_change(const Change<Memset>& change) {
    const auto& [from, to, initial, by] = change;
    if (to.element_size != 2 || to.dst.memory() != Memory::managed ||
        initial.dst == Memory::managed)
      return {};
    return unsupported(
        "it moves 16-bit elements to managed memory, and the driver would set them wrongly",
        allow_rebuild);
  }

  // The kind's own calls, which cost less than those for any kind.

  static CUresult add(CUgraphNode& made, CUgraph graph, RawNodes after, const Memset& fill,
                      const Device& device) {
    const CUDA_MEMSET_NODE_PARAMS raw = typed(fill);
    return driver().GraphAddMemsetNode(&made, graph, after.data(), after.size(), &raw,
                                       device.context());
  }
  static CUresult set(CUgraphNode node, const Memset& fill) {
    const CUDA_MEMSET_NODE_PARAMS raw = typed(fill);
    return driver().GraphMemsetNodeSetParams(node, &raw);
  }
  static CUresult set(CUgraphExec executable, CUgraphNode node, const Memset& fill,
                      CUcontext context) {
    const CUDA_MEMSET_NODE_PARAMS raw = typed(fill);
    return driver().GraphExecMemsetNodeSetParams(executable, node, &raw, context);
  }

  // Edits of values alone: see spans.hpp.

  static Memset draft(const Memset& fill, const Memset::Patch& patch) {
    const auto& [dst, value, element_size, width, height, new_pitch] = patch;
    return {detail::draft(dst ? *dst : fill.dst),
            value.value_or(fill.value),
            element_size.value_or(fill.element_size),
            width.value_or(fill.width),
            height.value_or(fill.height),
            new_pitch.value_or(fill.pitch),
            fill.context};
  }
  static bool alike(const Memset& a, const Memset& b) {
    return detail::alike(a.dst, b.dst) && a.element_size == b.element_size &&
           a.context == b.context;
  }
  static void copy_values(const Memset& from, Memset& to) {
    const auto& [dst, value, element_size, width, height, new_pitch, context] = from;
    Access::copy_range(dst, to.dst);
    std::tie(to.value, to.element_size, to.width, to.height, to.pitch) =
        std::tie(value, element_size, width, height, new_pitch);
  }
};

}  // namespace graphlet::detail
