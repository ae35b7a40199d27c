// graphlet-cts without a subcommand: a plain GoogleTest program, for a debugger or an IDE.
#pragma once

#include <cstdint>
#include <string>

namespace cts {

/// Runs the cells that GoogleTest's flags select. Expectations do not apply.
int run_in_process(const std::string& driver_choice, const std::string& subject, std::uint64_t seed,
                   bool opt_in);

}  // namespace cts
