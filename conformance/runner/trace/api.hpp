// What the CUDA headers and the suite's kernels declare, as data. So one piece of code records,
// replays and prints every call, and a new entry point needs no code of its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cts::trace {

/// Every parameter of the API is an integer or a pointer, and on Linux each has a register or 8
/// bytes of the stack. So this one signature can call them all.
using Word = std::uint64_t;
using Words = std::array<Word, 12>;
using AnyFunction = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

/// What a type is, once its stars are taken off.
enum class Basic : char {
  none,  ///< void
  character,
  natural,
  integer,
  real,
  enumeration,
  address,  ///< CUdeviceptr
  handle,
  callback,
  structure,
};

/// A function's parameter, or a structure's member. That of an inner one is named `outer.inner`.
struct Member {
  const char* owner;
  const char* name;
  const char* type;  ///< Without stars or const.
  Basic basic;
  int stars;
  bool constant;
  std::size_t type_size;
  std::size_t offset;  ///< Parameters lie 8 bytes apart.
  std::size_t size;    ///< Of all of it, if it is an array.

  /// As "const CUgraphNode*".
  [[nodiscard]] std::string type_text() const;
  /// The name after the last dot.
  [[nodiscard]] std::string_view leaf() const;
};

struct Function {
  const char* name;
  int version;
  const char* symbol;    ///< What cuda.h declares with this signature, or empty.
  const char* spelling;  ///< How a program names that symbol.

  [[nodiscard]] std::span<const Member> parameters() const;
};

/// Throws if the headers have no such signature.
[[nodiscard]] const Function& function_named(std::string_view name, int version);

/// The sizes of the parameters of one of the suite's kernels, which a launch does not tell.
[[nodiscard]] std::optional<std::span<const std::size_t>> kernel_layout(std::string_view name);

struct SourceFile {
  const char* name;
  const char* text;
};

/// What the suite's kernels are compiled from.
[[nodiscard]] std::span<const SourceFile> kernel_sources();

[[nodiscard]] std::span<const Member> members_of(std::string_view structure);

/// The name of a value of an enumeration, or nothing.
[[nodiscard]] std::string enumerator(std::string_view type, std::uint64_t value);

/// The same, or else the names of its bits joined by `|`, or nothing.
[[nodiscard]] std::string flag_names(std::string_view type, std::uint64_t value);

/// As "CUDA_ERROR_INVALID_VALUE". It needs no driver.
[[nodiscard]] std::string result_text(int result);

}  // namespace cts::trace
