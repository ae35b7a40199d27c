// Checks and small tools for cells that tell one story each.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "harness/fixture.hpp"
#include "harness/matrix.hpp"
#include "harness/rules.hpp"

namespace cts::scene {

/// Whether `text` holds `pattern`, in which * stands for anything.
[[nodiscard]] testing::AssertionResult holds(const std::string& text, const std::string& pattern);

/// The message of the error from `call`; empty without one. The library's names its CUresult.
template <class Caught = gl::Error>
[[nodiscard]] std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const gl::MissingEntryPoint&) {
    throw;
  } catch (const Caught& error) {
    return error.what();
  }
  return {};
}

/// Runs `call` on a new thread, which has no context, and passes on what it throws.
void on_another_thread(const std::function<void()>& call);

/// Collects until `done`, for two seconds at most: the driver destroys user objects in its own
/// time.
void collect_until(const std::function<bool()>& done);
/// Waits until no release is left waiting.
void finish_releases();

/// Makes the shared objects, whose first use does not belong in a capture or among several threads,
/// and has the cell end with finish_releases(). Word and Trace call it.
void prepare_scene();

}  // namespace cts::scene

/// The expression must throw the library's error, with `pattern` in its message.
#define EXPECT_ERROR(pattern, ...)                                                                 \
  EXPECT_TRUE(::cts::scene::holds(::cts::scene::error_of([&] { static_cast<void>(__VA_ARGS__); }), \
                                  pattern))
