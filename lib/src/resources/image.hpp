// GPU code as people save it. The driver takes an image without its size, and PTX as plain ASCII.
#pragma once

#include <filesystem>
#include <string>

namespace graphlet::detail {

/// The file's bytes. Throws if there are none, or fewer than the driver would read.
[[nodiscard]] std::string read_image(const std::filesystem::path& file);

[[nodiscard]] const char* without_byte_order_mark(const char* image);

}  // namespace graphlet::detail
