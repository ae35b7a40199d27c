#include "harness/cell.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <utility>

#include "harness/cell_run.hpp"

namespace cts {
namespace {

std::atomic<CellRun*> active_run;

auto& cell_lists() {
  static std::vector<std::function<std::vector<CellSpec>()>> lists;
  return lists;
}

auto& process_scope() {
  static std::function<void(const std::function<void()>&)> scope;
  return scope;
}

CellRun& running(const char* caller) {
  CellRun* run = active_run;
  if (run == nullptr) throw std::logic_error{std::string{caller} + " needs a running cell"};
  return *run;
}

/// Whether `name` is `area.test` and any number of `/axis=value`, each part being a word.
bool well_formed(const std::string& name) {
  char separator = '.';
  bool in_word = false;
  for (const char c : name) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_') {
      in_word = true;
    } else if (c == separator && in_word) {
      separator = c == '/' ? '=' : '/';
      in_word = false;
    } else {
      return false;
    }
  }
  return in_word && separator == '/';
}

std::vector<CellSpec> collect_cells() {
  std::vector<CellSpec> listed;
  for (const auto& list : cell_lists()) {
    for (CellSpec& cell : list()) listed.push_back(std::move(cell));
  }
  // Every worker does this at its start, so sort pointers and move each cell once.
  std::vector<CellSpec*> order;
  order.reserve(listed.size());
  for (CellSpec& cell : listed) order.push_back(&cell);
  std::sort(order.begin(), order.end(), [](auto* a, auto* b) { return a->name < b->name; });

  std::vector<CellSpec> cells;
  cells.reserve(order.size());
  for (CellSpec* cell : order) {
    if (!well_formed(cell->name)) {
      throw std::logic_error{"the cell name '" + cell->name +
                             "' is not area.test/axis=value/... in letters, digits and _"};
    }
    if (!cells.empty() && cells.back().name == cell->name) {
      throw std::logic_error{"two cells are named " + cell->name};
    }
    cells.push_back(std::move(*cell));
  }
  return cells;
}

}  // namespace

bool add_cells(std::function<std::vector<CellSpec>()> list) {
  cell_lists().push_back(std::move(list));
  return true;
}

const std::vector<CellSpec>& all_cells() {
  static const std::vector<CellSpec> cells = collect_cells();
  return cells;
}

void note(std::string_view key, std::string_view value) { running("note()").add_note(key, value); }

void after_cell(std::function<void()> action) {
  running("after_cell()").push_action(std::move(action));
}

void create_for_process(const std::function<void()>& create) {
  if (process_scope()) {
    process_scope()(create);
  } else {
    create();
  }
}

void wrap_create_for_process(std::function<void(const std::function<void()>&)> scope) {
  process_scope() = std::move(scope);
}

CellRun::CellRun() { active_run = this; }

CellRun::~CellRun() { active_run = nullptr; }

void CellRun::add_note(std::string_view key, std::string_view value) {
  const std::scoped_lock lock{mutex_};
  notes_[std::string{key}].emplace(value);
}

std::map<std::string, std::string> CellRun::notes() const {
  const std::scoped_lock lock{mutex_};
  std::map<std::string, std::string> joined;
  for (const auto& [key, values] : notes_) {
    std::string& text = joined[key];
    for (const std::string& value : values) text += (text.empty() ? "" : ",") + value;
  }
  return joined;
}

void CellRun::push_action(std::function<void()> action) {
  const std::scoped_lock lock{mutex_};
  actions_.push_back(std::move(action));
}

std::function<void()> CellRun::pop_action() {
  const std::scoped_lock lock{mutex_};
  if (actions_.empty()) return {};
  std::function<void()> action = std::move(actions_.back());
  actions_.pop_back();
  return action;
}

}  // namespace cts
