// Copies. Every one is a three-dimensional copy.
#include <algorithm>
#include <cstring>

#include "reference/array.hpp"
#include "reference/device.hpp"
#include "reference/stream.hpp"

namespace reference {
namespace {

struct Extent {
  std::size_t width, height, depth;

  bool operator==(const Extent&) const = default;
};

/// One end of a copy, as the client gave it.
struct End {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  std::size_t x, y, z, pitch, height;
};

/// One end of a copy, checked and reduced to rows.
struct Operand {
  Operand(const End& end, const Extent& extent) : type{end.type} {
    require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED,
            "there is no such memory type");
    std::size_t rows = end.height != 0 ? end.height : end.y + extent.height;
    row_pitch = end.pitch != 0 ? end.pitch : end.x + extent.width;
    if (type == CU_MEMORYTYPE_ARRAY) {
      const Array& storage = Array::find(array = end.array);
      row_pitch = storage.row_bytes;
      rows = storage.rows;
      require(end.z + extent.depth <= storage.slices && end.y + extent.height <= rows,
              "the copy runs out of the array");
    }
    require(extent.width <= row_pitch && end.x <= row_pitch - extent.width,
            "a row runs past the pitch");
    require(extent.depth == 1 || end.y + extent.height <= rows, "a slice runs past the height");
    require(extent.height * extent.depth == 1 || row_pitch <= INT32_MAX, "the pitch is too large");
    slice_pitch = row_pitch * rows;
    start = end.z * slice_pitch + end.y * row_pitch + end.x;
    span = (extent.depth - 1) * slice_pitch + (extent.height - 1) * row_pitch + extent.width;
    if (type == CU_MEMORYTYPE_ARRAY) return;

    const auto base =
        type == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(end.host) : end.device;
    require(base != 0, "an address is null");
    start += base;
    memory = memory_at(start);
    require(type != CU_MEMORYTYPE_DEVICE || memory != Memory::pageable,
            "pageable memory is not the device's");
    check_range(start, span);
  }

  /// Some bytes from `offset` on, or a fault if the memory has gone.
  [[nodiscard]] std::byte* bytes(std::size_t offset, std::size_t size,
                                 bool keeps_blank = true) const {
    if (array != nullptr) return Array::find(array).bytes.get() + start + offset;
    return memory == Memory::pageable ? reinterpret_cast<std::byte*>(start + offset)
                                      : reach(start + offset, size, keeps_blank);
  }

  [[nodiscard]] const char* letter() const {
    return array != nullptr ? "A" : is_host(memory) ? "H" : "D";
  }

  bool operator==(const Operand&) const = default;

  CUmemorytype type;
  Memory memory = Memory::device;
  CUarray array = nullptr;
  std::uint64_t start;  ///< An address, or an offset into the array.
  std::size_t row_pitch, slice_pitch, span;
};

Extent extent_of(const CUDA_MEMCPY3D& p) { return {p.WidthInBytes, p.Height, p.Depth}; }

bool is_empty(const Extent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

struct Copy : Operation {
  explicit Copy(const CUDA_MEMCPY3D& p)
      : Operation{CU_GRAPH_NODE_TYPE_MEMCPY},
        given{p},
        extent{extent_of(p)},
        src{{p.srcMemoryType, p.srcHost, p.srcDevice, p.srcArray, p.srcXInBytes, p.srcY, p.srcZ,
             p.srcPitch, p.srcHeight},
            extent},
        dst{{p.dstMemoryType, p.dstHost, p.dstDevice, p.dstArray, p.dstXInBytes, p.dstY, p.dstZ,
             p.dstPitch, p.dstHeight},
            extent} {}

  void read(CUgraphNodeParams& params) const override {
    params.memcpy = {.copyCtx = the_context(), .copyParams = given};
  }

  [[nodiscard]] std::string detail() const override {
    return std::string{src.letter()} + "to" + dst.letter() + ", " +
           std::to_string(extent.width * extent.height * extent.depth);
  }

  [[nodiscard]] std::vector<CUdeviceptr> addresses() const override {
    return {src.start, dst.start};
  }

  [[nodiscard]] bool runs_on_device() const override {
    return src.array == nullptr && dst.array == nullptr && src.memory != Memory::pageable &&
           dst.memory != Memory::pageable;
  }

  [[nodiscard]] bool is_one_row() const { return extent.height == 1 && extent.depth == 1; }

  void check_update(const Operation& operation) const override {
    const auto& next = static_cast<const Copy&>(operation);
    if (extent == next.extent && src == next.src && dst == next.dst) return;
    require_match(is_one_row() && next.is_one_row(), "only a copy of one row can change");
    require_match(src.type == next.src.type && dst.type == next.dst.type,
                  "an operand's memory type changes");
    require_match(owner_of(src.memory) == owner_of(next.src.memory) &&
                      owner_of(dst.memory) == owner_of(next.dst.memory),
                  "an operand's memory has another owner");
  }

  Turn run(const TaskPtr& /*task*/) const override {
    copy_from(nullptr);
    return Turn::done;
  }

  /// From the source, or from a `staged` copy of it.
  void copy_from(const std::byte* staged) const {
    for (std::size_t z = 0; z < extent.depth; ++z) {
      for (std::size_t y = 0; y < extent.height; ++y) {
        for (std::size_t x = 0; x < extent.width; x += piece_bytes) {
          const std::size_t size = std::min(piece_bytes, extent.width - x);
          const std::size_t from = z * src.slice_pitch + y * src.row_pitch + x;
          const std::size_t to = z * dst.slice_pitch + y * dst.row_pitch + x;
          const bool zeros = size == piece_bytes && is_blank(src.start + from, size);
          if (zeros && is_blank(dst.start + to, size)) continue;
          std::memmove(dst.bytes(to, size, zeros),
                       staged != nullptr ? staged + from : src.bytes(from, size), size);
        }
      }
    }
  }

  CUDA_MEMCPY3D given;
  Extent extent;
  Operand src, dst;
};

enum class Call { asynchronous, synchronous };

/// Queues a copy, and waits only where the API's rules of synchronization say that it does.
void issue(const CUDA_MEMCPY3D& params, CUstream handle, Call call = Call::asynchronous) {
  Stream& stream = Stream::use(handle);
  if (is_empty(extent_of(params))) return;
  const auto copy = std::make_shared<Copy>(params);
  if (call == Call::synchronous) forbid_in_capture(stream, "a synchronous copy cannot be captured");
  if (stream.capture) return stream.submit(copy);

  const bool from_host = is_host(copy->src.memory);
  const bool to_host = is_host(copy->dst.memory);
  if (copy->src.memory == Memory::pageable && !to_host) {
    // The call returns once the source is staged, which may be long before it arrives.
    const std::shared_ptr<Stream> keep = stream.share();
    if (call == Call::synchronous) wait_for(schedule(stream.tail()));
    const std::byte* const source = copy->src.bytes(0, copy->src.span);
    std::vector<std::byte> staged(source, source + copy->src.span);
    return stream.advance(
        schedule(stream.tail(), [copy, staged = std::move(staged)](const TaskPtr&) {
          copy->copy_from(staged.data());
          return Turn::done;
        }));
  }
  stream.submit(copy);
  const bool is_managed =
      copy->src.memory == Memory::managed || copy->dst.memory == Memory::managed;
  if ((from_host && to_host) || copy->dst.memory == Memory::pageable ||
      (call == Call::synchronous && (from_host || to_host || is_managed))) {
    wait_for(stream.last);
  }
}

CUDA_MEMCPY3D one_row(CUmemorytype to, CUmemorytype from, std::size_t size) {
  return {
      .srcMemoryType = from, .dstMemoryType = to, .WidthInBytes = size, .Height = 1, .Depth = 1};
}

CUDA_MEMCPY3D between_addresses(CUmemorytype type, CUdeviceptr dst, CUdeviceptr src,
                                std::size_t size) {
  CUDA_MEMCPY3D params = one_row(type, type, size);
  params.dstDevice = dst;
  params.srcDevice = src;
  return params;
}

}  // namespace

OperationPtr make_copy(const CUDA_MEMCPY_NODE_PARAMS& params) {
  check_context(params.copyCtx);
  require(params.flags == 0 && params.reserved == 0, "the flags must be 0");
  require(!is_empty(extent_of(params.copyParams)), "the copy is empty");
  return std::make_shared<Copy>(params.copyParams);
}

ENTRY_POINT(Memcpy, 4000, CUdeviceptr dst, CUdeviceptr src, std::size_t size) {
  issue(between_addresses(CU_MEMORYTYPE_UNIFIED, dst, src, size), nullptr, Call::synchronous);
}

ENTRY_POINT(MemcpyAsync, 4000, CUdeviceptr dst, CUdeviceptr src, std::size_t size,
            CUstream stream) {
  issue(between_addresses(CU_MEMORYTYPE_UNIFIED, dst, src, size), stream);
}

ENTRY_POINT(MemcpyDtoDAsync, 3020, CUdeviceptr dst, CUdeviceptr src, std::size_t size,
            CUstream stream) {
  issue(between_addresses(CU_MEMORYTYPE_DEVICE, dst, src, size), stream);
}

ENTRY_POINT(MemcpyHtoDAsync, 3020, CUdeviceptr dst, const void* src, std::size_t size,
            CUstream stream) {
  CUDA_MEMCPY3D params = one_row(CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST, size);
  params.dstDevice = dst;
  params.srcHost = src;
  issue(params, stream);
}

ENTRY_POINT(MemcpyDtoHAsync, 3020, void* dst, CUdeviceptr src, std::size_t size, CUstream stream) {
  CUDA_MEMCPY3D params = one_row(CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE, size);
  params.dstHost = dst;
  params.srcDevice = src;
  issue(params, stream);
}

ENTRY_POINT(MemcpyHtoAAsync, 3020, CUarray dst, std::size_t offset, const void* src,
            std::size_t size, CUstream stream) {
  CUDA_MEMCPY3D params = one_row(CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_HOST, size);
  params.dstArray = dst;
  params.dstXInBytes = offset;
  params.srcHost = src;
  issue(params, stream);
}

ENTRY_POINT(MemcpyAtoHAsync, 3020, void* dst, CUarray src, std::size_t offset, std::size_t size,
            CUstream stream) {
  CUDA_MEMCPY3D params = one_row(CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_ARRAY, size);
  params.dstHost = dst;
  params.srcArray = src;
  params.srcXInBytes = offset;
  issue(params, stream);
}

ENTRY_POINT(Memcpy2DAsync, 3020, const CUDA_MEMCPY2D* params, CUstream stream) {
  const CUDA_MEMCPY2D& p = at(params);
  issue({.srcXInBytes = p.srcXInBytes,
         .srcY = p.srcY,
         .srcMemoryType = p.srcMemoryType,
         .srcHost = p.srcHost,
         .srcDevice = p.srcDevice,
         .srcArray = p.srcArray,
         .srcPitch = p.srcPitch,
         .dstXInBytes = p.dstXInBytes,
         .dstY = p.dstY,
         .dstMemoryType = p.dstMemoryType,
         .dstHost = p.dstHost,
         .dstDevice = p.dstDevice,
         .dstArray = p.dstArray,
         .dstPitch = p.dstPitch,
         .WidthInBytes = p.WidthInBytes,
         .Height = p.Height,
         .Depth = 1},
        stream);
}

ENTRY_POINT(Memcpy3DAsync, 3020, const CUDA_MEMCPY3D* params, CUstream stream) {
  issue(at(params), stream);
}

}  // namespace reference
