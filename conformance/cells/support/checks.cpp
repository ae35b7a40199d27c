#include "cells/support/checks.hpp"

#include <fnmatch.h>

#include <chrono>
#include <exception>
#include <thread>

namespace cts::scene {

testing::AssertionResult holds(const std::string& text, const std::string& pattern) {
  if (!text.empty() && fnmatch(("*" + pattern + "*").c_str(), text.c_str(), 0) == 0) {
    return testing::AssertionSuccess() << "it says \"" << text << '"';
  }
  return testing::AssertionFailure()
         << "expected \"" << pattern << "\", but got " << (text.empty() ? "nothing" : text);
}

void on_another_thread(const std::function<void()>& call) {
  std::exception_ptr thrown;
  std::thread{[&] {
    try {
      call();
    } catch (...) {
      thrown = std::current_exception();
    }
  }}.join();
  if (thrown) std::rethrow_exception(thrown);
}

void collect_until(const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{2};
  for (gl::collect(); !done() && std::chrono::steady_clock::now() < deadline; gl::collect()) {
    std::this_thread::sleep_for(std::chrono::microseconds{50});
  }
}

void finish_releases() {
  collect_until([] { return gl::drain() == 0; });
}

void prepare_scene() {
  static_cast<void>(stream());
  static_cast<void>(side_stream());
  static_cast<void>(kernels());
  after_cell([] {
    gl::check(gl::driver().CtxSynchronize(), "wait for the cell's work");
    finish_releases();
  });
}

}  // namespace cts::scene
