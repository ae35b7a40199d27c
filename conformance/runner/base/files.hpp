// Reading and writing whole files. Every error is a std::runtime_error that names the file.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cts {

/// The text of a file as UTF-8, without a byte order mark. A larger file is refused unread.
[[nodiscard]] std::string read_text(const std::string& path, std::size_t limit_mib);

/// Replaces the file in one step, so that a reader sees the old text or the new, never a part.
void write_atomically(const std::string& path, std::string_view text);

/// Removes a regular file, if there is one.
void remove_file(const std::string& path);

/// Whether both paths lead to one file that exists.
[[nodiscard]] bool is_same_file(const std::string& one, const std::string& other);

/// Creates the folder and its parents, and checks that files can be written there.
void prepare_folder(const std::string& path);

}  // namespace cts
