// A whole update from a twin was refused, though its copy of two rows had not changed.
#include "harness/regression.hpp"
#include "random/check.hpp"

namespace cts::random {

REGRESSION(unchanged_2d_copy_update, "graphlet-cts random --seed 29 --count 1") {
  const Work copy{.kind = Kind::copy,
                  .dst = {Memory::device, 0, 813, 64},
                  .src = {Memory::device, 1, 88, 64},
                  .width = 9,
                  .height = 2};
  const Program program{
      {.verb = Verb::create, .graph = 1},
      {.verb = Verb::add, .graph = 1, .node = 1, .work = copy},
      {.verb = Verb::instantiate, .exec = 1, .graph = 1},
      {.verb = Verb::duplicate, .graph = 2, .from = 1},
      {.verb = Verb::update, .exec = 1, .graph = 2, .route = Route::in_place},
  };
  EXPECT_EQ(first_error(Through::library, program), "");
}

}  // namespace cts::random
