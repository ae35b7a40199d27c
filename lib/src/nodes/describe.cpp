// Nodes as one line of text each.
#include <array>
#include <ostream>

#include "nodes/record.hpp"

namespace graphlet {

using detail::cat;
using detail::Hex;

namespace {

Hex hex(const void* pointer) { return {reinterpret_cast<std::uintptr_t>(pointer)}; }

template <class List, class Describe>
std::string joined(const List& list, Describe describe) {
  std::string text;
  for (const auto& entry : list) text += (text.empty() ? "" : ", ") + describe(entry);
  return text;
}

std::string place(const Span& span) { return cat(name(span.memory()), " ", Hex{span.address()}); }

std::string place(const Operand& side) {
  std::string text = side.array ? cat("array ", hex(side.array.handle())) : place(side.span);
  if (side.x != 0 || side.y != 0 || side.z != 0) {
    text += cat(" at (", side.x, ", ", side.y, ", ", side.z, ")");
  }
  if (side.pitch != 0) text += cat(" pitch ", side.pitch);
  if (side.tag == Tag::unified) text += " (unified)";
  return text;
}

std::string argument_text(const Argument& argument) {
  switch (argument.bytes().size()) {
    case 4:
      return cat(argument.as<std::uint32_t>());
    case 8:
      return cat(Hex{argument.as<std::uint64_t>()});
    default:
      return cat("{", detail::counted(argument.bytes().size(), "byte"), "}");
  }
}

std::string details(const Empty& /*empty*/) { return ""; }

std::string details(const Kernel& kernel) {
  const KernelAttributes& attributes = kernel.attributes;
  std::string text = cat(kernel.function.name(), "(", joined(kernel.args, argument_text), ") grid ",
                         kernel.grid, " block ", kernel.block);
  if (kernel.shared_memory != 0) text += cat(" shared ", kernel.shared_memory);
  if (attributes.cluster != no_cluster) text += cat(" cluster ", attributes.cluster);
  if (attributes.cooperative) text += " cooperative";
  if (attributes.priority != 0) text += cat(" priority ", attributes.priority);
  if (attributes.device_updatable) text += " device-updatable";
  return text;
}

std::string details(const Memcpy& copy) {
  return cat(copy.size == whole ? "all" : cat(copy.size),
             copy.height * copy.depth == 1 ? "" : cat("x", copy.height),
             copy.depth == 1 ? "" : cat("x", copy.depth), " bytes from ", place(copy.src), " to ",
             place(copy.dst));
}

std::string details(const Memset& fill) {
  return cat(fill.width == whole ? "all" : cat(fill.width),
             fill.height == 1 ? "" : cat("x", fill.height),
             fill.width * fill.height == 1 ? " element of " : " elements of ",
             detail::counted(fill.element_size, "byte"), " to ", Hex{fill.value}, " in ",
             place(fill.dst), fill.height == 1 ? "" : cat(" pitch ", fill.pitch));
}

std::string details(const BatchMemOp& batch) {
  return joined(batch.ops, [](const MemOp& op) -> std::string {
    const std::size_t bits = 8 * detail::word_size(op.operation);
    if (bits == 0) return op.operation == CU_STREAM_MEM_OP_BARRIER ? "barrier" : "flush";
    const bool waits = op.operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
                       op.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    return cat(waits ? "wait" : "write", bits, " ", Hex{op.value}, " at ", place(op.word));
  });
}

std::string details(const HostCall& call) {
  return cat(call.callback.owner() ? "callable at " : "C function with data ",
             hex(call.callback.user_data()));
}

std::string details(const EventRecord& record) { return cat(hex(record.event.handle())); }
std::string details(const EventWait& wait) { return cat(hex(wait.event.handle())); }

std::string semaphore_text(const SemaphoreValue& entry) {
  return cat(hex(entry.semaphore.handle()), " value ", entry.value);
}
std::string details(const SemaphoreSignal& signal) {
  return joined(signal.semaphores, semaphore_text);
}
std::string details(const SemaphoreWait& wait) { return joined(wait.semaphores, semaphore_text); }

std::string details(const Allocate& allocate) {
  return cat(
      allocate.size, " bytes of ", name(allocate.type), " memory at ",
      Hex{allocate.memory.address()}, allocate.access.empty() ? "" : ", shared with ",
      joined(allocate.access, [](const PeerAccess& peer) { return cat("GPU ", peer.device); }));
}

std::string details(const Free& free) { return cat(Hex{free.memory.address()}); }

std::string details(const Child& child) {
  return cat(
      child.ownership == Ownership::move ? "moved in" : "copied in",
      child.graph == GraphView{} ? "" : ", " + detail::counted(child.graph.nodes().size(), "node"));
}

std::string details(const Conditional& conditional) {
  constexpr std::array names{"if", "if-else", "while", "switch", "of unknown type"};
  const bool many = conditional.type == Conditional::Type::switch_case;
  return cat(names.at(static_cast<std::size_t>(conditional.type)),
             many ? " of " + detail::counted(conditional.cases, "case") : "");
}

std::string details(const Opaque& opaque) { return cat("of type ", static_cast<int>(opaque.type)); }

std::string line(std::string head, const Params& params) {
  const std::string rest = std::visit([](const auto& kind) { return details(kind); }, params);
  return rest.empty() ? std::move(head) : cat(head, ": ", rest);
}

}  // namespace

std::string_view detail::KindTag::name() const {
  constexpr std::array<std::string_view, std::variant_size_v<Params>> names{
      "empty",      "kernel",       "memcpy",      "memset",           "batch memory operation",
      "host",       "event record", "event wait",  "semaphore signal", "semaphore wait",
      "allocation", "free",         "child graph", "conditional",      "opaque"};
  return names.at(index);
}

std::string_view kind_name(const Params& params) { return detail::KindTag{params}.name(); }

std::string to_string(const Params& params) { return line(std::string{kind_name(params)}, params); }

std::string to_string(const Node& node) {
  const Params params = node.params();
  return line(detail::label(params, node.id()), params);
}

std::ostream& operator<<(std::ostream& out, const Node& node) { return out << to_string(node); }

}  // namespace graphlet
