#include "subjects/subjects.hpp"

#include <algorithm>

#include "subjects/bridge/subject.hpp"
#include "subjects/driver/subject.hpp"
#include "subjects/library/subject.hpp"

namespace cts {
namespace {

const SubjectType* replacement_for_python = nullptr;

}  // namespace

const Axis<SubjectType> axis::via{
    "via",
    {
        {"typed", [] { return raw::new_subject(raw::Calls::typed); }},
        {"generic", [] { return raw::new_subject(raw::Calls::generic); }},
    }};

// Each name is that of a folder here, with an adapter.py.
const Axis<SubjectType> axis::via_python{"via", {{"cuda_core", bridge::new_subject}}};

std::shared_ptr<Subject> new_subject(const Cell& cell) {
  if (cell.has(axis::via_python)) {
    return (replacement_for_python != nullptr ? *replacement_for_python : cell[axis::via_python])
        .make();
  }
  return cell.has(axis::via) ? cell[axis::via].make() : library::new_subject();
}

std::string subject_of(std::string_view cell) {
  const std::string_view last = cell.substr(cell.rfind('/') + 1);
  for (const SubjectType& type : axis::via_python.entries()) {
    if (!last.starts_with("via=") || last.substr(4) != type.name) continue;
    std::string name{type.name};
    std::ranges::replace(name, '_', '-');
    return name;
  }
  return {};
}

void replace_python_subjects(const SubjectType* replacement) {
  replacement_for_python = replacement;
}

Predicate on_driver() {
  return when([](const Cell& cell) { return cell.has(axis::via) || cell.has(axis::via_python); });
}

Predicate via_python() {
  return when([](const Cell& cell) { return cell.has(axis::via_python); });
}

Predicate via_typed() { return on_driver() && !via_python() && axis::via.is("typed"); }

Predicate via_generic() { return on_driver() && !via_python() && axis::via.is("generic"); }

}  // namespace cts
