// Memory: Buffer and Array own it, and Span is a share in part of it.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <graphlet/device.hpp>
#include <graphlet/error.hpp>
#include <graphlet/resource.hpp>
#include <limits>
#include <span>
#include <string_view>
#include <utility>

namespace graphlet {

namespace detail {
struct Access;
}

/// How memory was allocated, which decides what can replace it in an executable.
enum class Memory : std::uint8_t {
  device,      ///< cuMemAlloc
  pool,        ///< cuMemAllocAsync
  vmm,         ///< cuMemCreate and cuMemMap
  managed,     ///< cuMemAllocManaged
  pinned,      ///< cuMemHostAlloc
  registered,  ///< cuMemHostRegister
  pageable,    ///< Ordinary host memory.
  graph,       ///< An allocation node.
  global,      ///< A variable of a module.
  pitched,     ///< cuMemAllocPitch
  array,       ///< cuArray3DCreate
};

[[nodiscard]] std::string_view name(Memory memory);

[[nodiscard]] constexpr bool is_host(Memory memory) {
  return memory == Memory::pinned || memory == Memory::registered || memory == Memory::pageable;
}

/// As a size: all that there is. As the size of a Span: not known.
inline constexpr std::size_t whole = std::numeric_limits<std::size_t>::max();

/// A range of memory, which it keeps alive unless it was borrowed.
class Span {
 public:
  Span() = default;
  Span(CUdeviceptr address, std::size_t size, Memory memory, Owner owner)
      : address_{address}, size_{size}, memory_{memory}, owner_{std::move(owner)} {}
  Span(const Span&) = default;
  Span& operator=(const Span&) = default;
  // A moved-from span is empty; otherwise it would pass for a borrowed one.
  Span(Span&& other) noexcept { *this = std::move(other); }
  Span& operator=(Span&& other) noexcept {
    address_ = std::exchange(other.address_, 0);
    size_ = std::exchange(other.size_, 0);
    memory_ = other.memory_;
    owner_ = std::move(other.owner_);
    return *this;
  }
  ~Span() = default;

  [[nodiscard]] CUdeviceptr address() const noexcept { return address_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] Memory memory() const noexcept { return memory_; }
  [[nodiscard]] const Owner& owner() const& noexcept { return owner_; }
  /// Leaves the span empty.
  [[nodiscard]] Owner owner() && noexcept {
    address_ = size_ = 0;
    return std::move(owner_);
  }

  /// The address as a pointer, for a launch of your own or, in host memory, to use directly.
  /// Throws while a Replay holds the memory.
  template <class T = void>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(pointer());
  }

  /// Throws if the part does not fit.
  [[nodiscard]] Span subspan(std::size_t offset, std::size_t size = whole) const {
    if (address_ == 0 || offset > size_ || (size != whole && size > size_ - offset)) {
      refuse_part(offset, size);
    }
    const std::size_t rest = size_ == whole ? whole : size_ - offset;
    return {address_ + offset, size == whole ? rest : size, memory_, owner_};
  }

 private:
  friend detail::Access;
  [[noreturn, gnu::cold, gnu::noinline]] void refuse_part(std::size_t offset,
                                                          std::size_t size) const;
  [[nodiscard]] void* pointer() const;

  CUdeviceptr address_ = 0;
  std::size_t size_ = 0;
  Memory memory_ = Memory::device;
  Owner owner_;
};

/// Memory that you keep alive yourself for as long as any graph or launch uses it. The driver is
/// asked what type it is; it cannot tell registered from pinned, nor global or pitched from device.
/// Throws for a null pointer.
[[nodiscard]] Span borrow(const Device& device, CUdeviceptr address, std::size_t size);
[[nodiscard]] Span borrow(const Device& device, const void* pointer, std::size_t size);

/// A new allocation. It is freed when the Buffer and every span, graph and launch that uses it
/// have gone. A moved-from Buffer throws when used.
class Buffer {
 public:
  /// Throws for size 0, and for the graph, global, pitched and array types, which are made
  /// elsewhere.
  Buffer(const Device& device, std::size_t size, Memory memory = Memory::device);
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() = default;

  /// Device memory whose rows are pitch() bytes apart. Throws for size 0.
  [[nodiscard]] static Buffer pitched(const Device& device, std::size_t width, std::size_t rows);

  /// A private pinned copy of `bytes`. A copy node reads its source at each launch; with this as
  /// the source it uploads what the bytes were now.
  [[nodiscard]] static Buffer snapshot(const Device& device, std::span<const std::byte> bytes);

  [[nodiscard]] const Span& span() const {
    if (!span_.owner()) detail::throw_empty("Buffer");
    return span_;
  }
  operator const Span&() const { return span(); }  // NOLINT(*-explicit-*): a buffer is its span
  [[nodiscard]] Span subspan(std::size_t offset, std::size_t size = whole) const {
    return span().subspan(offset, size);
  }

  template <class T = void>
  [[nodiscard]] T* data() const {
    return span().data<T>();
  }
  [[nodiscard]] CUdeviceptr address() const { return span().address(); }
  [[nodiscard]] std::size_t size() const { return span().size(); }
  [[nodiscard]] Memory memory() const { return span().memory(); }
  [[nodiscard]] const Owner& owner() const { return span().owner(); }
  /// Zero unless the buffer is pitched.
  [[nodiscard]] std::size_t pitch() const noexcept { return pitch_; }

 private:
  Buffer(Span span, std::size_t pitch) : span_{std::move(span)}, pitch_{pitch} {}

  Span span_;
  std::size_t pitch_ = 0;
};

/// A CUDA array. Copies share it.
class Array {
 public:
  /// In elements. A height or depth of 0 means that the array lacks that dimension.
  struct Shape {
    std::size_t width = 0;
    std::size_t height = 0;
    std::size_t depth = 0;
    CUarray_format format = CU_AD_FORMAT_UNSIGNED_INT8;
    unsigned channels = 1;
  };

  Array() = default;
  Array(const Device& device, const Shape& shape);
  /// An array that you keep alive yourself.
  [[nodiscard]] static Array borrow(CUarray handle);

  [[nodiscard]] CUarray handle() const;
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] const Owner& owner() const noexcept { return owner_; }
  explicit operator bool() const noexcept { return owner_ != nullptr; }

 private:
  Owner owner_;
};

}  // namespace graphlet
