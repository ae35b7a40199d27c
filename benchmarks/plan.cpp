#include "plan.hpp"

#include <algorithm>
#include <set>

namespace bench {
namespace {

constexpr std::array<std::uint32_t, 5> every_size{1, 10, 100, 1'000, 10'000};

/// Every sample waits for a launch, so large graphs get fewer. Contests on which a target is set
/// get more: the library's own choice of route, and small changes to a chain of kernels.
std::uint32_t rounds_for(const Route& route, const Workload& workload, std::uint32_t changed) {
  const std::uint32_t rounds = workload.nodes <= 100 ? 41 : workload.nodes <= 1'000 ? 15 : 5;
  const bool kernel_chain = workload.work == Work::kernel && workload.shape == Shape::chain;
  if (kernel_chain && changed <= 1) {
    return rounds * (workload.nodes <= 100 ? 15 : workload.nodes <= 1'000 ? 7 : 3);
  }
  if (workload.work == Work::model) return 60;
  if (kernel_chain && (&route == &route::capture || &route == &route::recapture)) return rounds * 3;
  if (&route != &route::update || workload.nodes <= 100) return rounds;
  if (workload.nodes <= 1'000) return rounds * 2;
  return rounds * (workload.work == Work::kernel && changed == workload.nodes ? 6 : 3);
}

/// What graphlet_benchmarks/targets.py asks of a contest. It only decides when to stop measuring.
std::optional<Limit> limit_for(const Route& route, const Workload& workload,
                               std::uint32_t changed) {
  const auto is = [&](const Route& named, std::uint32_t nodes) {
    return &route == &named && workload == Workload{Work::kernel, Shape::chain, nodes};
  };
  if (is(route::launch, 100)) return Limit{1.05};
  if (is(route::build, 1'000)) return Limit{1.5};
  if (is(route::instantiate, 1'000)) return Limit{1.1};
  if (is(route::node, 1'000) && changed == 1) return Limit{1.5};
  if (is(route::recapture, workload.nodes) && workload.nodes >= 100) return Limit{1.25};
  if (is(route::capture, workload.nodes) && workload.nodes >= 100) return Limit{1.5};
  if (&route == &route::borrowed_update) return Limit{2};
  if (&route == &route::borrowed_instantiate) return Limit{1.3};
  if ((&route == &route::update || &route == &route::redo) && workload.nodes >= 100) {
    return Limit{.ratio = 1.5, .allowance = 1};
  }
  return std::nullopt;
}

Contest contest_for(const Route& route, const Workload& workload, std::uint32_t changed) {
  // The largest graphs are made again only where every node is walked.
  const bool one_heat = workload.nodes == every_size.back() && changed != workload.nodes;
  const auto heats = static_cast<std::uint32_t>(one_heat ? 1 : route.contenders.size());
  const std::uint32_t rounds = (rounds_for(route, workload, changed) + heats - 1) / heats;
  return {&route, workload, changed, heats, rounds, limit_for(route, workload, changed)};
}

/// One node, 1%, 10% and all.
std::set<std::uint32_t> shares_of(std::uint32_t nodes) {
  return {1, std::max(nodes / 100, 1U), std::max(nodes / 10, 1U), nodes};
}

}  // namespace

std::string Contest::name() const {
  return std::string{route->name} + "/" + workload.name() + "/changed=" + std::to_string(changed);
}

std::vector<Contest> plan() {
  std::vector<Contest> contests;
  const auto add = [&](const Route& route, const Workload& workload,
                       const std::set<std::uint32_t>& counts) {
    for (const std::uint32_t changed : counts) {
      contests.push_back(contest_for(route, workload, changed));
    }
  };

  // Every route on chains: of kernels at each size, and of the other kinds at one.
  for (const Work work : every_work) {
    for (const std::uint32_t nodes : every_size) {
      if (work != Work::kernel && nodes != 1'000) continue;
      const Workload chain{work, Shape::chain, nodes};
      add(route::launch, chain, {0});
      if (work != Work::unified) {
        add(route::build, chain, {0});
        add(route::instantiate, chain, {0});
      }
      for (const Route* edit : {&route::node, &route::patch, &route::whole}) {
        add(*edit, chain, {1, nodes});
      }
      if (work == Work::kernel) add(route::device, chain, {1, nodes});
      if (work == Work::kernel) add(route::recapture, chain, {nodes});
      // These redo every node, however few have changed.
      for (const Route* all : {&route::capture, &route::rebuild, &route::redo, &route::stream}) {
        add(*all, chain, {nodes});
      }
    }
  }

  const Workload model{Work::model, Shape::chain, 1'200};
  add(route::borrowed_update, model, {model.nodes});
  add(route::borrowed_instantiate, model, {model.nodes});

  // The library's own choice on every graph. Of the largest, only chains and kernels.
  for (const std::uint32_t nodes : every_size) {
    for (const Work work : every_work) {
      for (const Shape shape : every_shape) {
        const bool differs_from_chain = nodes > 1;
        if (shape != Shape::chain && !differs_from_chain) continue;
        if (nodes == every_size.back() && shape != Shape::chain && work != Work::kernel) continue;
        add(route::update, {work, shape, nodes}, shares_of(nodes));
      }
    }
  }
  return contests;
}

}  // namespace bench
