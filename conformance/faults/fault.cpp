#include "faults/fault.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <stdexcept>

#include "faults/ledger.hpp"
#include "faults/lowering.hpp"
#include "faults/typed_calls.hpp"

namespace cts::faults {

const std::vector<Fault>& all_faults() {
  static const std::vector<Fault> faults = [] {
    std::vector<Fault> all;
    for (const auto part : {wrong_work, wrong_calls, wrong_at_scale, wrong_order, wrong_waits,
                            wrong_bookkeeping, wrong_entry_points}) {
      std::ranges::move(part(), std::back_inserter(all));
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
  faulty = open_ledger(graphlet::driver());
  redirect_typed_calls(faulty);
  fault.seed(faulty);
  graphlet::use_driver(faulty);
}

void install_from_environment() {
  const char* const name = std::getenv("GRAPHLET_FAULT");
  if (name == nullptr || *name == '\0') return;
  const auto fault = std::ranges::find(all_faults(), name, &Fault::name);
  if (fault == all_faults().end()) {
    throw std::runtime_error{
        "GRAPHLET_FAULT is " + std::string{name} +
        ", which is no fault; `graphlet-cts faults --list` prints their names"};
  }
  install(*fault);
}

}  // namespace cts::faults
