#include "runner/trace/names.hpp"

namespace cts::trace {
namespace {

/// A launch takes a kernel for a function.
std::string family_of(const std::string& type) { return type == "CUkernel" ? "CUfunction" : type; }

}  // namespace

Names::Names(std::uint64_t context) : objects_(primary_context) {
  add({Object::Kind::handle, "CUcontext", "context", context});
}

ObjectId Names::add(const Object& object) {
  const ObjectId id = objects_.size();
  objects_.push_back(object);
  // A callback's data may lie in memory that has a name, and must not take that name away.
  if (object.kind != Object::Kind::counter) bind(id, object.value);
  return id;
}

void Names::bind(ObjectId id, std::uint64_t value) {
  Object& object = objects_[id];
  object.value = value;
  if (object.kind == Object::Kind::handle || object.kind == Object::Kind::callback) {
    handles_[{family_of(object.type), value}] = id;
    return;
  }
  memory_.erase(memory_.lower_bound(value), memory_.lower_bound(value + object.size));
  memory_[value] = id;
}

void Names::forget_memory(std::uint64_t address) {
  const auto found = memory_.find(address);
  if (found != memory_.end() && objects_[found->second].kind == Object::Kind::mapped_memory) {
    memory_.erase(found);
  }
}

ObjectId Names::handle(const std::string& type, std::uint64_t value) const {
  const auto found = handles_.find({family_of(type), value});
  return found != handles_.end() ? found->second : no_object;
}

std::optional<Place> Names::address(std::uint64_t value) const {
  const auto next = memory_.upper_bound(value);
  if (next == memory_.begin()) return {};
  const auto& [base, id] = *std::prev(next);
  if (value - base > objects_[id].size) return {};
  return Place{id, value - base};
}

std::optional<Place> Names::word(std::uint64_t value) const {
  for (const char* type : {"CUgraphConditionalHandle", "CUgraphExec", "CUgraphDeviceNode"}) {
    if (const ObjectId id = handle(type, value)) return Place{id};
  }
  return address(value);
}

ObjectId Names::callback(std::uint64_t function) {
  const std::size_t amount = callback_amounts.at(callbacks_.size() % callback_amounts.size());
  ObjectId& id = callbacks_[function];
  if (id == no_object) id = add({Object::Kind::callback, "CUhostFn", "count", function, amount});
  return id;
}

ObjectId Names::counter(std::uint64_t data) {
  ObjectId& id = counters_[data];
  if (id == no_object) id = add({Object::Kind::counter, "int*", "calls", data, sizeof(int)});
  return id;
}

}  // namespace cts::trace
