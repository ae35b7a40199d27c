#pragma once

#include "nodes/ops.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<EventWait> {
  static constexpr KindInfo info{"event wait", CU_GRAPH_NODE_TYPE_WAIT_EVENT, editable | copyable};

  static void encode(const EventWait& wait, Encoded& out) {
    out.raw.eventWait.event = wait.event.handle();
  }
  static EventWait decode(const Reader& reader, const EventWait& before) {
    return {recognise(reader.get(driver().GraphEventWaitNodeGetEvent), &before.event)};
  }
  static CUresult enqueue(EventWait& wait, CUstream stream, const Device& /*device*/) {
    return driver().StreamWaitEvent(stream, wait.event.handle(), CU_EVENT_WAIT_EXTERNAL);
  }
  static void for_each_owner(const EventWait& wait, auto use) { use(wait.event.owner()); }
  static std::string describe(const EventWait& wait) { return cat(hex(wait.event.handle())); }
  static constexpr std::nullptr_t prepare{}, explain{}, explain_change{}, unsafe_change{};
};

}  // namespace graphlet::detail
