#include <algorithm>
#include <array>
#include <graphlet/module.hpp>

#include "base/text.hpp"
#include "resources/function.hpp"
#include "resources/image.hpp"
#include "resources/release.hpp"

namespace graphlet {

using detail::cat;

namespace {

/// The driver loads lazily, so a lookup may be the first call to read the image.
void check_lookup(CUresult result, const std::string& action) {
  constexpr std::array bad_images{CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_INVALID_PTX,
                                  CUDA_ERROR_INVALID_SOURCE, CUDA_ERROR_NO_BINARY_FOR_GPU,
                                  CUDA_ERROR_UNSUPPORTED_PTX_VERSION};
  if (std::ranges::find(bad_images, result) != bad_images.end()) {
    throw Error{result,
                cat("cannot ", action,
                    ": its module is no fatbin, cubin or PTX that this GPU and driver can run")};
  }
  check(result, action);
}

}  // namespace

Module::Module(const Device& device, const void* image) : device_{device} {
  if (image == nullptr)
    throw Error{CUDA_ERROR_INVALID_VALUE, "cannot load GPU code: the image is null"};
  image = detail::without_byte_order_mark(static_cast<const char*>(image));
  const detail::BesideCapture scope{device};
  CUlibrary library = nullptr;
  check(driver().LibraryLoadData(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0),
        "load GPU code");
  owner_ = detail::Held<CUlibrary>::own(library,
                                        {device, [library] { driver().LibraryUnload(library); }});
}

Module Module::load(const Device& device, const std::filesystem::path& file) {
  const std::string image = detail::read_image(file);
  try {
    return Module{device, image.c_str()};
  } catch (const MissingEntryPoint&) {
    throw;
  } catch (const Error& error) {
    throw Error{error.code(), cat("cannot load ", file.string(), " as a fatbin, cubin or PTX")};
  }
}

Function Module::function(const std::string& name) const {
  const detail::BesideCapture scope{device_};
  CUkernel kernel = nullptr;
  check_lookup(driver().LibraryGetKernel(&kernel, handle(), name.c_str()),
               "find the kernel " + name);
  CUfunction function = nullptr;
  check_lookup(driver().KernelGetFunction(&function, kernel), "load the kernel " + name);
  Function found{function, owner_};
  detail::state_of(found).kernel = kernel;
  return found;
}

Span Module::global(const std::string& name) const {
  const detail::BesideCapture scope{device_};
  CUdeviceptr address = 0;
  std::size_t size = 0;
  check_lookup(driver().LibraryGetGlobal(&address, &size, handle(), name.c_str()),
               "find the variable " + name);
  return {address, size, Memory::global, owner_};
}

CUlibrary Module::handle() const { return detail::handle_of<CUlibrary>(owner_, "Module"); }

}  // namespace graphlet
