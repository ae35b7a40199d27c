#include "runner/trace/recorder.hpp"

#include <array>
#include <cstring>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>
#include <mutex>
#include <tuple>
#include <utility>

#include "binding/feature_calls.hpp"
#include "binding/further.hpp"
#include "binding/signatures.hpp"
#include "runner/trace/arguments.hpp"

namespace cts::trace {
namespace {

/// Later calls are in neither of the driver's tables.
constexpr int newest_recorded = 13000;

/// Whether the call may set the device writing to host memory, other than by a plain copy.
bool starts_work(std::string_view function) {
  return function == "cuGraphLaunch" || function.starts_with("cuLaunch") ||
         function.starts_with("cuMemset") || function == "cuStreamBatchMemOp";
}

Binding binding_of(const Function& function) {
  const Signature* const rebound = bindings().rebound;
  const Way way = bindings().way;
  if (rebound == nullptr || rebound->name != function.name ||
      rebound->version != function.version) {
    return {.looked_up = *function.symbol == '\0'};
  }
  if (way.as_symbol) return {.symbol = rebound->symbol_for(way)};
  return {.looked_up = true, .per_thread = way.per_thread};
}

class Recorder {
 public:
  Recorder(CUcontext context, std::function<void(const Entry&)> sink)
      : known_{Names{reinterpret_cast<std::uint64_t>(context)}}, sink_{std::move(sink)} {}

  Step before(const Function& function, std::span<const std::uint64_t> raw) {
    const std::scoped_lock lock{mutex_};
    static thread_local const int thread = threads_++;
    Step step{.thread = thread,
              .function = function.name,
              .version = function.version,
              .binding = binding_of(function)};
    const Signature* const rebound = bindings().rebound;
    if (rebound != nullptr && rebound->version > newest_recorded) {
      send_next(
          {.function = rebound->name, .obstacle = "is newer than the calls that are recorded"});
    }
    describe_arguments(function, raw, known_, step);
    if (!step.is_getter()) send_writes();
    if (step.function == "cuMemFree" || step.function == "cuMemFreeHost") {
      if (raw[0] != 0) known_.memory.forget_mapped(raw[0]);
      known_.names.forget_memory(raw[0]);
    }
    step.id = ++steps_;
    send(step);
    return step;
  }

  void after(const Function& function, std::span<const std::uint64_t> raw, Step step, int result) {
    const std::scoped_lock lock{mutex_};
    step.result = result;
    if (result != Step::not_made) describe_outputs(function, raw, known_, step);
    step.arguments.clear();
    send(step);
    if (is_device_fault(result)) known_.memory.forget_mapped(0);  // Managed memory may be gone.
    if (step.is_getter()) return;

    if (step.function.starts_with("cuStreamBeginCapture") && result == CUDA_SUCCESS) ++captures_;
    if (step.function == "cuStreamEndCapture" && captures_ > 0) --captures_;
    known_.capturing = captures_ > 0;
    known_.memory.absorb();
    busy_ |= starts_work(step.function) && !known_.capturing;
    if (step.function.starts_with("cuMem") && step.function.find("Alloc") != std::string::npos) {
      send_writes();  // What fresh memory holds, apart from what the host stores next.
    }
    if (!step.is_wait() || result != CUDA_SUCCESS) return;
    busy_ = false;
    for (Step& check : known_.memory.checks()) send_next(std::move(check));
  }

  /// For a call whose arguments the recorder cannot describe.
  void pass_over(const char* function) {
    const std::scoped_lock lock{mutex_};
    send_next({.function = function, .obstacle = "is not among the calls that are recorded"});
  }

 private:
  void send(const Step& step) {
    const std::vector<Object>& objects = known_.names.objects();
    sink_({step, {objects.begin() + static_cast<long>(objects_sent_), objects.end()}});
    objects_sent_ = objects.size();
  }

  void send_next(Step step) {
    step.id = ++steps_;
    send(step);
  }

  void send_writes() {
    for (const Step& write : known_.memory.writes(busy_)) {
      send_next(write);
      send_names_in(write);
    }
  }

  /// A short write may hold handles or addresses for a kernel, which get their names after it.
  void send_names_in(const Step& write) {
    constexpr std::size_t longest = 1024;
    std::uint64_t word = 0;
    for (std::size_t at = 0; at + sizeof word <= write.size && write.size <= longest; at += 4) {
      std::memcpy(&word, &write.bytes[at], sizeof word);
      const std::optional<Place> place = word >> 20U != 0 ? known_.names.word(word) : std::nullopt;
      if (!place) continue;
      const Value value{.form = Value::Form::object,
                        .type = "CUdeviceptr",
                        .number = place->offset,
                        .object = place->object};
      send_next({.verb = Step::Verb::write,
                 .arguments = {value},
                 .object = write.object,
                 .offset = write.offset + at,
                 .size = sizeof word,
                 .doubtful = write.doubtful});
    }
  }

  std::mutex mutex_;
  Knowledge known_;
  std::function<void(const Entry&)> sink_;
  std::size_t objects_sent_ = 0;
  std::size_t steps_ = 0;
  int threads_ = 0;
  int captures_ = 0;
  bool busy_ = false;
};

Recorder* recorder;

template <class Closure>
CUresult call_closure(const void* closure) {
  return (*static_cast<const Closure*>(closure))();
}

CUresult record_call(const char* name, int version, std::span<const std::uint64_t> raw,
                     CUresult (*call)(const void*), const void* closure) {
  const Function& function = function_named(name, version);
  const Step step = recorder->before(function, raw);
  try {
    const CUresult result = call(closure);
    recorder->after(function, raw, step, result);
    return result;
  } catch (const graphlet::MissingEntryPoint&) {
    recorder->after(function, raw, step, Step::not_made);
    throw;
  }
}

OlderCalls unrecorded_older;

CUresult record_older(const char* name, int version, void* address, const Words& words) {
  const auto call = [&] {
    return static_cast<CUresult>(std::apply(reinterpret_cast<AnyFunction>(address), words));
  };
  return record_call(name, version, words, call_closure<decltype(call)>, &call);
}

/// Where an older signature serves the entry, the call to record is the one that its adapter makes.
/// Returns whether that is so.
bool record_older_signature(std::string_view wanted) {
  bool found = false;
#define CTS_OLDER_CALL(name, version, entry)                                                   \
  if (void*& address = bindings().older.name##_##version;                                      \
      address != nullptr && wanted == "cu" #entry) {                                           \
    const AnyFunction recording = [](auto... words) -> int {                                   \
      return record_older("cu" #name, version, unrecorded_older.name##_##version, {words...}); \
    };                                                                                         \
    void* const old = std::exchange(address, reinterpret_cast<void*>(recording));              \
    if (old != address) unrecorded_older.name##_##version = old;                               \
    found = true;                                                                              \
  }
#include "binding/older_calls.inc"
#undef CTS_OLDER_CALL
  return found;
}

template <class Argument>
std::uint64_t bits_of(const Argument& argument) {
  static_assert(sizeof(Argument) <= sizeof(std::uint64_t));  // NOLINT(bugprone-sizeof-expression)
  std::uint64_t bits = 0;
  std::memcpy(&bits, &argument, sizeof(Argument));  // NOLINT(bugprone-sizeof-expression)
  return bits;
}

template <class... Arguments>
CUresult recorded(const char* name, int version, CUresult (*function)(Arguments...),
                  Arguments... arguments) {
  const auto call = [&] { return function(arguments...); };
  if (record_older_signature(name)) return call();
  const std::array<std::uint64_t, sizeof...(Arguments)> raw{bits_of(arguments)...};
  return record_call(name, version, raw, call_closure<decltype(call)>, &call);
}

graphlet::Driver unrecorded;
FurtherCalls unrecorded_further;

}  // namespace

void record_driver_calls(CUcontext context, std::function<void(const Entry&)> sink) {
  recorder = new Recorder{context, std::move(sink)};  // Destructors call the driver to the last.
  unrecorded = graphlet::driver();
  unrecorded_further = further();
#define CTS_RECORD(table, original, name, version)                     \
  table.name = [](auto... arguments) {                                 \
    return recorded("cu" #name, version, original.name, arguments...); \
  };

  graphlet::Driver table = unrecorded;
#define GRAPHLET_ENTRY_POINT(name, version) CTS_RECORD(table, unrecorded, name, version)
#include <graphlet/entry_points.inc>
#undef GRAPHLET_ENTRY_POINT
  table.GetErrorName = unrecorded.GetErrorName;  // It only serves the message about another call.
  graphlet::use_driver(table);

#define GRAPHLET_ENTRY_POINT(name, version) CTS_RECORD(further(), unrecorded_further, name, version)
#include "binding/further_calls.inc"
#undef GRAPHLET_ENTRY_POINT
#undef CTS_RECORD

  static const FeatureCalls unrecorded_features = feature_calls();
#define CTS_FEATURE_CALL(name, version, suffix, ...) \
  feature_calls().name = [](auto... arguments) {     \
    recorder->pass_over("cu" #name #suffix);         \
    return unrecorded_features.name(arguments...);   \
  };
#include "binding/feature_calls.inc"
#undef CTS_FEATURE_CALL
}

}  // namespace cts::trace
