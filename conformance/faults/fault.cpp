#include "faults/fault.hpp"

#include <algorithm>

#include "faults/ledger.hpp"
#include "faults/lowering.hpp"
#include "faults/typed_calls.hpp"

namespace cts::faults {

const std::vector<Fault>& all_faults() {
  static const std::vector<Fault> faults = [] {
    std::vector<Fault> all;
    for (const bool narrow : {false, true}) {
      const auto fits = [narrow](const Fault& fault) { return fault.narrow == narrow; };
      std::ranges::copy_if(wrong_work(), std::back_inserter(all), fits);
      std::ranges::copy_if(wrong_calls(), std::back_inserter(all), fits);
    }
    return all;
  }();
  return faults;
}

const Fault& no_fault() {
  static const Fault none{.name = "none", .seed = [](graphlet::Driver& table) {
                            distort(table, "", [](Work& /*now*/, const Work& /*was*/) {});
                          }};
  return none;
}

void install(const Fault& fault) {
  graphlet::Driver table = open_ledger(graphlet::driver());
  fault.seed(table);
  redirect_typed_calls(table);
  graphlet::use_driver(table);
}

}  // namespace cts::faults
