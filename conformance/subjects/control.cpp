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
      const testing::TestPartResult& part = results.GetTestPartResult(index);
      std::string_view text = part.summary();
      if (text.starts_with("Failed\n")) text.remove_prefix(text.find('\n') + 1);
      if (part.failed()) return std::string{text};
    }
  }
  return {};
}

}  // namespace cts
