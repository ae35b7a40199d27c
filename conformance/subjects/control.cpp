#include "subjects/control.hpp"

#include <gtest/gtest-spi.h>

#include <exception>

#include "subjects/subjects.hpp"

namespace cts {

std::string failure_on_bare_driver(const std::function<void()>& body) {
  for (const SubjectType& calls : axis::via.entries()) {
    testing::TestPartResultArray results;
    {
      const testing::ScopedFakeTestPartResultReporter reporter{&results};
      replace_python_subjects(&calls);
      try {
        body();
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
      replace_python_subjects(nullptr);
    }
    for (int index = 0; index < results.size(); ++index) {
      if (const auto& part = results.GetTestPartResult(index); part.failed()) return part.summary();
    }
  }
  return {};
}

}  // namespace cts
