// What the library knows of a kernel function.
#pragma once

#include <atomic>
#include <graphlet/module.hpp>
#include <string>
#include <vector>

namespace graphlet::detail {

/// What an argument must be.
struct Expected {
  std::uint32_t size;
  Type type;
};

struct FunctionState : Resource {
  std::string name;
  std::vector<Function::Parameter> parameters;
  std::vector<Expected> expected;
  Owner module;
  CUkernel kernel = nullptr;  ///< If it came from a Module.
  /// The most that the driver has accepted in a node. The function's limits may be lower by now.
  std::atomic<unsigned> accepted_shared_memory{0}, accepted_cluster_size{0};
};

[[nodiscard]] inline FunctionState& state_of(const Function& function) {
  if (!function.owner()) throw_empty("Function");
  return static_cast<FunctionState&>(*function.owner());
}

[[nodiscard]] std::vector<Function::Parameter> parameters_of(CUfunction handle);

}  // namespace graphlet::detail
