#include "resources/image.hpp"

#include <elf.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>
#include <system_error>

#include "base/refusal.hpp"

namespace graphlet::detail {
namespace {

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version, header_size;
  std::uint64_t body_size;
};

template <class Header>
Header header_of(std::string_view image) {
  Header header{};
  image.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

/// Whether a fatbin or a cubin ends before its header says that it does.
bool is_cut_short(std::string_view image) {
  const auto lacks = [&](std::uint64_t offset, std::uint64_t size) {
    return offset > image.size() || size > image.size() - offset;
  };
  if (image.starts_with("\x50\xED\x55\xBA")) {
    const auto fatbin = header_of<FatbinHeader>(image);
    return lacks(0, sizeof fatbin) || lacks(fatbin.header_size, fatbin.body_size);
  }
  if (!image.starts_with(ELFMAG)) return false;
  const auto elf = header_of<Elf64_Ehdr>(image);
  return lacks(0, sizeof elf) || lacks(elf.e_shoff, elf.e_shnum * sizeof(Elf64_Shdr)) ||
         lacks(elf.e_phoff, elf.e_phnum * sizeof(Elf64_Phdr));
}

Refusal image_flaw(std::string_view image) {
  if (image.empty()) return {"it holds nothing"};
  if (is_cut_short(image)) return {"it is cut short"};
  if (image.starts_with("\xFF\xFE") || image.starts_with("\xFE\xFF")) {
    return {"it is UTF-16 text", "Save PTX as ASCII or UTF-8."};
  }
  return {};
}

}  // namespace

std::string read_image(const std::filesystem::path& file) {
  const std::ifstream in{file, std::ios::binary};
  if (!in || std::filesystem::is_directory(file)) {
    Refusal{std::generic_category().message(in ? EISDIR : errno), "", CUDA_ERROR_FILE_NOT_FOUND}
        .raise("read " + file.string());
  }
  std::ostringstream contents;
  contents << in.rdbuf();
  std::string image = std::move(contents).str();
  if (Refusal flaw = image_flaw(image)) {
    flaw.code = CUDA_ERROR_INVALID_IMAGE;
    flaw.raise("load " + file.string());
  }
  return image;
}

const char* without_byte_order_mark(const char* image) {
  return std::strncmp(image, "\xEF\xBB\xBF", 3) == 0 ? image + 3 : image;
}

}  // namespace graphlet::detail
