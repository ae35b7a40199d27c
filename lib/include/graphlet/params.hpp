// One struct per kind of node, used alike to add, capture, read back and update. A struct keeps
// alive what it refers to. Its Patch, where the driver can change the kind, holds only what
// changes. Kernel is in kernel.hpp; Child and Conditional, which hold graphs, are in graph.hpp.
//
// A `context` is where the node runs, such as a green context; you keep it alive. It reads back as
// null for the device's primary one. Left out, it is that of the node being edited, of the
// capturing stream or of the branch, and otherwise the primary one. No edit can take a node out of
// a context other than that one.
#pragma once

#include <cuda.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <graphlet/kernel.hpp>
#include <graphlet/memory.hpp>
#include <graphlet/resource.hpp>
#include <graphlet/stream.hpp>
#include <optional>
#include <type_traits>
#include <vector>

namespace graphlet {

/// Does nothing, but passes on the order.
struct Empty {};

/// What a copy tells the driver about an operand. Left automatic, it is `unified` in a captured
/// plain copy, is kept by an update as long as it fits, and otherwise follows the memory.
enum class Tag : std::uint8_t { automatic, host, device, array, unified };

/// One side of a copy: a span or an array, and where in it the copy starts.
struct Operand {
  Operand() = default;
  // NOLINTBEGIN(*-explicit-*): `.dst = buffer` is the common case
  Operand(Span memory) : span{std::move(memory)} {}
  Operand(const Buffer& buffer) : span{buffer.span()} {}
  Operand(Array memory) : array{std::move(memory)} {}
  // NOLINTEND(*-explicit-*)

  /// Each returns a changed copy: `Operand{buffer}.pitched(256).at(16, 2)`.
  [[nodiscard]] Operand at(std::size_t byte, std::size_t row = 0, std::size_t slice = 0) const;
  [[nodiscard]] Operand pitched(std::size_t row_pitch, std::size_t slice_rows = 0) const;
  [[nodiscard]] Operand tagged(Tag as) const;

  [[nodiscard]] Memory memory() const noexcept { return array ? Memory::array : span.memory(); }

  Span span;
  Array array;
  std::size_t x = 0;      ///< In bytes.
  std::size_t y = 0;      ///< In rows.
  std::size_t z = 0;      ///< In slices.
  std::size_t pitch = 0;  ///< Bytes from row to row; 0 for no gaps.
  std::size_t rows = 0;   ///< Rows from slice to slice; 0 for no gaps.
  Tag tag = Tag::automatic;
};

/// Copies `depth` slices of `height` rows of `size` bytes. Host memory is read at each launch.
struct Memcpy {
  Operand dst;
  Operand src;
  std::size_t size = whole;  ///< If left out, the two spans must be equally long.
  std::size_t height = 1;
  std::size_t depth = 1;
  CUcontext context = nullptr;

  struct Patch {
    std::optional<Operand> dst;  ///< With its offsets and pitch.
    std::optional<Operand> src;
    std::optional<std::size_t> size;
    std::optional<std::size_t> height;
    std::optional<std::size_t> depth;
  };
};

/// Sets `height` rows of `width` elements.
struct Memset {
  Span dst;
  std::uint32_t value = 0;
  unsigned element_size = 1;  ///< 1, 2 or 4 bytes.
  std::size_t width = whole;
  std::size_t height = 1;
  std::size_t pitch = 0;  ///< Bytes from row to row; 0 for no gaps.
  CUcontext context = nullptr;

  struct Patch {
    std::optional<Span> dst;
    std::optional<std::uint32_t> value;
    std::optional<unsigned> element_size;
    std::optional<std::size_t> width;
    std::optional<std::size_t> height;
    std::optional<std::size_t> pitch;
  };
};

/// Writes a word, waits for one, reduces into one, or is a barrier, which has no word. The driver
/// refuses to launch one whose word is in managed, pool or graph memory.
struct MemOp {
  CUstreamBatchMemOpType operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
  Span word;
  std::uint64_t value = 0;
  unsigned flags = 0;  ///< For a wait, how to compare: CU_STREAM_WAIT_VALUE_EQ and so on.
  unsigned reduction = 0, reduction_type = 0;  ///< Of an atomic reduction, as in cuda.h 13.1.
};

/// Memory operations, done in order.
struct BatchMemOp {
  std::vector<MemOp> ops;
  CUcontext context = nullptr;

  struct Patch {
    std::vector<MemOp> ops;
  };
};

/// Host code for a node to run. It must not call CUDA, and an exception from it ends the program.
class Callback {
 public:
  Callback() = default;
  /// Takes the callable, which may be move-only, and destroys it after its last possible call.
  template <std::invocable F>
  Callback(F callable) {  // NOLINT(*-explicit-*): `.callback = [] {...}`
    if constexpr (std::is_pointer_v<F> || requires { callable.operator bool(); }) {
      if (!callable) return;  // It stays empty, and no node takes it.
    }
    struct Holder : Callable {
      explicit Holder(F&& moved) : held{std::move(moved)} {}
      void operator()() override { held(); }
      F held;
    };
    *this = Callback{std::shared_ptr<Callable>{std::make_shared<Holder>(std::move(callable))}};
  }
  /// A C function, with data that you keep alive yourself.
  Callback(CUhostFn function, void* user_data) : function_{function}, user_data_{user_data} {}
  // Declared so that a move copies; otherwise a moved-from callable would pass for a C function.
  Callback(const Callback&) = default;
  Callback& operator=(const Callback&) = default;
  ~Callback() = default;

  /// What the driver is given.
  [[nodiscard]] CUhostFn function() const noexcept { return function_; }
  [[nodiscard]] void* user_data() const noexcept { return user_data_; }
  /// Null for a C function.
  [[nodiscard]] const Owner& owner() const noexcept { return owner_; }

 private:
  struct Callable : Resource {
    virtual void operator()() = 0;
  };
  explicit Callback(std::shared_ptr<Callable> callable);

  CUhostFn function_ = nullptr;
  void* user_data_ = nullptr;
  Owner owner_;
};

struct HostCall {
  Callback callback;
  std::optional<unsigned> sync_mode;  ///< As in cuda.h 13.2. An edit keeps it if it is left out.

  struct Patch {
    Callback callback;
  };
};

/// Records an event at each launch, for code outside the graph to wait for or to time.
struct EventRecord {
  Event event;

  struct Patch {
    Event event;
  };
};

/// Waits, at each launch, for the event's latest record.
struct EventWait {
  Event event;

  struct Patch {
    Event event;
  };
};

struct SemaphoreValue {
  Semaphore semaphore;
  std::uint64_t value = 0;
  unsigned flags = 0;
};

struct SemaphoreSignal {
  std::vector<SemaphoreValue> semaphores;

  struct Patch {
    std::vector<SemaphoreValue> semaphores;
  };
};

struct SemaphoreWait {
  std::vector<SemaphoreValue> semaphores;

  struct Patch {
    std::vector<SemaphoreValue> semaphores;
  };
};

struct PeerAccess {
  int device = 0;
  CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  bool operator==(const PeerAccess&) const = default;
};

/// Allocates at each launch, always at the same address. The memory lives until a Free node,
/// Stream::free() or, with ExecutableOptions::auto_free, the next launch. Failing those, it is
/// freed when the last span, graph and executable that have it are gone.
struct Allocate {
  std::size_t size = 0;
  Memory type = Memory::device;  ///< device, managed or pinned, as far as the driver has them.
  std::optional<int> device;     ///< The graph's own, if left out.
  std::vector<PeerAccess> access;
  Span memory;  ///< Filled in by the library: read it with params().
};

struct Free {
  Span memory;
};

/// A node of a kind that this library does not know. It is kept as it is, and cannot be added.
struct Opaque {
  CUgraphNodeType type{};
};

}  // namespace graphlet
