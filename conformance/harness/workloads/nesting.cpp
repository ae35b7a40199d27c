#include "harness/workloads/nesting.hpp"

#include <cstring>

#include "harness/workloads/transforms.hpp"

namespace cts {
namespace {

class ChildWork : public KernelWork {
 public:
  ChildWork(const Setup& setup, gl::Ownership ownership)
      : KernelWork{setup}, ownership_{ownership} {}

  gl::Params params(Version version) override { return child(version, gl::Ownership::copy); }

 private:
  gl::Child child(Version version, gl::Ownership ownership) {
    const gl::Graph graph{device()};
    graph.add(kernel_node(version));
    return {graph, ownership};
  }
  // A moved graph cannot be read afterwards, so given() gets a twin of it.
  void record(Recorder& recorder, Version version) override {
    mark_subject(recorder, recorder.add(child(version, ownership_)), params(version));
  }

  gl::Ownership ownership_;
};

/// Every branch b begins with `mix(trace, b + 1)`, so the trace tells which ran, and how often.
class ConditionalWork : public KernelWork {
 public:
  using Type = gl::Conditional::Type;

  ConditionalWork(const Setup& setup, Type type, bool nested)
      : KernelWork{setup}, type_{type}, nested_{nested} {}

  [[nodiscard]] gl::Node target(const gl::Node& subject) const override {
    const auto last_in_first_branch = [](const gl::Node& node, std::size_t from_end) {
      const std::vector<gl::Node> nodes =
          node.as<gl::Conditional>().params().branches.at(0).nodes();
      return nodes.at(nodes.size() - from_end);
    };
    const gl::Node last = last_in_first_branch(subject, type_ == Type::while_loop ? 2 : 1);
    return nested_ ? last_in_first_branch(last, 1) : last;
  }

 private:
  // Words of the destination. The model and before_launch() set the selector.
  static constexpr std::size_t selector_at = 4096;
  static constexpr std::size_t trace_at = 4104;

  /// Sub-case 0 takes the first branch once, and the others take the rest.
  [[nodiscard]] std::uint32_t selector() const {
    const std::array<std::uint32_t, 4> values =
        type_ == Type::switch_case ? std::array{0U, 1U, 2U, 3U} : std::array{1U, 0U, 3U, 2U};
    return values.at(subcase());
  }
  [[nodiscard]] Region& words() const { return dst(Version::original); }

  void record(Recorder& recorder, Version version) override {
    const gl::GraphView outer = recorder.graph();
    const gl::Condition condition = outer.condition(std::nullopt);
    const gl::Span selector = words().span(selector_at, 4);
    recorder.add(gl::Kernel{.function = kernel("set_condition"), .args = {condition, selector}});
    const gl::Node node = add_subject(recorder, gl::Conditional{condition, type_, 3});

    std::uint32_t number = 0;
    for (const gl::GraphView& branch : node.as<gl::Conditional>().params().branches) {
      Adder body{branch};
      body.add(
          gl::Kernel{.function = kernel("mix"), .args = {words().span(trace_at, 4), ++number}});
      if (number == 1) record_transform(body, outer, version);
      if (type_ == Type::while_loop) {
        body.add(gl::Kernel{.function = kernel("count_down"), .args = {condition, selector}});
      }
    }
  }

  void record_transform(Adder& body, const gl::GraphView& outer, Version version) {
    if (!nested_) {
      body.add(kernel_node(version));
      return;
    }
    const gl::Node inner = body.add(gl::Conditional{outer.condition(1)});
    inner.as<gl::Conditional>().params().branches.at(0).add(kernel_node(version));
  }

  void before_launch(Version /*version*/) override {
    stream().write(words().storage().subspan(selector_at), std::array{selector()});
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
