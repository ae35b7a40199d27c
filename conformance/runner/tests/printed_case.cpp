// clang-format off
// step 5: byte 176 of device buffer 1 is 0x26, not 0x60

#include "harness/regression.hpp"
#include "random/check.hpp"

namespace cts::random {

REGRESSION(random_bare_3, "graphlet-cts random --seed 3 --count 1 --bare",
           Capability::conditionals,
           Capability::else_and_switch) {
  const Program program{
    {.verb = Verb::create, .graph = 1},
    {.verb = Verb::add, .graph = 1, .node = 4,
     .work = {.kind = Kind::conditional, .value = 3, .branching = Branching::switch_case}},
    {.verb = Verb::add, .graph = 1, .in = {4, 1}, .node = 9,
     .work = {.kind = Kind::fill, .dst = {Memory::device, 1, 176}, .width = 44, .element = 4,
     .value = 65784102}},
    {.verb = Verb::instantiate, .exec = 1, .graph = 1},
    {.verb = Verb::launch, .exec = 1},
  };
  EXPECT_EQ(first_error(Through::bare_driver, program), "");
}

}  // namespace cts::random
