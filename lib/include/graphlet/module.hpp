// GPU code: modules and their kernels. Copies share the one driver object.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <graphlet/device.hpp>
#include <graphlet/memory.hpp>
#include <graphlet/resource.hpp>
#include <initializer_list>
#include <span>
#include <string>
#include <type_traits>
#include <typeinfo>

namespace graphlet {

namespace detail {
/// What a parameter or an argument is, beyond its size. Each struct has a higher value of its own.
enum class Type : std::uint16_t { unknown, integer, floating, address, boolean, first_struct };

template <class T>
[[nodiscard]] Type type_of() {
  if constexpr (std::is_same_v<T, bool>) return Type::boolean;
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) return Type::integer;
  if constexpr (std::is_floating_point_v<T>) return Type::floating;
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) return Type::address;
#ifdef __cpp_rtti
  static const auto hashed = static_cast<Type>(typeid(T).hash_code() | 0x8000);
  return hashed;
#else
  return Type::unknown;
#endif
}
}  // namespace detail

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
  /// The same, with the types of its parameters, which arguments must then have.
  template <class... Parameters>
  [[nodiscard]] static Function borrow(CUfunction handle, void (* /*signature*/)(Parameters...)) {
    return Function{handle, nullptr, {detail::type_of<Parameters>()...}};
  }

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
  Function(CUfunction handle, Owner module, std::initializer_list<detail::Type> types = {});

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
