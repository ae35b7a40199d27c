#include "runner/trace/call_trace.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <exception>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <mutex>
#include <system_error>
#include <type_traits>

#include "binding/feature_calls.hpp"
#include "binding/further.hpp"
#include "binding/signatures.hpp"
#include "runner/base/text.hpp"

namespace cts {
namespace {

enum TracedCall {
  no_call,
#define GRAPHLET_ENTRY_POINT(name, version) call_to_##name,
#include <graphlet/entry_points.inc>

#include "binding/further_calls.inc"
#undef GRAPHLET_ENTRY_POINT
#define CTS_NEWER_CALL(name, ...) call_to_##name,
#include "binding/newer_calls.inc"
#undef CTS_NEWER_CALL
#define CTS_FEATURE_CALL(name, version, suffix, ...) call_to_##name##suffix,
#include "binding/feature_calls.inc"
#undef CTS_FEATURE_CALL
  call_to_GraphNodeGetParams,
  call_to_GraphInstantiate,
  traced_calls
};

constexpr std::array<const char*, traced_calls> traced_names{
    "",
#define GRAPHLET_ENTRY_POINT(name, version) "cu" #name,
#include <graphlet/entry_points.inc>

#include "binding/further_calls.inc"
#undef GRAPHLET_ENTRY_POINT
#define CTS_NEWER_CALL(name, ...) "cu" #name,
#include "binding/newer_calls.inc"
#undef CTS_NEWER_CALL
#define CTS_FEATURE_CALL(name, version, suffix, ...) "cu" #name #suffix,
#include "binding/feature_calls.inc"
#undef CTS_FEATURE_CALL
    "cuGraphNodeGetParams",
    "cuGraphInstantiate",
};

struct NodeType {
  const char* name;
  const char* typed_call;   ///< Adds such a node. Both are globs.
  const char* stream_call;  ///< Adds one during a capture.
};

/// In the order of CUgraphNodeType. A driver has code of its own for each, so a call that serves
/// them all is logged in one form for each type, beside its plain form.
constexpr std::array<NodeType, 14> node_types{{
    {"kernel", "cuGraphAddKernelNode", "cuLaunchKernel*"},
    {"memcpy", "cuGraphAddMemcpyNode", "cuMemcpy*Async"},
    {"memset", "cuGraphAddMemsetNode", "cuMemset*Async"},
    {"host", "cuGraphAddHostNode", "cuLaunchHostFunc"},
    {"child", "cuGraphAddChildGraphNode", ""},
    {"empty", "cuGraphAddEmptyNode", ""},
    {"event wait", "cuGraphAddEventWaitNode", "cuStreamWaitEvent"},
    {"event record", "cuGraphAddEventRecordNode", "cuEventRecordWithFlags"},
    {"semaphore signal", "cuGraphAddExternalSemaphoresSignalNode", "cuSignalExternal*"},
    {"semaphore wait", "cuGraphAddExternalSemaphoresWaitNode", "cuWaitExternal*"},
    {"allocation", "cuGraphAddMemAllocNode", "cuMemAllocAsync"},
    {"free", "cuGraphAddMemFreeNode", "cuMemFreeAsync"},
    {"batch", "cuGraphAddBatchMemOpNode", "cuStreamBatchMemOp"},
    {"conditional", "", ""},
}};
constexpr std::size_t forms_of_a_call = node_types.size() + 1;
constexpr std::size_t most_failed_calls = 32;

graphlet::Driver untraced;
FurtherCalls untraced_further;

/// The latest call of any thread, negated once it has returned. This and the log's atomics are
/// relaxed, so that tracing adds no ordering that could hide a race.
std::atomic<int>* call_mark;
constexpr std::size_t name_room = 96;  // After it, for library_call_mark().

struct SharedLog {
  std::array<std::atomic<unsigned>, traced_calls> forms;  ///< A bit for each form that succeeded.
  std::atomic<unsigned> recorded;  ///< The forms of the nodes that the cell has put in graphs.
  std::atomic<int> captures;
  std::atomic<bool> ends_in_failure;
  std::atomic<bool> cell_ended;
  std::mutex mutex;
  std::vector<FailedCall> failed;
};
/// Never destroyed, since destructors still call the driver as the process exits.
SharedLog& shared_log = *new SharedLog{};

/// What a call has to do with types of node, as bits of forms.
struct CallRole {
  unsigned adds = 0;
  unsigned adds_in_capture = 0;
  int begins_captures = 0;
  bool takes_a_graph = false;
};
std::array<CallRole, traced_calls> call_roles;

CallRole role_of(std::string_view call) {
  CallRole role;
  for (std::size_t type = 0; type < node_types.size(); ++type) {
    if (glob_matches(node_types[type].typed_call, call)) role.adds = 2U << type;
    if (glob_matches(node_types[type].stream_call, call)) role.adds_in_capture = 2U << type;
  }
  role.begins_captures = call.starts_with("cuStreamBeginCapture") ? 1
                         : call == "cuStreamEndCapture"           ? -1
                                                                  : 0;
  role.takes_a_graph = call.starts_with("cuGraphInstantiate") || call == "cuGraphExecUpdate" ||
                       call == "cuGraphClone" || call == "cuGraphExecChildGraphNodeSetParams";
  return role;
}

/// For the parameters of a generic call, the bit of their type's form.
template <class Argument>
unsigned form_of(Argument argument) {
  if constexpr (std::is_same_v<Argument, CUgraphNodeParams*>) {
    unsigned type = node_types.size();  // A cell may pass what is no enumerator.
    if (argument != nullptr) std::memcpy(&type, &argument->type, sizeof type);
    if (type < node_types.size()) return 2U << type;
  }
  return 0;
}

void log_failure(int call, std::optional<CUresult> code) {
  const std::scoped_lock lock{shared_log.mutex};
  std::vector<FailedCall>& failed = shared_log.failed;
  if (failed.size() == most_failed_calls) failed.erase(failed.begin());
  failed.push_back({traced_names[call], code, std::uncaught_exceptions() > 0});
  shared_log.ends_in_failure.store(true, std::memory_order_relaxed);
}

/// Marks a call while it runs. A driver that calls exit() runs our destructors inside that call,
/// and theirs must not replace its mark.
class CallScope {
 public:
  explicit CallScope(int call) : call_{call} {
    if (depth++ == 0) call_mark->store(call_, std::memory_order_relaxed);
  }
  ~CallScope() {
    if (--depth == 0) call_mark->store(-call_, std::memory_order_relaxed);
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

 private:
  static inline thread_local int depth = 0;
  int call_;
};

CUresult log_result(int call, unsigned form, CUresult result) {
  constexpr auto relaxed = std::memory_order_relaxed;
  // No call counts a kernel's parameters, so the library asks until it is refused.
  if (call == call_to_FuncGetParamInfo && result == CUDA_ERROR_INVALID_VALUE) return result;
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) {
    log_failure(call, result);
    return result;
  }
  const CallRole& role = call_roles[call];
  if (role.begins_captures != 0) shared_log.captures.fetch_add(role.begins_captures, relaxed);
  const bool captured = role.adds_in_capture != 0 && shared_log.captures.load(relaxed) > 0;
  if (const unsigned added = form | role.adds | (captured ? role.adds_in_capture : 0)) {
    shared_log.recorded.fetch_or(added, relaxed);
  }
  // Asking the driver what the graph holds would change the calls under test.
  if (role.takes_a_graph) form = shared_log.recorded.load(relaxed);
  if (!shared_log.cell_ended.load(relaxed)) shared_log.forms[call].fetch_or(form | 1U, relaxed);
  shared_log.ends_in_failure.store(false, relaxed);
  return result;
}

/// A cell may bind the older cuGraphInstantiate in the place of a call of another name.
int call_as_bound(int call) {
  if (call != call_to_GraphInstantiateWithFlags) return call;
  const Signature* const rebound = bindings().rebound;
  return rebound != nullptr && rebound->name == "cuGraphInstantiate" ? call_to_GraphInstantiate
                                                                     : call;
}

template <class Function, class... Arguments>
CUresult traced_call(int call, Function function, Arguments... arguments) {
  call = call_as_bound(call);
  const CallScope scope{call};
  const unsigned form = (form_of(arguments) | ... | 0U);
  try {
    return log_result(call, form, function(arguments...));
  } catch (const graphlet::MissingEntryPoint&) {
    log_failure(call, std::nullopt);
    throw;
  }
}

}  // namespace

std::span<char> library_call_mark() { return {reinterpret_cast<char*>(call_mark + 1), name_room}; }

void trace_driver_calls(int descriptor) {
  constexpr std::size_t size = sizeof(int) + name_room;
  void* page = ftruncate(descriptor, size) == 0
                   ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                   : MAP_FAILED;
  if (page == MAP_FAILED) {
    throw std::system_error{errno, std::generic_category(), "cannot share the call trace"};
  }
  call_mark = new (page) std::atomic<int>{no_call};

  for (int call = no_call + 1; call < traced_calls; ++call)
    call_roles[call] = role_of(traced_names[call]);
  untraced = graphlet::driver();
  graphlet::Driver traced = untraced;
#define GRAPHLET_ENTRY_POINT(name, version)                          \
  traced.name = [](auto... arguments) {                              \
    return traced_call(call_to_##name, untraced.name, arguments...); \
  };
#include <graphlet/entry_points.inc>
  if (untraced.GraphNodeGetParams != nullptr) {
    GRAPHLET_ENTRY_POINT(GraphNodeGetParams, 13020)
  }
#undef GRAPHLET_ENTRY_POINT
  traced.GetErrorName = untraced.GetErrorName;  // It only serves the message about another call.
  graphlet::use_driver(traced);

  untraced_further = further();
#define GRAPHLET_ENTRY_POINT(name, version)                                  \
  further().name = [](auto... arguments) {                                   \
    return traced_call(call_to_##name, untraced_further.name, arguments...); \
  };
#include "binding/further_calls.inc"
#undef GRAPHLET_ENTRY_POINT

  static const NewerCalls untraced_newer = newer();
#define CTS_NEWER_CALL(name, ...)                                          \
  newer().name = [](auto... arguments) {                                   \
    return traced_call(call_to_##name, untraced_newer.name, arguments...); \
  };
#include "binding/newer_calls.inc"
#undef CTS_NEWER_CALL

  static const FeatureCalls untraced_features = feature_calls();
#define CTS_FEATURE_CALL(name, version, suffix, ...)                                  \
  feature_calls().name = [](auto... arguments) {                                      \
    return traced_call(call_to_##name##suffix, untraced_features.name, arguments...); \
  };
#include "binding/feature_calls.inc"
#undef CTS_FEATURE_CALL
}

std::string last_driver_call(int descriptor) {
  std::array<char, name_room + 1> name{};
  if (pread(descriptor, name.data(), name_room, sizeof(int)) > 0 && name[0] != 0) {
    return std::string{" in "} + name.data();
  }
  int call = no_call;
  if (pread(descriptor, &call, sizeof call, 0) != sizeof call) return {};
  if (call == no_call || call >= traced_calls || call <= -traced_calls) return {};
  return call > 0 ? std::string{" in "} + traced_names.at(call)
                  : std::string{" after "} + traced_names.at(-call) + " returned";
}

CallLog call_log() {
  CallLog log{.ends_in_failure = shared_log.ends_in_failure.load(std::memory_order_relaxed)};
  for (std::size_t call = 0; call < traced_calls; ++call) {
    unsigned forms = shared_log.forms[call].load(std::memory_order_relaxed);
    for (std::size_t form = 0; forms != 0; ++form, forms >>= 1U) {
      if ((forms & 1U) != 0) log.succeeded.push_back(call * forms_of_a_call + form);
    }
  }
  const std::scoped_lock lock{shared_log.mutex};
  log.failed = shared_log.failed;
  return log;
}

void log_only_failures() { shared_log.cell_ended.store(true, std::memory_order_relaxed); }

void clear_call_log() {
  shared_log.cell_ended.store(false, std::memory_order_relaxed);
  for (std::atomic<unsigned>& forms : shared_log.forms) forms.store(0, std::memory_order_relaxed);
  shared_log.recorded.store(0, std::memory_order_relaxed);
  shared_log.captures.store(0, std::memory_order_relaxed);
  const std::scoped_lock lock{shared_log.mutex};
  shared_log.failed.clear();
}

std::vector<std::size_t> call_numbers() {
  std::vector<std::size_t> numbers;
  for (int call = no_call + 1; call < traced_calls; ++call) {
    numbers.push_back(call * forms_of_a_call);
  }
  return numbers;
}

std::string call_name(std::size_t number) {
  const std::string name = traced_names.at(number / forms_of_a_call);
  const std::size_t form = number % forms_of_a_call;
  return form == 0 ? name : name + "(" + node_types.at(form - 1).name + ")";
}

}  // namespace cts
