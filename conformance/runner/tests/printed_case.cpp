// clang-format off
// step 5: byte 366 of device buffer 1 is 0x71, not 0xdc

#include "harness/regression.hpp"
#include "random/check.hpp"

namespace cts::random {

REGRESSION(random_bare_135, "graphlet-cts random --seed 135 --count 1 --bare",
           Capability::clusters,
           Capability::conditionals,
           Capability::else_and_switch) {
  const Program program{
    {.verb = Verb::create, .graph = 1},
    {.verb = Verb::add, .graph = 1, .node = 8,
     .work = {.kind = Kind::conditional, .value = 2, .branching = Branching::switch_case}},
    {.verb = Verb::add, .graph = 1, .in = {8, 1}, .node = 11,
     .work = {.kind = Kind::kernel, .dst = {Memory::device, 1, 366},
     .src = {Memory::device, 1, 366}, .width = 76, .value = 149, .grid = 4, .block = 8,
     .cluster = 2}},
    {.verb = Verb::instantiate, .exec = 1, .graph = 1},
    {.verb = Verb::launch, .exec = 1},
  };
  EXPECT_EQ(first_error(Through::bare_driver, program), "");
}

}  // namespace cts::random
