// Knows when an executable's launches so far have finished, at no cost to a launch.
#pragma once

#include <cuda.h>

#include <memory>
#include <vector>

#include "resources/access.hpp"

namespace graphlet::detail {

class Launches {
 public:
  explicit Launches(const Device& device) : device_{device} {}

  void note(const std::shared_ptr<StreamState>& stream) {
    if (last_stream_ != stream) last_stream_ = stream;
    unfenced_ = any_ = true;
  }
  /// The raw executable is out, so it may be launched unseen.
  void lose_sight(bool lost) { any_ = (blind_ = lost) || any_; }
  /// Whether there may ever have been a launch.
  [[nodiscard]] bool any() const { return any_; }

  /// An event that completes after every launch so far; an empty one if they have finished.
  Event fence(CUgraphExec executable);

  /// Takes over a resource that later launches do not use.
  void supersede(Owner resource) {
    if (unfenced_ || blind_ || fence_.owner()) superseded_.push_back(std::move(resource));
  }
  /// Releases the superseded resources once the launches so far have finished. If the driver
  /// fails, they wait for the next call.
  void retire(CUgraphExec executable) noexcept {
    if (!superseded_.empty()) retire_now(executable);
  }

 private:
  bool fence_on_last_stream();
  void retire_now(CUgraphExec executable) noexcept;

  Device device_;
  std::shared_ptr<StreamState> last_stream_;
  Event fence_;
  std::vector<Owner> superseded_;
  bool unfenced_ = false;
  bool blind_ = false;
  bool any_ = false;
};

}  // namespace graphlet::detail
