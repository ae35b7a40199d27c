// The axis `via`, which names the subject of a cell. A cell without it goes through the library.
#pragma once

#include <memory>
#include <string>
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
/// The Python libraries. A run takes the cells of one, or of none.
extern const Axis<SubjectType> via_python;
}  // namespace axis

[[nodiscard]] std::shared_ptr<Subject> new_subject(const Cell& cell);

/// A cell's Python library as --subject spells it, such as "cuda-core". Empty for other cells.
[[nodiscard]] std::string subject_of(std::string_view cell);

/// Until it is called with null, cells of a Python library get this subject instead.
void replace_python_subjects(const SubjectType* replacement);

/// True for cells that meet the driver without the library's repairs: bare, or through Python.
[[nodiscard]] Predicate on_driver();
[[nodiscard]] Predicate via_python();
[[nodiscard]] Predicate via_typed();
[[nodiscard]] Predicate via_generic();

}  // namespace cts
