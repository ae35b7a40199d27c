#include "subjects/subjects.hpp"

#include "subjects/driver/subject.hpp"
#include "subjects/library/subject.hpp"

namespace cts {

const Axis<SubjectType> axis::via{
    "via",
    {
        {"typed", [] { return raw::new_subject(raw::Calls::typed); }},
        {"generic", [] { return raw::new_subject(raw::Calls::generic); }},
    }};

std::shared_ptr<Subject> new_subject(const Cell& cell) {
  return cell.has(axis::via) ? cell[axis::via].make() : library::new_subject();
}

Predicate on_driver() {
  return when([](const Cell& cell) { return cell.has(axis::via); });
}

Predicate via_typed() { return on_driver() && axis::via.is("typed"); }

Predicate via_generic() { return on_driver() && axis::via.is("generic"); }

}  // namespace cts
