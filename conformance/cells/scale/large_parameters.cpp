// Nodes with large parameters: a grid, a block, shared memory, or a list of arguments or
// operations.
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

/// Runs the large step; on a route with a change, between two runs of the small one.
void check_large_step(Workspace& space, const Plan& small, const Plan& large, const Cell& cell) {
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

CELL(driver, large_kernel,
     matrix(kernel_field_axis, path_axis, route_axis).checks(rule::update_is_true)) {
  Workspace space;
  Mirror& out = space.memory("device", "output", 2 * sizeof(LaunchReport));
  const KernelCase step = cell[kernel_field_axis].value;
  check_large_step(space, {step(out, false)}, {step(out, true)}, cell);
}

CELL(driver, large_shared_memory, matrix(path_axis, route_axis).checks(rule::update_is_true)) {
  constexpr int bytes = 65536 + 1024;
  int most = 0;
  CU_OK(DeviceGetAttribute(&most, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                           raw::device()));
  if (most < bytes) GTEST_SKIP() << "needs 65 KiB of shared memory: the device does not have it";
  constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  CUfunction function = raw::Kernel{"report_shape", {}}.typed().func;
  int usual = 0;
  CU_OK(FuncGetAttribute(&usual, limit, function));
  CU_OK(FuncSetAttribute(function, limit, bytes));
  after_cell([function, usual] { CU_OK(FuncSetAttribute(function, limit, usual)); });

  Workspace space;
  Mirror& out = space.memory("device", "output", 2 * sizeof(LaunchReport));
  const auto step = [&](bool large) { return shaped(out, large, {1, 1, 1}, {1, 1, 1}, bytes); };
  check_large_step(space, {step(false)}, {step(true)}, cell);
}

// cuStreamBatchMemOp takes fewer than 256 operations, and an update keeps their count.
CELL(driver, large_batch,
     matrix(path_axis, route_axis)
         .omit(path_axis.is("if"), "a body cannot hold it")
         .checks(rule::update_is_true)) {
  constexpr std::size_t bytes = 255 * sizeof(std::uint32_t);
  Workspace space;
  Mirror& out = space.memory("device", "output", 2 * bytes);
  check_large_step(space, {space.write(Writer::batch, {out}, {out}, bytes, 0)},
                   {space.write(Writer::batch, {out, 8}, {out}, bytes, 1)}, cell);
}

}  // namespace
}  // namespace cts::scale
