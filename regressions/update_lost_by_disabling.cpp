// NVIDIA's driver loses the update of a copy that is disabled for the next launch, so the library
// must give it the parameters again. See docs/driver-defects.md.

#include "harness/regression.hpp"
#include "random/check.hpp"

namespace cts::random {

REGRESSION(update_lost_by_disabling, "graphlet-cts random --seed 401133 --count 1") {
  const Work kernel{.kind = Kind::kernel,
                    .dst = {Memory::device, 1, 170},
                    .src = {Memory::device, 1, 170},
                    .width = 76,
                    .value = 141,
                    .grid = 4};
  const Work copy{.kind = Kind::copy,
                  .dst = {Memory::device, 0, 112},
                  .src = {Memory::device, 1, 158},
                  .width = 59,
                  .unified = true,
                  .coordinates = true};
  Work moved = copy;
  moved.dst.offset = 180;
  const Program program{
      {.verb = Verb::create, .graph = 1},
      {.verb = Verb::add, .graph = 1, .node = 1, .work = kernel},
      {.verb = Verb::add, .graph = 1, .node = 2, .after = {1}, .work = copy},
      {.verb = Verb::instantiate, .exec = 1, .graph = 1},
      {.verb = Verb::launch, .exec = 1},
      {.verb = Verb::set, .exec = 1, .graph = 1, .node = 2, .work = moved},
      {.verb = Verb::disable, .exec = 1, .graph = 1, .node = 2},
      {.verb = Verb::launch, .exec = 1},
      {.verb = Verb::enable, .exec = 1, .graph = 1, .node = 2},
      {.verb = Verb::launch, .exec = 1},
  };
  for (int round = 0; round < 16; ++round) EXPECT_EQ(first_error(Through::library, program), "");
}

}  // namespace cts::random
