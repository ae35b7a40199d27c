#include "runner/trace/recording.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <stdexcept>
#include <utility>

namespace cts::trace {
namespace {

constexpr std::size_t most_steps = 50'000;
constexpr std::size_t most_bytes = std::size_t{512} << 20U;
constexpr std::size_t checked_waits = 16;
/// Bytes after a buffer that are read with it, where a copy that is too long shows.
constexpr std::size_t guard_bytes = 64;

/// Makes an object of each stretch of pageable memory that the steps name.
void name_pageable_memory(std::vector<Step>& steps, std::vector<Object>& objects) {
  std::map<std::uint64_t, std::uint64_t> ends;
  const auto cover = [&](std::uint64_t start, std::size_t size) {
    ends[start] = std::max(ends[start], start + size + guard_bytes);
  };
  for (Step& step : steps) {
    if (step.object == address_space) cover(step.offset, step.size);
    for_each_value(step, [&](const Value& value) {
      if (value.object == address_space) cover(value.number, value.count);
    });
  }

  std::map<std::uint64_t, ObjectId> buffers;
  for (const auto& [start, end] : ends) {
    if (buffers.empty() || start + guard_bytes >= objects.back().value + objects.back().size) {
      constexpr std::uint64_t kept_alignment = 8;
      const std::uint64_t base = start / kept_alignment * kept_alignment;
      buffers[base] = objects.size();
      objects.push_back({Object::Kind::pageable_memory, "unsigned char*", "host", base});
    }
    objects.back().size = std::max(objects.back().size, end - objects.back().value);
  }

  const auto place = [&](ObjectId& object, std::uint64_t& offset) {
    if (object != address_space) return;
    object = std::prev(buffers.upper_bound(offset))->second;
    offset -= objects[object].value;
  };
  for (Step& step : steps) {
    if (step.object == address_space && step.verb == Step::Verb::check) step.size += guard_bytes;
    place(step.object, step.offset);
    for_each_value(step, [&](Value& value) { place(value.object, value.number); });
  }
}

/// The steps without the early checks, and with one query for each loop of them.
std::vector<Step> thinned(const std::vector<Step>& steps) {
  std::vector<Step> kept;
  std::size_t waits = 0;
  bool busy_query_kept = false;
  for (const Step& step : std::views::reverse(steps)) {
    if (step.verb == Step::Verb::check && waits >= checked_waits) continue;
    if (step.is_query() && step.result == CUDA_ERROR_NOT_READY) {
      // Each costs a program all its polls, and only the last can be what failed.
      if (std::exchange(busy_query_kept, true)) continue;
    } else if (step.is_wait()) {
      ++waits;
    }
    kept.push_back(step);
  }
  std::ranges::reverse(kept);
  return kept;
}

/// Counts the nodes of the last capture. Work that has escaped it may show in no other way, since a
/// cell that finds a node missing launches nothing.
void add_node_count(std::vector<Step>& steps, std::size_t id) {
  const auto end = std::find_if(steps.rbegin(), steps.rend(), [](const Step& step) {
    return step.function == "cuStreamEndCapture";
  });
  if (end == steps.rend() || end->outputs.empty() || end->outputs[0].defines == no_object) return;
  const Value graph{
      .form = Value::Form::object, .type = "CUgraph", .object = end->outputs[0].defines};
  const Value count{.form = Value::Form::block, .name = "numNodes", .type = "size_t"};
  const Output nodes{.argument = 2, .path = {0}, .size = sizeof(std::size_t), .expression = "$"};
  steps.insert(end.base(), {.id = id,
                            .thread = end->thread,
                            .function = "cuGraphGetNodes",
                            .version = 10000,
                            .arguments = {graph, {.text = "nullptr"}, count},
                            .outputs = {nodes},
                            .result = CUDA_SUCCESS});
}

/// Reads the counters of host functions after the last wait, and those of destructors at the end.
void add_counter_checks(std::vector<Step>& steps, const std::vector<Object>& objects,
                        std::size_t next_id) {
  std::vector<Step> calls;
  std::vector<Step> destructions{{.verb = Step::Verb::pause, .id = next_id++}};
  for (ObjectId id = 0; id < objects.size(); ++id) {
    if (objects[id].kind != Object::Kind::counter) continue;
    (objects[id].stem == "calls" ? calls : destructions)
        .push_back({.verb = Step::Verb::check, .id = next_id++, .object = id, .size = sizeof(int)});
  }
  const auto last_wait = std::find_if(steps.rbegin(), steps.rend(), [](const Step& step) {
    return step.is_wait() && step.result == CUDA_SUCCESS;
  });
  steps.insert(last_wait.base(), calls.begin(), calls.end());
  if (destructions.size() > 1) steps.insert(steps.end(), destructions.begin(), destructions.end());
}

}  // namespace

void Recording::add(Entry entry) {
  objects_.insert(objects_.end(), entry.new_objects.begin(), entry.new_objects.end());
  Step& step = entry.step;
  if (step.id <= steps_.size()) {
    step.arguments = std::move(steps_[step.id - 1].arguments);
    steps_[step.id - 1] = std::move(step);
    return;
  }
  bytes_ += step.bytes.size();
  steps_.push_back(std::move(step));
  if (steps_.size() > most_steps)
    throw std::runtime_error{"it takes over 50,000 steps, which is too many for a program"};
  if (bytes_ > most_bytes) throw std::runtime_error{"it writes over 512 MiB of host memory"};
}

Program Recording::program() const {
  std::vector<Step> steps = thinned(steps_);
  std::vector<Object> objects = objects_;
  name_pageable_memory(steps, objects);
  add_node_count(steps, steps_.size() + 1);
  add_counter_checks(steps, objects, steps_.size() + 2);

  Program all{std::make_shared<const std::vector<Object>>(std::move(objects))};
  for (Step& step : steps) all.steps.push_back(statement(std::move(step)));
  return without(all, [](const Statement& step) {
    return !step.obstacle.empty() || step.result == Step::not_made;
  });
}

std::vector<std::string> Recording::obstacles() const {
  std::vector<std::string> found;
  for (const Step& step : steps_) {
    if (step.obstacle.empty() && step.result != Step::not_made) continue;
    const std::string text =
        step.function + " " + (step.obstacle.empty() ? "is not in the driver" : step.obstacle);
    if (std::ranges::find(found, text) == found.end()) found.push_back(text);
  }
  return found;
}

bool Recording::has_device_fault() const {
  return std::ranges::any_of(steps_, is_device_fault, &Step::result);
}

Program with_aliases_joined(const Program& program, const Observations& right) {
  const std::vector<Object>& objects = *program.objects;
  std::map<ObjectId, ObjectId> old_names;
  Program joined = program;
  for (std::shared_ptr<const Statement>& each : joined.steps) {
    Step step = static_cast<const Step&>(*each);
    for_each_value(step, [&](Value& value) {
      if (old_names.contains(value.object)) value.object = old_names[value.object];
    });
    const auto seen = right.find(step.id);
    if (seen != right.end() && step.gives_old_handles()) {
      // A driver may list nodes in any order, so a handle is looked for among all outputs.
      std::map<std::uint64_t, ObjectId> given;
      for (const Reading& reading : seen->second.outputs) {
        if (reading.object != no_object) given[objects[reading.object].value] = reading.object;
      }
      for (Output& output : step.outputs) {
        const auto old = given.find(objects[output.defines].value);
        if (output.defines == no_object || old == given.end() || old->second >= output.defines ||
            objects[old->second].type != output.type) {
          continue;
        }
        old_names[std::exchange(output.defines, no_object)] = old->second;
      }
    }
    each = statement(std::move(step));
  }
  return joined;
}

}  // namespace cts::trace
