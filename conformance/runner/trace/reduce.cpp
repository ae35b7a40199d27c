#include "runner/trace/reduce.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace cts::trace {
namespace {

using Pick = std::function<bool(const Statement&)>;

bool only_makes_something(const Step& step) {
  const std::string& name = step.function;
  return step.is_getter() || name.ends_with("Create") || name.starts_with("cuLibraryLoad") ||
         name.starts_with("cuModuleLoad") || name.starts_with("cuStreamCreate") ||
         (name.starts_with("cuMem") && name.find("Alloc") != std::string::npos &&
          !name.ends_with("Async"));
}

bool only_ends_something(const Step& step) {
  const std::string& name = step.function;
  return name.ends_with("Destroy") || name.ends_with("Unload") || name == "cuMemFree" ||
         name == "cuMemFreeHost" || name == "cuMemRelease" || name == "cuMemHostUnregister" ||
         name == "cuMemUnmap" || name == "cuMemAddressFree" || name.starts_with("cuDevicePrimary");
}

/// Whether later uses of its first argument's memory depend on it, though it makes no object.
bool prepares_memory(const Step& step) {
  return step.function == "cuMemMap" || step.function == "cuMemSetAccess" ||
         step.function == "cuMemHostRegister";
}

/// The program without the picked steps, except its last and those that a remaining step needs.
/// With `keep_preparations`, memory that stays in use stays mapped or registered.
Program without_needless(const Program& program, const Pick& picked, bool keep_preparations) {
  std::vector<bool> needed(program.objects->size());
  std::map<ObjectId, bool> capture_ends;  // For each stream, whether its next end stays.
  std::set<std::size_t> removed;
  // A copy to pageable memory ends before its call returns, but CUDA does not promise that.
  bool needs_wait = program.steps.back()->verb == Step::Verb::check;
  for (auto each = program.steps.rbegin(); each != program.steps.rend(); ++each) {
    const Statement& step = **each;
    bool stays =
        each == program.steps.rbegin() || !picked(step) ||
        std::ranges::any_of(step.defines, [&](ObjectId made) -> bool { return needed[made]; });
    if (step.is_wait()) stays |= std::exchange(needs_wait, false);
    if (keep_preparations && prepares_memory(step)) stays |= needed[step.arguments[0].object];
    if (step.function == "cuStreamEndCapture") capture_ends[step.arguments[0].object] = stays;
    if (step.function.starts_with("cuStreamBeginCapture")) {
      const auto end = capture_ends.extract(step.arguments[0].object);
      if (end) stays = end.mapped();
    }
    if (!stays) {
      removed.insert(step.id);
      continue;
    }
    for (const ObjectId used : step.needs) needed[used] = true;
  }
  return without(program, [&](const Statement& step) { return removed.contains(step.id); });
}

class Reducer {
 public:
  Reducer(Program program, Deadline deadline, const std::function<bool(const Program&)>& accept)
      : best_{std::move(program)}, deadline_{deadline}, accept_{&accept} {}

  void run() {
    offer(without_unused(best_));
    tidy_ = without_unused(best_).steps.size() == best_.steps.size();
    const bool patterned = change(put_pattern);
    remove([](const Step& step) { return step.function.starts_with("cuCtx") && !step.is_wait(); });
    remove([](const Step& step) { return step.function.find("UserObject") != std::string::npos; });
    remove([](const Step& step) { return step.function.starts_with("cuThread"); });
    remove(
        [](const Step& step) { return step.is_query() || step.function.starts_with("cuEvent"); });
    remove(only_ends_something);
    change([](Step& step) { return std::exchange(step.thread, 0) != 0; });
    while (remove_chunks() || remove_twins()) {
    }
    if (!patterned) {
      for (const auto& each : Statements{best_.steps}) {
        if (each->verb != Step::Verb::write) continue;
        change([&](Step& step) { return step.id == each->id && put_pattern(step); });
      }
    }
    unsigned patterns = 0;
    change([&](Step& step) { return step.pattern != 0 && (step.pattern = ++patterns) != 0; });
    Program linked = best_;
    linked.by_symbol = true;
    offer(linked);
  }

 private:
  /// Noise becomes a pattern. Bytes that are mostly zero are counts, and a pattern is none.
  static bool put_pattern(Step& step) {
    constexpr std::size_t longest_literal = 16;
    const std::string& bytes = step.bytes;
    if (bytes.size() <= longest_literal || bytes.find_first_not_of(bytes[0]) == std::string::npos ||
        static_cast<std::size_t>(std::ranges::count(bytes, '\0')) > bytes.size() / 2) {
      return false;
    }
    step.pattern = (step.id % 250) + 1;
    step.bytes.clear();
    return true;
  }

  [[nodiscard]] bool is_late() const { return std::chrono::steady_clock::now() > deadline_; }

  bool offer(const Program& candidate) {
    if (candidate.steps.empty() || candidate.steps.back()->id != best_.steps.back()->id)
      return false;
    if (candidate.steps == best_.steps && candidate.by_symbol == best_.by_symbol) return false;
    if (!(*accept_)(candidate)) return false;
    best_ = candidate;
    return true;
  }

  bool remove(const Pick& picked, bool keep_preparations = true) {
    if (is_late()) return false;
    const Program shorter = without_needless(best_, picked, keep_preparations);
    if (shorter.steps.size() == best_.steps.size() || shorter.steps.empty()) return false;
    return offer(tidy_ ? without_unused(shorter) : shorter);
  }

  bool change(const std::function<bool(Step&)>& edit) {
    if (is_late()) return false;
    Program changed = best_;
    for (std::shared_ptr<const Statement>& each : changed.steps) {
      Step step = static_cast<const Step&>(*each);
      if (edit(step)) each = statement(std::move(step));
    }
    return offer(changed);
  }

  /// Tries ever smaller stretches, each from the end, so that a use goes before its definition.
  /// Returns whether a single step could still go.
  bool remove_chunks() {
    const std::size_t longest = std::exchange(first_pass_, false) ? best_.steps.size() / 2 : 1;
    bool removed_single = false;
    for (std::size_t size = std::max<std::size_t>(longest, 1); size > 0; size /= 2) {
      const Statements steps = best_.steps;
      std::string stubborn;  // The function whose calls have been found needed, in a row.
      std::size_t stubborn_calls = 0;
      for (std::size_t end = steps.size() - 1; end > 0; end -= std::min(size, end)) {
        std::set<std::size_t> chunk;
        for (std::size_t i = end - std::min(size, end); i < end; ++i) chunk.insert(steps[i]->id);
        // A bug that needs a thousand launches is not worth a thousand tries.
        constexpr std::size_t most_in_a_row = 8;
        const bool is_alike =
            steps[end - 1]->function == stubborn && steps[end - chunk.size()]->function == stubborn;
        if (is_alike && stubborn_calls >= most_in_a_row) continue;
        const bool removed =
            remove([&](const Step& step) { return chunk.contains(step.id); }, size > 1);
        removed_single |= removed && size == 1;
        stubborn_calls = removed ? 0 : is_alike ? stubborn_calls + 1 : 1;
        stubborn = steps[end - 1]->function;
      }
    }
    return removed_single;
  }

  /// An update pairs the nodes of two graphs, so a node can go only together with its twin: the one
  /// that the same call has added at the same place.
  bool remove_twins() {
    std::map<ObjectId, std::size_t> nodes;  // So far, by graph or by capturing stream.
    std::map<std::pair<std::size_t, std::string>, std::set<std::size_t>, std::greater<>> twins;
    for (const auto& step : best_.steps) {
      const bool adds = step->function.starts_with("cuGraphAdd");
      const Value* const owner = step->argument(adds ? "hGraph" : "hStream");
      if (owner == nullptr) continue;
      if (step->function.starts_with("cuStreamBeginCapture")) nodes[owner->object] = 0;
      twins[{nodes[owner->object]++, step->function}].insert(step->id);
    }
    bool removed = false;
    for (const auto& twin : twins) {
      const std::set<std::size_t>& ids = twin.second;
      if (ids.size() > 1)
        removed |= remove([&](const Step& step) { return ids.contains(step.id); });
    }
    return removed;
  }

  Program best_;
  Deadline deadline_;
  const std::function<bool(const Program&)>* accept_;
  bool tidy_ = true;  ///< False if the bug needs a call that seems to have no effect.
  bool first_pass_ = true;
};

}  // namespace

Program ending_at(const Program& program, std::size_t last) {
  Program cut = program;
  const auto end = std::ranges::find(cut.steps, last, [](const auto& step) { return step->id; });
  if (end != cut.steps.end()) cut.steps.erase(end + 1, cut.steps.end());
  return cut;
}

Program without_unused(const Program& program) {
  std::vector<bool> used(program.objects->size());
  std::set<std::size_t> removed;
  for (auto each = program.steps.rbegin(); each != program.steps.rend(); ++each) {
    const Statement& step = **each;
    if (each != program.steps.rbegin() && only_makes_something(step) &&
        std::ranges::none_of(step.defines, [&](ObjectId made) -> bool { return used[made]; })) {
      removed.insert(step.id);
      continue;
    }
    for (const ObjectId object : step.uses) used[object] = true;
  }
  return without(program, [&](const Statement& step) { return removed.contains(step.id); });
}

void reduce(const Program& program, Deadline deadline,
            const std::function<bool(const Program&)>& accept) {
  Reducer{program, deadline, accept}.run();
}

}  // namespace cts::trace
