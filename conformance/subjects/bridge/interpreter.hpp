// The user's own Python, loaded into this process when a run asks for a Python library. The suite
// is not linked with it, and is built without its headers.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cts::bridge {

struct LibraryInfo {
  std::string version;
  std::string path;
};

/// Loads the Python that GRAPHLET_PYTHON names, or python3, and the adapter in `folder`/`package`.
/// Throws, with what to install, if that or the library is missing.
[[nodiscard]] LibraryInfo start(const std::string& folder, std::string_view package);

/// Evaluates an expression in host.py. A skip is thrown as Inexpressible, a refusal of the driver's
/// as graphlet::Error, and any other exception as LibraryFailure.
std::string evaluate(const std::string& expression);

/// Where the statement that a script is at is written, for the report of a crash.
inline std::span<char> call_mark;

/// A Python literal.
[[nodiscard]] std::string literal(std::string_view text);

/// Lets Python finish the releases that it has put off, so that none looks like a leak.
void collect_garbage();

}  // namespace cts::bridge
