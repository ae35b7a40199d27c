#include "routes.hpp"

namespace bench::route {
namespace {

std::vector<Contender> both_sides(Step timed) {
  return {{"raw", make_raw_side, timed}, {"library", make_library_side, timed}};
}

template <gl::Route by>
void edit_and_update(Side& side) {
  side.edit_graph();
  side.update(by);
}

void update_from_twin(Side& side) { side.update_from_twin(); }

void nothing(Side& /*side*/) {}

void drop_both(Side& side) {
  side.drop_executable();
  side.drop_graph();
}

}  // namespace

const Route node{"node", both_sides([](Side& side) { side.edit_executable(); })};
const Route patch{"patch", both_sides(edit_and_update<gl::Route::patch>)};
const Route whole{"whole", both_sides(edit_and_update<gl::Route::whole>)};
const Route capture{"capture", both_sides(update_from_twin)};
const Route recapture{"recapture", both_sides([](Side& side) { side.update_from_raw_launches(); })};
const Route rebuild{"rebuild", both_sides(edit_and_update<gl::Route::rebuild>)};

const Route update{"update",
                   {{"raw_patch", make_raw_side, edit_and_update<gl::Route::patch>},
                    {"raw_whole", make_raw_side, edit_and_update<gl::Route::whole>},
                    {"library", make_library_side, edit_and_update<gl::Route::cheapest>}}};

const Route redo{"redo",
                 {{"raw_capture", make_raw_side, update_from_twin},
                  {"raw_rebuild", make_raw_side, edit_and_update<gl::Route::rebuild>},
                  {"library", make_library_side, edit_and_update<gl::Route::cheapest>}}};

const Route device{.name = "device",
                   .contenders = both_sides([](Side& side) { side.edit_from_kernel(); }),
                   .device_updatable = true};

const Route stream{.name = "stream",
                   .contenders = {{"raw", make_raw_side, [](Side& side) { side.issue_all(); }}},
                   .finish = nothing};

const Route build{.name = "build",
                  .contenders = both_sides([](Side& side) { side.build(); }),
                  .prepare = drop_both,
                  .finish = [](Side& side) {
                    side.instantiate();
                    side.launch();
                  }};

const Route instantiate{.name = "instantiate",
                        .contenders = both_sides([](Side& side) { side.instantiate(); }),
                        .prepare = [](Side& side) {
                          drop_both(side);
                          side.build();
                        }};

const Route launch{.name = "launch",
                   .contenders = both_sides([](Side& side) { side.launch(); }),
                   .finish = nothing};

const Route borrowed_update{
    .name = "borrowed_update",
    .contenders = both_sides([](Side& side) { side.update_from_foreign(); }),
    .prepare = [](Side& side) { side.capture_foreign(); }};

const Route borrowed_instantiate{
    .name = "borrowed_instantiate",
    .contenders = both_sides([](Side& side) { side.instantiate_foreign(); }),
    .prepare = [](Side& side) {
      side.drop_executable();
      side.capture_foreign();
    }};

}  // namespace bench::route
