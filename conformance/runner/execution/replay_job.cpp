#include "runner/execution/replay_job.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <graphlet/driver.hpp>
#include <stdexcept>

#include "binding/ways.hpp"
#include "reference/control.hpp"
#include "runner/base/locations.hpp"
#include "runner/execution/drivers.hpp"
#include "runner/isolation/archive.hpp"

namespace cts {
namespace {

struct ReplayReply {
  trace::Observation seen;
  std::size_t misuses = 0;

  void fields(auto& all) { all(seen, misuses); }
};

/// Sends the observation, and returns whether the replay goes on.
bool pass_on(const trace::Step& step, const ReplayReply& answer, bool strict) {
  reply(packed(answer));
  const int result = answer.seen.result;
  const bool strays = result == trace::Step::not_made ||
                      (step.verb == trace::Step::Verb::call &&
                       (result == CUDA_SUCCESS) != (step.result == CUDA_SUCCESS));
  return !trace::is_device_fault(result) && !(strict && strays);
}

void* look_up(void* library, const char* name, int version, bool per_thread = false) {
  const auto get =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));
  const auto flags = per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
  void* address = nullptr;
  if (get != nullptr)
    get(name, &address, first_lookup_version(version, per_thread), flags, nullptr);
  return address;
}

void replay_on_tested(const trace::Program& program, const ReplayOptions& options) {
  const StartedDriver started = start_driver(options.driver);
  const graphlet::Driver& cu = graphlet::driver();
  const auto find = [&](const trace::Function& function, const trace::Binding& binding) {
    if (!binding.symbol.empty()) return dlsym(cu.scope, binding.symbol.c_str());
    if (binding.looked_up)
      return look_up(cu.scope, function.name, function.version, binding.per_thread);
    if (program.by_symbol) return dlsym(cu.scope, function.symbol);
    return graphlet::find_entry_point(cu, function.name, function.version, function.symbol);
  };
  const auto observe = [&](const trace::Step& step, const trace::Observation& seen) {
    return pass_on(step, {seen}, options.strict);
  };
  trace::replay(program, {started.context, find, usleep, observe});
}

/// It does without start_driver(), which would put a preloaded layer over the reference too.
void replay_on_reference(const trace::Program& program, const ReplayOptions& options) {
  const int variant = options.variant;
  setenv("GRAPHLET_REFERENCE_POISON", std::to_string((0x3A + (0x5B * variant)) % 256).c_str(), 1);
  void* const library = dlopen(locations().reference_driver.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error{dlerror()};
  const reference::Control reference{library};
  const auto entry = [&](const char* name, int version) { return look_up(library, name, version); };
  CUcontext context{};
  reinterpret_cast<PFN_cuInit_v2000>(entry("cuInit", 2000))(0);
  reinterpret_cast<PFN_cuDevicePrimaryCtxRetain_v7000>(entry("cuDevicePrimaryCtxRetain", 7000))(
      &context, 0);
  reinterpret_cast<PFN_cuCtxSetCurrent_v4000>(entry("cuCtxSetCurrent", 4000))(context);
  reference.set_seed(0x9E3779B97F4A7C15 * (variant + 1));

  const auto find = [&](const trace::Function& function, const trace::Binding& binding) {
    return look_up(library, function.name, function.version,
                   binding.per_thread || binding.symbol.ends_with("_ptsz"));
  };
  // Counting the reference's objects finishes its work, and runs its destructors.
  const auto finish_work = [&](unsigned /*microseconds*/) { reference.live_objects(nullptr); };
  const auto observe = [&](const trace::Step& step, const trace::Observation& seen) {
    if (variant % 2 == 1) finish_work(0);
    return pass_on(step, {seen, reference.misuses()}, options.strict);
  };
  trace::replay(program, {context, find, finish_work, observe, options.keeps_names});
}

}  // namespace

Replayed replay_apart(const trace::Program& program, const ReplayOptions& options) {
  const auto work = [&] {
    (options.variant < 0 ? replay_on_tested : replay_on_reference)(program, options);
  };
  const auto start = std::chrono::steady_clock::now();
  Replayed replayed;
  replayed.end = run_job(work, options.timeout, [&](std::string_view message) {
    auto [seen, misuses] = unpacked<ReplayReply>(message);
    replayed.misuses = misuses;
    replayed.faulted |= trace::is_device_fault(seen.result);
    replayed.rounds.resize(seen.round + 1);
    const std::size_t step = seen.step;
    replayed.rounds.back()[step] = std::move(seen);
  });
  replayed.seconds =
      std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
  return replayed;
}

}  // namespace cts
