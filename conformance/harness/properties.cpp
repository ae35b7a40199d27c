#include "harness/properties.hpp"

#include <fmt/format.h>

#include <concepts>
#include <string>
#include <tuple>

namespace cts {
namespace {

std::string_view kind_name(const op::Params& params) {
  return std::visit(
      []<class Kind>(const Kind& /*kind*/) -> std::string_view {
        if constexpr (std::same_as<Kind, op::Kernel>)
          return "kernel";
        else if constexpr (std::same_as<Kind, op::Child>)
          return "child graph";
        else if constexpr (std::same_as<Kind, op::Conditional>)
          return "conditional";
        else
          return gl::kind_name(Kind{});
      },
      params);
}

/// Collects the properties that differ.
class Differences {
 public:
  std::string text;

  void compare(const op::Params& actual, const op::Params& given) {
    if (!same("kind", kind_name(actual), kind_name(given))) return;
    std::visit([&]<class Kind>(const Kind& found) { this->compare(found, std::get<Kind>(given)); },
               actual);
  }

 private:
  template <class T>
  bool same(std::string_view property, const T& actual, const std::type_identity_t<T>& given) {
    if (actual == given) return true;
    text += fmt::format("\n  {} is {}, not {}", property, testing::PrintToString(actual),
                        testing::PrintToString(given));
    return false;
  }
  void same(std::string_view property, const gl::Dim3& actual, const gl::Dim3& given) {
    same(property, std::tie(actual.x, actual.y, actual.z), std::tie(given.x, given.y, given.z));
  }

  void compare(const op::Kernel& actual, const op::Kernel& given) {
    same("function", actual.function, given.function);
    same("grid", actual.grid, given.grid);
    same("block", actual.block, given.block);
    same("shared memory", actual.shared_memory, given.shared_memory);
    same("cluster", actual.attributes.cluster, given.attributes.cluster);
    same("cooperative", actual.attributes.cooperative, given.attributes.cooperative);
    same("priority", actual.attributes.priority, given.attributes.priority);
    if (!same("argument count", actual.args.size(), given.args.size())) return;
    for (std::size_t index = 0; index < given.args.size(); ++index) {
      const auto bytes = [&](const op::Kernel& kernel) {
        const auto all = std::get<gl::Argument>(kernel.args[index]).bytes();
        return std::vector(all.begin(), all.end());
      };
      same(fmt::format("argument {}", index), bytes(actual), bytes(given));
    }
  }

  void compare(const std::string& side, const gl::Operand& actual, const gl::Operand& given) {
    if (same(side + " is an array", static_cast<bool>(actual.array),
             static_cast<bool>(given.array)) &&
        given.array) {
      same(side + " array", actual.array.handle(), given.array.handle());
    }
    same(side + " address", actual.span.address(), given.span.address());
    same(side + " corner", std::tie(actual.x, actual.y, actual.z),
         std::tie(given.x, given.y, given.z));
    if (given.pitch != 0) same(side + " pitch", actual.pitch, given.pitch);
    if (given.rows != 0) same(side + " rows", actual.rows, given.rows);
    if (given.tag != gl::Tag::automatic) same(side + " tag", actual.tag, given.tag);
  }

  void compare(const gl::Memcpy& actual, const gl::Memcpy& given) {
    compare("source", actual.src, given.src);
    compare("destination", actual.dst, given.dst);
    same("size", actual.size, given.size);
    same("height", actual.height, given.height);
    same("depth", actual.depth, given.depth);
  }

  void compare(const gl::Memset& actual, const gl::Memset& given) {
    same("address", actual.dst.address(), given.dst.address());
    same("value", actual.value, given.value);
    same("element size", actual.element_size, given.element_size);
    same("width", actual.width, given.width);
    same("height", actual.height, given.height);
    if (given.pitch != 0) same("pitch", actual.pitch, given.pitch);
  }

  void compare(const gl::BatchMemOp& actual, const gl::BatchMemOp& given) {
    if (!same("operation count", actual.ops.size(), given.ops.size())) return;
    for (std::size_t index = 0; index < given.ops.size(); ++index) {
      same("operation", actual.ops[index].operation, given.ops[index].operation);
      same("address", actual.ops[index].word.address(), given.ops[index].word.address());
      same("value", actual.ops[index].value, given.ops[index].value);
      same("flags", actual.ops[index].flags, given.ops[index].flags);
    }
  }

  void compare(const gl::HostCall& actual, const gl::HostCall& given) {
    same("function", actual.callback.function(), given.callback.function());
    same("user data", actual.callback.user_data(), given.callback.user_data());
    if (!given.callback.owner()) same("owned", actual.callback.owner() != nullptr, false);
  }

  void compare(const gl::Allocate& actual, const gl::Allocate& given) {
    same("size", actual.size, given.size);
    same("size of the memory", actual.memory.size(), given.size);
    same("has an address", actual.memory.address() != 0, true);
    same("memory type", gl::name(actual.type), gl::name(given.type));
    same("device", actual.device.value_or(-1), given.device.value_or(0));
    same("access", actual.access, given.access);
  }

  void compare(const gl::Free& actual, const gl::Free& given) {
    same("address", actual.memory.address(), given.memory.address());
  }

  void compare(const op::Child& actual, const op::Child& given) {
    if (same("holds one kernel", actual.content.has_value(), given.content.has_value()) &&
        given.content) {
      compare(*actual.content, *given.content);
    }
  }

  void compare(const op::Conditional& actual, const op::Conditional& given) {
    same("type", actual.type, given.type);
    same("branch count", actual.branches, given.branches);
    same("has its condition", actual.condition == given.condition, true);
  }

  template <class Kind>
  void compare(const Kind& actual, const Kind& given) {
    if constexpr (requires { given.event; }) {
      same("event", actual.event.handle(), given.event.handle());
    } else if constexpr (requires { given.semaphores; }) {
      if (!same("semaphore count", actual.semaphores.size(), given.semaphores.size())) return;
      for (std::size_t index = 0; index < given.semaphores.size(); ++index) {
        const gl::SemaphoreValue& found = actual.semaphores[index];
        same("semaphore", found.semaphore.handle(), given.semaphores[index].semaphore.handle());
        same("value", found.value, given.semaphores[index].value);
      }
    }
  }
};

}  // namespace

testing::AssertionResult reads_back(Subject& subject, const Target& target) {
  Differences differences;
  differences.compare(subject.get(target.node, target.given), target.given);
  if (differences.text.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the " << kind_name(target.given)
                                     << " node reads back as something else:" << differences.text;
}

}  // namespace cts
