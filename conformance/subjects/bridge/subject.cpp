#include "subjects/bridge/subject.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <graphlet/driver.hpp>
#include <span>
#include <string>

#include "harness/cell.hpp"
#include "harness/storage.hpp"
#include "subjects/bridge/interpreter.hpp"

namespace cts::bridge {
namespace {

/// A Python object, by its number in host.held.
struct Held {
  explicit Held(std::uint64_t held_as) : number{held_as} {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    try {
      evaluate(fmt::format("host.drop({})", number));
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }
  std::uint64_t number;
};

// Each value as a Python expression. The classes are those of work.py.

std::string python(std::uint64_t number) { return std::to_string(number); }
std::string python(Lane lane) { return python(static_cast<std::uint64_t>(lane)); }
std::string python(const std::string& expression) { return expression; }
std::string python(const void* pointer) { return python(reinterpret_cast<std::uint64_t>(pointer)); }
std::string python(const gl::Dim3& dim) { return fmt::format("({}, {}, {})", dim.x, dim.y, dim.z); }
std::string python(gl::Memory memory) { return fmt::format("'{}'", gl::name(memory)); }

std::string python(std::span<const std::byte> bytes) {
  std::string digits;
  for (const std::byte byte : bytes) digits += fmt::format("{:02x}", static_cast<unsigned>(byte));
  return "bytes.fromhex('" + digits + "')";
}

template <class Tag>
std::string python(const Handle<Tag>& handle) {
  return handle ? fmt::format("held[{}]", handle.template as<Held>().number) : "None";
}

std::string python(const NodeHandles& nodes) {
  std::string list;
  for (const NodeHandle& node : nodes) list += python(node) + ", ";
  return "[" + list + "]";
}

std::string work(const op::Kernel& kernel) {
  std::string args;
  for (const op::Argument& each : kernel.args) {
    const auto* const value = std::get_if<gl::Argument>(&each);
    args += value != nullptr ? python(value->bytes()) : python(std::get<ConditionHandle>(each));
    args += ", ";
  }
  const gl::KernelAttributes& wanted = kernel.attributes;
  return fmt::format("Kernel('{}', [{}], {}, {}, {}, {}, bool({:d}), {}, bool({:d}))",
                     kernel.function, args, python(kernel.grid), python(kernel.block),
                     kernel.shared_memory,
                     wanted.cluster == gl::no_cluster ? "None" : python(wanted.cluster),
                     wanted.cooperative, wanted.priority, kernel.packed);
}

std::string work(const gl::Memcpy& copy) {
  return fmt::format("Memcpy(Operand({}, {}), Operand({}, {}), {}, {})", copy.dst.span.address(),
                     python(copy.dst.memory()), copy.src.span.address(), python(copy.src.memory()),
                     copy.size, copy.height * copy.depth);
}

std::string work(const gl::Memset& fill) {
  return fmt::format("Memset({}, ({}).to_bytes({}, 'little'), {}, {}, {})", fill.dst.address(),
                     fill.value, fill.element_size, fill.width, fill.height, fill.pitch);
}

std::string work(const gl::HostCall& call) {
  return fmt::format("HostCall({}, {})", reinterpret_cast<std::uint64_t>(call.callback.function()),
                     python(call.callback.user_data()));
}

std::string work(const op::Child& child) {
  return fmt::format("Child({}, bool({:d}), {})", python(child.graph),
                     child.ownership == gl::Ownership::move,
                     child.content ? work(*child.content) : "None");
}

std::string work(const op::Conditional& conditional) {
  using enum op::Conditional::Type;
  const char* const kind = conditional.type == if_then      ? "if_then"
                           : conditional.type == if_else    ? "if_else"
                           : conditional.type == while_loop ? "while_loop"
                                                            : "switch";
  return fmt::format("Conditional({}, '{}', {})", python(conditional.condition), kind,
                     conditional.branches);
}

std::string work(const gl::Empty& /*empty*/) { return "Empty()"; }
std::string work(const gl::Allocate& node) { return fmt::format("Allocate({})", node.size); }
std::string work(const gl::Free& node) { return fmt::format("Free({})", node.memory.address()); }
std::string work(const gl::EventWait& node) {
  return "EventWait(" + python(node.event.handle()) + ")";
}
std::string work(const gl::EventRecord& node) {
  return "EventRecord(" + python(node.event.handle()) + ")";
}

template <class Kind>
std::string work(const Kind& other) {
  return fmt::format("Other('{}')", gl::kind_name(other));
}

std::string python(const op::Params& params) {
  return std::visit([](const auto& kind) { return work(kind); }, params);
}

class BridgedSubject final : public Subject {
 public:
  // A failed cell may leave a launch in flight that uses what goes now.
  ~BridgedSubject() override {
    for (const Lane lane : {Lane::main, Lane::side}) {
      gl::driver().StreamSynchronize(streams_.at(static_cast<std::size_t>(lane)));
    }
  }

  [[nodiscard]] bool supports(Feature feature) const override {
    return feature == Feature::nested_capture;
  }

  CUstream stream(Lane lane) override { return streams_.at(static_cast<std::size_t>(lane)); }
  gl::Event new_event() override {
    return gl::Event::borrow(reinterpret_cast<CUevent>(call("new_event")));
  }
  gl::Semaphore import(const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC& /*from*/) override {
    throw Inexpressible{"the library has no semaphores"};
  }

  GraphHandle new_graph() override { return make<GraphHandle>("new_graph"); }
  GraphHandle adopt(const std::function<void(const GraphHandle&)>& /*fill*/) override {
    throw Inexpressible{"the library cannot take over a raw graph"};
  }
  GraphHandle clone(const GraphHandle& graph) override { return make<GraphHandle>("clone", graph); }
  ConditionHandle new_condition(const GraphHandle& graph,
                                std::optional<unsigned> initial) override {
    return make<ConditionHandle>("new_condition", graph, initial ? python(*initial) : "None");
  }
  NodeHandle add(const GraphHandle& graph, const op::Params& params,
                 const NodeHandles& after) override {
    return make<NodeHandle>("add", graph, kept(params), after);
  }
  void remove(const NodeHandle& node) override { call("remove", node); }
  void add_edge(const NodeHandle& from, const NodeHandle& to) override {
    call("add_edge", from, to);
  }
  void remove_edge(const NodeHandle& from, const NodeHandle& to) override {
    call("remove_edge", from, to);
  }

  // The adapter compares, since only it knows which properties its library shows.
  op::Params get(const NodeHandle& node, const op::Params& like) override {
    call("check", node);
    const auto* const allocate = std::get_if<gl::Allocate>(&like);
    if (allocate == nullptr) return like;
    return gl::Allocate{.size = allocate->size, .device = 0, .memory = allocation(node)};
  }
  void set(const NodeHandle& node, const op::Params& params) override {
    call("set", node, kept(params));
  }
  GraphHandle body(const NodeHandle& node, std::size_t index) override {
    return make<GraphHandle>("body", node, index);
  }
  gl::Span allocation(const NodeHandle& node) override {
    const std::uint64_t size = std::stoull(evaluate(python(node) + ".given.size"));
    return {call("allocation", node), size, gl::Memory::graph, nullptr};
  }
  NodeHandle find(const GraphHandle& copy, const NodeHandle& original) override {
    return make<NodeHandle>("find", copy, original);
  }

  GraphHandle capture(const CaptureOptions& options, const CaptureScope& scope) override {
    const auto capture = make<CaptureHandle>("begin_capture", options.lane, mode_of(options));
    record(capture, scope);
    return graph_of(capture);
  }
  void capture_into(const GraphHandle& graph, const NodeHandles& after,
                    const CaptureOptions& options, const CaptureScope& scope) override {
    record(make<CaptureHandle>("begin_capture_into", graph, after, mode_of(options)), scope);
  }
  NodeHandle enqueue(const CaptureHandle& capture, const op::Params& params) override {
    return make<NodeHandle>("enqueue", capture, kept(params));
  }
  NodeHandle enqueue_foreign(const CaptureHandle& capture, const op::Params& params,
                             const ForeignWork& foreign) override {
    foreign(reinterpret_cast<CUstream>(call("stream_of", capture)));
    return make<NodeHandle>("captured", capture, params);
  }
  void set_dependencies(const CaptureHandle& capture, const NodeHandles& after) override {
    call("set_dependencies", capture, after);
  }
  CaptureHandle fork(const CaptureHandle& trunk) override {
    return make<CaptureHandle>("fork", trunk);
  }
  void join(const CaptureHandle& trunk, const CaptureHandle& side) override {
    call("join", trunk, side);
  }
  GraphHandle graph_of(const CaptureHandle& capture) override {
    return make<GraphHandle>("graph_of", capture);
  }

  ExecHandle instantiate(const GraphHandle& graph) override {
    return make<ExecHandle>("instantiate", graph);
  }
  void upload(const ExecHandle& exec, Lane lane) override { call("upload", exec, lane); }
  void launch(const ExecHandle& exec, Lane lane) override { call("launch", exec, lane); }
  void update_node(const ExecHandle& exec, const NodeHandle& node,
                   const op::Params& params) override {
    call("update_node", exec, node, kept(params));
  }
  gl::UpdateReport update(const ExecHandle& exec, const GraphHandle& graph,
                          gl::Route /*route*/) override {
    call("update", exec, graph);
    return {gl::Method::updated};
  }
  void set_enabled(const ExecHandle& exec, const NodeHandle& node, bool enabled) override {
    call("set_enabled", exec, node, std::uint64_t{enabled ? 1U : 0U});
  }
  bool enabled(const ExecHandle& exec, const NodeHandle& node) override {
    return call("enabled", exec, node) != 0;
  }

  void note_region(const Storage& storage, gl::Memory memory) override {
    if (storage.array != nullptr) return;
    evaluate(fmt::format("{}.transcript.region({}, {}, {})", python(adapter_), storage.address,
                         storage.size,
                         python(memory == gl::Memory::graph ? gl::Memory::device : memory)));
  }
  void note_fill(const Storage& storage, const void* bytes) override {
    if (storage.array != nullptr) return;
    evaluate(fmt::format("{}.transcript.filled({}, {}, {})", python(adapter_), storage.address,
                         python(bytes), storage.size));
  }
  void note_wrong_byte(const Storage& storage, std::size_t offset, unsigned expected) override {
    if (storage.array != nullptr) return;
    evaluate(fmt::format("{}.transcript.wrong_byte({}, {})", python(adapter_),
                         storage.address + offset, expected));
  }

 private:
  template <class... Arguments>
  std::uint64_t call(const char* method, const Arguments&... arguments) {
    const std::string list = (std::string{} + ... + (python(arguments) + ", "));
    return std::stoull(
        evaluate(fmt::format("host.method({}, '{}')({})", python(adapter_), method, list)));
  }

  template <class Result, class... Arguments>
  Result make(const char* method, const Arguments&... arguments) {
    return Result{std::make_shared<Held>(call(method, arguments...))};
  }

  static std::uint64_t mode_of(const CaptureOptions& options) { return options.mode; }
  CUstream find_stream(Lane lane) { return reinterpret_cast<CUstream>(call("stream", lane)); }

  void record(const CaptureHandle& capture, const CaptureScope& scope) {
    try {
      scope(capture);
    } catch (...) {
      call("abandon_capture", capture);
      throw;
    }
    call("end_capture", capture);
  }

  /// The library sees only a C function and its data, so a callable stays here.
  std::string kept(const op::Params& params) {
    if (const auto* const host = std::get_if<gl::HostCall>(&params)) {
      callbacks_.push_back(host->callback);
    }
    return python(params);
  }

  std::vector<gl::Callback> callbacks_;
  Handle<struct AdapterTag> adapter_{
      std::make_shared<Held>(std::stoull(evaluate("host.subject.Adapter()")))};
  std::array<CUstream, 3> streams_{find_stream(Lane::main), find_stream(Lane::side),
                                   find_stream(Lane::per_thread)};
};

}  // namespace

std::shared_ptr<Subject> new_subject() {
  after_cell(collect_garbage);
  return std::make_shared<BridgedSubject>();
}

}  // namespace cts::bridge
