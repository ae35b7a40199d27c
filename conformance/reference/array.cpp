#include "reference/array.hpp"

#include <algorithm>

#include "reference/capture.hpp"
#include "reference/device.hpp"

namespace reference {
namespace {

std::size_t channel_bytes(CUarray_format format) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
      return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
      return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
      return 4;
    default:
      refuse(CUDA_ERROR_INVALID_VALUE, "the reference driver does not know that format");
  }
}

}  // namespace

ENTRY_POINT(Array3DCreate, 3020, CUarray* handle, const CUDA_ARRAY3D_DESCRIPTOR* descriptor) {
  CUarray& result = at(handle);
  const auto& [width, height, depth, format, channels, flags] = at(descriptor);
  need_context();
  potentially_unsafe_call();
  require(channels == 1 || channels == 2 || channels == 4, "there are 1, 2 or 4 channels");
  require(width > 0 && width <= 131072 && height <= 65536 && depth <= 16384,
          "the extent is out of range");
  require(depth == 0 || height > 0 || (flags & CUDA_ARRAY3D_LAYERED) != 0, "depth needs height");
  const auto array = std::make_shared<Array>();
  array->descriptor = *descriptor;
  array->row_bytes = channel_bytes(format) * channels * width;
  array->rows = std::max<std::size_t>(height, 1);
  array->slices = std::max<std::size_t>(depth, 1);
  array->bytes = device_bytes(array->row_bytes * array->rows * array->slices);
  array->give_to_client();
  result = array->handle();
}

ENTRY_POINT(Array3DGetDescriptor, 3020, CUDA_ARRAY3D_DESCRIPTOR* descriptor, CUarray handle) {
  at(descriptor) = Array::find(handle).descriptor;
}

ENTRY_POINT(ArrayDestroy, 2000, CUarray handle) {
  Array& array = Array::find(handle);
  potentially_unsafe_call();
  array.destroy();
}

}  // namespace reference
