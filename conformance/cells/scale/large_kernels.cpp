// Kernels with a large grid, block, shared memory or list of arguments.
#include <cstring>
#include <tuple>

#include "cells/scale/workspace.hpp"

namespace cts::scale {
namespace {

/// The step writes what its kernel saw to the start of `out`.
using KernelCase = Step (*)(Mirror& out, bool large);

template <class Result>
Step reporting(const raw::Kernel& kernel, Mirror& out, const Result& result) {
  return {std::make_shared<raw::Kernel>(kernel),
          [&out, result] { std::memcpy(out.model(), &result, sizeof result); }};
}

Step shaped(Mirror& out, bool large, Shape grid, Shape block = {1, 1, 1}, unsigned shared = 0) {
  const std::uint32_t tag = large ? 0xFEDCBA98 : 1;
  raw::Kernel kernel{"report_shape", {out.place(), tag}};
  if (large)
    std::tie(kernel.grid, kernel.block, kernel.shared_bytes) = std::tie(grid, block, shared);
  return reporting(kernel, out,
                   LaunchReport{kernel.grid, kernel.block, {1, 1, 1}, kernel.shared_bytes, 0, tag});
}

template <bool Packed>
Step with_long_list(Mirror& out, bool changed) {
  WordList list{};
  std::uint32_t next = changed ? 7 : 3;
  std::uint32_t mixed = 0;
  for (std::uint32_t& word : list.words) mixed = (mixed * 31) + (word = next *= 0x9E3779B1U);
  raw::Kernel kernel{"mix_list", {out.place(), 0}};
  kernel.arguments.back().bytes.assign(reinterpret_cast<const char*>(&list), sizeof list);
  kernel.packed = Packed;
  return reporting(kernel, out, mixed);
}

// Beside x, a grid's dimensions end at 65,535; and shared memory at 48 KiB, unless more is asked.
const Axis<Named<KernelCase>> kernel_field_axis{
    "field",
    {{"grid_x", [](Mirror& out, bool large) { return shaped(out, large, {65536 + 300, 1, 1}); }},
     {"grid_y", [](Mirror& out, bool large) { return shaped(out, large, {1, 32768 + 300, 1}); }},
     {"grid_z", [](Mirror& out, bool large) { return shaped(out, large, {1, 1, 32768 + 300}); }},
     {"block_x",
      [](Mirror& out, bool large) { return shaped(out, large, {1, 1, 1}, {1024, 1, 1}); }},
     {"block_y",
      [](Mirror& out, bool large) { return shaped(out, large, {1, 1, 1}, {1, 1024, 1}); }},
     {"shared_memory",
      [](Mirror& out, bool large) { return shaped(out, large, {1, 1, 1}, {1, 1, 1}, 48 << 10); }},
     {"arguments", with_long_list<false>},
     {"packed_arguments", with_long_list<true>}}};

CELL(driver, large_kernel,
     matrix(kernel_field_axis, path_axis, route_axis).checks(rule::update_is_true)) {
  Workspace space;
  Mirror& out = space.memory("device", "output", 2 * sizeof(LaunchReport));
  const Plan small{cell[kernel_field_axis].value(out, false)};
  const Plan large{cell[kernel_field_axis].value(out, true)};
  const Route route = cell[route_axis].value;
  const Plan& first = route == Route::replay ? large : small;
  Instance instance{first, cell[path_axis].value, route};
  space.expect_launch(instance, first, "in the first launch");
  if (route == Route::replay) return;
  instance.change(large);
  space.expect_launch(instance, large, "after the change");
  instance.change(small);
  space.expect_launch(instance, small, "after the change back");
}

}  // namespace
}  // namespace cts::scale
