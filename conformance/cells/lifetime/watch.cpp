#include "cells/lifetime/watch.hpp"

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <ostream>

#include "cells/support/checks.hpp"

namespace cts::scene {
namespace {

struct Watch {
  gl::Driver below = gl::driver();
  // Pinned, so that a release can read it without a call that would wait for the launch.
  gl::Buffer launches{device(), sizeof(std::uint32_t), gl::Memory::pinned};
  std::mutex mutex;
  std::deque<Fate> fates;
  std::map<std::uintptr_t, Fate*> by_handle;
};

std::optional<Watch> watch;

void note_release(std::uintptr_t handle) {
  if (!watch) return;
  const std::scoped_lock lock{watch->mutex};
  const auto found = watch->by_handle.find(handle);
  if (found == watch->by_handle.end() || ++found->second->releases > 1) return;
  found->second->launches = *watch->launches.data<std::uint32_t>();
}

/// Stands in for an entry point whose first argument is what it releases.
template <auto Entry, class Handle, class... Rest>
CUresult noting_release(Handle handle, Rest... rest) {
  if constexpr (std::is_pointer_v<Handle>) {
    note_release(reinterpret_cast<std::uintptr_t>(handle));
  } else {
    note_release(handle);
  }
  return (watch->below.*Entry)(handle, rest...);
}

/// The library makes events of its own, which may get the handle of one that has gone.
CUresult creating_event(CUevent* event, unsigned flags) {
  const CUresult result = watch->below.EventCreate(event, flags);
  const std::scoped_lock lock{watch->mutex};
  if (result == CUDA_SUCCESS) watch->by_handle.erase(reinterpret_cast<std::uintptr_t>(*event));
  return result;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Fate& fate) {
  if (fate.releases == 0) return out << "alive";
  return out << "released " << fate.releases << " time(s), with " << fate.launches
             << " launch(es) finished";
}

void watch_releases() {
  prepare_scene();
  watch.emplace();
  *watch->launches.data<std::uint32_t>() = 0;
  gl::Driver layer = watch->below;
  layer.MemFree = noting_release<&gl::Driver::MemFree>;
  layer.MemFreeHost = noting_release<&gl::Driver::MemFreeHost>;
  layer.MemHostUnregister = noting_release<&gl::Driver::MemHostUnregister>;
  layer.MemUnmap = noting_release<&gl::Driver::MemUnmap>;
  layer.ArrayDestroy = noting_release<&gl::Driver::ArrayDestroy>;
  layer.EventDestroy = noting_release<&gl::Driver::EventDestroy>;
  layer.LibraryUnload = noting_release<&gl::Driver::LibraryUnload>;
  layer.DestroyExternalSemaphore = noting_release<&gl::Driver::DestroyExternalSemaphore>;
  layer.EventCreate = creating_event;
  gl::use_driver(layer);
  after_cell([] {
    gl::use_driver(watch->below);
    finish_releases();
    watch.reset();
  });
}

gl::Kernel count_launch() { return {.function = kernel("add"), .args = {watch->launches, 1U}}; }

const Fate& follow(CUdeviceptr address) {
  const std::scoped_lock lock{watch->mutex};
  return *(watch->by_handle[address] = &watch->fates.emplace_back());
}

const Fate& follow(const void* handle) { return follow(reinterpret_cast<CUdeviceptr>(handle)); }

Fate now(const Fate& fate) {
  const std::scoped_lock lock{watch->mutex};
  return fate;
}

Token make_token() {
  return {new char, [](const char* token) {
            note_release(reinterpret_cast<std::uintptr_t>(token));
            delete token;
          }};
}

}  // namespace cts::scene
