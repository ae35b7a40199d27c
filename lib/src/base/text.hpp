// Building messages. g++ 12 has no <format>, and the library depends on nothing.
#pragma once

#include <cuda.h>

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <graphlet/kernel.hpp>
#include <string>
#include <string_view>

namespace graphlet::detail {

struct Hex {
  std::uint64_t value;
};

inline Hex hex(const void* pointer) { return {reinterpret_cast<std::uintptr_t>(pointer)}; }

inline void append(std::string& text, std::string_view part) { text += part; }

template <std::integral Number>
void append(std::string& text, Number number) {
  text += std::to_string(number);
}

inline void append(std::string& text, Hex number) {
  std::array<char, 16> digits{};
  text += "0x";
  text.append(digits.data(),
              std::to_chars(digits.data(), digits.data() + digits.size(), number.value, 16).ptr);
}

inline void append(std::string& text, const Dim3& size) {
  text += std::to_string(size.x) + "x" + std::to_string(size.y) + "x" + std::to_string(size.z);
}

/// "1 node", "2 nodes".
struct Counted {
  std::size_t count;
  const char* noun;
};

inline void append(std::string& text, Counted things) {
  text += std::to_string(things.count) + " " + things.noun + (things.count == 1 ? "" : "s");
}

template <class... Parts>
[[gnu::cold, gnu::noinline]] std::string cat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

/// "12.3" for 12030.
inline std::string version_text(int version) {
  return cat(version / 1000, ".", version % 1000 / 10);
}

/// "a kernel", "an event".
inline std::string one(std::string_view noun) {
  return cat(noun.find_first_of("aeiou") == 0 ? "an " : "a ", noun);
}

/// What `describe` makes of each entry, with commas between.
std::string joined(const auto& list, auto describe) {
  std::string text;
  for (const auto& entry : list) text += (text.empty() ? "" : ", ") + describe(entry);
  return text;
}

}  // namespace graphlet::detail
