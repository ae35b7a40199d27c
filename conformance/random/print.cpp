#include "random/print.hpp"

#include <fmt/core.h>

#include <set>

#include "random/arena.hpp"

namespace cts::random {
namespace {

constexpr std::size_t columns = 100;

/// `names` are those of the enumerators, in order, each followed by a space.
template <class Enum>
std::string enumerator(std::string_view type, Enum value, std::string_view names) {
  for (int i = 0; i < static_cast<int>(value); ++i) names.remove_prefix(names.find(' ') + 1);
  return fmt::format("{}::{}", type, names.substr(0, names.find(' ')));
}

std::string text(Verb verb) {
  return enumerator("Verb", verb,
                    "create duplicate add edit remove connect disconnect expose drop_graph "
                    "instantiate set disable enable update rebuild upload launch drop_exec ");
}

std::string text(Kind kind) {
  return enumerator(
      "Kind", kind,
      "empty kernel copy fill write call record wait relay staged child conditional ");
}

std::string text(Function function) { return fmt::format("Function::{}", name_of(function)); }

std::string text(Operation operation) {
  return enumerator("Operation", operation, "write32 write64 add32 waited_write ");
}

std::string text(Context context) {
  return enumerator("Context", context, "primary green second ");
}

std::string text(Path path) {
  return enumerator("Path", path,
                    "direct capture capture_global capture_relaxed capture_forked "
                    "capture_per_thread clone ");
}

std::string text(Route route) {
  return enumerator("Route", route, "cheapest in_place patch whole rebuild ");
}

std::string text(Branching branching) {
  return enumerator("Branching", branching, "if_then if_else while_loop switch_case ");
}

std::string text(bool flag) { return flag ? "true" : "false"; }
std::string text(int number) { return std::to_string(number); }
std::string text(unsigned number) { return std::to_string(number); }

std::string text(const std::vector<int>& numbers) {
  std::string list;
  for (const int number : numbers) list += (list.empty() ? "" : ", ") + text(number);
  return "{" + list + "}";
}

std::string text(const Place& place) {
  return fmt::format("{{Memory::{}, {}, {}{}}}", gl::name(place.memory), place.buffer, place.offset,
                     place.pitch == 0 ? "" : ", " + text(place.pitch));
}

/// Adds a designated initialiser, unless the field has its default.
#define GRAPHLET_FIELD(object, field)                                  \
  if ((object).field != std::remove_cvref_t<decltype(object)>{}.field) \
  fields.push_back("." #field " = " + text((object).field))

std::vector<std::string> fields_of(const Work& work) {
  std::vector<std::string> fields{".work = {.kind = " + text(work.kind)};
  GRAPHLET_FIELD(work, dst);
  GRAPHLET_FIELD(work, src);
  GRAPHLET_FIELD(work, width);
  GRAPHLET_FIELD(work, height);
  GRAPHLET_FIELD(work, depth);
  GRAPHLET_FIELD(work, element);
  GRAPHLET_FIELD(work, value);
  GRAPHLET_FIELD(work, function);
  GRAPHLET_FIELD(work, grid);
  GRAPHLET_FIELD(work, block);
  GRAPHLET_FIELD(work, shared);
  GRAPHLET_FIELD(work, cluster);
  GRAPHLET_FIELD(work, packed);
  GRAPHLET_FIELD(work, unified);
  GRAPHLET_FIELD(work, coordinates);
  GRAPHLET_FIELD(work, context);
  GRAPHLET_FIELD(work, operation);
  GRAPHLET_FIELD(work, spins);
  GRAPHLET_FIELD(work, graph);
  GRAPHLET_FIELD(work, moved);
  GRAPHLET_FIELD(work, branching);
  fields.back() += "}";
  return fields;
}

std::vector<std::string> fields_of(const Step& step) {
  std::vector<std::string> fields{"{.verb = " + text(step.verb)};
  GRAPHLET_FIELD(step, exec);
  GRAPHLET_FIELD(step, graph);
  GRAPHLET_FIELD(step, in);
  GRAPHLET_FIELD(step, node);
  GRAPHLET_FIELD(step, from);
  GRAPHLET_FIELD(step, after);
  GRAPHLET_FIELD(step, path);
  GRAPHLET_FIELD(step, route);
  GRAPHLET_FIELD(step, stream);
  GRAPHLET_FIELD(step, in_flight);
  if (step.work != Work{}) {
    for (std::string& field : fields_of(step.work)) fields.push_back(std::move(field));
  }
  fields.back() += "}";
  return fields;
}

#undef GRAPHLET_FIELD

std::string lines_for(const Step& step) {
  std::string lines;
  std::string line = "   ";
  for (const std::string& field : fields_of(step)) {
    if (line.size() + field.size() + 2 > columns || field.starts_with(".work")) {
      lines += std::exchange(line, "    ") + "\n";
    }
    line += " " + field + ",";
  }
  return lines + line + "\n";
}

/// A driver's words must not end the comment, nor carry it on to the next line.
std::string as_comment(std::string words) {
  for (char& letter : words) {
    if (letter < ' ' || letter == '\\') letter = ' ';
  }
  return words;
}

}  // namespace

std::string regression_name(std::uint64_t seed, Through through) {
  return fmt::format("random_{}{}", through == Through::library ? "" : "bare_", seed);
}

std::string regression_file(std::uint64_t seed, Through through, const Program& program,
                            const std::string& error) {
  std::string steps;
  std::set<Capability> needed;
  for (const Step& step : program) {
    steps += lines_for(step);
    for (const Capability need : needs(step.work)) needed.insert(need);
  }
  std::string capabilities;
  for (const Capability need : needed) {
    capabilities += fmt::format(",\n           Capability::{}", name(need));
  }
  const bool opt_in = needed.contains(Capability::nested_launches);
  if (opt_in) capabilities += ",\n           Isolation::opt_in";
  const bool bare = through == Through::bare_driver;
  return fmt::format(
      R"(// clang-format off
// {error}

#include "harness/regression.hpp"
#include "random/check.hpp"

namespace cts::random {{

REGRESSION({name}, "graphlet-cts random --seed {seed} --count 1{option}"{capabilities}) {{
  const Program program{{
{steps}  }};
  EXPECT_EQ(first_error(Through::{through}, program), "");
}}

}}  // namespace cts::random
)",
      fmt::arg("error", as_comment(error)), fmt::arg("name", regression_name(seed, through)),
      fmt::arg("seed", seed),
      fmt::arg("option", std::string{bare ? " --bare" : ""} + (opt_in ? " --opt-in" : "")),
      fmt::arg("capabilities", capabilities), fmt::arg("steps", steps),
      fmt::arg("through", bare ? "bare_driver" : "library"));
}

}  // namespace cts::random
