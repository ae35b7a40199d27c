// An instantiated graph, and the one law of its updates: after one that succeeds it behaves as if
// freshly instantiated with the new parameters, and after one that throws it behaves as before.
// Its options, its disabled nodes and its order behind earlier launches carry over.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <graphlet/graph.hpp>
#include <graphlet/stream.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace graphlet {

namespace detail {
class ExecutableState;
}

/// How an executable was brought up to date.
enum class Method : std::uint8_t {
  patched,  ///< Node by node, for the edited nodes only.
  updated,  ///< With cuGraphExecUpdate.
  rebuilt,  ///< Instantiated again.
};

/// Which methods Executable::update() may use.
enum class Route : std::uint8_t {
  cheapest,  ///< Any.
  in_place,  ///< Any but a rebuild.
  patch,
  whole,
  rebuild,
};

[[nodiscard]] std::string_view name(Method method);

struct UpdateReport {
  Method method;
  std::size_t nodes;   ///< How many nodes were given to the driver as changed.
  std::string reason;  ///< Why the graph was not patched; empty if it was.
};

/// It keeps alive what its nodes use, and so do its launches in flight. One thread at a time may
/// use it. It knows its nodes by those of the graph that made it, or of any that updated it.
class Executable {
 public:
  /// An empty one. Its first update(), by any route, or rebuild() instantiates the graph with these
  /// options; other calls throw until then.
  Executable() noexcept;
  explicit Executable(const ExecutableOptions& options) noexcept;
  Executable(Executable&& other) noexcept;
  Executable& operator=(Executable&& other) noexcept;
  /// Does not wait for launches in flight.
  ~Executable();

  /// False while it is empty.
  explicit operator bool() const noexcept;

  /// Runs it after the stream's earlier work and after its own earlier launches. Throws if the
  /// driver failed in the middle of an update and would not undo it, until the next update(graph).
  void launch(const Stream& stream);
  /// Does the first launch's preparation now. Needed before a launch from a kernel.
  void upload(const Stream& stream);

  /// Makes it behave like `graph`, undoing edits made only to the executable. Throws, with the
  /// reason, if no allowed route keeps the law.
  UpdateReport update(const Graph& graph, Route route = Route::cheapest);

  /// Instantiates `graph` even where update() will not: handle() changes, nodes that cannot stay
  /// disabled are enabled, and if the graph allows only one executable this one is destroyed
  /// first, unless the graph is known to be unfit. Should the driver refuse after that, the
  /// executable is left as if moved from.
  void rebuild(const Graph& graph);

  /// Changes only what the patch names, in this executable alone, for later launches. These three
  /// throw for a change that needs a rebuild, and for a node that the executable does not know.
  template <class Kind>
  void update(const NodeOf<Kind>& node, const typename Kind::Patch& patch) {
    replace(node, patched(std::get<Kind>(params(node)), patch));
  }
  void replace(const Node& node, Params params);
  void set_argument(const NodeOf<Kernel>& node, std::size_t index, Argument value);

  /// What this executable runs for the node, as far as the host has set it. Valid until the next
  /// update. A child or conditional comes without its graphs. Kernel attributes that are only hints
  /// are those of the instantiation, or defaults if that was of a borrowed graph.
  [[nodiscard]] const Params& params(const Node& node) const;

  /// A disabled kernel, memcpy or memset node acts as an empty one. Throws for a cooperative
  /// kernel, which would fault the device. A disabled memset writes to spare memory instead, and
  /// one of several rows takes as much of that as it spans.
  void set_enabled(const Node& node, bool enabled);
  [[nodiscard]] bool enabled(const Node& node) const;

  [[nodiscard]] ExecutableOptions options() const;

  /// Hands out the raw executable, as a launch from a kernel needs. From then on update() neither
  /// patches nor rebuilds it. A raw cuGraphExecUpdate of it fails if the graph has a while loop,
  /// since the executable has two more nodes in each.
  [[nodiscard]] CUgraphExec handle();

 private:
  [[nodiscard]] detail::ExecutableState& state() const;

  std::unique_ptr<detail::ExecutableState> state_;
  std::optional<ExecutableOptions> start_with_;  // Only until the first instantiation.
};

}  // namespace graphlet
