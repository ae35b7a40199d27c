// Turns this process's driver calls, and the host's stores between them, into steps.
#pragma once

#include <cuda.h>

#include <functional>
#include <vector>

#include "runner/trace/program.hpp"

namespace cts::trace {

/// A call comes twice with one id: before it is made, since it may never return, and then with its
/// result and outputs but without its arguments.
struct Entry {
  Step step;
  std::vector<Object> new_objects;

  void fields(auto& all) { all(step, new_objects); }
};

/// Wraps the driver's tables for the rest of the process. `context` is the current one.
void record_driver_calls(CUcontext context, std::function<void(const Entry&)> sink);

}  // namespace cts::trace
