#include "nodes/settle.hpp"

#include "resources/access.hpp"
#include "resources/memory.hpp"

namespace graphlet::detail {
namespace {

/// a * b + c, or `whole` if that overflows.
std::size_t reach(std::size_t a, std::size_t b, std::size_t c) {
  std::size_t result = 0;
  return __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result)
             ? whole
             : result;
}

/// The driver lets work overrun pageable and mapped memory, and knows nothing of subspans.
void check_fits(const Span& span, std::size_t needed, const char* role, const Action& action) {
  if (span.address() == 0) action.refuse({cat("its ", role, " is empty or was moved from")});
  require_unsealed(span.owner());
  if (needed > span.size() || needed == whole) {
    action.refuse(
        {cat("it overruns its ", role, ": it needs ", needed == whole ? "too many" : cat(needed),
             " bytes", span.size() == whole ? "" : cat(", and the span has ", span.size()))});
  }
}

void check_gpu_can_reach(const Span& span, const char* role, const Action& action) {
  if (span.memory() == Memory::pageable) {
    action.refuse({cat("its ", role, " is pageable memory"), "Use pinned memory."});
  }
}

/// An executable refuses a change of tag, so the old one stays if it can.
Tag choose_tag(const Operand& side, const Operand* previous) {
  if (side.array) return Tag::array;
  const Memory memory = side.memory();
  const Tag natural = is_host(memory) ? Tag::host : Tag::device;
  if (previous == nullptr) return natural;
  const bool fits =
      previous->tag == Tag::unified ||
      (previous->tag == Tag::host && memory == Memory::managed && previous->memory() == memory) ||
      (previous->tag == Tag::device && is_host(previous->memory()) && memory != Memory::pageable);
  return fits ? previous->tag : natural;
}

void settle_operand(Operand& side, const Operand* previous, const Memcpy& copy, const char* role,
                    const Action& action) {
  if (side.tag == Tag::automatic) side.tag = choose_tag(side, previous);
  if ((side.tag == Tag::array) != static_cast<bool>(side.array)) {
    action.refuse({cat("the tag of its ", role, " does not fit ", name(side.memory()), " memory")});
  }
  if (side.array) return;

  const std::size_t row_end = reach(1, side.x, copy.size);
  const std::size_t last_row = reach(1, side.y, copy.height - 1);
  const std::size_t last_slice = reach(1, side.z, copy.depth - 1);
  if (side.pitch == 0 && (last_row != 0 || last_slice != 0)) side.pitch = row_end;
  if (side.rows == 0 && last_slice != 0) side.rows = reach(1, last_row, 1);
  check_fits(side.span, reach(reach(last_slice, side.rows, last_row), side.pitch, row_end), role,
             action);
}

void settle_kind(const BatchMemOp& batch, const Action& action) {
  if (batch.ops.empty()) action.refuse({"it has no operations"});
  for (const MemOp& op : batch.ops) {
    const std::size_t width = word_size(op.operation);
    if (width == 0) continue;
    check_fits(op.word, width, "word", action);
    check_gpu_can_reach(op.word, "word", action);
    if (width == 4 && op.value >> 32 != 0) {
      action.refuse({cat("its value ", Hex{op.value}, " does not fit in 4 bytes")});
    }
  }
}

void settle_kind(Allocate& allocate, const Device& device, const Action& action) {
  if (!allocate.device) allocate.device = device.ordinal();
  if (allocate.type != Memory::device && allocate.type != Memory::managed &&
      allocate.type != Memory::pinned) {
    action.refuse({cat("a graph cannot allocate ", name(allocate.type), " memory")});
  }
}

void settle_kind(Conditional& conditional, const Action& action) {
  using Type = Conditional::Type;
  if (conditional.type == Type::unknown) action.refuse({"its type is unknown"});
  if (conditional.type != Type::switch_case) {
    conditional.cases = conditional.type == Type::if_else ? 2 : 1;
  } else if (conditional.cases == 0) {
    action.refuse({"a switch needs at least one case"});
  }
  conditional.branches.clear();
}

[[gnu::cold, gnu::noinline]] void check_pageable_access(std::size_t index, const Device& device,
                                                        const Action& action) {
  if (device.attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) == 0) {
    action.refuse({cat("argument ", index, " is pageable memory, which this GPU cannot reach"),
                   "Use pinned memory."});
  }
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse_size(const Kernel& kernel, std::size_t index,
                                                        const Argument& value, std::size_t size,
                                                        const Action& action) {
  action.refuse({cat("argument ", index, " of ", kernel.function.name(), " takes ", size,
                     " bytes, not ", value.bytes().size())});
}

void check_argument(const Kernel& kernel, std::size_t index, const Argument& value,
                    std::size_t size, const Device& device, const Action& action) {
  if (value.bytes().size() != size) refuse_size(kernel, index, value, size, action);
  require_unsealed(value.owner());
  if (Access::pageable(value)) check_pageable_access(index, device, action);
}

}  // namespace

void settle(Memcpy& copy, const Memcpy* previous, const Action& action) {
  if (copy.size == whole) {
    const Span& to = copy.dst.span;
    const Span& from = copy.src.span;
    if (copy.dst.array || copy.src.array || copy.height != 1 || copy.depth != 1) {
      action.refuse({"it has no size", "Only a plain copy between two spans can leave it out."});
    }
    check_fits(from, copy.src.x, "source", action);
    check_fits(to, copy.dst.x, "destination", action);
    if (from.size() == whole || to.size() == whole) {
      action.refuse({"it has no size, and that of its memory is not known"});
    }
    if (from.size() - copy.src.x != to.size() - copy.dst.x) {
      action.refuse({cat("its source has ", from.size() - copy.src.x, " bytes and its destination ",
                         to.size() - copy.dst.x),
                     "Give a size."});
    }
    copy.size = to.size() - copy.dst.x;
  }
  // Captured, an empty copy would silently make no node.
  if (copy.size == 0 || copy.height == 0 || copy.depth == 0) {
    action.refuse({"it copies no bytes", "Disable the node instead."});
  }
  settle_operand(copy.src, previous != nullptr ? &previous->src : nullptr, copy, "source", action);
  settle_operand(copy.dst, previous != nullptr ? &previous->dst : nullptr, copy, "destination",
                 action);
}

void settle(Memset& fill, const Action& action) {
  const unsigned element = fill.element_size;
  if (element != 1 && element != 2 && element != 4) {
    action.refuse({cat("its element size is ", element, ", not 1, 2 or 4")});
  }
  if (element < 4 && fill.value >> (8 * element) != 0) {
    action.refuse(
        {cat("its value ", Hex{fill.value}, " does not fit in ", counted(element, "byte"))});
  }
  if (fill.width == whole) {
    check_fits(fill.dst, 0, "destination", action);
    if (fill.height != 1 || fill.dst.size() == whole || fill.dst.size() % element != 0) {
      action.refuse(
          {"it has no width", "Only one row that fills its span exactly can leave it out."});
    }
    fill.width = fill.dst.size() / element;
  }
  if (fill.width == 0 || fill.height == 0) {
    action.refuse({"it sets no bytes", "Disable the node instead."});
  }
  const std::size_t row = reach(fill.width, element, 0);
  if (fill.pitch == 0 && fill.height > 1) fill.pitch = row;
  check_fits(fill.dst, reach(fill.height - 1, fill.pitch, row), "destination", action);
  check_gpu_can_reach(fill.dst, "destination", action);
}

void settle(const Kernel& kernel, const Device& device, const Action& action) {
  const std::span wanted = kernel.function.parameters();
  if (kernel.args.size() != wanted.size()) {
    action.refuse({cat(kernel.function.name(), " takes ", counted(wanted.size(), "argument"),
                       ", not ", kernel.args.size())});
  }
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    check_argument(kernel, index, kernel.args[index], wanted[index].size, device, action);
  }
}

void check_new_argument(const Kernel& kernel, std::size_t index, const Argument& value,
                        const Device& device, const Action& action) {
  if (index >= kernel.args.size()) {
    action.refuse({cat(kernel.function.name(), " takes ", counted(kernel.args.size(), "argument"),
                       ", so it has no argument ", index)});
  }
  check_argument(kernel, index, value, kernel.args[index].bytes().size(), device, action);
}

void settle(Params& params, const Params* previous, const Device& device, const Action& action) {
  if (previous != nullptr) {
    if (previous->index() != params.index()) {
      action.refuse({cat("the new parameters are for ", one(kind_name(params)), " node")});
    }
    if (is<Allocate, Free, Conditional, Opaque>(params)) {
      action.refuse({"the driver cannot change a node of this kind", "", CUDA_ERROR_NOT_SUPPORTED});
    }
  }
  std::visit(Match{[&](Kernel& kernel) { settle(kernel, device, action); },
                   [&](Memcpy& copy) { settle(copy, std::get_if<Memcpy>(previous), action); },
                   [&](Memset& fill) { settle(fill, action); },
                   [&](BatchMemOp& batch) { settle_kind(batch, action); },
                   [&](Allocate& allocate) { settle_kind(allocate, device, action); },
                   [&](Conditional& conditional) { settle_kind(conditional, action); },
                   [&](Free& free) { check_fits(free.memory, 0, "memory", action); },
                   [&](HostCall& call) {
                     if (call.callback.function() == nullptr) action.refuse({"it has no callback"});
                   },
                   [&](Opaque&) {
                     action.refuse({"its parameters are not known", "", CUDA_ERROR_NOT_SUPPORTED});
                   },
                   [](auto&) {}},
             params);
}

}  // namespace graphlet::detail
