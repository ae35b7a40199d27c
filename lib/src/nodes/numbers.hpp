// The numbers in a node's parameters, apart from the resources that they refer to. Most edits
// change only numbers, and to count shares in the resources would cost more than all the rest.
#pragma once

#include "resources/access.hpp"

namespace graphlet::detail {

// Whether two use the same resources in the same way.

inline bool alike(const Span& a, const Span& b) {
  return a.owner() == b.owner() && a.memory() == b.memory();
}
inline bool alike(const Operand& a, const Operand& b) {
  return alike(a.span, b.span) && a.array.owner() == b.array.owner() && a.tag == b.tag;
}
inline bool alike(const Memcpy& a, const Memcpy& b) {
  return alike(a.src, b.src) && alike(a.dst, b.dst);
}
inline bool alike(const Memset& a, const Memset& b) { return alike(a.dst, b.dst); }

// Assignment, between two that have the same resources. Here and below the fields are bound by
// position, so that a new one cannot be forgotten.

inline void copy_numbers(const Operand& from, Operand& to) {
  const auto& [span, array, x, y, z, pitch, rows, tag] = from;
  Access::copy_range(span, to.span);
  to.x = x;
  to.y = y;
  to.z = z;
  to.pitch = pitch;
  to.rows = rows;
  to.tag = tag;
}

inline void copy_numbers(const Memcpy& from, Memcpy& to) {
  const auto& [dst, src, size, height, depth] = from;
  copy_numbers(dst, to.dst);
  copy_numbers(src, to.src);
  to.size = size;
  to.height = height;
  to.depth = depth;
}

inline void copy_numbers(const Memset& from, Memset& to) {
  const auto& [dst, value, element_size, width, height, pitch] = from;
  Access::copy_range(dst, to.dst);
  to.value = value;
  to.element_size = element_size;
  to.width = width;
  to.height = height;
  to.pitch = pitch;
}

/// Follows an Edit::numbers, which in a kernel is of its arguments.
inline void copy_numbers(const Params& from, Params& to) {
  if (const auto* kernel = std::get_if<Kernel>(&from)) {
    Argument* target = std::get<Kernel>(to).args.data();
    for (const Argument& argument : kernel->args) Access::copy_bytes(argument, *target++);
  } else if (const auto* copy = std::get_if<Memcpy>(&from)) {
    copy_numbers(*copy, std::get<Memcpy>(to));
  } else {
    copy_numbers(std::get<Memset>(from), std::get<Memset>(to));
  }
}

// A draft takes no share in the memory that it names, so it must not outlive what it was made from.

inline Span draft(const Span& span) {
  return {span.address(), span.size(), span.memory(), Owner{Owner{}, span.owner().get()}};
}

inline Operand draft(const Operand& side) {
  Operand made{draft(side.span)};
  if (side.array) [[unlikely]] {
    made.array = side.array;
  }
  copy_numbers(side, made);
  return made;
}

/// As patched().
inline Memcpy draft(const Memcpy& copy, const Memcpy::Patch& patch) {
  const auto& [dst, src, size, height, depth] = patch;
  return {draft(dst ? *dst : copy.dst), draft(src ? *src : copy.src), size.value_or(copy.size),
          height.value_or(copy.height), depth.value_or(copy.depth)};
}

inline Memset draft(const Memset& fill, const Memset::Patch& patch) {
  const auto& [dst, value, element_size, width, height, pitch] = patch;
  return {draft(dst ? *dst : fill.dst),
          value.value_or(fill.value),
          element_size.value_or(fill.element_size),
          width.value_or(fill.width),
          height.value_or(fill.height),
          pitch.value_or(fill.pitch)};
}

}  // namespace graphlet::detail
