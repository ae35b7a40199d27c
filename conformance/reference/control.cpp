#include "reference/control.hpp"

#include <cstdio>

#include "reference/object.hpp"
#include "reference/scheduler.hpp"
#include "reference/user_object.hpp"

const char* graphletReferenceLiveObjects(std::size_t* count) {
  const std::lock_guard lock{reference::driver_lock()};
  reference::settle();
  reference::finish_destructors();

  std::size_t total = 0;
  std::string list;
  for (const auto& [kind, live] : reference::count_clients_objects()) {
    total += live;
    list += (list.empty() ? "" : ", ") + std::to_string(live) + " " + kind;
  }
  if (count != nullptr) *count = total;
  static thread_local char text[1024];
  std::snprintf(text, sizeof text, "%s", list.c_str());
  return text;
}

void graphletReferenceSetSeed(std::uint64_t seed) {
  const std::lock_guard lock{reference::driver_lock()};
  reference::set_seed(seed);
  reference::forget_last_error();
}
