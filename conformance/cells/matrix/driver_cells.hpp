// Which cells of the matrix the bare driver runs too.
#pragma once

#include "harness/paths.hpp"
#include "subjects/subjects.hpp"

namespace cts {

/// `cells` through the library, again on the bare driver by typed and by generic calls, and
/// again through each Python library.
[[nodiscard]] Matrix also_on_driver(const Matrix& cells);
/// The same for cells with a path. Paths that differ from another in one argument or one call are
/// crossed pairwise there.
[[nodiscard]] Matrix also_on_driver_by_path(const Matrix& cells);

/// True for generic cells on a path that captures the work.
[[nodiscard]] Predicate captured_generically();

inline constexpr std::string_view same_as_typed = "it would make the calls of via=typed";
inline constexpr std::string_view library_route = "only the library has this route";
inline constexpr std::string_view only_generic = "CUDA has no typed call for it";

}  // namespace cts
