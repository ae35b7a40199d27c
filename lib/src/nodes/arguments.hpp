// A kernel's arguments: checking them against its function, and the driver's two forms of them.
#pragma once

#include <array>

#include "nodes/ops.hpp"
#include "resources/bundle.hpp"
#include "resources/function.hpp"

namespace graphlet::detail {

/// Whether the argument's bits mean the same in the parameter. An address may travel as an integer.
inline bool fits(Type argument, Type parameter) {
  using enum Type;
  return argument == parameter || argument == unknown || parameter == unknown ||
         (parameter == integer && (argument == address || argument == boolean)) ||
         (parameter == address && argument == integer);
}

[[gnu::noinline]] inline void check_closely(const FunctionState& function, const Expected& expected,
                                            const Argument& value, const Site& site) {
  const auto argument = [&] { return cat("argument ", &expected - function.expected.data()); };
  if (expected.size != value.bytes().size()) {
    site.action.fail(argument(), " of ", function.name, " takes ", expected.size, " bytes, not ",
                     value.bytes().size());
  }
  if (!fits(Access::type(value), expected.type)) {
    const auto name = [](Type type, const char* otherwise) {
      constexpr std::array names{"", "an integer", "a floating-point number", "a pointer",
                                 "a bool"};
      return type < Type::first_struct ? names.at(static_cast<std::size_t>(type)) : otherwise;
    };
    site.action.advise("Convert it, or pass its bits with Argument::raw.", argument(), " of ",
                       function.name, " takes ", name(expected.type, "a struct"), ", not ",
                       name(Access::type(value), "one of this type"));
  }
  if (Access::pageable(value) &&
      site.device.attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) == 0) {
    site.action.refuse(
        {argument() + " is pageable memory, which this GPU cannot reach", "Use pinned memory."});
  }
}

inline void check_argument(const FunctionState& function, const Expected& expected,
                           const Argument& value, const Site& site) {
  const bool other_type = expected.type != Type::unknown && expected.type != Access::type(value);
  if (value.bytes().size() != expected.size || other_type || Access::pageable(value)) [[unlikely]] {
    check_closely(function, expected, value, site);
  }
  require_unsealed(value.owner());
}

inline void check_argument(const Kernel& kernel, std::size_t index, const Argument& value,
                           const Site& site) {
  const FunctionState& function = state_of(kernel.function);
  if (index >= kernel.args.size()) [[unlikely]] {
    site.action.fail(std::string_view{function.name}, " takes ",
                     Counted{kernel.args.size(), "argument"}, ", so it has no argument ", index);
  }
  check_argument(function, function.expected[index], value, site);
}

/// The buffer in a kernel's `extra` list; empty if there is none.
inline std::span<const std::byte> packed_arguments(void* const* extra) {
  const std::byte* start = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) start = static_cast<const std::byte*>(extra[1]);
    if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const std::size_t*>(extra[1]);
  }
  return {start, size};
}

/// The driver's struct for a kernel. It points into the kernel's arguments.
class EncodedKernel {
 public:
  explicit EncodedKernel(const Kernel& kernel)
      : raw{kernel.function.handle(),
            kernel.grid.x,
            kernel.grid.y,
            kernel.grid.z,
            kernel.block.x,
            kernel.block.y,
            kernel.block.z,
            kernel.shared_memory,
            nullptr,
            nullptr,
            nullptr,
            nullptr} {
    if (kernel.packed || kernel.args.size() > few_.size()) [[unlikely]] {
      spill(kernel);
      return;
    }
    raw.kernelParams = kernel.args.empty() ? nullptr : few_.data();
    void** next = few_.data();
    for (const Argument& argument : kernel.args) *next++ = pointer_to(argument);
  }
  /// With `value` in place of one argument.
  EncodedKernel(const Kernel& kernel, std::size_t index, const Argument& value)
      : EncodedKernel{kernel} {
    if (kernel.packed) [[unlikely]] {
      pack(kernel, index, value);
    } else {
      raw.kernelParams[index] = pointer_to(value);
    }
  }
  EncodedKernel(const EncodedKernel&) = delete;
  EncodedKernel& operator=(const EncodedKernel&) = delete;
  ~EncodedKernel() = default;

  CUDA_KERNEL_NODE_PARAMS raw;

 private:
  struct Spilled {
    std::vector<void*> pointers;
    std::vector<std::byte> packed;
    std::size_t packed_size = 0;
  };

  static void* pointer_to(const Argument& argument) {
    return const_cast<std::byte*>(argument.bytes().data());
  }
  [[gnu::noinline]] void pack(const Kernel& kernel, std::size_t index, const Argument& value) {
    std::ranges::copy(value.bytes(), &spilled_->packed[kernel.function.parameters()[index].offset]);
  }
  [[gnu::noinline]] void spill(const Kernel& kernel) {
    if (kernel.args.empty()) return;
    spilled_ = std::make_unique<Spilled>();
    auto& [pointers, packed, size] = *spilled_;
    if (!kernel.packed) {
      for (const Argument& argument : kernel.args) pointers.push_back(pointer_to(argument));
      raw.kernelParams = pointers.data();
      return;
    }
    const Function::Parameter last = kernel.function.parameters().back();
    size = last.offset + last.size;
    packed.resize(size);
    for (std::size_t at = 0; at < kernel.args.size(); ++at) pack(kernel, at, kernel.args[at]);
    pointers = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed.data(), CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                CU_LAUNCH_PARAM_END};
    raw.extra = pointers.data();
  }

  std::array<void*, 16> few_;  // Most kernels need no allocation. Filled before use.
  std::unique_ptr<Spilled> spilled_;
};

}  // namespace graphlet::detail
