#include "subjects/driver/params.hpp"

#include <tuple>
#include <type_traits>

namespace cts::raw {
namespace {

Shape shape_of(const gl::Dim3& dim) { return {dim.x, dim.y, dim.z}; }

std::unique_ptr<Work> encode(const op::Kernel& call, bool /*unified*/) {
  std::vector<Argument> arguments;
  for (const op::Argument& argument : call.args) {
    if (const auto* const condition = std::get_if<ConditionHandle>(&argument)) {
      arguments.emplace_back(condition->as<CUgraphConditionalHandle>());
    } else {
      arguments.emplace_back(std::get<gl::Argument>(argument).bytes());
    }
  }
  auto kernel = std::make_unique<Kernel>(call.function, std::move(arguments));
  kernel->grid = shape_of(call.grid);
  kernel->block = shape_of(call.block);
  kernel->shared_bytes = call.shared_memory;
  kernel->packed = call.packed;

  const gl::KernelAttributes& wanted = call.attributes;
  if (const gl::Dim3& cluster = wanted.cluster; cluster != gl::no_cluster) {
    kernel->attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {cluster.x, cluster.y,
                                                                           cluster.z};
  }
  if (wanted.cooperative) kernel->attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (wanted.priority != 0) {
    kernel->attribute(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority = wanted.priority;
  }
  return kernel;
}

Place place_of(const gl::Operand& side, bool unified) {
  if (side.array) return {CU_MEMORYTYPE_ARRAY, 0, side.array.handle()};
  const bool automatic = side.tag == gl::Tag::automatic;
  const bool host = automatic ? gl::is_host(side.memory()) : side.tag == gl::Tag::host;
  const Place place{host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE, side.span.address()};
  return (automatic ? unified : side.tag == gl::Tag::unified) ? place.unified() : place;
}

std::unique_ptr<Work> encode(const gl::Memcpy& given, bool unified) {
  const auto& [dst, src, size, height, depth, context] = given;
  auto copy = std::make_unique<Copy>(place_of(dst, unified), place_of(src, unified), size);
  std::tie(copy->srcXInBytes, copy->srcY, copy->srcZ, copy->srcPitch, copy->srcHeight) =
      std::tie(src.x, src.y, src.z, src.pitch, src.rows);
  std::tie(copy->dstXInBytes, copy->dstY, copy->dstZ, copy->dstPitch, copy->dstHeight) =
      std::tie(dst.x, dst.y, dst.z, dst.pitch, dst.rows);
  copy->Height = height;
  copy->Depth = depth;
  return copy;
}

std::unique_ptr<Work> encode(const gl::Memset& given, bool /*unified*/) {
  auto fill =
      std::make_unique<Fill>(given.dst.address(), given.value, given.element_size, given.width);
  fill->height = given.height;
  fill->pitch = given.pitch;
  return fill;
}

std::unique_ptr<Work> encode(const gl::BatchMemOp& batch, bool /*unified*/) {
  std::vector<Batch::Operation> operations;
  for (const gl::MemOp& each : batch.ops) {
    if (each.reduction_type != 0) {
      operations.push_back(Batch::reduce32(each.word.address(), each.value, each.reduction));
      continue;
    }
    // Waits and writes have one layout.
    Batch::Operation& operation =
        operations.emplace_back(Batch::write64(each.word.address(), each.value));
    operation.operation = each.operation;
    operation.writeValue.flags = each.flags;
  }
  return std::make_unique<Batch>(std::move(operations));
}

std::unique_ptr<Work> encode(const gl::HostCall& call, bool /*unified*/) {
  auto callback = std::make_unique<Callback>(call.callback.function(), call.callback.user_data());
  callback->sync_mode = call.sync_mode.value_or(0);
  return callback;
}

std::unique_ptr<Work> encode(const gl::EventRecord& record, bool /*unified*/) {
  return std::make_unique<EventRecord>(record.event.handle());
}

std::unique_ptr<Work> encode(const gl::EventWait& wait, bool /*unified*/) {
  return std::make_unique<EventWait>(wait.event.handle());
}

template <class Kind>
std::unique_ptr<Work> encode(const Kind& kind, bool /*unified*/) {
  if constexpr (requires { kind.semaphores; }) {
    constexpr bool signals = std::is_same_v<Kind, gl::SemaphoreSignal>;
    auto work = std::make_unique<std::conditional_t<signals, SemaphoreSignal, SemaphoreWait>>();
    for (const gl::SemaphoreValue& each : kind.semaphores) {
      work->also(each.semaphore.handle(), each.value);
    }
    return work;
  } else {
    return nullptr;
  }
}

}  // namespace

std::unique_ptr<Work> work_of(const op::Params& params, bool unified) {
  return std::visit(
      [&](const auto& kind) {
        std::unique_ptr<Work> work = encode(kind, unified);
        if constexpr (requires { kind.context; }) work->other_context = kind.context;
        return work;
      },
      params);
}

}  // namespace cts::raw
