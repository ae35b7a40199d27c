#include "runner/trace/api.hpp"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstring>
#include <map>
#include <stdexcept>

namespace cts::trace {
namespace {

struct Enumerator {
  const char* type;
  const char* name;
  long long value;
};

struct KernelLayout {
  const char* name;
  std::initializer_list<std::size_t> sizes;
};

#include "runner/declared_api.inc"

// Flags that cuda.h gives as macros, under the name of their call.
#define FLAG_OF(call, name) {#call, #name, name}
const Enumerator macro_flags[] = {
    FLAG_OF(cuGraphConditionalHandleCreate, CU_GRAPH_COND_ASSIGN_DEFAULT),
    FLAG_OF(cuMemHostAlloc, CU_MEMHOSTALLOC_PORTABLE),
    FLAG_OF(cuMemHostAlloc, CU_MEMHOSTALLOC_DEVICEMAP),
    FLAG_OF(cuMemHostRegister, CU_MEMHOSTREGISTER_PORTABLE),
    FLAG_OF(cuMemHostRegister, CU_MEMHOSTREGISTER_DEVICEMAP),
};
#undef FLAG_OF

template <class Row>
using RowIndex = std::map<std::string_view, std::span<const Row>>;

/// The rows of one key lie together.
template <class Row>
RowIndex<Row> index_rows(std::span<const Row> rows, const char* Row::* key) {
  RowIndex<Row> index;
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    while (end < rows.size() && std::strcmp(rows[end].*key, rows[first].*key) == 0) ++end;
    index[rows[first].*key] = rows.subspan(first, end - first);
  }
  return index;
}

template <class Row>
std::span<const Row> rows_under(const RowIndex<Row>& index, std::string_view key) {
  const auto found = index.find(key);
  return found != index.end() ? found->second : std::span<const Row>{};
}

}  // namespace

std::string Member::type_text() const {
  return (constant && stars > 0 ? "const " : "") + std::string{type} + std::string(stars, '*');
}

std::string_view Member::leaf() const {
  const std::string_view path = name;
  return path.substr(path.rfind('.') + 1);
}

std::span<const Member> Function::parameters() const {
  return members_of(name + ("_v" + std::to_string(version)));
}

const Function& function_named(std::string_view name, int version) {
  static const auto& index = *[] {
    auto* all = new std::map<std::pair<std::string_view, int>, const Function*>;
    for (const Function& function : declared_functions) {
      (*all)[{function.name, function.version}] = &function;
    }
    return all;
  }();
  const auto found = index.find({name, version});
  if (found != index.end()) return *found->second;
  throw std::runtime_error{"the CUDA headers have no " + std::string{name} + " of version " +
                           std::to_string(version)};
}

std::optional<std::span<const std::size_t>> kernel_layout(std::string_view name) {
  for (const KernelLayout& kernel : declared_kernels) {
    if (kernel.name == name) return std::span{kernel.sizes.begin(), kernel.sizes.size()};
  }
  return {};
}

std::span<const SourceFile> kernel_sources() { return declared_sources; }

std::span<const Member> members_of(std::string_view structure) {
  static const auto index = index_rows<Member>(declared_members, &Member::owner);
  return rows_under(index, structure);
}

std::string enumerator(std::string_view type, std::uint64_t value) {
  static const auto index = [] {
    auto all = index_rows<Enumerator>(declared_enumerators, &Enumerator::type);
    all.merge(index_rows<Enumerator>(macro_flags, &Enumerator::type));
    return all;
  }();
  for (const Enumerator& each : rows_under(index, type)) {
    if (static_cast<std::uint32_t>(each.value) == value) return each.name;
  }
  return {};
}

std::string flag_names(std::string_view type, std::uint64_t value) {
  std::string names = enumerator(type, value);
  if (!names.empty()) return names;
  for (std::uint64_t bit = 1; bit != 0; bit <<= 1U) {
    if ((value & bit) == 0) continue;
    const std::string name = enumerator(type, bit);
    if (name.empty()) return {};
    names += (names.empty() ? "" : " | ") + name;
  }
  return names;
}

std::string result_text(int result) {
  const std::string name = enumerator("CUresult", result);
  return name.empty() ? "CUresult(" + std::to_string(result) + ")" : name;
}

}  // namespace cts::trace
