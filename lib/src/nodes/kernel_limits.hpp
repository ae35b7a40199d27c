// The limits that a function and a GPU put on a launch.
#pragma once

#include <functional>
#include <mutex>

#include "nodes/ops.hpp"

namespace graphlet::detail {

/// Which limit the kernel breaks, after the driver has refused it.
[[nodiscard]] Refusal explain_limits(const Kernel& kernel, const Device& device);

/// Throws if the kernel's context has another function for its code. The driver would ignore the
/// context, and run the node in that of the function.
[[gnu::cold]] void require_own_context(const Kernel& kernel, const Site& site);

/// Raises limits of functions for as long as it lives. The driver checks a node against them again
/// in each update, and they may have been lowered since the node was made.
class RaisedLimits {
 public:
  RaisedLimits();
  RaisedLimits(const RaisedLimits&) = delete;
  RaisedLimits& operator=(const RaisedLimits&) = delete;
  ~RaisedLimits();

  void allow(const Kernel& kernel);
  [[nodiscard]] bool any() const { return !raised_.empty(); }

 private:
  struct Raised {
    CUfunction function;
    CUfunction_attribute limit;
    int before;
  };

  std::scoped_lock<std::mutex> lock_;
  std::vector<Raised> raised_;
};

/// Notes that the driver has accepted a node with these parameters.
void note_accepted(const Kernel& kernel);

/// Makes a call that gives a node these parameters, in the kernel's context. If the driver has
/// accepted them before, limits of the function that were lowered since are raised around the call.
[[nodiscard, gnu::noinline]] CUresult call_with_care(const Kernel& kernel,
                                                     const std::function<CUresult()>& call);

template <class Call>
[[gnu::noinline]] CUresult call_a_copy_with_care(const Kernel& kernel, Call call) {
  return call_with_care(kernel, std::cref(call));
}

/// As call_with_care(), at no cost to an ordinary kernel, whose `call` need not be in memory.
[[nodiscard]] CUresult call_for(const Kernel& kernel, const auto& call) {
  if (kernel.context == nullptr && (kernel.shared_memory | kernel.attributes.cluster.x) == 0)
      [[likely]] {
    return call();
  }
  return call_a_copy_with_care(kernel, call);
}

}  // namespace graphlet::detail
