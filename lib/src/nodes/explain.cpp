#include <algorithm>
#include <array>

#include "base/refusal.hpp"
#include "resources/release.hpp"

namespace graphlet::detail {
namespace {

std::uint64_t volume(const Dim3& size) { return std::uint64_t{size.x} * size.y * size.z; }

bool exceeds(const Function& function, CUfunction_attribute limit, std::uint64_t wanted,
             int& most) {
  return driver().FuncGetAttribute(&most, limit, function.handle()) == CUDA_SUCCESS &&
         wanted > static_cast<std::uint64_t>(most);
}

/// `limit_x` is the first of the GPU's three limits for this size.
Refusal beyond_limits(const char* what, const Dim3& size, const Device& device,
                      CUdevice_attribute limit_x) {
  const auto limit = [&](int axis) -> unsigned {
    return device.attribute(static_cast<CUdevice_attribute>(limit_x + axis));
  };
  const Dim3 most{limit(0), limit(1), limit(2)};
  if (size.x <= most.x && size.y <= most.y && size.z <= most.z) return {};
  return {cat("its ", what, " of ", size, " is beyond this GPU's ", most)};
}

Refusal flaw(const Kernel& kernel, const Device& device) {
  const Dim3& grid = kernel.grid;
  const Dim3& cluster = kernel.attributes.cluster;
  if (volume(grid) == 0) return {cat("its grid of ", grid, " is empty")};
  if (volume(kernel.block) == 0) return {cat("its block of ", kernel.block, " is empty")};
  int most = 0;
  if (exceeds(kernel.function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, volume(kernel.block),
              most)) {
    return {cat("its block of ", kernel.block, " has more than the ", most, " threads that ",
                kernel.function.name(), " allows")};
  }
  if (exceeds(kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
              kernel.shared_memory, most)) {
    return {cat("its shared memory of ", kernel.shared_memory, " bytes is more than the ", most,
                " that ", kernel.function.name(), " allows"),
            "Function::set_attribute can raise that."};
  }
  if (volume(cluster) != 0) {
    if (device.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0)
      return {"this GPU has no clusters"};
    if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0) {
      return {cat("its cluster of ", cluster, " does not divide its grid of ", grid)};
    }
  }
  if (kernel.packed && kernel.attributes.cooperative) {
    return {"a cooperative kernel cannot take packed arguments"};
  }
  Refusal found = beyond_limits("grid", grid, device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  return found ? found
               : beyond_limits("block", kernel.block, device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
}

/// 0 for the packed and planar formats.
std::size_t channel_size(CUarray_format format) {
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
      return 0;
  }
}

Refusal array_flaw(const Operand& side, const char* role, const Memcpy& copy) {
  const Array::Shape shape = side.array.shape();
  const std::size_t element = channel_size(shape.format) * shape.channels;
  if (element == 0) return {};
  if (side.x + copy.size > shape.width * element ||
      side.y + copy.height > std::max<std::size_t>(shape.height, 1) ||
      side.z + copy.depth > std::max<std::size_t>(shape.depth, 1)) {
    return {cat("it overruns its ", role, ", an array of ", shape.width, "x", shape.height, "x",
                shape.depth, " elements")};
  }
  return {};
}

Refusal flaw(const Operand& side, const char* role, const Memcpy& copy) {
  if (side.array) return array_flaw(side, role, copy);
  if (side.pitch != 0 && side.x + copy.size > side.pitch) {
    return {cat("its ", role, "'s pitch of ", side.pitch, " is less than the ", side.x + copy.size,
                " bytes that a row reaches")};
  }
  if (side.rows != 0 && side.y + copy.height > side.rows) {
    return {cat("its ", role, "'s slices of ", counted(side.rows, "row"), " are less than the ",
                side.y + copy.height, " that it reaches")};
  }
  if (side.tag == Tag::device && side.memory() == Memory::pageable) {
    return {cat("its ", role, " is pageable memory tagged as device memory")};
  }
  return {};
}

Refusal flaw(const Memset& fill) {
  if (fill.dst.address() % fill.element_size != 0 ||
      (fill.height > 1 && fill.pitch % fill.element_size != 0)) {
    return {cat("its rows are not aligned to its elements of ", fill.element_size, " bytes")};
  }
  if (fill.height > 1 && fill.pitch < fill.width * fill.element_size) {
    return {cat("its pitch of ", fill.pitch, " is less than a row of ",
                fill.width * fill.element_size, " bytes")};
  }
  return {};
}

Refusal flaw(const BatchMemOp& batch) {
  for (const MemOp& op : batch.ops) {
    const std::size_t size = word_size(op.operation);
    if (size != 0 && op.word.address() % size != 0) {
      return {cat("its word is not aligned to ", size, " bytes")};
    }
  }
  return {};
}

Refusal flaw(const Free& free) {
  return {free.memory.owner() ? "its memory belongs to a Buffer or Module" : "",
          "A free node takes the start of a graph allocation, once."};
}

Refusal flaw(const Allocate& allocate) {
  if (allocate.size == 0) return {"its size is 0"};
  return {cat("the driver will not allocate ", allocate.size, " bytes of ", name(allocate.type),
              " memory on GPU ", allocate.device.value_or(0), " with ",
              counted(allocate.access.size(), "access right"), " in a graph")};
}

Refusal flaw(const Conditional& conditional) {
  using Type = Conditional::Type;
  const bool recent = conditional.type == Type::if_else || conditional.type == Type::switch_case;
  if (recent && driver().version < 12080) {
    return {"else and switch came with CUDA 12.8, and the driver has " +
            version_text(driver().version)};
  }
  return {"", "A condition serves one node, in the graph that made it or inside that."};
}

/// Memory types that can replace one another in an executable's copy.
int family(const Operand& side) {
  switch (side.memory()) {
    case Memory::pool:
    case Memory::vmm:
      return 1;
    case Memory::graph:
      return 2;
    case Memory::array:
      return 3;
    default:
      return 0;
  }
}

Refusal difference(const Operand& from, const Operand& to, const char* role) {
  if (family(from) == family(to) && from.tag == to.tag) return {};
  if (from.memory() == to.memory()) {
    return {cat("the tag of its ", role, " changes"), "Keep the tag, or allow a rebuild."};
  }
  return {cat("its ", role, " changes from ", name(from.memory()), " to ", name(to.memory()),
              " memory"),
          cat("Use ", name(from.memory()), " memory, or allow a rebuild.")};
}

constexpr const char* allow_rebuild = "Allow a rebuild.";

Refusal difference(const Memcpy& from, const Memcpy& to) {
  if (Refusal found = difference(from.src, to.src, "source")) return found;
  if (Refusal found = difference(from.dst, to.dst, "destination")) return found;
  const auto same = [](const Operand& a, const Operand& b) {
    return a.span.address() == b.span.address() && a.x == b.x && a.y == b.y && a.z == b.z &&
           a.pitch == b.pitch && a.rows == b.rows &&
           (!a.array || a.array.handle() == b.array.handle());
  };
  const bool changed = !same(from.src, to.src) || !same(from.dst, to.dst) || from.size != to.size ||
                       from.height != to.height || from.depth != to.depth;
  if (changed && (from.height * from.depth > 1 || to.height * to.depth > 1)) {
    return {"it changes a copy of more than one row", allow_rebuild};
  }
  return {};
}

Refusal difference(const Memset& from, const Memset& to) {
  if (from.height != to.height) {
    return {cat("its height changes from ", from.height, " to ", to.height), allow_rebuild};
  }
  if (from.height > 1 &&
      (from.width != to.width || from.pitch != to.pitch || from.element_size != to.element_size)) {
    return {"it changes the shape of a memset of more than one row", allow_rebuild};
  }
  return {};
}

Refusal difference(const BatchMemOp& from, const BatchMemOp& to) {
  if (!std::ranges::equal(from.ops, to.ops, {}, &MemOp::operation, &MemOp::operation)) {
    return {"the number or type of its operations changes", allow_rebuild};
  }
  return {};
}

Refusal difference(const Kernel& from, const Kernel& to, const ExecutableOptions& options) {
  if (from.attributes.cooperative != to.attributes.cooperative) {
    return {to.attributes.cooperative ? "it becomes cooperative" : "it stops being cooperative",
            allow_rebuild};
  }
  if (options.node_priority && from.attributes.priority != to.attributes.priority) {
    return {"its priority changes, and the executable uses node priorities", allow_rebuild};
  }
  if (from.function.handle() != to.function.handle()) {
    return {
        .cause =
            cat("its function changes from ", from.function.name(), " to ", to.function.name()),
        .advice =
            "One that launches or updates graphs can only replace one that did. Allow a rebuild.",
        .guess = true};
  }
  return {};
}

}  // namespace

bool is_verdict(CUresult result) {
  constexpr std::array verdicts{CUDA_ERROR_INVALID_VALUE,
                                CUDA_ERROR_NOT_SUPPORTED,
                                CUDA_ERROR_ILLEGAL_STATE,
                                CUDA_ERROR_INVALID_CLUSTER_SIZE,
                                CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                                CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                                CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE};
  return std::ranges::find(verdicts, result) != verdicts.end();
}

Refusal explain_edge(const Params& from, const Params& to, EdgeData data) {
  if (data.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC && !(is<Kernel>(from) && is<Kernel>(to))) {
    return {"a programmatic edge needs kernels at both ends"};
  }
  if (data == EdgeData{} || data == programmatic) return {};
  return {"", cat("Check that these nodes allow an edge from port ", data.from_port, " to port ",
                  data.to_port, " of type ", data.type, ".")};
}

Refusal explain(const Params& params, const Device& device) {
  return std::visit(Match{[&](const Kernel& kernel) { return flaw(kernel, device); },
                          [](const Memcpy& copy) {
                            Refusal found = flaw(copy.src, "source", copy);
                            return found ? found : flaw(copy.dst, "destination", copy);
                          },
                          [](const Memset& fill) { return flaw(fill); },
                          [](const Allocate& allocate) { return flaw(allocate); },
                          [](const BatchMemOp& batch) { return flaw(batch); },
                          [](const Free& free) { return flaw(free); },
                          [](const Conditional& conditional) { return flaw(conditional); },
                          [](const auto&) { return Refusal{}; }},
                    params);
}

Refusal explain_change(const Params& from, const Params& to, const ExecutableOptions& options) {
  return std::visit(
      [&]<class Kind>(const Kind& old) -> Refusal {
        [[maybe_unused]] const Kind& now = std::get<Kind>(to);
        if constexpr (std::same_as<Kind, Kernel>) {
          return difference(old, now, options);
        } else if constexpr (requires { difference(old, now); }) {
          return difference(old, now);
        } else if constexpr (requires { old.semaphores; }) {
          if (old.semaphores.size() != now.semaphores.size()) {
            return {"the number of its semaphores changes", allow_rebuild};
          }
        } else if constexpr (std::same_as<Kind, Conditional>) {
          if (old.type != now.type) return {"its type changes", allow_rebuild};
        }
        return {};
      },
      from);
}

}  // namespace graphlet::detail
