// Small things done to strings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cts {

/// Whether all of `text` matches `pattern`, in which * is any run of characters and ? is any one.
[[nodiscard]] bool glob_matches(std::string_view pattern, std::string_view text);

/// Whether `word` stands in `text`, and not just as a part of a longer name.
[[nodiscard]] bool has_word(std::string_view text, std::string_view word);

/// The pieces between separators, empty ones included.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

template <class Pieces>
[[nodiscard]] std::string joined(const Pieces& pieces, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& piece : pieces) {
    text.append(before).append(piece);
    before = separator;
  }
  return text;
}

[[nodiscard]] std::string_view trimmed(std::string_view text);

/// The value of `digits`, if it is nothing else and not too large.
[[nodiscard]] std::optional<std::size_t> whole_number(std::string_view digits);

/// Valid UTF-8 with no control character but tab and newline. Any other byte is spelled \xNN.
[[nodiscard]] std::string printable(std::string_view text);

/// The same with newlines spelled out too, for a name that must not start a line of its own.
[[nodiscard]] std::string one_line(std::string_view text);

/// At most that many bytes of `text`, and "..." if there were more.
[[nodiscard]] std::string clipped(std::string_view text, std::size_t bytes);

[[nodiscard]] std::string_view first_line(std::string_view text);

/// `text` made printable, and safe between tags or in a quoted attribute of XML and HTML.
[[nodiscard]] std::string markup_escaped(std::string_view text);

/// `word` as one argument of a shell command.
[[nodiscard]] std::string shell_quoted(std::string_view word);

/// `text` with `margin` before each line, and a newline after the last.
[[nodiscard]] std::string indented(std::string_view text, std::string_view margin);

/// "12,345".
[[nodiscard]] std::string with_commas(std::size_t number);

/// "1 cell", "12,345 cells".
[[nodiscard]] std::string counted(std::size_t number, std::string_view noun);

/// A hash that is the same on every machine and in every build.
[[nodiscard]] std::uint64_t stable_hash(std::string_view text, std::uint64_t seed = 0);

}  // namespace cts
