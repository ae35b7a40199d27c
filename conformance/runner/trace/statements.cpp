#include "runner/trace/statements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "binding/ways.hpp"
#include "runner/trace/api.hpp"

namespace cts::trace {
namespace {

/// C++'s words, and the names that the rest of the file has or includes.
const std::set<std::string_view> reserved_names{
    "bytes", "default", "device", "fill",   "free",  "index", "link",  "main",  "name", "pause",
    "read",  "result",  "round",  "select", "sleep", "sync",  "value", "write", "i",    "attempt"};

bool is_memory(const Object& object) {
  return object.kind != Object::Kind::handle && object.kind != Object::Kind::callback;
}

/// The output that is the whole of the step's argument, if it defines an object.
const Output* sole_definition(const Step& step, std::size_t argument) {
  const Value& block = step.arguments[argument];
  for (const Output& output : step.outputs) {
    if (output.argument == argument && output.expression == "$" && output.defines != no_object &&
        block.parts.empty()) {
      return &output;
    }
  }
  return nullptr;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const bool is_plain = letter >= ' ' && letter <= '~' && std::strchr("\"\\?", letter) == nullptr;
    literal += is_plain ? std::string(1, letter)
                        : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return literal + '"';
}

std::string number_text(std::uint64_t number) {
  return number < 65536 ? std::to_string(number) : fmt::format("{:#x}", number);
}

std::string with_name(std::string expression, const std::string& name) {
  return expression.replace(expression.find('$'), 1, name);
}

/// A name for what a parameter points to. Those of cuda.h are in no one style.
std::string stem_of_block(const Value& block) {
  const std::string& type = block.type;
  if (type.find("PARAMS") != std::string::npos || type.ends_with("Params")) return "params";
  if (type.starts_with("CUDA_MEMCPY")) return "copy";
  if (block.name.empty()) return type == "size_t" ? "size" : "words";
  return block.name.substr(block.name.rfind('.') + 1);
}

}  // namespace

std::string Variables::add(const std::string& stem) {
  std::string name;
  do {
    const int count = ++counts_[stem];
    name = count == 1 && !reserved_names.contains(stem) ? stem : stem + std::to_string(count);
  } while (!taken_.insert(name).second);
  return name;
}

StatementWriter::StatementWriter(const Program& program, const Difference& difference)
    : program_{&program}, difference_{&difference}, used_{difference.expected.object} {
  const std::vector<Object>& objects = *program.objects;
  for (const auto& step : program.steps) used_.insert(step->uses.begin(), step->uses.end());
  names_[primary_context] = variables_.add("context");
  std::map<std::string, std::string> unused_names;
  const auto name = [&](ObjectId id) {
    const Object& object = objects[id];
    const std::string stem = object.stem + (object.type == "CUkernel" ? "_kernel" : "");
    if (names_.contains(id)) return;
    if (used_.contains(id)) {
      names_[id] = variables_.add(stem);
      return;
    }
    std::string& shared = unused_names[object.type + stem];
    names_[id] = shared.empty() ? shared = variables_.add(stem) : shared;
  };
  for (const auto& step : program.steps) {
    for (const ObjectId id : step->uses) name(id);
    for (const Output& output : step->outputs) {
      const bool is_passed = &output == sole_definition(*step, output.argument);
      if (output.defines != no_object && (is_passed || used_.contains(output.defines))) {
        name(output.defines);
      }
    }
  }
}

Lines StatementWriter::write(const Step& step, Variables& locals) {
  locals_ = &locals;
  switch (step.verb) {
    case Step::Verb::call:
      write_call(step);
      break;
    case Step::Verb::write:
      write_store(step);
      break;
    case Step::Verb::check:
      write_check(step);
      break;
    case Step::Verb::pause:
      lines_.push_back(fmt::format("usleep({});  // Destructors run on a thread of the driver's.",
                                   pause_microseconds));
  }
  return std::exchange(lines_, {});
}

std::string StatementWriter::callee(const std::string& function, int version) const {
  const Function& declared = function_named(function, version);
  if (program_->by_symbol) return declared.spelling;
  return fmt::format("ENTRY({}, \"{}\", {})", declared.spelling, function, version);
}

std::string StatementWriter::bound_callee(const Step& step) {
  const Function& function = function_named(step.function, step.version);
  const Binding& binding = step.binding;
  if (binding.symbol.empty() && !binding.looked_up) return callee(step.function, step.version);
  if (!binding.looked_up && binding.symbol == function.symbol) return function.spelling;
  std::vector<std::string> types;
  for (const Member& parameter : function.parameters()) types.push_back(parameter.type_text());
  std::string name = locals_->add("entry");
  lines_.push_back(fmt::format("CUresult (*{})({});", name, fmt::join(types, ", ")));
  lines_.push_back(
      binding.looked_up
          ? fmt::format("(void*&){} = look_up(\"{}\", {}{});", name, step.function,
                        first_lookup_version(step.version, binding.per_thread),
                        binding.per_thread ? ", CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM" : "")
          : fmt::format("(void*&){} = dlsym(RTLD_DEFAULT, \"{}\");", name, binding.symbol));
  return name;
}

std::string StatementWriter::object_text(ObjectId id, std::uint64_t offset,
                                         const std::string& type) const {
  const Object& object = (*program_->objects)[id];
  const std::string& name = names_.at(id);
  const bool converts =
      type == object.type || type.empty() ||
      (is_memory(object) && object.type.ends_with('*') && type.ends_with("void*"));
  std::string sum = offset == 0 ? name : fmt::format("{} + {}", name, offset);
  if (converts) return sum;
  return offset == 0 ? fmt::format("({}){}", type, name) : fmt::format("({})({})", type, sum);
}

std::string StatementWriter::value_text(const Value& value) {
  switch (value.form) {
    case Value::Form::number:
      return value.text;
    case Value::Form::object:
      return object_text(value.object, value.number, value.type);
    case Value::Form::text:
      return string_literal(value.text);
    case Value::Form::image:
      return file_text(value.text);
    case Value::Form::arguments:
      return declare_arguments(value);
    case Value::Form::block:
      break;
  }
  const bool is_one_object = value.is_list && value.count == 1 && value.parts.size() == 1 &&
                             value.parts[0].form == Value::Form::object &&
                             value.parts[0].name.empty() && value.type == "CUgraphNode";
  if (is_one_object) return "&" + value_text(value.parts[0]);
  return (value.is_list ? "" : "&") + declare_block(value);
}

std::string StatementWriter::declare_block(const Value& block) {
  const bool has_members = !members_of(block.type).empty();
  std::vector<std::string> elements;
  // The members of each inner structure, by the element that it is in and the path to it.
  std::map<std::pair<std::size_t, std::string>, std::map<std::size_t, std::string>> groups;
  Lines array_members;
  for (const Value& part : block.parts) {
    const std::size_t element = part.offset / block.size;
    const std::string text = value_text(part);
    const std::size_t dot = part.name.rfind('.');
    if (!has_members) {
      elements.resize(element, "{}");
      elements.push_back(text);
    } else if (part.name.ends_with(']')) {
      array_members.push_back(fmt::format(
          "{}.{} = {};", block.is_list ? fmt::format("[{}]", element) : "", part.name, text));
    } else {
      groups[{element, dot == std::string::npos ? "" : "." + part.name.substr(0, dot)}]
            [part.offset] = fmt::format(".{} = {}", part.name.substr(dot + 1), text);
    }
  }
  const auto braced = [](const auto& members) {
    std::string text;
    for (const auto& [offset, member] : members) text += (text.empty() ? "" : ", ") + member;
    return "{" + text + "}";
  };

  std::string name = locals_->add(stem_of_block(block));
  std::string initial = fmt::format("{{{}}}", fmt::join(elements, ", "));
  if (const auto own = block.is_list ? groups.end() : groups.find({0, ""}); own != groups.end()) {
    initial = braced(groups.extract(own).mapped());
  }
  lines_.push_back(fmt::format("{} {}{}{};", block.type, name,
                               block.is_list ? fmt::format("[{}]", block.count) : "", initial));
  for (const auto& [place, members] : groups) {
    const std::string element = block.is_list ? fmt::format("[{}]", place.first) : "";
    lines_.push_back(fmt::format("{}{}{} = {};", name, element, place.second, braced(members)));
  }
  for (const std::string& assignment : array_members) lines_.push_back(name + assignment);
  return name;
}

/// A kernel's arguments lie in one array, each in as many words of 8 bytes as it fills.
std::string StatementWriter::declare_arguments(const Value& arguments) {
  const std::string words = locals_->add("values");
  std::string pointers = locals_->add("arguments");
  std::vector<std::string> values;
  std::vector<std::string> starts;
  for (const Value& argument : arguments.parts) {
    starts.push_back(fmt::format("&{}[{}]", words, values.size()));
    const std::size_t end = values.size() + argument.count;
    for (const Value& word : argument.parts) values.push_back(value_text(word));
    values.resize(end, "0");
  }
  if (values.empty()) {
    lines_.push_back(fmt::format("void* {}[1]{{}};", pointers));
    return pointers;
  }
  lines_.push_back(fmt::format("CUdeviceptr {}[]{{{}}};", words, fmt::join(values, ", ")));
  lines_.push_back(fmt::format("void* {}[]{{{}}};", pointers, fmt::join(starts, ", ")));
  return pointers;
}

std::string StatementWriter::file_text(const std::string& image) {
  const char* const ending = image.starts_with("\x50\xED\x55\xBA") ? "fatbin"
                             : image.starts_with("\177ELF")        ? "cubin"
                                                                   : "ptx";
  for (int number = 1;; ++number) {
    const std::string name =
        fmt::format("kernels{}.{}", number == 1 ? "" : std::to_string(number), ending);
    if (files_.try_emplace(name, image).first->second == image)
      return "read_file(\"" + name + "\")";
  }
}

std::string StatementWriter::reading_text(const Output& output, const Reading& reading) const {
  if (!reading.known) return "an unknown pointer";
  if (reading.object != no_object && !names_.contains(reading.object)) {
    return "another " + (*program_->objects)[reading.object].stem;
  }
  if (reading.object != no_object) return object_text(reading.object, reading.number, "");
  if (output.kind == Output::Kind::time) return reading.number != 0 ? "true" : "false";
  const std::string name = enumerator(output.type, reading.number);
  return name.empty() ? number_text(reading.number) : name;
}

void StatementWriter::expect(const std::string& expression, const std::string& expected,
                             const std::string& seen) {
  lines_.push_back(fmt::format("EXPECT({}, {});", expression, expected));
  expected_ = fmt::format("{} is {}", expression, expected);
  seen_ = seen;
}

void StatementWriter::write_call(const Step& step) {
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < step.arguments.size(); ++i) {
    const Value& argument = step.arguments[i];
    if (const Output* const made = sole_definition(step, i)) {
      const bool converts = (*program_->objects)[made->defines].type == argument.type;
      arguments.push_back((converts ? "&" : "(" + argument.type + "*)&") +
                          names_.at(made->defines));
    } else {
      arguments.push_back(value_text(argument));
    }
  }
  const auto expression_of = [&](const Output& output) {
    const std::string& argument = arguments[output.argument];
    return with_name(output.expression, argument.substr(argument.starts_with('&') ? 1 : 0));
  };

  std::string call = fmt::format("{}({})", bound_callee(step), fmt::join(arguments, ", "));
  if (step.is_query()) call = fmt::format("when_ready([&] {{ return {}; }})", call);
  if (step.thread != 0)
    call = fmt::format("thread{}.call([&] {{ return {}; }})", step.thread, call);

  const Difference::Kind kind = difference_->kind;
  const bool is_last = step.id == difference_->step;
  if (is_last && (kind == Difference::Kind::result || kind == Difference::Kind::code)) {
    const bool any_error = kind == Difference::Kind::result && step.result != CUDA_SUCCESS &&
                           step.result != CUDA_ERROR_NOT_READY;
    lines_.push_back(fmt::format("const CUresult result = {};", call));
    const std::string expected = result_text(static_cast<int>(difference_->expected.number));
    expect(any_error ? "result != CUDA_SUCCESS" : "result", any_error ? "true" : expected,
           result_text(static_cast<int>(difference_->seen.number)));
    expected_ = fmt::format("the last call, {}, returns {}{}", step.function,
                            any_error ? "an error, such as " : "", expected);
    return;
  }
  if (is_last && kind == Difference::Kind::ending) {
    const bool exits = difference_->ending.starts_with("exited");
    if (difference_->ending == "hung") lines_.emplace_back("alarm(10);  // Ends a hang.");
    if (exits) {
      lines_.insert(lines_.end(),
                    {"static bool in_call;",
                     "atexit([] { if (in_call) _Exit(1); });  // The driver calls exit().",
                     "in_call = true;"});
    }
    lines_.push_back(call + ";");
    if (exits) lines_.emplace_back("in_call = false;");
    return;
  }
  lines_.push_back(
      fmt::format("{}({});", step.result == CUDA_SUCCESS ? "CHECK" : "CHECK_FAILS", call));

  for (const Output& output : step.outputs) {
    if (output.defines == no_object || !used_.contains(output.defines) ||
        &output == sole_definition(step, output.argument)) {
      continue;
    }
    lines_.push_back(fmt::format("{} = {};", names_.at(output.defines), expression_of(output)));
  }
  if (!is_last) return;
  const Output& output = step.outputs[difference_->index];
  expect(expression_of(output) + (output.kind == Output::Kind::time ? " > 0" : ""),
         reading_text(output, difference_->expected), reading_text(output, difference_->seen));
  expected_ = fmt::format("after {}, {}", step.function, expected_);
}

void StatementWriter::write_store(const Step& step) {
  constexpr std::size_t longest_literal = 64;
  const std::string place = object_text(step.object, step.offset, "unsigned char*");
  const std::string& bytes = step.bytes;
  std::string line;
  if (!step.arguments.empty()) {
    line = fmt::format("*{} = {};", object_text(step.object, step.offset, "CUdeviceptr*"),
                       value_text(step.arguments[0]));
  } else if (step.pattern != 0) {
    line = fmt::format("fill({}, {}, {});", place, step.size, step.pattern);
  } else if (step.size == sizeof(std::uint32_t) && step.offset % step.size == 0) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    line = fmt::format("*{} = {};", object_text(step.object, step.offset, "unsigned*"),
                       number_text(word));
  } else if (bytes.find_first_not_of(bytes[0]) == std::string::npos) {
    line =
        fmt::format("memset({}, {}, {});", place, static_cast<unsigned char>(bytes[0]), step.size);
  } else if (step.size <= longest_literal) {
    std::string literal;
    for (const char byte : bytes)
      literal += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    line = fmt::format("memcpy({}, \"{}\", {});", place, literal, step.size);
  } else {
    std::string& data = files_["data.bin"];
    const auto [offset, is_new] = data_offsets_.try_emplace(step.id, data.size());
    if (is_new) data += bytes;
    line = fmt::format("memcpy({}, read_file(\"data.bin\") + {}, {});", place, offset->second,
                       step.size);
  }
  lines_.push_back(line);
}

void StatementWriter::write_check(const Step& step) {
  const Object& object = (*program_->objects)[step.object];
  const std::size_t offset = step.offset + difference_->index;
  const bool is_byte = difference_->width == 1;
  const std::string start = object_text(step.object, 0, "unsigned char*");
  std::string expression =
      fmt::format("{}[{}]", start.starts_with('(') ? "(" + start + ")" : start, offset);
  if (!is_byte) expression = "*" + object_text(step.object, offset, "unsigned*");
  if (!is_byte && object.kind == Object::Kind::counter) expression = "*" + names_.at(step.object);
  if (difference_->kind == Difference::Kind::ending) {
    lines_.push_back(fmt::format("printf(\"%d\\n\", {});", expression));
    return;
  }
  const auto text = [&](const Reading& reading) {
    return is_byte ? fmt::format("{:#04x}", reading.number) : number_text(reading.number);
  };
  expect(expression, text(difference_->expected), text(difference_->seen));
}

}  // namespace cts::trace
