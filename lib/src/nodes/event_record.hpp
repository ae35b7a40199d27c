#pragma once

#include "nodes/ops.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<EventRecord> {
  static constexpr KindInfo info{"event record", CU_GRAPH_NODE_TYPE_EVENT_RECORD,
                                 editable | copyable};

  static void encode(const EventRecord& record, Encoded& out) {
    out.raw.eventRecord.event = record.event.handle();
  }
  static EventRecord decode(const Reader& reader, const EventRecord& before) {
    return {recognise(reader.get(driver().GraphEventRecordNodeGetEvent), &before.event)};
  }
  static CUresult enqueue(EventRecord& record, CUstream stream, const Device& /*device*/) {
    return driver().EventRecordWithFlags(record.event.handle(), stream, CU_EVENT_RECORD_EXTERNAL);
  }
  static void for_each_owner(const EventRecord& record, auto use) { use(record.event.owner()); }
  static std::string describe(const EventRecord& record) { return cat(hex(record.event.handle())); }
  static constexpr std::nullptr_t prepare{}, explain{}, explain_change{}, unsafe_change{};
};

}  // namespace graphlet::detail
