// The parameters of a kernel node.
#pragma once

#include <cuda.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <graphlet/memory.hpp>
#include <graphlet/module.hpp>
#include <graphlet/resource.hpp>
#include <graphlet/small_list.hpp>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace graphlet {

class Condition;

namespace detail {
/// Keeps a value from being a constant. If only some members of a Kernel are constants, g++ first
/// clears all of it with a slow string instruction, each time that one is made.
template <class T>
[[nodiscard]] T at_run_time(const T& value) {
  return value;
}
}  // namespace detail

struct Dim3 {
  // NOLINTNEXTLINE(*-explicit-*): `.grid = 8` reads as it does in a launch
  constexpr Dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x{width}, y{height}, z{depth} {
    if (!std::is_constant_evaluated()) x = detail::at_run_time(width);
  }
  bool operator==(const Dim3&) const = default;

  unsigned x, y, z;
};

inline constexpr Dim3 no_cluster{0, 0, 0};

/// The bytes of one kernel argument, and what they point to.
class Argument {
 public:
  /// No bytes, which no parameter takes.
  Argument() = default;
  // NOLINTBEGIN(*-explicit-*): `.args = {buffer, 7}` is the point of this class
  /// Passes the address, and keeps the memory alive.
  Argument(Span span) : Argument{span.address(), Bytes{}} {
    if (span.address() == 0) detail::throw_empty("Span");
    type_ = detail::Type::address;
    pageable_ = span.memory() == Memory::pageable;
    owner_ = std::move(span).owner();
  }
  Argument(const Buffer& buffer) : Argument{buffer.span()} {}
  /// Passes the handle that cudaGraphSetConditional takes.
  Argument(const Condition& condition);

  /// Passes a number or a struct, which must have the parameter's size and, where that is known,
  /// its type. Nothing is converted, but any integer of that size will do for another.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  Argument(const T& value) : Argument{value, Bytes{}} {
    static_assert(!std::is_pointer_v<T> && !std::is_array_v<T>,
                  "a graph cannot own a raw pointer: pass a Buffer, or graphlet::borrow it");
    type_ = detail::type_of<T>();
  }
  // NOLINTEND(*-explicit-*)

  Argument(const Argument&) = default;
  Argument& operator=(const Argument&) = default;
  // A moved-from argument has no bytes; otherwise it would pass for a borrowed address.
  Argument(Argument&& other) noexcept
      : few_{other.few_},
        size_{std::exchange(other.size_, 0)},
        type_{other.type_},
        pageable_{other.pageable_},
        owner_{std::move(other.owner_)} {}
  Argument& operator=(Argument&& other) noexcept {
    few_ = other.few_;
    size_ = std::exchange(other.size_, 0);
    type_ = other.type_;
    pageable_ = other.pageable_;
    owner_ = std::move(other.owner_);
    return *this;
  }
  ~Argument() = default;

  /// Passes any bytes, such as a CUgraphExec, to a parameter of any type.
  [[nodiscard]] static Argument from_bytes(std::span<const std::byte> bytes) {
    return {bytes, Owner{}};
  }
  template <class T>
  [[nodiscard]] static Argument raw(const T& value) {
    return {value, Bytes{}};
  }

  /// The same bytes, also keeping alive the things that a struct points to.
  template <Keepable... Things>
  [[nodiscard]] Argument keeping(const Things&... things) const {
    return with_owners({detail::owner_of(things)...});
  }

  [[nodiscard]] std::span<const std::byte> bytes() const noexcept {
    return {is_large() ? large().bytes.data() : few_.data(), size_};
  }
  /// Throws unless T has the argument's size.
  template <class T>
  [[nodiscard]] T as() const {
    T value;
    require_size(sizeof value);
    std::memcpy(&value, bytes().data(), sizeof value);
    return value;
  }
  [[nodiscard]] const Owner& owner() const noexcept { return is_large() ? large().owner : owner_; }

 private:
  friend detail::Access;
  struct Bytes {};
  /// What does not fit in `few_`. It never changes, so copies share it.
  struct Large : Resource {
    std::vector<std::byte> bytes;
    Owner owner;
  };

  template <class T>
  Argument(const T& value, Bytes /*as*/) {
    const auto all = std::as_bytes(std::span<const T, 1>{&value, 1});
    if constexpr (decltype(all)::extent <= sizeof few_) {
      std::memcpy(few_.data(), all.data(), all.size());
      size_ = all.size();
    } else {
      *this = from_bytes(all);
    }
  }
  Argument(std::span<const std::byte> bytes, Owner owner);
  [[nodiscard]] bool is_large() const noexcept { return size_ > few_.size(); }
  [[nodiscard]] const Large& large() const noexcept { return static_cast<const Large&>(*owner_); }
  [[nodiscard]] Argument with_owners(std::vector<Owner> owners) const;
  void require_size(std::size_t size) const;

  std::array<std::byte, 8> few_{};  // Pointers and numbers need no allocation.
  std::uint32_t size_ = 0;
  detail::Type type_ = detail::Type::unknown;
  bool pageable_ = false;
  Owner owner_;  // Or the Large.
};

/// A kernel's arguments, in order: `{buffer, 7}`. It reads like a vector.
class Arguments : public detail::SmallList<Argument, 4> {
 public:
  Arguments() = default;
  template <std::convertible_to<Argument>... Values>
  Arguments(Values&&... values) {  // NOLINT(*-explicit-*,*-forwarding-reference-overload)
    (emplace_back(std::forward<Values>(values)), ...);
  }
};

/// Memory for the L2 cache to favour. The range is only a hint, so nothing is kept alive.
struct AccessWindow {
  CUdeviceptr address = 0;
  std::size_t size = 0;
  float hit_ratio = 0;
  CUaccessProperty hit = CU_ACCESS_PROPERTY_NORMAL;
  CUaccessProperty miss = CU_ACCESS_PROPERTY_NORMAL;
  bool operator==(const AccessWindow&) const = default;
};

/// Which hardware domain each logical memory synchronisation domain uses.
struct SyncDomainMap {
  unsigned char local = 0;
  unsigned char remote = 1;
  bool operator==(const SyncDomainMap&) const = default;
};

/// How a kernel is launched. A node update of an executable cannot change these.
struct KernelAttributes {
  Dim3 cluster = no_cluster;
  bool cooperative = false;
  int priority = 0;  ///< Has effect only with ExecutableOptions::node_priority.
  /// Kernels may change this node; see NodeOf<Kernel>::device_handle(). It cannot be undone.
  bool device_updatable = false;
  Dim3 preferred_cluster = no_cluster;
  CUclusterSchedulingPolicy cluster_policy = CU_CLUSTER_SCHEDULING_POLICY_DEFAULT;
  CUlaunchMemSyncDomain sync_domain = CU_LAUNCH_MEM_SYNC_DOMAIN_DEFAULT;
  SyncDomainMap sync_domain_map;
  AccessWindow access_window;
  unsigned shared_memory_carveout = 0;  ///< A percentage.
  // CUDA 13.0 and later, as cuda.h numbers their values. An edit keeps one that is left out.
  std::optional<std::uint8_t> nvlink_scheduling, portable_cluster_size, shared_memory_mode;
  bool operator==(const KernelAttributes&) const = default;
};

namespace detail {
/// Never changed, but not const, for the reason of at_run_time().
inline constinit KernelAttributes default_attributes;
}  // namespace detail

struct Kernel {
  Function function;
  Dim3 grid;
  Dim3 block;
  unsigned shared_memory = detail::at_run_time(0U);  ///< Dynamic, per block, in bytes.
  Arguments args;
  KernelAttributes attributes = detail::default_attributes;
  /// Hands the driver the arguments as one buffer, through `extra`.
  bool packed = detail::at_run_time(false);
  CUcontext context = detail::at_run_time<CUcontext>(nullptr);  ///< See params.hpp.

  struct Patch {
    std::optional<Function> function;
    std::optional<Dim3> grid;
    std::optional<Dim3> block;
    std::optional<unsigned> shared_memory;
    Arguments args;  ///< All of them, or none to keep them. See also set_argument().
    std::optional<KernelAttributes> attributes;  ///< All of them; the next three change one each.
    std::optional<Dim3> cluster;
    std::optional<bool> cooperative;
    std::optional<int> priority;
  };
};

}  // namespace graphlet
