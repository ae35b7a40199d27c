#include "subjects/library/params.hpp"

#include "harness/fixture.hpp"
#include "subjects/library/subject.hpp"

namespace cts::library {
namespace {

gl::Kernel translate(const op::Kernel& call) {
  gl::Kernel result{.function = kernel(call.function),
                    .grid = call.grid,
                    .block = call.block,
                    .shared_memory = call.shared_memory,
                    .attributes = call.attributes,
                    .packed = call.packed,
                    .context = call.context};
  for (const op::Argument& argument : call.args) {
    if (const auto* const condition = std::get_if<ConditionHandle>(&argument)) {
      result.args.push_back(condition->as<gl::Condition>());
    } else {
      result.args.push_back(std::get<gl::Argument>(argument));
    }
  }
  return result;
}

gl::Child translate(const op::Child& child) { return {view(child.graph), child.ownership}; }

gl::Conditional translate(const op::Conditional& conditional) {
  return {conditional.condition.as<gl::Condition>(), conditional.type, conditional.branches};
}

template <class Kind>
Kind translate(const Kind& kind) {
  return kind;
}

op::Kernel translate_back(const gl::Kernel& found, const op::Params& like) {
  const auto* const given = std::get_if<op::Kernel>(&like);
  const bool known =
      given != nullptr && kernel(given->function).handle() == found.function.handle();
  return {known ? given->function : "another " + found.function.name(),
          std::vector<op::Argument>(found.args.begin(), found.args.end()),
          found.grid,
          found.block,
          found.shared_memory,
          found.attributes,
          found.packed};
}

op::Child translate_back(const gl::Child& found, const op::Params& like) {
  op::Child child{.ownership = found.ownership};
  const auto* const given = std::get_if<op::Child>(&like);
  const std::vector<gl::Node> nodes = found.graph.nodes();
  if (given != nullptr && given->content && nodes.size() == 1 && nodes[0].is<gl::Kernel>()) {
    child.content = translate_back(nodes[0].as<gl::Kernel>().params(), *given->content);
  }
  return child;
}

op::Conditional translate_back(const gl::Conditional& found, const op::Params& like) {
  op::Conditional conditional{{}, found.type, static_cast<unsigned>(found.branches.size())};
  if (!found.condition) return conditional;
  const auto* const given = std::get_if<op::Conditional>(&like);
  const bool known = given != nullptr && given->condition &&
                     given->condition.as<gl::Condition>().handle() == found.condition.handle();
  conditional.condition =
      known ? given->condition : ConditionHandle{std::make_shared<gl::Condition>(found.condition)};
  return conditional;
}

template <class Kind>
Kind translate_back(const Kind& found, const op::Params& /*like*/) {
  return found;
}

}  // namespace

gl::Params translated(const op::Params& params) {
  return std::visit([](const auto& kind) -> gl::Params { return translate(kind); }, params);
}

op::Params translated_back(const gl::Params& params, const op::Params& like) {
  return std::visit([&](const auto& kind) -> op::Params { return translate_back(kind, like); },
                    params);
}

}  // namespace cts::library
