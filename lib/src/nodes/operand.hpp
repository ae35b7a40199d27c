// One side of a copy.
#pragma once

#include <tuple>

#include "nodes/ops.hpp"
#include "nodes/spans.hpp"

namespace graphlet::detail {

// The layout that the driver is given. The record keeps a 0, so that it follows later edits.

inline std::size_t pitch_of(const Operand& side, const Memcpy& copy) {
  const bool one_row = (side.y | side.z) == 0 && copy.height == 1 && copy.depth == 1;
  return side.pitch != 0 || one_row || side.array ? side.pitch : reach(1, side.x, copy.size);
}
inline std::size_t rows_of(const Operand& side, const Memcpy& copy) {
  const bool one_slice = side.z == 0 && copy.depth == 1;
  return side.rows != 0 || one_slice || side.array ? side.rows : reach(1, side.y, copy.height);
}
/// How far into its span the copy reaches.
inline std::size_t extent(const Operand& side, const Memcpy& copy) {
  const std::size_t last_row = reach(reach(1, side.z, copy.depth - 1), rows_of(side, copy),
                                     reach(1, side.y, copy.height - 1));
  return reach(last_row, pitch_of(side, copy), reach(1, side.x, copy.size));
}

inline bool is_plain(const Operand& side) {
  return !side.array && (side.x | side.y | side.z | side.pitch | side.rows) == 0;
}

/// An executable refuses a change of tag, so the old one stays if it can.
inline Tag choose_tag(const Operand& side, const Operand* previous) {
  if (side.array) return Tag::array;
  const Memory memory = side.memory();
  const Tag natural = is_host(memory) ? Tag::host : Tag::device;
  if (previous == nullptr) return natural;
  const bool fits =
      previous->tag == Tag::unified ||
      (previous->tag == Tag::host && memory == Memory::managed && previous->memory() == memory) ||
      (previous->tag == Tag::device && is_host(previous->memory()) && memory != Memory::pageable);
  return fits ? previous->tag : natural;
}

inline void prepare_operand(Operand& side, const Operand* previous, const Memcpy& copy,
                            const char* role, const Action& action) {
  if (side.tag == Tag::automatic) side.tag = choose_tag(side, previous);
  if ((side.tag == Tag::array) != static_cast<bool>(side.array)) {
    action.fail("the tag of its ", role, " does not fit ", name(side.memory()), " memory");
  }
  if (!side.array) check_fits(side.span, extent(side, copy), role, action);
}

/// The fields of CUDA_MEMCPY3D for one side, which have another name on each.
template <class HostPointer>
struct RawOperand {
  std::size_t &x, &y, &z;
  CUmemorytype& type;
  HostPointer& host;
  CUdeviceptr& device;
  CUarray& array;
  std::size_t &pitch, &rows;

  void encode(const Operand& side, const Memcpy& copy) const {
    x = side.x;
    y = side.y;
    z = side.z;
    type = side.tag == Tag::host      ? CU_MEMORYTYPE_HOST
           : side.tag == Tag::array   ? CU_MEMORYTYPE_ARRAY
           : side.tag == Tag::unified ? CU_MEMORYTYPE_UNIFIED
                                      : CU_MEMORYTYPE_DEVICE;
    host = side.tag == Tag::host ? reinterpret_cast<void*>(side.span.address()) : nullptr;
    device = side.tag == Tag::host || side.tag == Tag::array ? 0 : side.span.address();
    array = side.tag == Tag::array ? side.array.handle() : nullptr;
    pitch = pitch_of(side, copy);
    rows = rows_of(side, copy);
  }

  [[nodiscard]] Operand decode(const Reader& reader, const Operand& before,
                               const Memcpy& copy) const {
    Operand side = Operand{}.at(x, y, z).pitched(pitch, rows);
    side.tag = type == CU_MEMORYTYPE_HOST      ? Tag::host
               : type == CU_MEMORYTYPE_ARRAY   ? Tag::array
               : type == CU_MEMORYTYPE_UNIFIED ? Tag::unified
                                               : Tag::device;
    const CUdeviceptr address =
        side.tag == Tag::host ? reinterpret_cast<CUdeviceptr>(host) : device;
    if (side.tag == Tag::array) {
      side.array = recognise(array, &before.array);
    } else {
      side.span = side.tag == Tag::device
                      ? reader.gpu_memory(address, extent(side, copy), &before.span)
                      : reader.memory(address, extent(side, copy), &before.span);
    }
    return side;
  }
};

inline RawOperand<const void*> source_of(CUDA_MEMCPY3D& raw) {
  return {raw.srcXInBytes, raw.srcY,     raw.srcZ,     raw.srcMemoryType, raw.srcHost,
          raw.srcDevice,   raw.srcArray, raw.srcPitch, raw.srcHeight};
}
inline RawOperand<void*> destination_of(CUDA_MEMCPY3D& raw) {
  return {raw.dstXInBytes, raw.dstY,     raw.dstZ,     raw.dstMemoryType, raw.dstHost,
          raw.dstDevice,   raw.dstArray, raw.dstPitch, raw.dstHeight};
}

inline std::string place(const Operand& side, const Memcpy& copy) {
  std::string text = side.array ? cat("array ", hex(side.array.handle())) : place(side.span);
  if ((side.x | side.y | side.z) != 0)
    text += cat(" at (", side.x, ", ", side.y, ", ", side.z, ")");
  const std::size_t pitch = pitch_of(side, copy);
  if (pitch != 0 && pitch != whole) text += cat(" pitch ", pitch);
  if (side.tag == Tag::unified) text += " (unified)";
  return text;
}

/// 0 for the packed and planar formats.
inline std::size_t channel_size(CUarray_format format) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
      return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
      return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
      return 4;
    default:
      return 0;
  }
}

inline Refusal explain_operand(const Operand& side, const char* role, const Memcpy& copy) {
  if (side.array) {
    const Array::Shape shape = side.array.shape();
    const std::size_t row = channel_size(shape.format) * shape.channels * shape.width;
    const bool inside = side.x + copy.size <= row &&
                        side.y + copy.height <= std::max<std::size_t>(shape.height, 1) &&
                        side.z + copy.depth <= std::max<std::size_t>(shape.depth, 1);
    if (row == 0 || inside) return {};
    return {cat("it overruns its ", role, ", an array of ", shape.width, "x", shape.height, "x",
                shape.depth, " elements")};
  }
  if (side.pitch != 0 && side.x + copy.size > side.pitch) {
    return {cat("its ", role, "'s pitch of ", side.pitch, " is less than the ", side.x + copy.size,
                " bytes that a row reaches")};
  }
  if (side.rows != 0 && side.y + copy.height > side.rows) {
    return {cat("its ", role, "'s slices of ", Counted{side.rows, "row"}, " are less than the ",
                side.y + copy.height, " that it reaches")};
  }
  if (side.tag == Tag::device && side.memory() == Memory::pageable) {
    return {cat("its ", role, " is pageable memory tagged as device memory")};
  }
  return {};
}

inline Refusal explain_operand_change(const Operand& from, const Operand& to, const char* role) {
  // The types of one family can replace one another.
  const auto family = [](Memory memory) {
    if (memory == Memory::vmm) return Memory::pool;
    const bool apart = memory == Memory::pool || memory == Memory::graph || memory == Memory::array;
    return apart ? memory : Memory::device;
  };
  if (family(from.memory()) == family(to.memory()) && from.tag == to.tag) return {};
  if (from.memory() == to.memory()) {
    return {cat("the tag of its ", role, " changes"), "Keep the tag, or allow a rebuild."};
  }
  return {cat("its ", role, " changes from ", name(from.memory()), " to ", name(to.memory()),
              " memory"),
          cat("Use ", name(from.memory()), " memory, or allow a rebuild.")};
}

/// Between pageable and GPU memory under the unified tag, the update succeeds and the launch
/// faults. So it does from any memory and under any tag, if the other operand is managed.
inline Refusal unsafe_operand_change(const Operand& from, Memory first, const Operand& to,
                                     const char* role, bool other_is_managed) {
  if (!other_is_managed && (from.tag != Tag::unified || to.tag != Tag::unified)) return {};
  const auto on_gpu = [&](Memory memory) {
    if (other_is_managed) return memory != Memory::pageable;
    return memory == Memory::device || memory == Memory::managed || memory == Memory::global ||
           memory == Memory::pitched;
  };
  const Memory now = to.memory();
  for (const Memory was : {from.memory(), first}) {
    if ((now == Memory::pageable && on_gpu(was)) || (was == Memory::pageable && on_gpu(now))) {
      return unsupported(cat("its ", role, " changes from ", name(was), " to ", name(now),
                             " memory", was == from.memory() ? "" : " since it was instantiated",
                             ", which the driver accepts and then copies wrongly"),
                         "Edit the graph and allow a rebuild.");
    }
  }
  return {};
}

inline bool alike(const Operand& a, const Operand& b) {
  return alike(a.span, b.span) && a.array.owner() == b.array.owner() && a.tag == b.tag;
}

/// Binds the fields by position, so that a new one cannot be forgotten.
inline void copy_values(const Operand& from, Operand& to) {
  const auto& [span, array, x, y, z, pitch, rows, tag] = from;
  Access::copy_range(span, to.span);
  std::tie(to.x, to.y, to.z, to.pitch, to.rows, to.tag) = std::tie(x, y, z, pitch, rows, tag);
}

inline Operand draft(const Operand& side) {
  Operand made{draft(side.span)};
  if (side.array) [[unlikely]] {
    made.array = side.array;
  }
  copy_values(side, made);
  return made;
}

}  // namespace graphlet::detail
