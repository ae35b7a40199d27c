// What one node does, for any subject. Most kinds are the library's own structs, which are plain
// values. Those that refer to code, graphs or conditions are here.
#pragma once

#include <cstddef>
#include <graphlet/graph.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace cts {

namespace gl = graphlet;

/// A share in an object of a subject, which alone knows its type. The last share destroys it.
template <class Tag>
class Handle {
 public:
  Handle() = default;
  explicit Handle(std::shared_ptr<void> object) : object_{std::move(object)} {}

  template <class T>
  [[nodiscard]] T& as() const {
    return *static_cast<T*>(object_.get());
  }
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const Handle&) const = default;

 private:
  std::shared_ptr<void> object_;
};

/// A graph, a child graph or a branch. It and its nodes keep the outermost graph alive.
using GraphHandle = Handle<struct GraphTag>;
using NodeHandle = Handle<struct NodeTag>;
using ExecHandle = Handle<struct ExecTag>;
using ConditionHandle = Handle<struct ConditionTag>;
/// One stream of a capture in progress.
using CaptureHandle = Handle<struct CaptureTag>;
using NodeHandles = std::vector<NodeHandle>;

namespace op {

using Argument = std::variant<gl::Argument, ConditionHandle>;

struct Kernel {
  std::string function;  ///< Its name in kernels/.
  std::vector<Argument> args;
  gl::Dim3 grid;
  gl::Dim3 block;
  unsigned shared_memory = 0;
  gl::KernelAttributes attributes;  ///< Only the cluster shape, cooperation and priority count.
  bool packed = false;
  // Only random programs have these, so only the library and the bare driver take them.
  CUcontext context = nullptr;
  bool programmatic = false;  ///< So is its edge from the one kernel that it is added after.
};

struct Child {
  GraphHandle graph;
  gl::Ownership ownership = gl::Ownership::copy;
  std::optional<Kernel> content;  ///< For read-back: the graph's node, if it has just one.
};

struct Conditional {
  using Type = gl::Conditional::Type;

  ConditionHandle condition;
  Type type = Type::if_then;
  unsigned branches = 1;
};

using Params = std::variant<gl::Empty, Kernel, gl::Memcpy, gl::Memset, gl::BatchMemOp, gl::HostCall,
                            gl::EventRecord, gl::EventWait, gl::SemaphoreSignal, gl::SemaphoreWait,
                            gl::Allocate, gl::Free, Child, Conditional, gl::Opaque>;

[[nodiscard]] inline bool is_programmatic(const Params& params) {
  return std::holds_alternative<Kernel>(params) && std::get<Kernel>(params).programmatic;
}

/// A conditional of that type; a switch has three cases.
[[nodiscard]] inline Conditional conditional(ConditionHandle condition, Conditional::Type type) {
  using enum Conditional::Type;
  return {std::move(condition), type, type == switch_case ? 3U : type == if_else ? 2U : 1U};
}

}  // namespace op
}  // namespace cts
