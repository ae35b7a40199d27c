#include <cstring>
#include <list>

#include "kernels/kernels.hpp"
#include "random/arena.hpp"
#include "random/performer.hpp"

namespace cts::random {
namespace {

using RawNodes = std::vector<CUgraphNode>;

struct RawLevel;

/// The driver's nodes for one of the model's. Only a conditional has bodies here.
struct RawNode {
  CUgraphNode first = nullptr;
  CUgraphNode last = nullptr;
  std::vector<RawLevel> branches;
};

struct RawLevel {
  CUgraph graph = nullptr;
  std::map<int, RawNode> nodes;
  CUgraphNode lead_in = nullptr;  ///< In a loop's body, what every other node follows.
};

struct HostWork {
  std::uint8_t* bytes;
  Work work;
};

void CUDA_CB add_on_host(void* data) {
  const auto& [bytes, work] = *static_cast<const HostWork*>(data);
  for (unsigned i = 0; i < work.width; ++i) bytes[i] += work.value;
}

CUmemorytype raw_type(gl::Tag tag) {
  return tag == gl::Tag::host      ? CU_MEMORYTYPE_HOST
         : tag == gl::Tag::array   ? CU_MEMORYTYPE_ARRAY
         : tag == gl::Tag::unified ? CU_MEMORYTYPE_UNIFIED
                                   : CU_MEMORYTYPE_DEVICE;
}

/// The parameters of one node, with what they point to.
class RawParams {
 public:
  RawParams(const Work& work, std::list<HostWork>& host_work) {
    const Arena& arena = Arena::get();
    switch (work.kind) {
      case Kind::kernel:
        set_kernel(work);
        break;
      case Kind::copy:
        set_copy(arena.operand(work, work.dst, nullptr), arena.operand(work, work.src, nullptr),
                 work);
        break;
      case Kind::fill:
        raw.type = CU_GRAPH_NODE_TYPE_MEMSET;
        raw.memset = {arena.span(work.dst).address(),
                      work.dst.pitch,
                      work.value,
                      work.element,
                      work.width,
                      work.height,
                      device().context()};
        break;
      case Kind::write:
        set_writes(work);
        break;
      case Kind::call:
        raw.type = CU_GRAPH_NODE_TYPE_HOST;
        host_work.push_back({arena.span(work.dst).data<std::uint8_t>(), work});
        raw.host = {add_on_host, &host_work.back()};
        break;
      case Kind::record:
        raw.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD;
        raw.eventRecord.event = arena.event(work).handle();
        break;
      case Kind::wait:
        raw.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT;
        raw.eventWait.event = arena.event(work).handle();
        break;
      default:
        raw.type = CU_GRAPH_NODE_TYPE_EMPTY;
    }
  }
  RawParams(const RawParams&) = delete;
  RawParams& operator=(const RawParams&) = delete;
  ~RawParams() = default;

  void set_copy(const gl::Operand& dst, const gl::Operand& src, const Work& work) {
    raw.type = CU_GRAPH_NODE_TYPE_MEMCPY;
    raw.memcpy.copyCtx = device().context();
    const auto host = [](const gl::Operand& side) {
      return side.tag == gl::Tag::host ? side.span.data() : nullptr;
    };
    const auto address = [](const gl::Operand& side) {
      return side.tag == gl::Tag::host ? 0 : side.span.address();
    };
    const auto array = [](const gl::Operand& side) {
      return side.array ? side.array.handle() : nullptr;
    };
    raw.memcpy.copyParams = {.srcXInBytes = src.x,
                             .srcY = src.y,
                             .srcMemoryType = raw_type(src.tag),
                             .srcHost = host(src),
                             .srcDevice = address(src),
                             .srcArray = array(src),
                             .srcPitch = src.pitch,
                             .srcHeight = src.rows,
                             .dstXInBytes = dst.x,
                             .dstY = dst.y,
                             .dstMemoryType = raw_type(dst.tag),
                             .dstHost = host(dst),
                             .dstDevice = address(dst),
                             .dstArray = array(dst),
                             .dstPitch = dst.pitch,
                             .dstHeight = dst.rows,
                             .WidthInBytes = work.width,
                             .Height = work.height,
                             .Depth = work.depth};
  }

  /// Does it on a stream. False for the kinds that have no stream call.
  bool issue(CUstream on, CUlaunchAttribute* cluster) {
    const gl::Driver& cu = gl::driver();
    CUresult result = CUDA_SUCCESS;
    if (raw.type == CU_GRAPH_NODE_TYPE_KERNEL) {
      const CUDA_KERNEL_NODE_PARAMS_v3& k = raw.kernel;
      const CUlaunchConfig config{k.gridDimX,
                                  1,
                                  1,
                                  k.blockDimX,
                                  1,
                                  1,
                                  k.sharedMemBytes,
                                  on,
                                  cluster,
                                  cluster != nullptr ? 1U : 0U};
      result = cu.LaunchKernelEx(&config, k.func, k.kernelParams, k.extra);
    } else if (raw.type == CU_GRAPH_NODE_TYPE_MEMCPY) {
      result = cu.Memcpy3DAsync(&raw.memcpy.copyParams, on);
    } else if (raw.type == CU_GRAPH_NODE_TYPE_MEMSET) {
      result = issue_fill(raw.memset, on);
    } else if (raw.type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP) {
      result = cu.StreamBatchMemOp(on, raw.memOp.count, raw.memOp.paramArray, 0);
    } else if (raw.type == CU_GRAPH_NODE_TYPE_HOST) {
      result = cu.LaunchHostFunc(on, raw.host.fn, raw.host.userData);
    } else {
      return false;
    }
    gl::check(result, "capture work");
    return true;
  }

  CUgraphNodeParams raw{};

 private:
  static CUresult issue_fill(const CUDA_MEMSET_NODE_PARAMS_v2& fill, CUstream on) {
    const auto either = [&](auto one_row, auto rows) {
      return fill.height == 1 ? one_row(fill.dst, fill.value, fill.width, on)
                              : rows(fill.dst, fill.pitch, fill.value, fill.width, fill.height, on);
    };
    const gl::Driver& cu = gl::driver();
    return fill.elementSize == 1   ? either(cu.MemsetD8Async, cu.MemsetD2D8Async)
           : fill.elementSize == 2 ? either(cu.MemsetD16Async, cu.MemsetD2D16Async)
                                   : either(cu.MemsetD32Async, cu.MemsetD2D32Async);
  }

  void set_kernel(const Work& work) {
    const Arena& arena = Arena::get();
    const bool adds = work.function == Function::add;
    args_ = {arena.span(work.dst).data<std::uint8_t>(),
             adds ? nullptr : arena.span(work.src).data<std::uint8_t>(), work.width, work.value};
    if (adds) {
      pointers_ = {&args_.dst, &args_.add};
    } else if (work.function == Function::transform_struct) {
      pointers_ = {&args_};
    } else {
      pointers_ = {&args_.dst, &args_.src, &args_.size, &args_.add};
    }
    raw.type = CU_GRAPH_NODE_TYPE_KERNEL;
    raw.kernel = {
        arena.function(work.function).handle(), work.grid, 1, 1, work.block, 1, 1, work.shared};
    // The struct has the layout of the four separate arguments too.
    if (work.packed && !adds) {
      pointers_ = {CU_LAUNCH_PARAM_BUFFER_POINTER, &args_, CU_LAUNCH_PARAM_BUFFER_SIZE, &args_size_,
                   CU_LAUNCH_PARAM_END};
      raw.kernel.extra = pointers_.data();
    } else {
      raw.kernel.kernelParams = pointers_.data();
    }
  }

  void set_writes(const Work& work) {
    writes_.resize(work.width);
    for (unsigned i = 0; i < work.width; ++i) {
      std::memset(&writes_[i], 0, sizeof writes_[i]);
      writes_[i].writeValue.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
      writes_[i].writeValue.address = Arena::get().span(work.dst).address() + CUdeviceptr{4} * i;
      writes_[i].writeValue.value = work.value + i;
    }
    raw.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
    raw.memOp = {device().context(), work.width, writes_.data(), 0};
  }

  TransformArgs args_{};
  std::size_t args_size_ = sizeof args_;
  std::vector<void*> pointers_;
  std::vector<CUstreamBatchMemOpParams> writes_;
};

CUgraphNode add_raw(CUgraph graph, const RawNodes& after, CUgraphNodeParams& params) {
  CUgraphNode node = nullptr;
  gl::check(gl::driver().GraphAddNode(&node, graph, after.data(), nullptr, after.size(), &params),
            "add a node");
  return node;
}

/// Captures one piece of work into the graph. Null if it has no stream call.
CUgraphNode capture_raw(CUgraph graph, const RawNodes& after, RawParams& params,
                        CUlaunchAttribute* cluster, Path path) {
  const gl::Driver& cu = gl::driver();
  CUstream on = path == Path::capture_per_thread ? CU_STREAM_PER_THREAD : stream().handle();
  const CUstreamCaptureMode mode = path == Path::capture_global ? CU_STREAM_CAPTURE_MODE_GLOBAL
                                   : path == Path::capture_relaxed
                                       ? CU_STREAM_CAPTURE_MODE_RELAXED
                                       : CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  gl::check(cu.StreamBeginCaptureToGraph(on, graph, after.data(), nullptr, after.size(), mode),
            "begin a capture");
  CUgraphNode node = nullptr;
  try {
    if (params.issue(on, cluster)) {
      CUstreamCaptureStatus status{};
      const CUgraphNode* latest = nullptr;
      std::size_t count = 0;
      gl::check(cu.StreamGetCaptureInfo(on, &status, nullptr, nullptr, &latest, nullptr, &count),
                "ask about a capture");
      if (count != 1) throw Wrong{"captured work is not the stream's one dependency"};
      node = *latest;
    }
  } catch (...) {
    cu.StreamEndCapture(on, &graph);
    throw;
  }
  gl::check(cu.StreamEndCapture(on, &graph), "end a capture");
  return node;
}

class BarePerformer : public Performer {
 public:
  BarePerformer() = default;
  BarePerformer(const BarePerformer&) = delete;
  BarePerformer& operator=(const BarePerformer&) = delete;
  ~BarePerformer() override { destroy_all(); }

  void perform(const Step& step, const Model& model) override {
    gl::check(call(step, model), "take the step");
  }

  void finish() override { destroy_all(); }

 private:
  void destroy_all() {
    for (const auto& [name, level] : std::exchange(graphs_, {})) cu_.GraphDestroy(level.graph);
    for (const auto& [name, exec] : std::exchange(execs_, {})) cu_.GraphExecDestroy(exec);
  }

  CUresult call(const Step& step, const Model& model) {
    CUgraphExecUpdateResultInfo outcome{};
    switch (step.verb) {
      case Verb::create:
        return cu_.GraphCreate(&graphs_[step.graph].graph, 0);
      case Verb::duplicate:
        if (step.path == Path::clone) return clone(graphs_[step.graph], graphs_.at(step.from));
        gl::check(cu_.GraphCreate(&graphs_[step.graph].graph, 0), "create a graph");
        record(graphs_[step.graph], model.graphs().at(step.from).nodes, step.path);
        return CUDA_SUCCESS;
      case Verb::drop_graph:
        return cu_.GraphDestroy(graphs_.extract(step.graph).mapped().graph);
      case Verb::instantiate: {
        CUgraphExec exec = nullptr;
        const CUresult result =
            cu_.GraphInstantiateWithFlags(&exec, graphs_.at(step.graph).graph, 0);
        if (result == CUDA_SUCCESS) execs_[step.exec] = exec;
        return result;
      }
      case Verb::update:
        return cu_.GraphExecUpdate(execs_.at(step.exec), graphs_.at(step.graph).graph, &outcome);
      case Verb::upload:
        return cu_.GraphUpload(execs_.at(step.exec), stream_of(step).handle());
      case Verb::launch:
        return cu_.GraphLaunch(execs_.at(step.exec), stream_of(step).handle());
      case Verb::drop_exec:
        return cu_.GraphExecDestroy(execs_.extract(step.exec).mapped());
      default:
        RawLevel* level = &graphs_.at(step.graph);
        for (std::size_t i = 0; i < step.in.size(); i += 2) {
          level = &level->nodes.at(step.in[i]).branches.at(step.in[i + 1]);
        }
        return change(step, *level);
    }
  }

  CUresult change(const Step& step, RawLevel& level) {
    if (step.verb == Verb::add) {
      add(level, {.name = step.node, .work = step.work, .after = step.after}, step.path);
      if (step.work.moved) graphs_.erase(step.work.graph);
      return CUDA_SUCCESS;
    }
    CUgraphNode node = level.nodes.at(step.node).first;
    RawParams params{step.work, host_work_};
    if (step.work.kind == Kind::child) set_child(params, graphs_.at(step.work.graph).graph, false);
    switch (step.verb) {
      case Verb::remove:
        level.nodes.erase(step.node);
        return cu_.GraphDestroyNode(node);
      case Verb::connect:
      case Verb::disconnect:
        return (step.verb == Verb::connect ? cu_.GraphAddDependencies
                                           : cu_.GraphRemoveDependencies)(
            level.graph, &level.nodes.at(step.from).last, &node, nullptr, 1);
      case Verb::edit:
        return cu_.GraphNodeSetParams(node, &params.raw);
      case Verb::set:
        return cu_.GraphExecNodeSetParams(execs_.at(step.exec), node, &params.raw);
      default:
        return cu_.GraphNodeSetEnabled(execs_.at(step.exec), node,
                                       step.verb == Verb::enable ? 1 : 0);
    }
  }

  CUresult clone(RawLevel& copy, const RawLevel& source) const {
    gl::check(cu_.GraphClone(&copy.graph, source.graph), "clone a graph");
    for (const auto& [name, node] : source.nodes) {
      RawNode& found = copy.nodes[name];
      gl::check(cu_.GraphNodeFindInClone(&found.first, node.first, copy.graph), "find a node");
      found.last = found.first;
    }
    return CUDA_SUCCESS;
  }

  static void set_child(RawParams& params, CUgraph child, [[maybe_unused]] bool moved) {
    params.raw.type = CU_GRAPH_NODE_TYPE_GRAPH;
    params.raw.graph.graph = child;
#if CUDA_VERSION >= 12090
    if (moved) params.raw.graph.ownership = CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
#endif
  }

  void record(RawLevel& level, const Level& nodes, Path path) {
    for (const Node& node : nodes) add(level, node, path);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      for (const int from : nodes[i].after) {
        if (position(nodes, from) < i) continue;
        gl::check(cu_.GraphAddDependencies(level.graph, &level.nodes.at(from).last,
                                           &level.nodes.at(nodes[i].name).first, nullptr, 1),
                  "add an edge");
      }
    }
  }

  /// Adds the node after those of its dependencies that exist, with the bodies that it has.
  void add(RawLevel& level, const Node& node, Path path) {
    RawNodes after;
    if (level.lead_in != nullptr) after.push_back(level.lead_in);
    for (const int from : node.after) {
      if (level.nodes.contains(from)) after.push_back(level.nodes[from].last);
    }
    RawNode& added = level.nodes[node.name];
    switch (node.work.kind) {
      case Kind::staged:
        return add_staged(added, level.graph, after, node.work);
      case Kind::conditional:
        return add_conditional(added, level.graph, after, node);
      case Kind::child:
        added.first = added.last = add_child(level.graph, after, node);
        return;
      default:
        added.first = added.last = add_plain(level.graph, after, node.work, path);
    }
  }

  CUgraphNode add_plain(CUgraph graph, const RawNodes& after, const Work& work, Path path) {
    RawParams params{work, host_work_};
    CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    cluster.value.clusterDim = {work.cluster, 1, 1};
    if (path != Path::direct) {
      CUlaunchAttribute* const attribute = work.cluster != 0 ? &cluster : nullptr;
      if (CUgraphNode node = capture_raw(graph, after, params, attribute, path)) return node;
    }
    CUgraphNode node = add_raw(graph, after, params.raw);
    if (work.cluster != 0) {
      gl::check(cu_.GraphKernelNodeSetAttribute(node, cluster.id, &cluster.value), "set a cluster");
    }
    return node;
  }

  CUgraphNode add_child(CUgraph graph, const RawNodes& after, const Node& node) {
    RawParams params{{}, host_work_};
    if (node.bodies.empty()) {
      set_child(params, graphs_.at(node.work.graph).graph, node.work.moved);
      return add_raw(graph, after, params.raw);
    }
    RawLevel child;
    gl::check(cu_.GraphCreate(&child.graph, 0), "create a graph");
    record(child, node.bodies[0], Path::direct);
    const bool moved = holds(node.bodies[0], Kind::staged);
    set_child(params, child.graph, moved);
    CUgraphNode added = add_raw(graph, after, params.raw);
    if (!moved) gl::check(cu_.GraphDestroy(child.graph), "destroy a graph");
    return added;
  }

  void add_staged(RawNode& added, CUgraph graph, const RawNodes& after, const Work& work) {
    CUgraphNodeParams allocate{.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
    allocate.alloc.bytesize = work.width;
    allocate.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    allocate.alloc.poolProps.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                         .id = device().ordinal()};
    added.first = add_raw(graph, after, allocate);

    const gl::Operand scratch{gl::Span{allocate.alloc.dptr, work.width, Memory::graph, nullptr}};
    RawParams copy{{}, host_work_};
    copy.set_copy(scratch, Arena::get().operand(work, work.src, nullptr), work);
    added.last = add_raw(graph, {added.first}, copy.raw);
    copy.set_copy(Arena::get().operand(work, work.dst, nullptr), scratch, work);
    added.last = add_raw(graph, {added.last}, copy.raw);

    CUgraphNodeParams free{.type = CU_GRAPH_NODE_TYPE_MEM_FREE};
    free.free.dptr = allocate.alloc.dptr;
    added.last = add_raw(graph, {added.last}, free);
  }

  /// A round in which fewer than two nodes run in a row can fault the device: see
  /// docs/driver-defects.md.
  static void start_loop(RawLevel& body, CUgraphConditionalHandle again, const Work& work) {
    const auto add_kernel = [&](const char* name, std::vector<void*> arguments,
                                const RawNodes& after) {
      CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_KERNEL};
      params.kernel = {kernel(name).handle(), 1, 1, 1, 1, 1, 1, 0, arguments.data()};
      return add_raw(body.graph, after, params);
    };
    CUdeviceptr counter = Arena::get().span(work.dst).address();
    body.lead_in = add_kernel("nothing", {}, {add_kernel("nothing", {}, {})});
    add_kernel("count_down", {&again, &counter}, {body.lead_in});
  }

  void add_conditional(RawNode& added, CUgraph graph, const RawNodes& after, const Node& node) {
    const Work& work = node.work;
    const bool loops = work.branching == Branching::while_loop;
    CUgraphNodeParams params{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    CUDA_CONDITIONAL_NODE_PARAMS& conditional = params.conditional;
    gl::check(cu_.GraphConditionalHandleCreate(&conditional.handle, graph, device().context(),
                                               work.value, CU_GRAPH_COND_ASSIGN_DEFAULT),
              "create a condition");
    conditional.type = loops                                      ? CU_GRAPH_COND_TYPE_WHILE
                       : work.branching == Branching::switch_case ? CU_GRAPH_COND_TYPE_SWITCH
                                                                  : CU_GRAPH_COND_TYPE_IF;
    conditional.size = branch_count(work.branching);
    conditional.ctx = device().context();
    added.first = added.last = add_raw(graph, after, params);
    for (unsigned i = 0; i < conditional.size; ++i) {
      added.branches.push_back({conditional.phGraph_out[i]});
    }
    if (loops) start_loop(added.branches[0], conditional.handle, work);
    for (std::size_t i = 0; i < node.bodies.size(); ++i) {
      record(added.branches[i], node.bodies[i], Path::direct);
    }
  }

  const gl::Driver& cu_ = gl::driver();
  std::map<int, RawLevel> graphs_;
  std::map<int, CUgraphExec> execs_;
  std::list<HostWork> host_work_;
};

}  // namespace

std::unique_ptr<Performer> bare_performer() { return std::make_unique<BarePerformer>(); }

}  // namespace cts::random
