#include <array>
#include <graphlet/device.hpp>

#include "base/text.hpp"
#include "resources/release.hpp"

namespace graphlet {
namespace {

void release_context(CUdevice device) {
  if (detail::InCallback::active()) {
    detail::release_soon(Owner{nullptr, [device](Resource*) { release_context(device); }});
  } else {
    detail::quietly([&] { driver().DevicePrimaryCtxRelease(device); });
  }
}

}  // namespace

Device::Device(int ordinal) : ordinal_{ordinal} {
  check(driver().Init(0), "start the CUDA driver");
  check(driver().DeviceGet(&handle_, ordinal), detail::cat("open GPU ", ordinal));

  CUcontext context = nullptr;
  check(driver().DevicePrimaryCtxRetain(&context, handle_), "retain the primary context");
  context_.reset(context, [device = handle_](CUcontext) { release_context(device); });

  CUcontext current = nullptr;
  check(driver().CtxGetCurrent(&current), "read the current context");
  if (current == nullptr) make_current();
}

std::string Device::name() const {
  std::array<char, 256> text{};
  check(driver().DeviceGetName(text.data(), text.size() - 1, handle_), "read the GPU's name");
  return text.data();
}

int Device::attribute(CUdevice_attribute attribute) const {
  int value = 0;
  check(driver().DeviceGetAttribute(&value, attribute, handle_), "read an attribute of the GPU");
  return value;
}

void Device::make_current() const {
  check(driver().CtxSetCurrent(context()), "make the device's context current");
}

}  // namespace graphlet
