// Faults of a remoting layer, which must bring a graph's downloads to the client at each kind of
// wait. The copy really happens here. To lose it, a wait puts back the bytes from before the
// launch.
#include <algorithm>
#include <span>
#include <utility>

#include "faults/fault.hpp"
#include "faults/ledger.hpp"
#include "faults/lowering.hpp"

namespace cts::faults {
namespace {

using graphlet::Driver;

/// A launched copy of one row to pinned memory.
struct Download {
  CUgraphExec exec;
  CUstream stream;
  std::span<std::byte> target;
  std::vector<std::byte> saved;  ///< What the target held at the launch, or at the delivery.
  bool delivered = false;

  [[nodiscard]] bool is_mapped() const {
    return memory_at(reinterpret_cast<CUdeviceptr>(target.data())) == graphlet::Memory::pinned;
  }
  void save() {
    if (is_mapped()) saved.assign(target.begin(), target.end());
  }
  void restore() const {
    if (is_mapped()) std::ranges::copy(saved, target.begin());
  }
};

auto& downloads = *new std::vector<Download>;

CUresult launch_with_downloads(CUgraphExec exec, CUstream stream) {
  const std::scoped_lock lock{layer_lock};
  std::erase_if(downloads, [&](const Download& old) {
    return old.exec == exec || (old.delivered && old.stream == stream);
  });
  for (const Work& work : work_in(exec)) {
    const std::string words = describe(work);
    if (!words.starts_with("copy") || !words.ends_with("dst=pinned")) continue;
    const CUDA_MEMCPY3D& copy = work.copy;
    auto* const base = static_cast<std::byte*>(copy.dstMemoryType == CU_MEMORYTYPE_HOST
                                                   ? copy.dstHost
                                                   : reinterpret_cast<void*>(copy.dstDevice));
    downloads.push_back({exec, stream, {base + copy.dstXInBytes, copy.WidthInBytes}});
    downloads.back().save();
  }
  return sound.GraphLaunch(exec, stream);
}

template <auto wait, void (*Delivery)(), class... Arguments>
CUresult wait_then(Arguments... arguments) {
  const CUresult result = (sound.*wait)(arguments...);
  const std::scoped_lock lock{layer_lock};
  if (result == CUDA_SUCCESS) Delivery();
  return result;
}

void deliver_all() { downloads.clear(); }

void deliver_none() {
  for (const Download& download : downloads) download.restore();
  downloads.clear();
}

void deliver_last_graph() {
  for (const Download& download : downloads) {
    const Download& last = downloads.back();
    if (download.exec != last.exec && download.stream == last.stream) download.restore();
  }
  downloads.clear();
}

void deliver_again() {
  for (Download& download : downloads) {
    std::exchange(download.delivered, true) ? download.restore() : download.save();
  }
}

/// Every wait delivers all downloads, but for one.
template <auto wait, void (*Delivery)()>
void deliver_at(Driver& cu) {
  distort(cu, "", [](Work& /*now*/, const Work& /*was*/) {});
  cu.GraphLaunch = launch_with_downloads;
  cu.StreamSynchronize = wait_then<&Driver::StreamSynchronize, deliver_all>;
  cu.StreamQuery = wait_then<&Driver::StreamQuery, deliver_all>;
  cu.EventSynchronize = wait_then<&Driver::EventSynchronize, deliver_all>;
  cu.EventQuery = wait_then<&Driver::EventQuery, deliver_all>;
  cu.CtxSynchronize = wait_then<&Driver::CtxSynchronize, deliver_all>;
  cu.Memcpy = wait_then<&Driver::Memcpy, deliver_all>;
  cu.*wait = wait_then<wait, Delivery>;
}

}  // namespace

std::vector<Fault> wrong_waits() {
#define GRAPHLET_FAULT(name, wait, delivery, axis_value, report)                        \
  Fault {                                                                               \
    name, {"cu" #wait}, "driver.wait/ node=copy_to_pinned /wait=" axis_value "/", true, \
        deliver_at<&Driver::wait, delivery>, report, true                               \
  }
  return {
      GRAPHLET_FAULT("context_wait_loses_downloads", CtxSynchronize, deliver_none, "context",
                     "https://github.com/lupinemachines/lupine/issues/866"),
      GRAPHLET_FAULT("stream_wait_repeats_downloads", StreamSynchronize, deliver_again, "stream",
                     "https://github.com/lupinemachines/lupine/pull/674"),
      GRAPHLET_FAULT("stream_wait_serves_last_graph_only", StreamSynchronize, deliver_last_graph,
                     "stream", "https://github.com/lupinemachines/lupine/pull/884"),
      GRAPHLET_FAULT("event_wait_loses_downloads", EventSynchronize, deliver_none, "event", ""),
      GRAPHLET_FAULT("stream_poll_loses_downloads", StreamQuery, deliver_none, "stream_poll", ""),
      GRAPHLET_FAULT("event_poll_loses_downloads", EventQuery, deliver_none, "event_poll", ""),
      GRAPHLET_FAULT("blocking_copy_loses_downloads", Memcpy, deliver_none, "blocking_copy", ""),
      GRAPHLET_FAULT("event_poll_repeats_downloads", EventQuery, deliver_again, "event_poll", ""),
      GRAPHLET_FAULT("context_wait_repeats_downloads", CtxSynchronize, deliver_again, "context",
                     ""),
  };
#undef GRAPHLET_FAULT
}

}  // namespace cts::faults
