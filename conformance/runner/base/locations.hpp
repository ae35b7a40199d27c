// Where the program's own files are, in a build tree or in an installed one that may have moved.
#pragma once

#include <string>

namespace cts {

struct Locations {
  std::string program;
  std::string reference_driver;
  std::string expectations;
  std::string subjects;   ///< The folder of the Python adapters.
  std::string reports;    ///< Where reports go by default.
  std::string baselines;  ///< Where baselines go by default.
};

[[nodiscard]] const Locations& locations();

/// `path` relative to the working directory if it lies below it, for messages and commands.
[[nodiscard]] std::string shortened(const std::string& path);

}  // namespace cts
