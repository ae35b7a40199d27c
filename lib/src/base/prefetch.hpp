#pragma once

#include <cstddef>

namespace graphlet::detail {

/// How many steps ahead a loop over records asks for them.
inline constexpr std::size_t lookahead = 8;

/// Starts to bring an object, or the place for one, into the cache. After a launch all records are
/// cold, and one that is asked for before a driver call has arrived when that returns.
template <class T>
void prefetch(const T* object) {
  constexpr std::size_t cache_line = 64;
  for (std::size_t at = 0; at < sizeof(T); at += cache_line) {
    __builtin_prefetch(reinterpret_cast<const char*>(object) + at, 1);
  }
}

}  // namespace graphlet::detail
