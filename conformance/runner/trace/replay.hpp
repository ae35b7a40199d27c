// Takes a program's steps on a driver, as its printed form would.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runner/trace/api.hpp"
#include "runner/trace/program.hpp"

namespace cts::trace {

/// What an output held: a number, or an offset in an object.
struct Reading {
  ObjectId object = no_object;
  std::uint64_t number = 0;
  bool known = false;  ///< It could be read, and is no pointer without a name.

  bool operator==(const Reading&) const = default;
};

struct Observation {
  std::size_t step = 0;
  int round = 0;
  int result = CUDA_SUCCESS;
  std::vector<Reading> outputs;
  std::string bytes;  ///< What a check read.

  void fields(auto& all) { all(step, round, result, outputs, bytes); }
};

/// Of one round, by the ids of its steps.
using Observations = std::map<std::size_t, Observation>;

struct ReplayDriver {
  CUcontext context{};
  /// Gives null for an entry point that the driver lacks.
  std::function<void*(const Function&, const Binding&)> find;
  /// Lets that many microseconds pass.
  std::function<void(unsigned)> sleep;
  /// Gets each step's observation, and says whether to go on.
  std::function<bool(const Step&, const Observation&)> observe;
  /// It never gives a value out twice, so a handle that comes again is read by its first name.
  bool keeps_names = false;
};

/// It frees nothing, so the process should end afterwards.
void replay(const Program& program, const ReplayDriver& driver);

}  // namespace cts::trace
