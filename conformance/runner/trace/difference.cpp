#include "runner/trace/difference.hpp"

#include <algorithm>
#include <cstring>

namespace cts::trace {
namespace {

using Answers = std::vector<const Observation*>;

template <class Part>
bool all_agree(const Answers& right, Part part) {
  return std::ranges::all_of(right, [&](auto* each) { return part(*each) == part(*right[0]); });
}

std::optional<Difference> wrong_bytes(const Answers& right, const Observation& seen) {
  const std::string& expected = right[0]->bytes;
  if (expected == seen.bytes || expected.size() != seen.bytes.size()) return {};
  const auto is_defined = [&](std::size_t at, std::size_t size) {
    return all_agree(right,
                     [&](auto& each) { return std::string_view{each.bytes}.substr(at, size); });
  };
  const auto reading = [](const std::string& bytes, std::size_t at, std::size_t size) {
    Reading result{.known = true};
    std::memcpy(&result.number, &bytes[at], size);
    return result;
  };
  for (std::size_t at = 0; at < expected.size(); ++at) {
    if (expected[at] == seen.bytes[at] || !is_defined(at, 1)) continue;
    constexpr std::size_t word = 4;
    const std::size_t start = at / word * word;
    const bool is_count = start + word <= expected.size() && is_defined(start, word) &&
                          expected[start + 3] == 0 && seen.bytes[start + 3] == 0;
    const std::size_t index = is_count ? start : at;
    const std::size_t width = is_count ? word : 1;
    return Difference{
        Difference::Kind::bytes,          seen.step, index, width, reading(expected, index, width),
        reading(seen.bytes, index, width)};
  }
  return {};
}

/// Other calls tell facts of the device, in which two right drivers differ.
bool answers_about_graphs(const std::string& function) {
  return function.find("Graph") != std::string::npos ||
         function.find("Captur") != std::string::npos || function == "cuEventElapsedTime" ||
         function == "cuCtxGetCurrent";
}

std::optional<Difference> wrong_output(const Step& step, const Answers& right,
                                       const Observation& seen) {
  if (!answers_about_graphs(step.function) || seen.result != right[0]->result) return {};
  // A list's length comes before its elements, which mean nothing past it.
  for (const bool in_list : {false, true}) {
    for (std::size_t i = 0; i < seen.outputs.size(); ++i) {
      const Output& output = step.outputs[i];
      const Reading& expected = right[0]->outputs[i];
      if ((output.expression.find('[') != std::string::npos) != in_list || !expected.known ||
          expected == seen.outputs[i] || output.defines != no_object ||
          !all_agree(right, [&](auto& each) { return each.outputs[i]; })) {
        continue;
      }
      if (!seen.outputs[i].known && seen.outputs[i].number == 0) continue;  // Out of reach.
      const bool is_elsewhere = in_list && output.kind == Output::Kind::pointer &&
                                std::ranges::count(seen.outputs, expected) > 0;
      if (is_elsewhere) continue;  // No order of nodes is promised.
      return Difference{Difference::Kind::output, step.id, i, 1, expected, seen.outputs[i]};
    }
  }
  return {};
}

}  // namespace

std::optional<Difference> difference_at(const Step& step, Difference::Kind kind,
                                        const std::vector<Observations>& right,
                                        const Observations& seen) {
  Answers answers;
  for (const Observations& run : right) {
    const auto found = run.find(step.id);
    if (found == run.end() || found->second.result == Step::not_made) return {};
    answers.push_back(&found->second);
  }
  const auto found = seen.find(step.id);
  if (found == seen.end() || found->second.result == Step::not_made ||
      !all_agree(answers, [](auto& each) { return each.result; })) {
    return {};
  }
  if (kind == Difference::Kind::bytes) return wrong_bytes(answers, found->second);
  if (kind == Difference::Kind::output) return wrong_output(step, answers, found->second);

  const auto expected = static_cast<std::uint64_t>(answers[0]->result);
  const auto result = static_cast<std::uint64_t>(found->second.result);
  const bool differs = kind == Difference::Kind::code
                           ? result != expected
                           : (result == CUDA_SUCCESS) != (expected == CUDA_SUCCESS);
  if (!differs) return {};
  return Difference{kind, step.id, 0, 1, {no_object, expected, true}, {no_object, result, true}};
}

}  // namespace cts::trace
