#include "runner/base/files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <stdexcept>

namespace cts {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

std::runtime_error file_error(std::string_view action, const std::string& path, int code = errno) {
  return std::runtime_error{fmt::format("cannot {} {}: {}", action, path, std::strerror(code))};
}

/// Windows editors and shells save UTF-16. Surrogate pairs, which no field needs, stay unpaired.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const unsigned high = static_cast<unsigned char>(bytes[big_endian ? i : i + 1]);
    const unsigned code = high << 8U | static_cast<unsigned char>(bytes[big_endian ? i + 1 : i]);
    if (code < 0x80) {
      text += static_cast<char>(code);
      continue;
    }
    if (code >= 0x800) text += static_cast<char>(0xe0U | code >> 12U);
    text += static_cast<char>((code >= 0x800 ? 0x80U : 0xc0U) | (code >> 6U & 0x3fU));
    text += static_cast<char>(0x80U | (code & 0x3fU));
  }
  return text;
}

}  // namespace

std::string read_text(const std::string& path, std::size_t limit_mib) {
  const OpenFile file{std::fopen(path.c_str(), "rbe")};
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) throw file_error("read", path);
  const auto check_size = [&](std::size_t size) {
    if (size <= limit_mib << 20U) return;
    throw std::runtime_error{fmt::format("{} is larger than the limit of {} MiB", path, limit_mib)};
  };
  check_size(status.st_size);

  std::string text;
  std::array<char, 65536> chunk{};
  while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    text.append(chunk.data(), size);
    check_size(text.size());  // A pipe has no size beforehand.
  }
  if (std::ferror(file.get()) != 0) throw file_error("read", path);

  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    text = from_utf16(text, text[0] == '\xfe');
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

void write_atomically(const std::string& path, std::string_view text) {
  // A rename would replace a device or a pipe, such as /dev/stdout, instead of writing to it.
  const bool special = std::filesystem::is_other(path);
  const std::string draft = special ? path : fmt::format("{}.{}.tmp", path, getpid());
  const OpenFile file{std::fopen(draft.c_str(), "wbe")};
  if (!file) throw file_error("write", path);
  const bool written = std::fwrite(text.data(), 1, text.size(), file.get()) == text.size() &&
                       std::fflush(file.get()) == 0;
  if (written && special) return;
  if (written && fsync(fileno(file.get())) == 0 && std::rename(draft.c_str(), path.c_str()) == 0) {
    return;
  }
  const int cause = errno;
  if (!special) std::remove(draft.c_str());
  throw file_error("write", path, cause);
}

void prepare_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw file_error("create the folder", path, error.value());
  if (access(path.c_str(), W_OK) != 0) throw file_error("write in", path);
}

}  // namespace cts
