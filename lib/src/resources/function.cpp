#include "resources/function.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.hpp"
#include "resources/release.hpp"

namespace graphlet {
namespace detail {
namespace {

/// A name of the program's own may be a struct or an enumeration, so it stays unknown.
Type type_called(std::string_view name) {
  constexpr std::array<std::string_view, 5> integers{"char", "short", "int", "long", "long long"};
  if (name.ends_with('*')) return Type::address;
  if (name == "float" || name == "double") return Type::floating;
  if (name == "bool") return Type::boolean;
  if (name.starts_with("unsigned ") || name.starts_with("signed ")) return Type::integer;
  return std::ranges::find(integers, name) != integers.end() ? Type::integer : Type::unknown;
}

/// The types of the parameters in a mangled name. Read from the end, where their list is.
std::vector<Type> types_in(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> demangled{
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free};
  const std::string_view text = demangled ? demangled.get() : "";
  std::vector<Type> types;
  if (!text.ends_with(')')) return types;
  for (std::size_t end = text.size() - 1, at = end, depth = 1; depth != 0 && at-- != 0;) {
    if (text[at] == ')' || text[at] == '>') ++depth;
    if (text[at] == '(' || text[at] == '<') --depth;
    if (depth > 1 || (depth == 1 && text[at] != ',')) continue;
    const std::size_t start = at + 1 + depth;  // A comma has a space after it.
    types.push_back(type_called(text.substr(start, std::exchange(end, at) - start)));
  }
  std::ranges::reverse(types);
  return types;
}

}  // namespace

[[gnu::noinline]] std::vector<Function::Parameter> parameters_of(CUfunction handle) {
  std::vector<Function::Parameter> all;
  // The driver has no call for the count: the first index that it refuses is the count.
  for (Function::Parameter next{};; all.push_back(next)) {
    const CUresult result = driver().FuncGetParamInfo(handle, all.size(), &next.offset, &next.size);
    if (result == CUDA_ERROR_INVALID_VALUE) return all;
    check(result, "read a kernel's parameters");
  }
}

}  // namespace detail

Function::Function(CUfunction handle, Owner module, std::initializer_list<detail::Type> types)
    : handle_{handle} {
  detail::require_not_null(handle);
  auto state = std::make_shared<detail::FunctionState>();
  state->borrowed = !module;
  state->module = std::move(module);
  state->parameters = detail::parameters_of(handle);

  // A driver need not give the name.
  state->name = detail::cat("kernel ", detail::hex(handle));
  detail::quietly([&] {
    const char* name = nullptr;
    if (driver().FuncGetName(&name, handle) == CUDA_SUCCESS) state->name = name;
  });
  std::vector known = types.size() != 0 ? std::vector(types) : detail::types_in(state->name);
  if (known.size() != state->parameters.size()) known.assign(state->parameters.size(), {});
  for (const auto& [offset, size] : state->parameters) {
    state->expected.push_back({static_cast<std::uint32_t>(size), known[state->expected.size()]});
  }
  owner_ = std::move(state);
}

const std::string& Function::name() const { return detail::state_of(*this).name; }
std::span<const Function::Parameter> Function::parameters() const {
  return detail::state_of(*this).parameters;
}

void Function::set_attribute(CUfunction_attribute attribute, int value) const {
  check(driver().FuncSetAttribute(handle(), attribute, value), "set an attribute of " + name());
}

}  // namespace graphlet
