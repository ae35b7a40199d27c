#include "reference/module.hpp"

#include <elf.h>

#include <cstring>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "reference/capture.hpp"
#include "reference/device.hpp"
#include "reference/memory.hpp"

namespace reference {
namespace {

constexpr const char* fatbin_magic = "\x50\xED\x55\xBA";

/// The kernels and globals of one loading of an image.
struct LoadedModule : Named<LoadedModule, CUmodule> {
  static constexpr Kind kind{"module", CUDA_ERROR_INVALID_HANDLE};

  void load(std::string_view image) {
    const std::string_view mark = "graphlet_suite_kernels";
    require(memmem(image.data(), image.size(), mark.data(), mark.size()) != nullptr,
            CUDA_ERROR_NO_BINARY_FOR_GPU,
            "the reference driver runs only the suite's own kernels, and this image is another");
    for (const Code& code : suite_module().kernels) {
      Kernel& kernel = kernels[code.name];
      kernel.function.code = &code;
      kernel.function.kernel = kernel.handle();
      kernel.function.shared_limit = default_shared_limit;
    }
    for (const auto& [name, size] : suite_module().globals) {
      const Bytes bytes = device_bytes(size);
      std::memset(bytes.get(), 0, size);
      globals[name] = Block::make(Memory::global, reserve_addresses(size), size, bytes);
    }
  }

  [[nodiscard]] const Kernel& kernel_named(const char* name) const {
    const auto found = kernels.find(&at(name));
    require(found != kernels.end(), CUDA_ERROR_NOT_FOUND, "the image has no such kernel");
    return found->second;
  }

  void get_global(CUdeviceptr* address, std::size_t* size, const char* name) const {
    const auto found = globals.find(&at(name));
    require(address != nullptr || size != nullptr, "nothing is asked for");
    require(!kernels.contains(name), "that is the name of a kernel");
    require(found != globals.end(), CUDA_ERROR_NOT_FOUND, "the image has no such global");
    if (address != nullptr) *address = found->second->base;
    if (size != nullptr) *size = found->second->size;
  }

  std::map<std::string_view, Kernel> kernels;
  std::map<std::string_view, std::shared_ptr<Block>> globals;
};

constexpr const char* not_code = "the image is no fatbin, cubin or PTX";

struct Library : Named<Library, CUlibrary> {
  static constexpr Kind kind{"library", CUDA_ERROR_INVALID_HANDLE};

  /// Loading is lazy, so the first lookup is what finds that an image is no code.
  static const LoadedModule& loaded(CUlibrary handle) {
    const Library& library = find(handle);
    require(library.is_code, CUDA_ERROR_INVALID_IMAGE, not_code);
    return library.contents;
  }

  LoadedModule contents;
  bool is_code = true;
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

std::string image_in(const char* path) {
  const std::ifstream file{&at(path), std::ios::binary};
  require(file.is_open(), CUDA_ERROR_FILE_NOT_FOUND, "the image's file cannot be opened");
  std::ostringstream bytes;
  bytes << file.rdbuf();
  std::string image = std::move(bytes).str();
  require(image.size() >= sizeof(Elf64_Ehdr) && whole_image(image.c_str()).size() <= image.size(),
          CUDA_ERROR_INVALID_IMAGE, "the image's file is cut short");
  return image;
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
  const auto library = std::make_shared<Library>();
  library->is_code = is_code(whole);
  if (library->is_code) library->contents.load(whole);
  library->give_to_client();
  result = library->handle();
}

ENTRY_POINT(LibraryUnload, 12000, CUlibrary handle) {
  Library& library = Library::find(handle);
  potentially_unsafe_call();
  library.destroy();
}

ENTRY_POINT(LibraryGetKernel, 12000, CUkernel* kernel, CUlibrary handle, const char* name) {
  at(kernel) = Library::loaded(handle).kernel_named(name).handle();
}

ENTRY_POINT(LibraryGetGlobal, 12000, CUdeviceptr* address, std::size_t* size, CUlibrary handle,
            const char* name) {
  need_context();
  Library::loaded(handle).get_global(address, size, name);
}

ENTRY_POINT(LibraryGetModule, 12000, CUmodule* handle, CUlibrary library) {
  need_context();
  at(handle) = Library::loaded(library).handle();
}

ENTRY_POINT(ModuleLoadData, 2000, CUmodule* handle, const void* image) {
  CUmodule& result = at(handle);
  need_context();
  const std::string_view whole = whole_image(&at(static_cast<const char*>(image)));
  require(is_code(whole), CUDA_ERROR_INVALID_IMAGE, not_code);
  const auto loaded = std::make_shared<LoadedModule>();
  loaded->load(whole);
  loaded->give_to_client();
  result = loaded->handle();
}

ENTRY_POINT(ModuleLoadDataEx, 2010, CUmodule* handle, const void* image, unsigned /*count*/,
            CUjit_option* /*options*/, void** /*values*/) {
  do_ModuleLoadData(handle, image);
}

ENTRY_POINT(ModuleLoadFatBinary, 2000, CUmodule* handle, const void* image) {
  do_ModuleLoadData(handle, image);
}

ENTRY_POINT(ModuleLoad, 2000, CUmodule* handle, const char* path) {
  do_ModuleLoadData(handle, image_in(path).c_str());
}

ENTRY_POINT(LibraryLoadFromFile, 12000, CUlibrary* handle, const char* path,
            CUjit_option* /*jit_options*/, void** /*jit_values*/, unsigned /*jit_count*/,
            CUlibraryOption* /*options*/, void** /*values*/, unsigned /*count*/) {
  do_LibraryLoadData(handle, image_in(path).c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
}

ENTRY_POINT(ModuleUnload, 2000, CUmodule handle) {
  LoadedModule& loaded = LoadedModule::find(handle);
  require(loaded.is_clients(), CUDA_ERROR_NOT_PERMITTED, "the module belongs to a library");
  potentially_unsafe_call();
  loaded.destroy();
}

ENTRY_POINT(ModuleGetFunction, 2000, CUfunction* function, CUmodule handle, const char* name) {
  at(function) = LoadedModule::find(handle).kernel_named(name).function.handle();
}

ENTRY_POINT(ModuleGetGlobal, 3020, CUdeviceptr* address, std::size_t* size, CUmodule handle,
            const char* name) {
  LoadedModule::find(handle).get_global(address, size, name);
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
