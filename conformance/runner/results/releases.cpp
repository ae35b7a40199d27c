#include "runner/results/releases.hpp"

#include <fmt/core.h>

#include <optional>
#include <stdexcept>
#include <string>

#include "runner/base/text.hpp"

namespace cts {
namespace {

bool names_a_kind(std::string_view drivers) {
  return drivers == "cuda" || drivers == "reference" || drivers == "other";
}

}  // namespace

Release parse_release(std::string_view text) {
  Release numbers;
  for (const std::string_view part : split(text, '.')) {
    const std::optional<std::size_t> number = whole_number(part);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

bool at_most(Release release, const Release& bound) {
  release.resize(bound.size());
  return release <= bound;
}

void check_drivers(std::string_view drivers) {
  bool valid = names_a_kind(drivers);
  if (const std::size_t dots = drivers.find(".."); dots != std::string_view::npos) {
    const Release low = parse_release(drivers.substr(0, dots));
    const Release high = parse_release(drivers.substr(dots + 2));
    valid = !low.empty() && !high.empty() && at_most(low, high);
  } else if (!valid) {
    valid = !drivers.empty() && drivers.find_first_not_of("0123456789.*?") == std::string::npos;
  }
  if (valid) return;
  throw std::runtime_error{fmt::format(
      "'{}' is not a release (580.*), a range (570..580), cuda, reference, other or *", drivers)};
}

bool covers(std::string_view drivers, const DriverInfo& driver) {
  if (names_a_kind(drivers)) return drivers == driver.kind;
  const std::size_t dots = drivers.find("..");
  if (dots == std::string_view::npos) {
    return glob_matches(drivers, driver.release) ||
           glob_matches(std::string{drivers} + ".*", driver.release);
  }
  const Release release = parse_release(driver.release);
  return !release.empty() && release >= parse_release(drivers.substr(0, dots)) &&
         at_most(release, parse_release(drivers.substr(dots + 2)));
}

Release last_release(std::string_view drivers) {
  if (const std::size_t dots = drivers.find(".."); dots != std::string_view::npos) {
    drivers.remove_prefix(dots + 2);
  }
  while (drivers.ends_with(".*")) drivers.remove_suffix(2);
  return parse_release(drivers);
}

}  // namespace cts
