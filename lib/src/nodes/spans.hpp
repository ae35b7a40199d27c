// What the kinds that name memory have in common.
#pragma once

#include <graphlet/memory.hpp>

#include "base/refusal.hpp"
#include "resources/bundle.hpp"

namespace graphlet::detail {

/// a * b + c, or `whole` if that overflows.
inline std::size_t reach(std::size_t a, std::size_t b, std::size_t c) {
  std::size_t result = 0;
  return __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result)
             ? whole
             : result;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_overrun(const Span& span,
                                                                  std::size_t needed,
                                                                  const char* role,
                                                                  const Action& action) {
  action.fail("it overruns its ", role, ": it needs ", needed == whole ? "too many" : cat(needed),
              " bytes", span.size() == whole ? "" : cat(", and the span has ", span.size()));
}

/// The driver lets work overrun pageable and mapped memory, and knows nothing of subspans.
inline void check_fits(const Span& span, std::size_t needed, const char* role,
                       const Action& action) {
  if (span.address() == 0) action.fail("its ", role, " is empty or was moved from");
  require_unsealed(span.owner());
  if (needed > span.size() || needed == whole) refuse_overrun(span, needed, role, action);
}

inline void check_fits_on_gpu(const Span& span, std::size_t needed, const char* role,
                              const Action& action) {
  check_fits(span, needed, role, action);
  if (span.memory() == Memory::pageable) {
    action.advise("Use pinned memory.", "its ", role, " is pageable memory");
  }
}

inline std::string place(const Span& span) {
  return cat(name(span.memory()), " ", Hex{span.address()});
}

// Most edits change only values, and counting shares in the resources would cost more than all the
// rest. So an edit is tried on a draft, and if that is alike, only its values are copied.

/// Whether two use the same resource in the same way.
inline bool alike(const Span& a, const Span& b) {
  return a.owner() == b.owner() && a.memory() == b.memory();
}

/// A draft takes no share in the memory, so it must not outlive what it was made from.
inline Span draft(const Span& span) {
  return {span.address(), span.size(), span.memory(), Owner{Owner{}, span.owner().get()}};
}

}  // namespace graphlet::detail
