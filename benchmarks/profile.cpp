#include "profile.hpp"

#include <graphlet/driver.hpp>
#include <vector>

namespace bench {
namespace {

namespace gl = graphlet;

struct Account {
  const char* entry_point;
  Clock::duration* spent;
};

gl::Driver untimed;
std::vector<Account> accounts;

template <auto entry>
void time_calls(gl::Driver& layer, const char* name) {
  static Clock::duration spent;
  accounts.push_back({name, &spent});
  layer.*entry = [](auto... in) {
    const Clock::time_point start = Clock::now();
    const CUresult result = (untimed.*entry)(in...);
    spent += Clock::now() - start;
    return result;
  };
}

}  // namespace

void time_driver_calls() {
  gl::Driver layer = untimed = gl::driver();
#define GRAPHLET_ENTRY_POINT(name, version) time_calls<&gl::Driver::name>(layer, "cu" #name);
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
  gl::use_driver(layer);
}

void start_profile() {
  for (const Account& account : accounts) *account.spent = {};
}

Profile finish_profile(Microseconds total) {
  Profile profile;
  for (const auto& [entry_point, spent] : accounts) {
    if (spent->count() != 0) total -= profile[entry_point] = *spent;
  }
  if (!profile.empty()) profile["own"] = total;
  return profile;
}

}  // namespace bench
