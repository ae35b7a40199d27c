// GPU code: modules and their kernels. Copies share the one driver object.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <filesystem>
#include <graphlet/device.hpp>
#include <graphlet/memory.hpp>
#include <graphlet/resource.hpp>
#include <span>
#include <string>

namespace graphlet {

/// A kernel and the layout of its parameters. It keeps its module alive.
class Function {
 public:
  struct Parameter {
    std::size_t offset;
    std::size_t size;
  };

  Function() = default;
  /// A kernel whose module you keep loaded yourself. See also <graphlet/runtime.hpp>.
  [[nodiscard]] static Function borrow(CUfunction handle) { return Function{handle, nullptr}; }

  [[nodiscard]] CUfunction handle() const {
    if (!owner_) detail::throw_empty("Function");
    return handle_;
  }
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] std::span<const Parameter> parameters() const;
  [[nodiscard]] const Owner& owner() const noexcept { return owner_; }

  /// For instance, to allow more than 48 KiB of dynamic shared memory.
  void set_attribute(CUfunction_attribute attribute, int value) const;

 private:
  friend class Module;
  Function(CUfunction handle, Owner module);

  CUfunction handle_ = nullptr;
  Owner owner_;
};

/// A loaded fatbin, cubin or PTX. PTX may have CRLF line ends and a byte order mark.
class Module {
 public:
  /// From an image in memory, which may be dropped afterwards. PTX must end with a NUL.
  Module(const Device& device, const void* image);
  /// From a file. Throws if it is unreadable, empty or cut short.
  [[nodiscard]] static Module load(const Device& device, const std::filesystem::path& file);

  /// These throw if the module has no such name, or is no code for this GPU, which the driver may
  /// not have noticed before. C++ names are mangled.
  [[nodiscard]] Function function(const std::string& name) const;
  [[nodiscard]] Span global(const std::string& name) const;

  [[nodiscard]] CUlibrary handle() const;
  [[nodiscard]] const Owner& owner() const noexcept { return owner_; }

 private:
  Device device_;
  Owner owner_;
};

}  // namespace graphlet
