#include "runner/trace/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runner/base/text.hpp"
#include "runner/trace/api.hpp"
#include "runner/trace/statements.hpp"

namespace cts::trace {
namespace {

constexpr std::size_t columns = 100;

/// What a program has before main(), if it uses the name.
struct Helper {
  const char* use;
  std::vector<const char*> headers;
  std::string text;
};

std::vector<Helper> helpers() {
  return {
      {"CHECK(", {}, R"(#define CHECK(call) \
  if (int code = call) printf("line %d: cannot go on after error %d\n", __LINE__, code), exit(2)
)"},
      {"CHECK_FAILS(", {}, R"(#define CHECK_FAILS(call) \
  if (call == CUDA_SUCCESS) printf("line %d: cannot go on after a success\n", __LINE__), exit(2)
)"},
      {"EXPECT(", {}, R"(#define EXPECT(what, right) \
  if (size_t seen = (size_t)(what); seen != (size_t)(right)) \
  printf("WRONG: %s is %zu (%#zx), and should be %s\n", #what, seen, seen, #right), exit(1)
)"},
      {"ENTRY(", {}, R"(
// The calls come from cuGetProcAddress. The driver's exported symbols do not show the fault.
#define ENTRY(function, name, version) ((decltype(&function))look_up(name, version))
)"},
      {"look_up(", {}, R"(
void* look_up(const char* name, int version, int flags = CU_GET_PROC_ADDRESS_LEGACY_STREAM) {
  void* address = nullptr;
  cuGetProcAddress(name, &address, version, flags, nullptr);
  if (!address) printf("the driver has no %s\n", name), exit(2);
  return address;
}
)"},
      {"dlsym(", {"dlfcn.h"}, ""},
      {"read_file(", {"fstream", "string"}, R"(
const char* read_file(const char* name) {
  std::ifstream file{name, std::ios::binary};
  if (!file) printf("run this in the folder that has %s\n", name), exit(2);
  return (new std::string{std::istreambuf_iterator<char>{file}, {}})->c_str();
}
)"},
      {"fill(", {}, R"(
void fill(unsigned char* bytes, size_t size, size_t pattern) {
  for (size_t i = 0; i < size; ++i) bytes[i] = (i + 37 * pattern) % 251;
}
)"},
      {"when_ready(",
       {"unistd.h"},
       fmt::format(R"(
template <class Query>
CUresult when_ready(Query query) {{
  CUresult result;
  for (int i = 0; i < {} && (result = query()) == CUDA_ERROR_NOT_READY; ++i) usleep({});
  return result;
}}
)",
                   most_polls, poll_microseconds)},
      {".call(", {"atomic", "functional", "thread", "unistd.h"}, R"(
// A further thread, which makes one call at a time while its caller waits.
struct Thread {
  std::atomic<std::function<void()>*> task{};
  Thread() {
    std::thread{[this] {
      for (;; usleep(100)) if (task) (*task)(), task = nullptr;
    }}.detach();
  }
  CUresult call(std::function<CUresult()> function) {
    CUresult result;
    std::function<void()> work = [&] { result = function(); };
    for (task = &work; task;) usleep(100);
    return result;
  }
};
)"},
      {"usleep(", {"unistd.h"}, ""},
      {"alarm(", {"unistd.h"}, ""},
      {"memset(", {"cstring"}, ""},
      {"memcpy(", {"cstring"}, ""},
      {"align_val_t", {"new"}, ""},
  };
}

/// The line in pieces that fit, each but the first after `margin`. It breaks after `separator`.
std::string wrapped(std::string line, std::string_view separator, const std::string& margin) {
  std::string text;
  while (line.size() > columns) {
    std::size_t end = line.rfind(separator, columns - separator.size() + 1);
    if (end == std::string::npos || end <= margin.size()) end = line.find(separator, columns);
    if (end == std::string::npos) break;
    end += separator.size();
    text += line.substr(0, end - 1) + '\n';
    line = margin + line.substr(end);
  }
  return text + line + '\n';
}

/// Text from outside stays a comment: it has no line end, and no line ends in a backslash.
std::string comment(const std::string& paragraph) {
  std::string text = printable(paragraph);
  std::ranges::replace(text, '\n', ' ');
  std::ranges::replace(text, '\\', '/');
  text.erase(std::unique(text.begin(), text.end(),
                         [](char a, char b) { return a == b && (a == ' ' || a == '?'); }),
             text.end());
  return wrapped("// " + text, " ", "//   ");
}

std::string code(const Lines& lines, const std::string& margin) {
  std::string text;
  for (const std::string& line : lines) {
    // A string that has the separator in it must stay whole.
    const std::size_t quote = line.find('"');
    const bool breaks_a_string = quote != std::string::npos &&
                                 line.find(", ", quote) < line.rfind('"') &&
                                 line.find("ENTRY(") == std::string::npos;
    text += breaks_a_string ? margin + line + '\n' : wrapped(margin + line, ", ", margin + "    ");
  }
  return text;
}

/// The statements of all steps, with a loop for each stretch that repeats.
std::string steps_text(const Program& program, StatementWriter& writer) {
  constexpr std::size_t longest_period = 12;
  constexpr std::size_t fewest_repeats = 3;
  std::vector<Lines> shapes;
  for (const auto& step : program.steps) {
    Variables unnumbered;
    shapes.push_back(writer.write(*step, unnumbered));
  }
  Variables locals = writer.variables();
  std::string text;
  for (std::size_t at = 0; at < shapes.size();) {
    std::size_t period = 1;
    std::size_t repeats = 1;
    for (std::size_t length = 1; length <= longest_period && repeats == 1; ++length) {
      std::size_t end = at + length;
      while (end < shapes.size() && shapes[end] == shapes[end - length]) ++end;
      if ((end - at) / length < fewest_repeats) continue;
      period = length;
      repeats = (end - at) / length;
    }
    if (repeats > 1) text += fmt::format("  for (int i = 0; i < {}; ++i) {{\n", repeats);
    for (std::size_t i = at; i < at + period; ++i) {
      text += code(writer.write(*program.steps[i], locals), repeats > 1 ? "    " : "  ");
    }
    if (repeats > 1) text += "  }\n";
    at += period * repeats;
  }
  return text;
}

/// The variables of the objects: the driver's by their type, and then the host's.
Lines declarations(const Program& program, const StatementWriter& writer) {
  std::map<std::string, Lines> by_type;
  std::set<std::string> declared{"context"};
  Lines made_here;
  for (const auto& [id, name] : writer.names()) {
    const Object& object = (*program.objects)[id];
    if (!declared.insert(name).second) continue;
    if (object.kind == Object::Kind::pageable_memory) {
      made_here.push_back(fmt::format(
          "auto* {} = new (std::align_val_t{{4096}}) unsigned char[{}]{{}};", name, object.size));
    } else if (object.kind == Object::Kind::counter) {
      made_here.push_back(fmt::format("int* {} = new int{{0}};", name));
    } else if (object.kind == Object::Kind::callback) {
      made_here.push_back(fmt::format(
          "CUhostFn {} = [](void* counter) {{ *(int*)counter += {}; }};", name, object.size));
    } else if (object.type.ends_with('*')) {
      by_type[object.type.substr(0, object.type.size() - 1)].push_back("*" + name);
    } else {
      by_type[object.type].push_back(name);
    }
  }
  Lines lines;
  for (const auto& [type, names] : by_type) {
    lines.push_back(fmt::format("{} {};", type, fmt::join(names, ", ")));
  }
  lines.insert(lines.end(), made_here.begin(), made_here.end());
  std::set<int> threads;
  for (const auto& step : program.steps) {
    if (step->thread != 0 && threads.insert(step->thread).second) {
      lines.push_back(fmt::format("static Thread& thread{} = *new Thread;", step->thread));
    }
  }
  return lines;
}

std::string functions_text(const Program& program, StatementWriter& writer) {
  const std::string start =
      code({"CUcontext context;", fmt::format("CHECK({}(0));", writer.callee("cuInit", 2000)),
            fmt::format("CHECK({}(&context, 0));", writer.callee("cuDevicePrimaryCtxRetain", 7000)),
            fmt::format("CHECK({}(context));", writer.callee("cuCtxSetCurrent", 4000))},
           "  ");
  const std::string body =
      code(declarations(program, writer), "  ") + '\n' + steps_text(program, writer);
  const std::string end = "  puts(\"right\");\n}\n";
  if (program.rounds == 1) return "\nint main() {\n" + start + body + end;
  return fmt::format(
      "\nvoid attempt([[maybe_unused]] CUcontext context) {{\n{}}}\n\nint main() {{\n{}"
      "  for (int round = 0; round < {}; ++round) attempt(context);  // The fault is a race.\n{}",
      body, start, program.rounds, end);
}

}  // namespace

Source source_of(const Program& program, const Difference& difference,
                 const std::vector<std::string>& remarks) {
  StatementWriter writer{program, difference};
  const std::string functions = functions_text(program, writer);
  Source source{writer.files(), writer.expected(), writer.seen()};
  if (difference.kind == Difference::Kind::ending) {
    const Step& last = *program.steps.back();
    source.expected = "the program runs to its end";
    source.seen = "it " + difference.ending + (last.function.empty() ? "" : " in " + last.function);
  }

  std::set<std::string> headers{"cstdio", "cstdlib"};
  std::string helper_text;
  for (const Helper& helper : helpers()) {
    if ((helper_text + functions).find(helper.use) == std::string::npos) continue;
    headers.insert(helper.headers.begin(), helper.headers.end());
    helper_text += helper.text;
  }
  const bool has_kernels = functions.find("read_file(\"kernels") != std::string::npos;
  if (has_kernels) {
    for (const SourceFile& file : kernel_sources()) source.files[file.name] = file.text;
  }

  std::string text = comment(std::string{source_opening.substr(3)} + remarks.at(0));
  for (std::size_t i = 1; i < remarks.size(); ++i) text += comment(remarks[i]);
  text += comment("Expected: " + source.expected + ".") + comment("Seen: " + source.seen + ".");
  text +=
      "// Build and run in this folder. It exits with 0 on a right driver, and 1 on a wrong "
      "result:\n"
      "//   c++ -std=c++20 repro.cpp -I/usr/local/cuda/include -lcuda -o repro && ./repro\n";
  if (has_kernels) text += "// The kernels' image is compiled from kernels.cu.\n";
  text += "#include <cuda.h>\n";
  for (const std::string& header : headers) text += "#include <" + header + ">\n";
  source.files["repro.cpp"] = text + '\n' + helper_text + functions;
  return source;
}

}  // namespace cts::trace
