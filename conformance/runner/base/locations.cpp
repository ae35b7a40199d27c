#include "runner/base/locations.hpp"

#include <filesystem>

#include "runner/base/files.hpp"
#include "runner/base/text.hpp"
#include "runner/config.hpp"

namespace cts {
namespace {

Locations find_locations() {
  namespace fs = std::filesystem;
  const fs::path program = fs::read_symlink("/proc/self/exe");
  const fs::path folder = program.parent_path();

  // Meson leaves this file beside a program that is not installed: see build-tree.txt.in.
  if (const fs::path marker = folder / "build-tree.txt"; fs::exists(marker)) {
    const std::string text = read_text(marker, 1);
    const std::vector<std::string_view> lines = split(text, '\n');
    const fs::path sources = lines.at(0);
    return {.program = program,
            .reference_driver = std::string{lines.at(1)},
            .expectations = sources / "expectations.txt",
            .subjects = sources / "subjects",
            .reports = (folder / "../reports/conformance").lexically_normal(),
            .baselines = sources / "baselines"};
  }
  const auto installed = [&](const char* base, const char* name) {
    return (folder / base / "graphlet" / name).lexically_normal();
  };
  return {.program = program,
          .reference_driver = installed(GRAPHLET_BIN_TO_LIB, "libgraphlet-reference.so"),
          .expectations = installed(GRAPHLET_BIN_TO_DATA, "expectations.txt"),
          .subjects = installed(GRAPHLET_BIN_TO_DATA, "subjects"),
          .reports = "graphlet-report",
          .baselines = "."};
}

}  // namespace

const Locations& locations() {
  static const Locations found = find_locations();
  return found;
}

std::string shortened(const std::string& path) {
  const std::string here = std::filesystem::current_path() / "";
  if (!path.starts_with(here)) return path;
  const std::string rest = path.substr(here.size());
  return rest.find('/') == std::string::npos ? "./" + rest : rest;
}

}  // namespace cts
