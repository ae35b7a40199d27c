#include "runner/trace/program.hpp"

#include <cuda.h>

#include <algorithm>
#include <map>
#include <set>

namespace cts::trace {
namespace {

void visit_parts(Value& value, const std::function<void(Value&)>& visit) {
  visit(value);
  for (Value& part : value.parts) visit_parts(part, visit);
}

/// Objects whose steps were removed. A node has the nodes that it depended on.
using LostObjects = std::map<ObjectId, std::vector<Value>>;

bool needs_any(const Statement& step, const LostObjects& lost) {
  return std::ranges::any_of(step.uses, [&](ObjectId used) { return lost.contains(used); });
}

bool is_edge_list(const Value& argument) {
  static const std::set<std::string_view> names{"dependencies", "dependencyData", "from", "to",
                                                "edgeData"};
  return argument.form == Value::Form::block && names.contains(argument.name);
}

/// Takes the edges that name a lost node out of the step's lists, which run in parallel.
Step with_edges_mended(Step step, const LostObjects& lost) {
  const auto count = std::ranges::find(step.arguments, "numDependencies", &Value::name);
  if (count->form != Value::Form::number) return step;
  std::vector<Value*> lists;
  for (Value& argument : step.arguments) {
    if (is_edge_list(argument)) lists.push_back(&argument);
  }
  if (lists.empty()) return step;

  std::vector<bool> dropped(count->number);
  std::vector<Value> inherited;
  std::set<ObjectId> listed;
  for (const Value* list : lists) {
    for (const Value& part : list->parts) {
      listed.insert(part.object);
      const auto found = lost.find(part.object);
      if (found == lost.end()) continue;
      dropped[part.offset / list->size] = true;
      if (list->name != "dependencies") continue;
      inherited.insert(inherited.end(), found->second.begin(), found->second.end());
    }
  }
  std::erase_if(inherited, [&](const Value& node) { return !listed.insert(node.object).second; });
  std::vector<std::size_t> new_rows;
  new_rows.reserve(dropped.size());
  std::size_t kept = 0;
  for (const bool gone : dropped) new_rows.push_back(gone ? 0 : kept++);

  count->number = kept + inherited.size();
  count->text = std::to_string(count->number);
  for (Value* list : lists) {
    std::erase_if(list->parts,
                  [&](const Value& part) -> bool { return dropped[part.offset / list->size]; });
    for (Value& part : list->parts) {
      part.offset = (new_rows[part.offset / list->size] * list->size) + (part.offset % list->size);
    }
    for (std::size_t i = 0; list->name == "dependencies" && i < inherited.size(); ++i) {
      list->parts.emplace_back(inherited[i]).offset = (kept + i) * list->size;
    }
    list->count = count->number;
    if (list->count == 0) *list = {.name = list->name, .text = "nullptr"};
  }
  return step;
}

}  // namespace

bool Step::is_query() const { return function.ends_with("Query"); }

bool Step::is_getter() const {
  return function.find("Get") != std::string::npos || function == "cuStreamIsCapturing" ||
         function == "cuGraphNodeFindInClone" || function == "cuEventElapsedTime" ||
         function == "cuGraphDebugDotPrint";
}

bool Step::is_update() const {
  return function == "cuGraphExecUpdate" ||
         (function.starts_with("cuGraphExec") && function.find("NodeSet") != std::string::npos);
}

bool Step::gives_old_handles() const {
  return is_getter() || function == "cuStreamEndCapture" || function == "cuCtxPopCurrent";
}

bool Step::is_wait() const {
  return is_query() || function.ends_with("Synchronize") ||
         (function.starts_with("cuMemcpy") && !function.ends_with("Async"));
}

const Value* Step::argument(std::string_view name) const {
  const auto found = std::ranges::find(arguments, name, &Value::name);
  return found != arguments.end() ? &*found : nullptr;
}

void for_each_value(Step& step, const std::function<void(Value&)>& visit) {
  for (Value& argument : step.arguments) visit_parts(argument, visit);
}

Statement::Statement(Step step) : Step{std::move(step)} {
  if (object != no_object) uses = needs = {object};
  for (Value& argument : arguments) {
    visit_parts(argument, [&](const Value& value) {
      if (value.object == no_object) return;
      uses.push_back(value.object);
      if (!is_edge_list(argument)) needs.push_back(value.object);
    });
  }
  for (const Output& output : outputs) {
    if (output.defines != no_object) defines.push_back(output.defines);
  }
}

std::shared_ptr<const Statement> statement(Step step) {
  return std::make_shared<const Statement>(std::move(step));
}

Program without(const Program& program, const std::function<bool(const Statement&)>& unwanted) {
  Program rest{program.objects, {}, program.rounds, program.by_symbol};
  LostObjects lost;
  for (std::shared_ptr<const Statement> step : program.steps) {
    const bool picked = unwanted(*step);
    if (needs_any(*step, lost) && step->argument("numDependencies") != nullptr) {
      step = statement(with_edges_mended(*step, lost));
    }
    if (!picked && !needs_any(*step, lost)) {
      rest.steps.push_back(step);
      continue;
    }
    const Value* const after = step->argument("dependencies");
    for (const ObjectId made : step->defines) {
      if (made == step->defines.front() && after != nullptr) lost[made] = after->parts;
      lost.try_emplace(made);
    }
  }
  return rest;
}

bool is_device_fault(int result) {
  return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
         result == CUDA_ERROR_ASSERT ||
         (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

}  // namespace cts::trace
