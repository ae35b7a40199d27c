#pragma once

#include "nodes/ops.hpp"
#include "nodes/spans.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<Free> {
  static constexpr KindInfo info{"free", CU_GRAPH_NODE_TYPE_MEM_FREE, 0};

  static void prepare(Free& free, const Free* /*previous*/, const Site& site) {
    check_fits(free.memory, 0, "memory", site.action);
  }
  static void encode(const Free& free, Encoded& out) { out.raw.free.dptr = free.memory.address(); }
  static Free decode(const Reader& reader, const Free& before) {
    return {reader.gpu_memory(reader.get(driver().GraphMemFreeNodeGetParams), 0, &before.memory)};
  }
  static CUresult enqueue(Free& free, CUstream stream, const Device& /*device*/) {
    return driver().MemFreeAsync(free.memory.address(), stream);
  }
  static void for_each_owner(const Free& free, auto use) { use(free.memory.owner()); }
  static std::string describe(const Free& free) { return cat(Hex{free.memory.address()}); }
  static Refusal explain(const Free& free, const Device& /*device*/) {
    const bool ours = free.memory.owner() && free.memory.memory() != Memory::graph;
    return {ours ? "its memory belongs to a Buffer or Module" : "",
            "A free node takes the start of a graph allocation, once."};
  }
  static constexpr std::nullptr_t explain_change{}, unsafe_change{};
};

}  // namespace graphlet::detail
