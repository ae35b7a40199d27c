#include "runner/execution/drivers.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <graphlet/driver.hpp>
#include <graphlet/error.hpp>

#include "binding/binding.hpp"
#include "binding/ways.hpp"
#include "reference/control.hpp"
#include "runner/base/locations.hpp"
#include "runner/base/text.hpp"
#include "subjects/bridge/interpreter.hpp"

namespace cts {
namespace {

/// CUDA 12.0, as cuDriverGetVersion gives it. Nearly every cell would skip on an older driver.
constexpr int oldest_driver = 12000;

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

/// A Python library finds its driver by the name libcuda.so.1, which the drop-in has.
graphlet::Driver load_choice(const std::string& choice, bool drop_in) {
  if (choice == "reference") {
    std::filesystem::path file = locations().reference_driver;
    return graphlet::load_driver(drop_in ? file.replace_filename("drop-in/libcuda.so.1") : file);
  }
  if (choice != "auto" && choice != "cuda") {
    // dlopen would search the system's folders for a bare name, and not this one.
    const bool here = choice.find('/') == std::string::npos && std::filesystem::exists(choice);
    return graphlet::load_driver(here ? "./" + choice : choice);
  }
  try {
    return graphlet::load_driver("libcuda.so.1");
  } catch (const graphlet::Error& error) {
    if (error.code() != CUDA_ERROR_FILE_NOT_FOUND) throw;
  }
  if (choice == "auto" && !gpu_is_required()) return load_choice("reference", drop_in);
  throw NoGpu{"there is no GPU here: libcuda.so.1 is not installed"};
}

std::string file_of(void* library) {
  const link_map* map = nullptr;
  return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

/// A layer that links the reference driver has its symbols too, but is not it.
bool is_reference(void* library) {
  const reference::Control control{library};
  Dl_info owner{};
  return control && dladdr(reinterpret_cast<void*>(control.live_objects), &owner) != 0 &&
         file_of(library) == owner.dli_fname;
}

std::string release_from_nvml() {
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  if (nvml == nullptr) return {};
  const auto init = reinterpret_cast<int (*)()>(dlsym(nvml, "nvmlInit_v2"));
  const auto version =
      reinterpret_cast<int (*)(char*, unsigned)>(dlsym(nvml, "nvmlSystemGetDriverVersion"));
  std::array<char, 96> text{};
  if (init != nullptr && version != nullptr && init() == 0) version(text.data(), text.size() - 1);
  return text.data();
}

/// NVIDIA's release, or nothing for anyone else's library. The file's name comes first, because a
/// forward-compatibility package has a newer libcuda than the kernel module that NVML reports.
std::string nvidia_release(void* library, const std::filesystem::path& file) {
  if (dlsym(library, "cuGetExportTable") == nullptr) return {};
  const std::string name = file.filename();
  constexpr std::string_view stem = "libcuda.so.";
  if (glob_matches("libcuda.so.???.*", name)) return name.substr(stem.size());
  // WSL and some containers have it under a plain name. Only NVIDIA's has the debugger interface.
  return dlsym(library, "cudbgApiInit") != nullptr ? release_from_nvml() : "";
}

DriverInfo identify(const graphlet::Driver& cu, CUdevice device) {
  DriverInfo info{.kind = "other",
                  .path = std::filesystem::weakly_canonical(file_of(cu.library)),
                  .gpu = "unknown device",
                  .cuda_version = version_text(cu.version)};
  info.release = nvidia_release(cu.library, info.path);
  if (!info.release.empty()) info.kind = "cuda";
  if (is_reference(cu.library)) info.kind = "reference";
  if (const std::string layer = preloaded_layer(); !layer.empty()) {
    info.kind = "other";
    info.path = std::filesystem::weakly_canonical(layer);
    info.release.clear();
  }
  try {
    std::array<char, 256> name{};
    if (cu.DeviceGetName(name.data(), name.size() - 1, device) == CUDA_SUCCESS) {
      info.gpu = name.data();
    }
    int major = 0;
    int minor = 0;
    cu.DeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    cu.DeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    info.compute_capability = fmt::format("{}.{}", major, minor);
  } catch (const graphlet::MissingEntryPoint&) {  // NOLINT(bugprone-empty-catch): only a label
  }
  return info;
}

void start_subject(const std::string& subject, DriverInfo& info) {
  if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) != graphlet::driver().library) {
    throw std::runtime_error{fmt::format(
        "{} would not use {}: it loads libcuda.so.1, so that must be the driver's soname", subject,
        info.path)};
  }
  const bridge::LibraryInfo library =
      bridge::start(locations().subjects, folder_of(subject).filename().string());
  info.subject = subject;
  info.subject_version = library.version;
  info.subject_path = library.path;
}

}  // namespace

std::filesystem::path folder_of(std::string subject) {
  std::ranges::replace(subject, '-', '_');
  return std::filesystem::path{locations().subjects} / subject;
}

StartedDriver start_driver(const std::string& choice, const std::string& subject) {
  use_rebindable(load_choice(choice, !subject.empty()));
  const graphlet::Driver& cu = graphlet::driver();
  StartedDriver started;
  CUdevice device{};
  const std::string file = file_of(cu.library);
  if (const CUresult result = cu.Init(0); result != CUDA_SUCCESS) {
    throw graphlet::Error{result, "cuInit fails in " + file,
                          choice == "auto" ? "--driver reference runs without a GPU" : ""};
  }
  if (cu.version < oldest_driver) {
    throw std::runtime_error{
        fmt::format("{} is a driver of CUDA {}, and the suite needs {} or later", file,
                    version_text(cu.version), version_text(oldest_driver))};
  }
  graphlet::check(cu.DeviceGet(&device, 0), "get device 0 of " + file);
  graphlet::check(cu.DevicePrimaryCtxRetain(&started.context, device), "open device 0 of " + file);
  graphlet::check(cu.CtxSetCurrent(started.context), "use device 0 of " + file);
  started.info = identify(cu, device);
  if (!subject.empty()) start_subject(subject, started.info);
  return started;
}

bool gpu_is_required() {
  const char* value = std::getenv("GRAPHLET_REQUIRE_GPU");
  return value != nullptr && *value != '\0' && std::string_view{value} != "0";
}

}  // namespace cts
