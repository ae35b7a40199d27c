// One call's raw arguments as the values and outputs of a step.
#pragma once

#include <cstdint>
#include <span>

#include "runner/trace/api.hpp"
#include "runner/trace/host_memory.hpp"
#include "runner/trace/names.hpp"
#include "runner/trace/program.hpp"

namespace cts::trace {

/// What is known of the recorded process.
struct Knowledge {
  Names names;
  HostMemory memory;
  bool capturing = false;  ///< Then a copy's operands must last beyond the next wait.
};

/// Before the call: fills the step's arguments, and watches the host memory that they name.
void describe_arguments(const Function& function, std::span<const std::uint64_t> raw,
                        Knowledge& known, Step& step);

/// After it: fills the step's outputs, and makes objects of what the call gave out.
void describe_outputs(const Function& function, std::span<const std::uint64_t> raw,
                      Knowledge& known, Step& step);

}  // namespace cts::trace
