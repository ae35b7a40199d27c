#include "nodes/hazards.hpp"

#include "nodes/attributes.hpp"
#include "resources/access.hpp"

namespace graphlet::detail {
namespace {

constexpr const char* rebuild_advice = "Edit the graph and allow a rebuild.";

bool is_plain_gpu_memory(Memory memory) {
  return memory == Memory::device || memory == Memory::managed || memory == Memory::global ||
         memory == Memory::pitched;
}

/// Between pageable and GPU memory under the unified tag, the update succeeds and the launch
/// faults.
Refusal operand_hazard(const Operand& from, Memory first, const Operand& to, const char* role) {
  if (from.tag != Tag::unified || to.tag != Tag::unified) return {};
  const Memory now = to.memory();
  for (const Memory was : {from.memory(), first}) {
    if ((now == Memory::pageable && is_plain_gpu_memory(was)) ||
        (was == Memory::pageable && is_plain_gpu_memory(now))) {
      return {cat("its ", role, " changes from ", name(was), " to ", name(now), " memory",
                  was == from.memory() ? "" : " since it was instantiated",
                  ", which the driver accepts and then copies wrongly"),
              rebuild_advice, CUDA_ERROR_NOT_SUPPORTED};
    }
  }
  return {};
}

Refusal copy_hazard(const Params& from, Fixed fixed, const Params& to) {
  const auto* const was = std::get_if<Memcpy>(&from);
  if (was == nullptr) return {};
  const auto& now = std::get<Memcpy>(to);
  Refusal found = operand_hazard(was->src, fixed.src, now.src, "source");
  return found ? found : operand_hazard(was->dst, fixed.dst, now.dst, "destination");
}

Refusal conditional_hazard(const Conditional& from, const Conditional& to) {
  if (!from.condition || !to.condition) {
    return {"its branches cannot be read, so they cannot be checked", "", CUDA_ERROR_NOT_SUPPORTED};
  }
  if (Access::state(from.condition).number != Access::state(to.condition).number) {
    return {"its condition was created in another order", "Create conditions in the same order.",
            CUDA_ERROR_NOT_SUPPORTED};
  }
  return {};
}

}  // namespace

Fixed::Fixed(const Params& params) {
  if (const auto* copy = std::get_if<Memcpy>(&params)) {
    dst = copy->dst.memory();
    src = copy->src.memory();
  }
}

Refusal node_update_hazard(const Params& from, Fixed fixed, const Params& to) {
  const auto* const was = std::get_if<Kernel>(&from);
  if (was == nullptr) return copy_hazard(from, fixed, to);
  const KernelAttributes& wanted = std::get<Kernel>(to).attributes;
  if (was->attributes == wanted) return {};
  const std::string_view changed = effective_change(was->attributes, wanted);
  if (changed.empty()) return {};
  return {cat("its ", changed, " changes, which a node update cannot do"),
          "Edit the graph and update the executable from it.", CUDA_ERROR_NOT_SUPPORTED};
}

Refusal whole_update_hazard(const Params& from, Fixed fixed, const Params& to) {
  if (const auto* was = std::get_if<Kernel>(&from)) {
    KernelAttributes wanted = std::get<Kernel>(to).attributes;
    if (was->attributes == wanted) return {};
    // cuda.h says how an update treats these two. It is silent on the rest, and a new cluster shape
    // is ignored; no kernel can see the others, so they are not trusted either.
    wanted.cooperative = was->attributes.cooperative;
    wanted.priority = was->attributes.priority;
    const std::string_view changed = effective_change(was->attributes, wanted);
    if (changed.empty()) return {};
    return {cat("its ", changed, " changes, which the driver's update may ignore"),
            "Allow a rebuild.", CUDA_ERROR_NOT_SUPPORTED};
  }
  if (const auto* was = std::get_if<Conditional>(&from)) {
    return conditional_hazard(*was, std::get<Conditional>(to));
  }
  if (is<Opaque>(from)) {
    return {"it cannot be read, so it cannot be checked", "Allow a rebuild.",
            CUDA_ERROR_NOT_SUPPORTED};
  }
  return copy_hazard(from, fixed, to);
}

Refusal disabling_hazard(const Params& params) {
  const auto* const kernel = std::get_if<Kernel>(&params);
  if (kernel == nullptr || !kernel->attributes.cooperative) return {};
  return {"it is cooperative, and the driver's launch of a disabled cooperative kernel faults",
          "Give the kernel an argument that makes it return, or put it in a branch.",
          CUDA_ERROR_NOT_SUPPORTED};
}

}  // namespace graphlet::detail
