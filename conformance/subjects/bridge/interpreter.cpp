#include "subjects/bridge/interpreter.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <stdexcept>

#include "harness/subject.hpp"
#include "kernels/kernels.hpp"
#include "reference/control.hpp"

namespace cts::bridge {
namespace {

const char* (*host_entry)(const char*) = nullptr;
std::string subject_name;

struct Installation {
  std::string executable;
  std::string library;
};

Installation find_python() {
  constexpr const char* command = R"("${GRAPHLET_PYTHON:-python3}" -c '
import sys, sysconfig
if sys.version_info < (3, 10): sys.exit("it is older than 3.10")
print(sys.executable, "%s/%s" % tuple(sysconfig.get_config_vars("LIBDIR", "INSTSONAME")), sep="\n")
' </dev/null)";
  std::string text;
  FILE* const pipe = popen(command, "r");  // NOLINT(cert-env33-c): the shell expands one variable
  for (std::array<char, 256> part{};
       pipe != nullptr && std::fgets(part.data(), part.size(), pipe) != nullptr;) {
    text += part.data();
  }
  const std::size_t end = text.find('\n');
  if (pipe == nullptr || pclose(pipe) != 0 || end == text.size() - 1 || end == std::string::npos) {
    throw std::runtime_error{fmt::format(
        "{0} needs Python 3.10 or later, as python3 or named in GRAPHLET_PYTHON. Install that, and "
        "then `python3 -m pip install {0} cuda-bindings`",
        subject_name)};
  }
  return {text.substr(0, end), text.substr(end + 1, text.size() - end - 2)};
}

template <class Signature>
Signature* python_call(void* library, const char* name) {
  void* const found = dlsym(library, name);
  if (found == nullptr) throw std::runtime_error{fmt::format("this Python lacks {}", name)};
  return reinterpret_cast<Signature*>(found);
}

void load_interpreter(const std::string& folder) {
  Installation python = find_python();
  // Conda's Python names its static library, and has the shared one beside it.
  if (python.library.ends_with(".a")) python.library.replace(python.library.size() - 1, 1, "so");
  void* const library = dlopen(python.library.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    throw std::runtime_error{fmt::format(
        "{} has no shared library ({}). Install it, on Debian and Ubuntu as libpython3-dev, or "
        "name another Python in GRAPHLET_PYTHON",
        python.executable, dlerror())};
  }
  // The program's name leads Python to its virtual environment.
  python_call<void(const wchar_t*)>(
      library, "Py_SetProgramName")(python_call<wchar_t*(const char*, std::size_t*)>(
      library, "Py_DecodeLocale")(python.executable.c_str(), nullptr));
  python_call<void(int)>(library, "Py_InitializeEx")(0);
  const std::string connect =
      fmt::format("import sys; sys.path.insert(0, {}); import bridge.host; bridge.host.connect({})",
                  literal(folder), static_cast<void*>(&host_entry));
  if (python_call<int(const char*)>(library, "PyRun_SimpleString")(connect.c_str()) != 0) {
    throw std::runtime_error{"cannot load bridge/host.py from " + folder};
  }
  // The driver's threads may need the interpreter's lock while a cell waits for them.
  python_call<void*()>(library, "PyEval_SaveThread")();
  // Python is never finalised, but coverage.py saves its data in such a function.
  std::atexit([] { host_entry("load('atexit')._run_exitfuncs()"); });
}

}  // namespace

LibraryInfo start(const std::string& folder, std::string_view package) {
  subject_name = package;
  for (char& c : subject_name) c = c == '_' ? '-' : c;
  load_interpreter(folder);
  const std::string lines =
      evaluate(fmt::format("host.start({}, {})", literal(package), kernel_image()));
  return {lines.substr(0, lines.find('\n')), lines.substr(lines.find('\n') + 1)};
}

std::string evaluate(const std::string& expression) {
  if (host_entry == nullptr) throw std::logic_error{"this cell needs --subject"};
  const char* const reply = host_entry(expression.c_str());
  if (reply == nullptr) throw LibraryFailure{subject_name + ": Python is exiting"};
  const std::string text{reply + 1};
  if (reply[0] == 'S') throw Inexpressible{text};
  if (reply[0] == 'F') throw LibraryFailure{subject_name + ": " + text};
  if (reply[0] == 'R') {
    throw gl::Error{static_cast<CUresult>(std::stoi(text)),
                    subject_name + ":" + text.substr(text.find(' '))};
  }
  return reply + 1;
}

std::string literal(std::string_view text) {
  std::string digits;
  for (const char c : text) digits += fmt::format("{:02x}", static_cast<unsigned char>(c));
  return fmt::format("__import__('os').fsdecode(bytes.fromhex('{}'))", digits);
}

void collect_garbage() {
  const reference::Control reference{gl::driver().library};
  for (int round = 0; round < (reference ? 3 : 1); ++round) {
    std::size_t ignored = 0;
    if (reference) reference.live_objects(&ignored);  // It runs user objects' destructors.
    evaluate("load('gc').collect()");
  }
}

}  // namespace cts::bridge
