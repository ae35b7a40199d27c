#include "reference/user_object.hpp"

#include "reference/callback_thread.hpp"
#include "reference/graph.hpp"

namespace reference {
namespace {

// Late enough that a client which expects the destructor at once is usually wrong.
auto& destructor_thread = *new CallbackThread{std::chrono::microseconds{50}};

void check_reference_count(unsigned count) {
  require(count > 0 && count <= INT32_MAX, "the count must be from 1 to INT_MAX");
}

void release_clients_references(UserObject& object, unsigned count) {
  if (count > object.clients_references) {
    misuse(CUDA_ERROR_INVALID_VALUE, "the caller does not own that many references");
  }
  object.clients_references -= count;
  if (object.clients_references == 0) object.take_from_client();
}

}  // namespace

UserObject::~UserObject() { destructor_thread.post(destructor, data); }

void finish_destructors() { destructor_thread.drain(); }

ENTRY_POINT(UserObjectCreate, 11030, CUuserObject* handle, void* data, CUhostFn destructor,
            unsigned count, unsigned flags) {
  CUuserObject& result = at(handle);
  check_reference_count(count);
  require(destructor != nullptr, "the destructor is null");
  require(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, "NO_DESTRUCTOR_SYNC must be the only flag");
  UserObject& object = UserObject::create();
  object.destructor = destructor;
  object.data = data;
  object.clients_references = count;
  result = object.handle();
}

ENTRY_POINT(UserObjectRetain, 11030, CUuserObject handle, unsigned count) {
  UserObject& object = UserObject::find(handle);
  check_reference_count(count);
  object.clients_references += count;
  object.give_to_client();
}

ENTRY_POINT(UserObjectRelease, 11030, CUuserObject handle, unsigned count) {
  UserObject& object = UserObject::find(handle);
  check_reference_count(count);
  release_clients_references(object, count);
}

ENTRY_POINT(GraphRetainUserObject, 11030, CUgraph graph_handle, CUuserObject handle, unsigned count,
            unsigned flags) {
  Graph& graph = Graph::find(graph_handle);
  const UserObjectPtr object = UserObject::find(handle).share();
  check_reference_count(count);
  require(flags <= CU_GRAPH_USER_OBJECT_MOVE, "there is no such flag");
  if (flags == CU_GRAPH_USER_OBJECT_MOVE) release_clients_references(*object, count);
  graph.user_objects[object] += count;
}

ENTRY_POINT(GraphReleaseUserObject, 11030, CUgraph graph_handle, CUuserObject handle,
            unsigned count) {
  Graph& graph = Graph::find(graph_handle);
  const auto held = graph.user_objects.find(UserObject::find(handle).share());
  check_reference_count(count);
  if (held == graph.user_objects.end()) return;
  held->second -= std::min<std::uint64_t>(count, held->second);
  if (held->second == 0) graph.user_objects.erase(held);
}

}  // namespace reference
