// The numbers in a node's parameters, apart from the resources that they refer to. Most edits
// change only numbers, and to count shares in the resources would cost more than all the rest.
#pragma once

#include "access.hpp"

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

// Assignment, between two that have the same resources.

inline void copy_numbers(const Operand& from, Operand& to) {
  Access::copy_range(from.span, to.span);
  to.x = from.x;
  to.y = from.y;
  to.z = from.z;
  to.pitch = from.pitch;
  to.rows = from.rows;
  to.tag = from.tag;
}

inline void copy_numbers(const Memcpy& from, Memcpy& to) {
  copy_numbers(from.dst, to.dst);
  copy_numbers(from.src, to.src);
  to.size = from.size;
  to.height = from.height;
  to.depth = from.depth;
}

inline void copy_numbers(const Memset& from, Memset& to) {
  Access::copy_range(from.dst, to.dst);
  to.value = from.value;
  to.element_size = from.element_size;
  to.width = from.width;
  to.height = from.height;
  to.pitch = from.pitch;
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
  return {draft(patch.dst ? *patch.dst : copy.dst), draft(patch.src ? *patch.src : copy.src),
          patch.size.value_or(copy.size), patch.height.value_or(copy.height),
          patch.depth.value_or(copy.depth)};
}

inline Memset draft(const Memset& fill, const Memset::Patch& patch) {
  return {draft(patch.dst ? *patch.dst : fill.dst),
          patch.value.value_or(fill.value),
          patch.element_size.value_or(fill.element_size),
          patch.width.value_or(fill.width),
          patch.height.value_or(fill.height),
          patch.pitch.value_or(fill.pitch)};
}

}  // namespace graphlet::detail
