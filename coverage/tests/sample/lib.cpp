#include "lib.hpp"

#include <cstdlib>
#include <stdexcept>

int sign(int value) {
  if (value < 0) {  // both_ways
    return -1;      // negative
  }
  if (value == 0) {  // one_way
    return 0;        // never
  }
  return 1;  // positive
}

int parse(const std::string& text) {
  try {
    const std::string trimmed = text.substr(1);  // may_throw
    return std::stoi(trimmed);
  } catch (const std::invalid_argument&) {  // handler
    if (text.empty()) return -2;            // in_handler
    return -1;
  }
}

int sum_to(int last) {
  if (last < 0) std::abort();  // LCOV_EXCL_LINE: excluded, as "</code><script>alert(1)</script>"
  int sum = 0;
  for (int i = 1; i <= last; ++i) {
    sum += i;  // loop
  }
  return sum;
}
