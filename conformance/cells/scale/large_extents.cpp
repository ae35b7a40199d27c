// Copies and memsets with one field past what an integer of 8, 16, 24 or 32 bits holds.
#include <algorithm>
#include <tuple>

#include "cells/scale/large_memory.hpp"
#include "cells/scale/probes.hpp"
#include "cells/scale/workspace.hpp"

namespace cts::scale {
namespace {

constexpr std::size_t mib = std::size_t{1} << 20;

struct Mover {
  std::string_view name;
  unsigned element = 0;  ///< Of a memset.
  std::string_view src = "device";
  std::string_view dst = "device";
};

const Axis<Mover> mover_axis{"node",
                             {{"copy"},
                              {"upload", 0, "pinned", "device"},
                              {"download", 0, "device", "pinned"},
                              {"memset8", 1},
                              {"memset16", 2},
                              {"memset32", 4}}};

/// A field of the box, or of both its operands, in a box of that many dimensions.
struct Field {
  std::string_view name;
  int dimensions;
  std::size_t Box::* extent;
  std::size_t Operand::* member = nullptr;
  int most_bits = 16;  ///< Short of 32, which has cells of its own.
  bool of_memset = true;
};

const Axis<Field> field_axis{"field",
                             {{"width", 1, &Box::width, nullptr, 24},
                              {"address", 1, nullptr, &Operand::base, 24},
                              {"x", 1, nullptr, &Operand::x, 24, false},
                              {"row_width", 2, &Box::width},
                              {"height", 2, &Box::height},
                              {"pitch", 2, nullptr, &Operand::pitch, 24},
                              {"y", 2, nullptr, &Operand::y, 16, false},
                              {"depth", 3, &Box::depth, nullptr, 16, false},
                              {"z", 3, nullptr, &Operand::z, 16, false},
                              {"slice_height", 3, nullptr, &Operand::rows, 16, false}}};

const Axis<Named<int>> bits_axis{"past_bits", {{"8", 8}, {"16", 16}, {"24", 24}}};

/// One case: a field of a node, and the memory that it works on.
struct Extents {
  const Mover& mover;
  const Field& field;
  int bits;
  Operand src, dst;

  [[nodiscard]] bool is_huge() const { return bits == 32; }

  /// An update cannot change a shape of several rows. Of such a copy it can change nothing.
  [[nodiscard]] bool keeps_shape(Route route) const {
    return field.dimensions > 1 && (route == Route::update_node || route == Route::update_whole);
  }

  void grow(Operand& operand, std::size_t more) const {
    if (field.member == nullptr || (is_huge() && operand.memory.tag == CU_MEMORYTYPE_HOST)) return;
    if (is_huge() && field.member != &Operand::base) {
      // No pitch may pass 31 bits, so it is a product that passes 32.
      operand.pitch = field.member == &Operand::pitch ? 1024 * mib + more
                      : field.member == &Operand::z   ? 256
                                                      : 65536 + more;
      if (field.member == &Operand::z) operand.rows = 256;
      if (field.member != &Operand::pitch) operand.*field.member = 65536 + more;
    } else {
      operand.*field.member += (std::size_t{1} << bits) + more;
    }
  }

  [[nodiscard]] Box box(bool large) const {
    const std::size_t unit = std::max(mover.element, 1U);
    Box box{.width = 3 * unit, .src = src, .dst = dst, .element = mover.element};
    box.value = (large ? 0xA1B2C3D4 : 0x15263748) >> (32 - (8 * unit));
    if (field.dimensions > 1) box.height = is_huge() && field.member == &Operand::pitch ? 5 : 2;
    if (field.dimensions > 2) box.depth = 2;
    if (large && field.extent != nullptr) {
      const std::size_t mark = std::size_t{1} << bits;
      // Past 16 bits it is the bytes that pass the mark, and not the elements.
      box.*field.extent = field.extent != &Box::width ? mark + 77
                          : bits <= 16                ? (mark + 77) * unit
                                                      : mark + (77 * unit);
      if (is_huge()) box.value = 0;  // Which costs the reference driver no memory.
    }
    if (large) {
      grow(box.src, 76);
      grow(box.dst, 88);
    }
    for (Operand* const operand : {&box.src, &box.dst}) {
      if (operand->pitch == 0 && (field.dimensions > 1 || operand->x > 0)) {
        operand->pitch = operand->x + box.width + (operand == &box.src ? 4 : 8);
      }
      if (operand->rows == 0 && field.dimensions > 2) operand->rows = box.height + 1;
    }
    return box;
  }
};

Plan plan_of(const Box& box) {
  const raw::Place dst = box.dst.memory.plus(box.dst.base);
  if (box.element != 0) {
    auto fill = std::make_shared<raw::Fill>(dst, box.value, box.element, box.width / box.element);
    fill->pitch = box.dst.pitch;
    fill->height = box.height;
    return {{fill}};
  }
  auto copy = std::make_shared<raw::Copy>(dst, box.src.memory.plus(box.src.base), box.width);
  std::tie(copy->Height, copy->Depth) = std::tie(box.height, box.depth);
  std::tie(copy->srcXInBytes, copy->srcY, copy->srcZ, copy->srcPitch, copy->srcHeight) =
      std::tie(box.src.x, box.src.y, box.src.z, box.src.pitch, box.src.rows);
  std::tie(copy->dstXInBytes, copy->dstY, copy->dstZ, copy->dstPitch, copy->dstHeight) =
      std::tie(box.dst.x, box.dst.y, box.dst.z, box.dst.pitch, box.dst.rows);
  return {{copy}};
}

/// Runs the large box; on a route with a change, between two runs of a small one.
void check_extents(const Extents& extents, Path path, Route route) {
  const Workspace space;
  const Box large = extents.box(true);
  Box other = extents.box(false);
  if (extents.keeps_shape(route)) {
    other = large;
    other.dst.base += 4;
    other.value ^= 0x55;
  }
  Box now = route == Route::replay ? large : other;
  Instance instance{plan_of(now), path, route};
  const auto expect_right = [&](const char* when) {
    EXPECT_EQ(probe(now, space.stream(), [&] { instance.launch(space.stream()); }), "") << when;
  };
  expect_right("in the first launch");
  if (route == Route::replay) return;
  for (const Box& next : {large, other}) {
    const CUresult result = instance.try_change(plan_of(next));
    // A memset of one row may be refused a size that its resources do not serve.
    if (next.element == 0 || next.width == now.width) graphlet::check(result, "update the node");
    if (result == CUDA_SUCCESS) now = next;
    expect_right(result == CUDA_SUCCESS ? "after a change" : "after a refused update");
  }
}

bool applies(const Mover& mover, const Field& field, Route route) {
  return mover.element != 0
             ? field.of_memset
             : field.dimensions == 1 || route == Route::replay || route == Route::edit;
}

/// Memory for an operand of up to 24 bits.
Operand lasting_operand(std::string_view kind, std::string_view label) {
  return {lasting_memory(kind, kind == "device" ? label : "large", 17 * mib), 256};
}

CELL(driver, large_extent,
     matrix(mover_axis, field_axis, bits_axis, path_axis, route_axis)
         .omit(when([](const Cell& cell) {
                 return !applies(cell[mover_axis], cell[field_axis], cell[route_axis].value);
               }),
               "the node has no such field, or an update cannot change it")
         .omit(when([](const Cell& cell) {
                 return cell[bits_axis].value > cell[field_axis].most_bits;
               }),
               "that would take too much time or memory")
         .omit(!bits_axis.is("16") && !path_axis.is("typed"), "one mark is crossed with the paths")
         .checks(rule::update_is_true)) {
  const Mover& mover = cell[mover_axis];
  check_extents(
      {mover, cell[field_axis], cell[bits_axis].value, lasting_operand(mover.src, "large input"),
       lasting_operand(mover.dst, "large output")},
      cell[path_axis].value, cell[route_axis].value);
}

using DeviceMemory = raw::Owned<CUdeviceptr, &graphlet::Driver::MemFree>;

void check_past_32_bits(CUdeviceptr memory, Path path) {
  const auto operand = [&](std::string_view kind, std::size_t base) {
    return kind == "device" ? Operand{{CU_MEMORYTYPE_DEVICE, memory}, base}
                            : lasting_operand(kind, "");
  };
  for (const Mover& mover : mover_axis.entries()) {
    for (const Field& field : field_axis.entries()) {
      const bool fits = field.member != nullptr ? field.member != &Operand::x
                                                : field.name == "width" && mover.element != 0;
      for (const auto& [route_name, route] : route_axis.entries()) {
        if (!fits || !applies(mover, field, route)) continue;
        SCOPED_TRACE(testing::Message{} << mover.name << ", " << field.name << ", " << route_name);
        check_extents({mover, field, 32, operand(mover.src, 64 * mib), operand(mover.dst, 256)},
                      path, route);
      }
    }
  }
}

const Axis<Named<bool>> captured_axis{"path", {{"explicit", false}, {"capture", true}}};

// Two cells with many cases each, so that few workers hold such memory at once.
CELL(driver, past_32_bits, matrix(captured_axis).checks(rule::update_is_true)) {
  constexpr std::size_t bytes = (4096 + 128) * mib;
  if (const std::string lack = lacks_free_memory(bytes); !lack.empty()) GTEST_SKIP() << lack;
  DeviceMemory memory;
  CU_OK(MemAlloc(memory.out(), bytes));
  for (const PathEntry& path : path_axis.entries()) {
    if ((path.value == Path::capture) != cell[captured_axis].value) continue;
    SCOPED_TRACE(path.name);
    if (std::ranges::all_of(path.needs, has)) check_past_32_bits(memory, path.value);
  }
}

CELL(driver, copy_width_past_32_bits, matrix().checks(rule::update_is_true)) {
  constexpr std::size_t half = (4096 + 2) * mib;
  if (const std::string lack = lacks_free_memory(2 * half); !lack.empty()) GTEST_SKIP() << lack;
  DeviceMemory memory;
  CU_OK(MemAlloc(memory.out(), 2 * half));
  const raw::Place place{CU_MEMORYTYPE_DEVICE, memory};
  const Extents extents{
      mover_axis.entries().front(), field_axis.entries().front(), 32, {place, half}, {place, 256}};
  for (const auto& [route_name, route] : route_axis.entries()) {
    SCOPED_TRACE(route_name);
    check_extents(extents, route == Route::update_whole ? Path::capture : Path::typed, route);
  }
}

}  // namespace
}  // namespace cts::scale
