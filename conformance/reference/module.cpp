#include "reference/module.hpp"

#include <elf.h>

#include <cstring>
#include <string_view>

#include "reference/capture.hpp"
#include "reference/device.hpp"
#include "reference/memory.hpp"

namespace reference {
namespace {

constexpr const char* fatbin_magic = "\x50\xED\x55\xBA";

struct Library : Named<Library, CUlibrary> {
  static constexpr Kind kind{"library", CUDA_ERROR_INVALID_HANDLE};

  std::map<std::string_view, Kernel> kernels;
  std::map<std::string_view, std::shared_ptr<Block>> globals;
  bool is_code = true;

  /// Loading is lazy, so the first lookup is what finds that an image is no code.
  static const Library& loaded(CUlibrary handle) {
    const Library& library = find(handle);
    require(library.is_code, CUDA_ERROR_INVALID_IMAGE, "the image is no fatbin, cubin or PTX");
    return library;
  }
};

/// The whole of a fat binary, a cubin or a PTX text. None comes with its size.
std::string_view whole_image(const char* image) {
  if (std::strncmp(image, fatbin_magic, 4) == 0) {
    struct {
      std::uint32_t magic;
      std::uint16_t version, header_bytes;
      std::uint64_t body_bytes;
    } header{};
    std::memcpy(&header, image, sizeof header);
    return {image, header.header_bytes + header.body_bytes};
  }
  if (std::strncmp(image, ELFMAG, SELFMAG) == 0) {
    Elf64_Ehdr header{};
    std::memcpy(&header, image, sizeof header);
    return {image, header.e_shoff};  // Names come before the section headers.
  }
  return image;
}

bool is_code(std::string_view image) {
  return image.starts_with(fatbin_magic) || image.starts_with(ELFMAG) ||
         image.find(".version") != std::string_view::npos;
}

int read_function_attribute(const Function& function, CUfunction_attribute attribute) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return max_threads_per_block;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return architecture();
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return function.shared_limit;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return function.carveout;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      return function.allows_large_clusters;
    default:
      require(static_cast<unsigned>(attribute) < CU_FUNC_ATTRIBUTE_MAX,
              "there is no such attribute");
      return 0;
  }
}

}  // namespace

Module& suite_module() {
  static auto& compiled = *new Module;
  return compiled;
}

ENTRY_POINT(LibraryLoadData, 12000, CUlibrary* handle, const void* image,
            CUjit_option* /*jit_options*/, void** /*jit_values*/, unsigned /*jit_count*/,
            CUlibraryOption* /*options*/, void** /*values*/, unsigned /*count*/) {
  CUlibrary& result = at(handle);
  const std::string_view whole = whole_image(&at(static_cast<const char*>(image)));
  const std::string_view mark = "graphlet_suite_kernels";
  const auto library = std::make_shared<Library>();
  library->is_code = is_code(whole);
  require(
      !library->is_code || memmem(whole.data(), whole.size(), mark.data(), mark.size()) != nullptr,
      CUDA_ERROR_NO_BINARY_FOR_GPU,
      "the reference driver runs only the suite's own kernels, and this image is another");
  for (const Code& code : suite_module().kernels) {
    Kernel& kernel = library->kernels[code.name];
    kernel.function.code = &code;
    kernel.function.kernel = kernel.handle();
    kernel.function.shared_limit = default_shared_limit;
  }
  for (const auto& [name, size] : suite_module().globals) {
    const Bytes bytes = device_bytes(size);
    std::memset(bytes.get(), 0, size);
    library->globals[name] = Block::make(Memory::global, reserve_addresses(size), size, bytes);
  }
  library->give_to_client();
  result = library->handle();
}

ENTRY_POINT(LibraryUnload, 12000, CUlibrary handle) {
  Library& library = Library::find(handle);
  potentially_unsafe_call();
  library.destroy();
}

ENTRY_POINT(LibraryGetKernel, 12000, CUkernel* kernel, CUlibrary handle, const char* name) {
  const auto& kernels = Library::loaded(handle).kernels;
  const auto found = kernels.find(&at(name));
  require(found != kernels.end(), CUDA_ERROR_NOT_FOUND, "the library has no such kernel");
  at(kernel) = found->second.handle();
}

ENTRY_POINT(LibraryGetGlobal, 12000, CUdeviceptr* address, std::size_t* size, CUlibrary handle,
            const char* name) {
  need_context();
  const Library& library = Library::loaded(handle);
  const auto& globals = library.globals;
  const auto found = globals.find(&at(name));
  require(address != nullptr || size != nullptr, "nothing is asked for");
  require(!library.kernels.contains(name), "that is the name of a kernel");
  require(found != globals.end(), CUDA_ERROR_NOT_FOUND, "the library has no such global");
  if (address != nullptr) *address = found->second->base;
  if (size != nullptr) *size = found->second->size;
}

ENTRY_POINT(KernelGetFunction, 12000, CUfunction* function, CUkernel kernel) {
  need_context();
  at(function) = Kernel::find(kernel).function.handle();
}

ENTRY_POINT(FuncGetName, 12030, const char** name, CUfunction function) {
  at(name) = Function::find(function).code->name;
}

ENTRY_POINT(FuncGetParamInfo, 12040, CUfunction function, std::size_t index, std::size_t* offset,
            std::size_t* size) {
  const std::vector<Parameter>& parameters = Function::find(function).code->parameters;
  require(index < parameters.size(), "the kernel has no such parameter");
  at(offset) = parameters[index].offset;
  if (size != nullptr) *size = parameters[index].size;
}

ENTRY_POINT(FuncGetAttribute, 2020, int* value, CUfunction_attribute attribute,
            CUfunction function) {
  at(value) = read_function_attribute(Function::find(function), attribute);
}

ENTRY_POINT(FuncSetAttribute, 9000, CUfunction handle, CUfunction_attribute attribute, int value) {
  Function& function = Function::find(handle);
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      require(value >= 0 && value <= max_shared_limit,
              "a block cannot have that much shared memory");
      function.shared_limit = value;
      return;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      require(value >= -1 && value <= 100, "the carve-out is not a percentage");
      function.carveout = value;
      return;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      function.allows_large_clusters = value;
      return;
    default:
      refuse(CUDA_ERROR_INVALID_VALUE, "the reference driver cannot set that attribute");
  }
}

}  // namespace reference
