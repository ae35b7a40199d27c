// Parses a results file within limits, and without holding all of its cells as JSON at once.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

namespace cts {

/// Gives each item of the top-level list "cells" or "changes" to `take`, with the part of the
/// document that came before it. Returns the document with that list empty. Throws
/// std::runtime_error with the cause as soon as the text is invalid or passes a limit.
[[nodiscard]] nlohmann::json parse_results_json(
    const std::string& text,
    const std::function<void(const nlohmann::json& cell, const nlohmann::json& head)>& take);

}  // namespace cts
