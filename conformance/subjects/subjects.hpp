// The axis `via`, which names the subject of a cell. A cell without it goes through the library.
#pragma once

#include <memory>
#include <string_view>

#include "harness/matrix.hpp"
#include "harness/subject.hpp"

namespace cts {

struct SubjectType {
  std::string_view name;
  std::shared_ptr<Subject> (*make)();
};

namespace axis {
/// typed and generic, which are both the bare driver.
extern const Axis<SubjectType> via;
}  // namespace axis

[[nodiscard]] std::shared_ptr<Subject> new_subject(const Cell& cell);

/// True for cells on the bare driver, or on it by these calls.
[[nodiscard]] Predicate on_driver();
[[nodiscard]] Predicate via_typed();
[[nodiscard]] Predicate via_generic();

}  // namespace cts
