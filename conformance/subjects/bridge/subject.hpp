// A Python graph library as a subject. Each operation is a method of the library's adapter.py.
#pragma once

#include <memory>

#include "harness/subject.hpp"

namespace cts::bridge {

/// Of the library that start() has loaded.
[[nodiscard]] std::shared_ptr<Subject> new_subject();

}  // namespace cts::bridge
