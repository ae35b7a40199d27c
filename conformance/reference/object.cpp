#include "reference/object.hpp"

#include <unordered_map>

namespace reference {
namespace {

// No process has memory here, so a client that follows a handle crashes.
constexpr std::uint64_t first_id = 0x00C0'0000'0000'0000;
constexpr std::uint64_t id_step = 16;
std::uint64_t next_id = first_id;

// Like all of the driver's state, this outlasts the client's static destructors.
auto& objects = *new std::unordered_map<std::uint64_t, Object*>;

}  // namespace

Object::Object(const Kind& kind) : kind_{kind}, id_{next_id} {
  next_id += id_step;
  objects.emplace(id_, this);
}

Object::~Object() { objects.erase(id_); }

void Object::take_from_client() { const std::shared_ptr<Object> last = std::move(for_client_); }

void Object::destroy() {
  objects.erase(id_);
  take_from_client();
}

Object* peek_object(std::uint64_t id, const Kind& kind) {
  const auto found = objects.find(id);
  return found != objects.end() && &found->second->kind_of() == &kind ? found->second : nullptr;
}

Object& find_object(std::uint64_t id, const Kind& kind) {
  if (Object* object = peek_object(id, kind)) return *object;
  if (id >= first_id && id < next_id && !objects.contains(id)) {
    misuse(kind.bad_handle, std::string{"the "} + kind.name + " has been destroyed");
  }
  refuse(kind.bad_handle, std::string{"the handle names no "} + kind.name);
}

std::map<std::string, std::size_t> count_clients_objects() {
  std::map<std::string, std::size_t> counts;
  for (const auto& [id, object] : objects) {
    if (object->is_clients()) ++counts[object->kind_of().name];
  }
  return counts;
}

}  // namespace reference
