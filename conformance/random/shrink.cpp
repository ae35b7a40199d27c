#include "random/shrink.hpp"

#include <algorithm>

namespace cts::random {
namespace {

/// Deletes a step, and mends the later ones that would be illegal or race without it.
void delete_step(Program& program, std::size_t index) {
  const Step gone = program[index];
  program.erase(program.begin() + static_cast<std::ptrdiff_t>(index));
  for (Step& step : program) {
    if (gone.verb == Verb::add && std::erase(step.after, gone.node) != 0) {
      for (const int earlier : gone.after) {
        if (std::ranges::count(step.after, earlier) == 0) step.after.push_back(earlier);
      }
    }
    if (gone.verb != Verb::duplicate) continue;
    if (step.graph == gone.graph) step.graph = gone.from;
    if (step.work.graph == gone.graph) step.work.graph = gone.from;
    if (step.verb == Verb::duplicate && step.from == gone.graph) step.from = gone.from;
  }
}

/// Deletes the step that adds a child or a conditional, and puts what was inside in its place.
Program unwrapped(Program program, std::size_t index) {
  const Step outer = program[index];
  delete_step(program, index);
  for (Step& step : program) {
    for (std::size_t i = 0; i < step.in.size(); i += 2) {
      if (step.in[i] != outer.node) continue;
      const auto at = step.in.begin() + static_cast<std::ptrdiff_t>(i);
      step.in.erase(at, at + 2);
    }
    if (outer.work.kind == Kind::child && step.graph == outer.work.graph) step.graph = outer.graph;
  }
  return program;
}

/// Turns an update into the instantiation, and deletes the earlier steps of that executable.
Program instantiated_at(Program program, std::size_t index) {
  const Step update = program[index];
  program[index] = {.verb = Verb::instantiate, .exec = update.exec, .graph = update.graph};
  while (index-- > 0) {
    if (program[index].exec == update.exec) delete_step(program, index);
  }
  return program;
}

using Simplification = void (*)(Step&);
constexpr Simplification simplifications[] = {
    // NOLINT(*-avoid-c-arrays): it counts them
    [](Step& step) { step.path = step.verb == Verb::duplicate ? Path::clone : Path::direct; },
    [](Step& step) { step.after.clear(); },
    [](Step& step) { step.stream = 0; },
    [](Step& step) { step.in_flight = false; },
    [](Step& step) { step.work.packed = step.work.moved = false; },
    [](Step& step) { step.work.unified = step.work.coordinates = false; },
    [](Step& step) { step.work.dst.memory = Memory::device; },
    [](Step& step) { step.work.src.memory = Memory::device; },
    [](Step& step) { step.work.grid = step.work.block = 1; },
    [](Step& step) { step.work.context = Context::primary; },
    [](Step& step) { step.work.operation = Operation::write32; },
    [](Step& step) { step.work.spins = false; },
    [](Step& step) { step.work.function = Function::transform; },
    [](Step& step) { step.work = {}; },
};

class Shrinker {
 public:
  Shrinker(Program program, const std::function<bool(const Program&)>& fails)
      : best_{std::move(program)}, fails_{&fails} {}

  Program run() {
    for (std::size_t chunk = best_.size() / 2; chunk > 1; chunk /= 2) delete_chunks(chunk);
    for (Program before; before != best_;) {
      before = best_;
      delete_chunks(1);
      if (before == best_) restructure();
      if (before == best_) simplify();
    }
    return best_;
  }

 private:
  bool attempt(Program candidate) {
    if (candidate == best_ || !(*fails_)(candidate)) return false;
    best_ = std::move(candidate);
    return true;
  }

  void delete_chunks(std::size_t chunk) {
    for (std::size_t end = best_.size(); end > 0; end -= std::min(chunk, end)) {
      Program candidate = best_;
      for (std::size_t i = end; i > end - std::min(chunk, end); --i) delete_step(candidate, i - 1);
      attempt(std::move(candidate));
    }
  }

  void restructure() {
    for (std::size_t i = 0; i < best_.size(); ++i) {
      const Step step = best_[i];
      if (step.verb == Verb::add && step.work.kind >= Kind::child) attempt(unwrapped(best_, i));
      if (step.verb == Verb::update || step.verb == Verb::rebuild) {
        attempt(instantiated_at(best_, i));
      }
      if (step.verb == Verb::edit || step.verb == Verb::set) fold_into_add(i);
    }
  }

  /// Gives a node its later work from the start.
  void fold_into_add(std::size_t index) {
    Program candidate = best_;
    for (Step& step : candidate) {
      if (step.verb == Verb::add && step.node == best_[index].node) step.work = best_[index].work;
    }
    delete_step(candidate, index);
    attempt(std::move(candidate));
  }

  void simplify() {
    for (std::size_t i = 0; i < best_.size(); ++i) {
      for (const Simplification simplification : simplifications) {
        Program candidate = best_;
        simplification(candidate[i]);
        attempt(std::move(candidate));
      }
    }
  }

  Program best_;
  const std::function<bool(const Program&)>* fails_;
};

}  // namespace

Program shrink(Program program, const std::function<bool(const Program&)>& fails) {
  return Shrinker{std::move(program), fails}.run();
}

}  // namespace cts::random
