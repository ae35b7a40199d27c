// An update hands ownership over: the old resource goes after the launches that use it.
#include <algorithm>
#include <optional>

#include "cells/lifetime/uses.hpp"
#include "cells/support/checks.hpp"

namespace cts::scene {
namespace {

struct Handover {
  std::string_view name;
  /// Makes `exec`, which was made from `old`, use what `next` uses.
  void (*make)(gl::Executable& exec, const User& old, const User& next);
};

template <gl::Route By>
void edit_then_update(gl::Executable& exec, const User& old, const User& next) {
  old.node().replace(next.node().params());
  note("route", name(exec.update(old.graph, By).method));
}

template <gl::Route By>
void update_from_twin(gl::Executable& exec, const User& /*old*/, const User& next) {
  note("route", name(exec.update(next.graph, By).method));
}

void update_node(gl::Executable& exec, const User& old, const User& next) {
  exec.replace(old.node(), next.node().params());
}

const Axis<Handover> handover{"route",
                              {{"node", update_node},
                               {"patch", edit_then_update<gl::Route::patch>},
                               {"whole", edit_then_update<gl::Route::whole>},
                               {"rebuild", edit_then_update<gl::Route::rebuild>},
                               {"whole_from_twin", update_from_twin<gl::Route::whole>},
                               {"rebuild_from_twin", update_from_twin<gl::Route::rebuild>}}};

CELL(lifetime, update_hands_over,
     matrix(resource, handover)
         .omit(resource.is("kept_buffer") && !handover.is("whole_from_twin", "rebuild_from_twin"),
               "what is kept belongs to the graph, and not to a node")
         .checks(rule::update_spares_earlier_launches)) {
  watch_releases();
  User old{cell[resource].use()};
  User next{cell[resource].use()};
  std::optional<gl::Executable> exec = old.graph.instantiate();
  exec->launch(stream());
  cell[handover].make(*exec, old, next);
  old.drop();
  next.drop();
  gl::drain();
  EXPECT_EQ(*old.fate, released_after(1));
  ASSERT_EQ(*next.fate, alive);

  exec->launch(stream());
  exec.reset();
  gl::drain();
  EXPECT_EQ(*next.fate, released_after(2));
}

const Axis<Named<bool>> child_holder{"of", {{"graph", false}, {"executable", true}}};

CELL(lifetime, replaced_child_hands_over, matrix(child_holder)) {
  watch_releases();
  User old{use_buffer()};
  User next{use_buffer()};
  gl::Graph parent{device()};
  parent.add(gl::Child{old.graph});
  gl::Executable exec = parent.instantiate();
  exec.launch(stream());
  if (cell[child_holder].value) {
    exec.update(parent.nodes<gl::Child>()[0], {next.graph});
  } else {
    parent.nodes<gl::Child>()[0].update({next.graph});
    exec.update(parent, gl::Route::whole);
  }
  parent = gl::Graph{device()};
  old.drop();
  next.drop();
  gl::drain();
  EXPECT_EQ(*old.fate, released_after(1));
  EXPECT_EQ(*next.fate, alive);
}

// Here the driver holds a share too, through the user objects of the raw graph.
CELL(lifetime, update_from_handed_out_graph_hands_over,
     matrix(handover)
         .omit(handover.is("node", "patch"), "they leave the executable its user objects")
         .checks(rule::graph_owns_references)) {
  watch_releases();
  User old{use_buffer()};
  User next{use_buffer()};
  static_cast<void>(old.graph.handle());
  static_cast<void>(next.graph.handle());
  gl::Executable exec = old.graph.instantiate();
  exec.launch(stream());
  cell[handover].make(exec, old, next);
  old.drop();
  next.drop();
  stream().synchronize();
  collect_until([&] { return old.fate->releases != 0; });
  EXPECT_EQ(*old.fate, released_after(1));
  EXPECT_EQ(*next.fate, alive);
}

CELL(lifetime, edit_leaves_the_executable_its_share, matrix()) {
  watch_releases();
  const User user{use_buffer()};
  std::optional<gl::Executable> exec = user.graph.instantiate();
  user.graph.remove(user.node());
  gl::drain();
  EXPECT_EQ(*user.fate, alive);
  exec.reset();
  EXPECT_EQ(*user.fate, released_after(0));
}

CELL(lifetime, refused_update_takes_no_share,
     matrix().checks(rule::refused_update_changes_nothing)) {
  watch_releases();
  User old{use_buffer()};
  User next{use_buffer()};
  gl::Executable exec = old.graph.instantiate();
  {
    gl::Kernel too_wide = next.node().as<gl::Kernel>().params();
    too_wide.block = 4096;
    EXPECT_ERROR("block of 4096", exec.replace(old.node(), too_wide));
  }
  next.graph.add(gl::Empty{});
  EXPECT_ERROR("number of nodes", exec.update(next.graph, gl::Route::in_place));
  old.drop();
  next.drop();
  EXPECT_EQ(*old.fate, alive);
  EXPECT_EQ(*next.fate, released_after(0));
}

// The program waits by an event and never calls collect(), nor allocates, so the updates have
// to tidy up.
CELL(lifetime, superseded_resources_do_not_pile_up, matrix(handover)) {
  watch_releases();
  User user{use_callback()};
  user.graph.nodes<gl::Kernel>()[0].set_argument(0, std::uint64_t{0});
  gl::Executable exec = user.graph.instantiate();
  const gl::Event finished{device()};
  std::vector<const Fate*> fates;
  for (int round = 0; round < 40; ++round) {
    const User next{use_callback()};
    next.graph.nodes<gl::Kernel>()[0].set_argument(0, std::uint64_t{0});
    fates.push_back(next.fate);
    exec.launch(stream());
    cell[handover].make(exec, user, next);
    stream().record(finished);
    finished.synchronize();
    ASSERT_LE(std::ranges::count(fates, 0, &Fate::releases), 2) << "round " << round;
  }
}

}  // namespace
}  // namespace cts::scene
