#include "harness/workloads/nesting.hpp"

#include <cstring>

#include "harness/workloads/transforms.hpp"

namespace cts {
namespace {

class ChildWork : public KernelWork {
 public:
  ChildWork(const Setup& setup, gl::Ownership ownership)
      : KernelWork{setup}, ownership_{ownership} {}

  op::Params params(Version version) override { return child(version, gl::Ownership::copy); }

 private:
  op::Child child(Version version, gl::Ownership ownership) {
    op::Child node{subject().new_graph(), ownership, kernel_node(version)};
    subject().add(node.graph, *node.content, {});
    return node;
  }
  Targets record(Recorder& recorder, Version version) override {
    Target target = add_target(recorder, child(version, ownership_));
    std::get<op::Child>(target.given).graph = {};  // The parent must do without it.
    return {target};
  }

  gl::Ownership ownership_;
};

/// Every branch b begins with `mix(trace, b + 1)`, so the trace tells which ran, and how often.
class ConditionalWork : public KernelWork {
 public:
  using Type = gl::Conditional::Type;

  ConditionalWork(const Setup& setup, Type type, bool nested)
      : KernelWork{setup}, type_{type}, nested_{nested} {}

 private:
  // Words of the destination.
  static constexpr std::size_t selector_at = 4096;
  static constexpr std::size_t trace_at = 4104;

  /// Sub-case 0 takes the first branch once, and the others take the rest.
  [[nodiscard]] std::uint32_t selector() const {
    const std::array<std::uint32_t, 4> values =
        type_ == Type::switch_case ? std::array{0U, 1U, 2U, 3U} : std::array{1U, 0U, 3U, 2U};
    return values.at(subcase());
  }
  [[nodiscard]] Region& words() const { return dst(Version::original); }

  Targets record(Recorder& recorder, Version version) override {
    const GraphHandle outer = recorder.graph();
    const op::Conditional conditional =
        op::conditional(subject().new_condition(outer, std::nullopt), type_);
    const gl::Span selector = words().span(selector_at, 4);
    recorder.add(op::Kernel{"set_condition", {conditional.condition, selector}});
    Targets targets{add_target(recorder, conditional)};

    for (std::uint32_t branch = 0; branch < conditional.branches; ++branch) {
      Adder body{subject(), subject().body(targets.target.node, branch)};
      body.add(op::Kernel{"mix", {words().span(trace_at, 4), branch + 1}});
      if (branch == 0) targets.inner = record_transform(body, outer, version);
      if (type_ == Type::while_loop) {
        body.add(op::Kernel{"count_down", {conditional.condition, selector}});
      }
    }
    return targets;
  }

  Target record_transform(Adder& body, const GraphHandle& outer, Version version) {
    if (!nested_) return add_target(body, kernel_node(version));
    const NodeHandle node = body.add(op::Conditional{subject().new_condition(outer, 1)});
    Adder inner{subject(), subject().body(node, 0)};
    return add_target(inner, kernel_node(version));
  }

  void set_inputs(Images& memory) const override {
    const std::uint32_t value = selector();
    std::memcpy(&memory[&words()][selector_at], &value, 4);
  }

  /// The branches that run, in order.
  [[nodiscard]] std::vector<std::uint32_t> taken() const {
    using Branches = std::vector<std::uint32_t>;
    const std::uint32_t value = selector();
    if (type_ == Type::while_loop) return Branches(value, 0);
    if (type_ == Type::switch_case) return value < 3 ? Branches{value} : Branches{};
    if (value != 0) return {0};
    return type_ == Type::if_else ? Branches{1} : Branches{};
  }

  void model(Version version, Images& memory) const override {
    Bytes& bytes = memory[&words()];
    std::uint32_t trace = 0;
    std::memcpy(&trace, &bytes[trace_at], 4);
    for (const std::uint32_t branch : taken()) {
      trace = trace * 31 + branch + 1;
      if (branch == 0) KernelWork::model(version, memory);
    }
    const std::uint32_t left = type_ == Type::while_loop ? 0 : selector();
    std::memcpy(&bytes[trace_at], &trace, 4);
    std::memcpy(&bytes[selector_at], &left, 4);
  }

  Type type_;
  bool nested_;
};

}  // namespace

std::unique_ptr<Workload> make_child(const Setup& setup, gl::Ownership ownership) {
  return std::make_unique<ChildWork>(setup, ownership);
}

std::unique_ptr<Workload> make_conditional(const Setup& setup, gl::Conditional::Type type,
                                           bool nested) {
  return std::make_unique<ConditionalWork>(setup, type, nested);
}

}  // namespace cts
