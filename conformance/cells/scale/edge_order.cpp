// An edge between each two kinds of work. They may run on different engines, or on the host.
#include "cells/scale/workspace.hpp"

namespace cts::scale {
namespace {

/// Work on the memory in the middle, with the memory at its other end.
struct EdgeEnd {
  std::string_view name;
  Writer writer;
  std::string_view other_memory = "device";
};

const Axis<EdgeEnd> producer_axis{"from",
                                  {{"kernel", Writer::kernel},
                                   {"memset", Writer::memset},
                                   {"copy_from_device", Writer::copy},
                                   {"copy_from_pinned", Writer::copy, "pinned"},
                                   {"batch", Writer::batch},
                                   {"child", Writer::child},
                                   {"host", Writer::host, "pinned"}}};

const Axis<EdgeEnd> consumer_axis{"to",
                                  {{"kernel", Writer::kernel},
                                   {"copy_to_device", Writer::copy},
                                   {"copy_to_pinned", Writer::copy, "pinned"},
                                   {"child", Writer::child},
                                   {"host", Writer::host, "pinned"}}};

const Axis<Named<std::size_t>> handed_axis{"bytes", {{"64", 64}, {"66000", 66000}}};
const Axis<Named<std::string_view>> middle_axis{"mem",
                                                {{"device", "device"}, {"pinned", "pinned"}}};
const Axis<Named<bool>> beside_axis{"beside", {{"nothing", false}, {"download_and_event", true}}};

CELL(driver, edge_hands_over,
     matrix(producer_axis, consumer_axis, middle_axis, handed_axis, beside_axis)
         .omit((producer_axis.is("host") || consumer_axis.is("host")) && middle_axis.is("device"),
               "the host cannot reach it")
         .omit(producer_axis.is("batch") && !handed_axis.is("64"), "a batch writes single words")
         .omit(beside_axis.is("download_and_event") && !handed_axis.is("64"),
               "one size is enough")) {
  Workspace space;
  const EdgeEnd& from = cell[producer_axis];
  const EdgeEnd& to = cell[consumer_axis];
  const std::size_t bytes = cell[handed_axis].value;
  Mirror& in = space.memory(from.other_memory, "input", bytes);
  Mirror& middle = space.memory(cell[middle_axis].value, "middle", bytes);
  Mirror& out = space.memory(to.other_memory, "output", bytes);
  Plan plan{delay_step()};
  append(plan, space.write(from.writer, {middle}, {in}, bytes, 1));
  append(plan, space.write(to.writer, {out}, {middle}, bytes, 2));

  raw::Event event;
  if (cell[beside_axis].value) {
    event = raw::new_event();
    plan.push_back(space.write(Writer::copy, {space.memory("pinned", "other output", bytes)},
                               {space.memory("device", "other input", bytes)}, bytes, 0));
    append(plan, {std::make_shared<raw::EventRecord>(event)});
  }
  const Instance instance{plan, Path::typed};
  space.expect_launch(instance, plan, "in the first launch");
  space.expect_launch(instance, plan, "in the second launch");
}

}  // namespace
}  // namespace cts::scale
