#pragma once

#include "nodes/arguments.hpp"
#include "nodes/attributes.hpp"
#include "nodes/kernel_limits.hpp"

namespace graphlet::detail {

template <>
struct NodeOps<Kernel> {
  static constexpr KindInfo info{"kernel", CU_GRAPH_NODE_TYPE_KERNEL, any_ability};

  static void prepare(Kernel& kernel, const Kernel* previous, const Site& site) {
    const FunctionState& function = state_of(kernel.function);
    if (kernel.args.size() != function.parameters.size()) {
      site.action.fail(std::string_view{function.name}, " takes ",
                       Counted{function.parameters.size(), "argument"}, ", not ",
                       kernel.args.size());
    }
    const Expected* expected = function.expected.data();
    for (const Argument& argument : kernel.args)
      check_argument(function, *expected++, argument, site);
    if (kernel.context != nullptr) [[unlikely]] {
      require_own_context(kernel, site);
    }
    const auto keep = [&](std::optional<std::uint8_t> KernelAttributes::* field) {
      std::optional<std::uint8_t>& value = kernel.attributes.*field;
      if (!value && previous != nullptr) value = previous->attributes.*field;
      if (value == 0) value.reset();
    };
    keep(&KernelAttributes::nvlink_scheduling);
    keep(&KernelAttributes::portable_cluster_size);
    keep(&KernelAttributes::shared_memory_mode);
  }

  static void encode(const Kernel& kernel, Encoded& out) {
    const CUDA_KERNEL_NODE_PARAMS& raw = out.store<EncodedKernel>(kernel).raw;
    // The driver's two structs begin alike. The copy ends before their padding.
    std::memcpy(&out.raw.kernel, &raw, offsetof(CUDA_KERNEL_NODE_PARAMS, sharedMemBytes) + 4);
    out.raw.kernel.kernelParams = raw.kernelParams;
    out.raw.kernel.extra = raw.extra;
  }

  static Kernel decode(const Reader& reader, const Kernel& before) {
    const CUDA_KERNEL_NODE_PARAMS raw = read_launch(reader);
    Kernel kernel = decode_launch(raw, packed_arguments(raw.extra).data(), reader, before);
    kernel.attributes = read_attributes(reader, Attributes::all);
    note_accepted(kernel);
    return kernel;
  }
  static CUDA_KERNEL_NODE_PARAMS read_launch(const Reader& reader) {
    CUDA_KERNEL_NODE_PARAMS raw = reader.get(driver().GraphKernelNodeGetParams);
    if (raw.func == nullptr)
      check(driver().KernelGetFunction(&raw.func, raw.kern), "load a kernel");
    return raw;
  }
  /// All but the attributes. The arguments are at `packed`, unless that is null.
  static Kernel decode_launch(const CUDA_KERNEL_NODE_PARAMS& raw, const std::byte* packed,
                              const Reader& reader, const Kernel& before) {
    Kernel kernel{.function = before.function,
                  .grid = {raw.gridDimX, raw.gridDimY, raw.gridDimZ},
                  .block = {raw.blockDimX, raw.blockDimY, raw.blockDimZ},
                  .shared_memory = raw.sharedMemBytes,
                  .packed = raw.extra != nullptr && packed != nullptr,
                  .context = reader.context(raw.ctx)};
    if (!kernel.function.owner() || kernel.function.handle() != raw.func) {
      Function& known = reader.known.functions[raw.func];
      kernel.function = known = known.owner() ? known : Function::borrow(raw.func);
    }
    for (const auto& [offset, size] : kernel.function.parameters()) {
      const std::size_t index = kernel.args.size();
      const std::span bytes{packed != nullptr
                                ? packed + offset
                                : static_cast<const std::byte*>(raw.kernelParams[index]),
                            size};
      const Argument* const old = element(before.args, index);
      const bool unchanged = old != nullptr && std::ranges::equal(old->bytes(), bytes);
      kernel.args.push_back(unchanged ? *old : Argument::from_bytes(bytes));
    }
    return kernel;
  }

  static CUresult enqueue(Kernel& kernel, CUstream stream, const Device& /*device*/) {
    const EncodedKernel launch{kernel};
    if (are_default(kernel.attributes)) {  // This call costs less.
      return driver().LaunchKernel(launch.raw.func, kernel.grid.x, kernel.grid.y, kernel.grid.z,
                                   kernel.block.x, kernel.block.y, kernel.block.z,
                                   kernel.shared_memory, stream, launch.raw.kernelParams,
                                   launch.raw.extra);
    }
    std::vector<CUlaunchAttribute> attributes = changed_attributes({}, kernel.attributes);
    const CUlaunchConfig config{kernel.grid.x,        kernel.grid.y,
                                kernel.grid.z,        kernel.block.x,
                                kernel.block.y,       kernel.block.z,
                                kernel.shared_memory, stream,
                                attributes.data(),    static_cast<unsigned>(attributes.size())};
    return driver().LaunchKernelEx(&config, launch.raw.func, launch.raw.kernelParams,
                                   launch.raw.extra);
  }

  static void for_each_owner(const Kernel& kernel, auto use) {
    use(kernel.function.owner());
    for (const Argument& argument : kernel.args) use(argument.owner());
  }

  static std::string describe(const Kernel& kernel) {
    const auto argument_text = [](const Argument& argument) {
      const std::size_t size = argument.bytes().size();
      return size == 4   ? cat(argument.as<std::uint32_t>())
             : size == 8 ? cat(Hex{argument.as<std::uint64_t>()})
                         : cat("{", Counted{size, "byte"}, "}");
    };
    const KernelAttributes& attributes = kernel.attributes;
    std::string text = cat(kernel.function.name(), "(", joined(kernel.args, argument_text),
                           ") grid ", kernel.grid, " block ", kernel.block);
    if (kernel.shared_memory != 0) text += cat(" shared ", kernel.shared_memory);
    if (attributes.cluster != no_cluster) text += cat(" cluster ", attributes.cluster);
    if (attributes.cooperative) text += " cooperative";
    if (attributes.priority != 0) text += cat(" priority ", attributes.priority);
    if (attributes.device_updatable) text += " device-updatable";
    return text;
  }

  static Refusal explain(const Kernel& kernel, const Device& device) {
    return explain_limits(kernel, device);
  }

  static Refusal explain_change(const Change<Kernel>& change) {
    const auto& [from, to, initial, by] = change;
    if (from.attributes.cooperative != to.attributes.cooperative) {
      return {to.attributes.cooperative ? "it becomes cooperative" : "it stops being cooperative",
              allow_rebuild};
    }
    if (initial.node_priority && from.attributes.priority != to.attributes.priority) {
      return {"its priority changes, and the executable uses node priorities", allow_rebuild};
    }
    if (from.function.handle() == to.function.handle()) return {};
    return {.cause =
                cat("its function changes from ", from.function.name(), " to ", to.function.name()),
            .advice =
                "One that launches or updates graphs can only replace one that did. Allow a "
                "rebuild.",
            .guess = true};
  }

  static Refusal unsafe_change(const Change<Kernel>& change) {
    const KernelAttributes& was = change.from.attributes;
    if (was == change.to.attributes) return {};
    KernelAttributes wanted = only(known_attributes(change.initial), was, change.to.attributes);
    if (change.by == By::whole_update) {
      // cuda.h says how an update treats these two. It is silent on the rest, and a new cluster
      // shape is ignored; no kernel can see the others, so they are not trusted either.
      wanted.cooperative = was.cooperative;
      wanted.priority = was.priority;
    }
    const std::string_view changed = effective_change(was, wanted);
    if (changed.empty()) return {};
    return change.by == By::whole_update
               ? unsupported(cat("its ", changed, " changes, which the driver's update may ignore"),
                             allow_rebuild)
               : unsupported(cat("its ", changed, " changes, which a node update cannot do"),
                             "Edit the graph and update the executable from it.");
  }
  static Attributes known_attributes(const InitialState& initial) {
    return initial.hints_known     ? Attributes::all
           : initial.node_priority ? Attributes::priority
                                   : Attributes::observable;
  }

  // The kind's own calls, which cost less than those for any kind.

  static CUresult add(CUgraphNode& made, CUgraph graph, RawNodes after, const Kernel& kernel,
                      const Device& /*device*/) {
    const EncodedKernel launch{kernel};
    return call_for(kernel, [&made, graph, after, &launch] {
      return driver().GraphAddKernelNode(&made, graph, after.data(), after.size(), &launch.raw);
    });
  }
  static CUresult set(CUgraphNode node, const Kernel& kernel, const EncodedKernel& launch) {
    return call_for(
        kernel, [node, &launch] { return driver().GraphKernelNodeSetParams(node, &launch.raw); });
  }
  static CUresult set(CUgraphExec executable, CUgraphNode node, const Kernel& kernel,
                      const EncodedKernel& launch) {
    return call_for(kernel, [executable, node, &launch] {
      return driver().GraphExecKernelNodeSetParams(executable, node, &launch.raw);
    });
  }
};

inline bool device_updatable(const Params& params) {
  const auto* kernel = std::get_if<Kernel>(&params);
  return kernel != nullptr && kernel->attributes.device_updatable;
}

}  // namespace graphlet::detail
