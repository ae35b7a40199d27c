// Runs cells in this process as GoogleTest cases, and checks what each leaves behind.
#pragma once

#include <cuda.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "harness/cell.hpp"
#include "reference/control.hpp"

namespace cts {

/// Whether the cell of that name calls the driver without the library.
[[nodiscard]] bool is_on_bare_driver(std::string_view cell);

/// One may exist in a process, once the driver has started.
class Executor {
 public:
  /// `seed` and a cell's name decide how the reference driver orders that cell's work.
  Executor(CUcontext context, std::uint64_t seed);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// The body of the cell's GoogleTest case.
  void run(const CellSpec& cell);

  /// Makes RUN_ALL_TESTS() run these cells in this order, and tell `listener` instead of printing.
  /// The list must last until then.
  void queue(std::span<const CellSpec* const> cells,
             std::unique_ptr<testing::TestEventListener> listener);

  /// The cell that is running, or that ran last.
  [[nodiscard]] const CellSpec& latest() const { return *latest_; }

  /// What the latest cell noted.
  [[nodiscard]] const std::map<std::string, std::string>& notes() const { return notes_; }

  /// Whether a cell has left the context unusable, so that no other can run in this process.
  [[nodiscard]] bool broken() const { return broken_; }

 private:
  void keep_for_process(const std::function<void()>& create);
  void check_context(const CellSpec& cell);
  void finish_releases() const;
  void check_reference(const CellSpec& cell);

  CUcontext context_;
  std::uint64_t seed_;
  reference::Control reference_;
  std::span<const CellSpec* const> queued_;
  const CellSpec* latest_ = nullptr;
  std::size_t live_objects_ = 0;
  std::size_t misuses_ = 0;
  bool can_synchronize_ = false;  ///< A layer may lack cuCtxSynchronize.
  bool creating_ = false;
  bool broken_ = false;
  std::map<std::string, std::string> notes_;
};

/// Makes `body` the GoogleTest case `suite.test`, with the cell's place in the source.
void register_case(const std::string& suite, const std::string& test, const CellSpec& cell,
                   std::function<void()> body);

}  // namespace cts
