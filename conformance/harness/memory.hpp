// The memory axes, and a region of each type of memory that the host can fill and read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <graphlet/params.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "harness/matrix.hpp"
#include "harness/storage.hpp"

namespace cts {

using Bytes = std::vector<std::uint8_t>;

/// A workload's region is `rows` rows of `pitch` bytes, and each of its bytes is checked after a
/// launch, so whatever a node does not write is a guard. In three dimensions a slice is
/// `slice_rows` rows.
namespace layout {
inline constexpr std::size_t pitch = 512;
inline constexpr std::size_t rows = 16;
inline constexpr std::size_t slice_rows = 4;
inline constexpr std::size_t size = pitch * rows;
}  // namespace layout

namespace axis {
extern const Axis<MemoryType> mem;
extern const Axis<MemoryType> src;
extern const Axis<MemoryType> dst;
extern const Axis<MemoryType> from;  ///< With `to`, for a change of memory type.
extern const Axis<MemoryType> to;
}  // namespace axis

/// A resource that a test has given to a graph, and whether anything but the test still holds it.
class Loan {
 public:
  Loan() = default;
  explicit Loan(const gl::Owner& owner) : owner_{owner}, ours_{owner.use_count()} {}
  [[nodiscard]] bool made() const { return ours_ != 0; }
  [[nodiscard]] bool held() const { return owner_.use_count() > ours_; }

 private:
  std::weak_ptr<gl::Resource> owner_;
  long ours_ = 0;
};

/// Storage is allocated once per process, because pinning memory costs more than a whole cell.
/// Regions that differ in type, label or shape are different allocations.
class Region {
 public:
  /// `shape` is in bytes. Memory with an address has as many, in a row. An `owned` array is made by
  /// the library, which does not keep a borrowed one alive.
  Region(const MemoryType& type, const std::string& label, const gl::Array::Shape& shape,
         bool owned = false);

  /// For a node's parameters. Each call counts as lending the region to a graph.
  [[nodiscard]] gl::Span span(std::size_t offset = 0, std::size_t size = gl::whole);
  [[nodiscard]] gl::Operand operand(std::size_t offset = 0);
  [[nodiscard]] const Loan& loan() const { return loan_; }

  /// What the host fills and reads. For graph memory that is a device buffer, which the graph
  /// copies into its allocation and back.
  [[nodiscard]] const Storage& storage() const { return storage_; }
  /// That device buffer, for those copies.
  [[nodiscard]] gl::Span staging() const;

  [[nodiscard]] const gl::Array& array() const { return array_; }
  [[nodiscard]] gl::Memory memory() const { return memory_; }
  /// For graph memory: the allocation of the graph being recorded.
  void bind(gl::Span allocation) { allocation_ = std::move(allocation); }
  [[nodiscard]] const gl::Span& allocation() const { return allocation_; }

 private:
  gl::Memory memory_;
  Storage storage_;
  gl::Span allocation_;
  gl::Array array_;
  gl::Owner lease_ = gl::own(0);
  Loan loan_;
};

}  // namespace cts
