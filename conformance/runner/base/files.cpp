#include "runner/base/files.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <utility>

namespace cts {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

std::runtime_error file_error(std::string_view action, const std::string& path, int code = errno) {
  return std::runtime_error{fmt::format("cannot {} {}: {}", action, path, std::strerror(code))};
}

/// Windows editors and shells save UTF-16, with a byte order mark.
std::string from_utf16(std::string bytes, const std::string& path) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter == reinterpret_cast<iconv_t>(-1)) throw file_error("decode the UTF-16 of", path);
  std::string text(bytes.size() / 2 * 3, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &in, &unread, &out, &room);
  iconv_close(converter);
  if (unread > 0) throw file_error("decode the UTF-16 of", path, EILSEQ);
  text.resize(text.size() - room);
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
    text = from_utf16(std::move(text), path);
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

void remove_file(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored) && std::remove(path.c_str()) != 0) {
    throw file_error("remove", path);
  }
}

bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code ignored;
  return std::filesystem::equivalent(one, other, ignored);
}

void prepare_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw file_error("create the folder", path, error.value());
  if (access(path.c_str(), W_OK) != 0) throw file_error("write in", path);
}

}  // namespace cts
