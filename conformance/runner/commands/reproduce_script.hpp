// `graphlet-cts reproduce`, for a cell that goes through a Python library.
#pragma once

#include "runner/commands/reproduce_command.hpp"

namespace cts {

/// Writes repro.py, once it has seen that script fail too. Throws, with the reason, if it does not.
void write_script(const ReproduceOptions& options);

}  // namespace cts
