// The steps as a user of the library writes them, with owned buffers and every check in force.
#include <optional>
#include <variant>

#include "side.hpp"

namespace bench {
namespace {

class LibrarySide final : public Side {
 public:
  using Side::Side;

  [[gnu::flatten]] void build() override {
    graph_.emplace(rig_.device);
    for (std::uint32_t node = 0; node < workload_.nodes; ++node) {
      with_params(node, [&](auto params) {
        with_predecessors(
            node, [&](const auto&... after) { nodes_[node] = graph_->add(params(), {after...}); });
      });
    }
  }

  void capture() override { graph_ = record(true); }
  void instantiate() override { executable_ = graph_->instantiate(); }
  void launch() override { executable_->launch(rig_.stream); }
  void drop_executable() override { executable_.reset(); }

  void drop_graph() override {
    for (AnyNode& node : nodes_) node = {};
    graph_.reset();
  }

  void edit_graph() override {
    for (const std::uint32_t node : chosen_) {
      if (const auto* kernel = std::get_if<KernelNode>(&nodes_[node])) {
        kernel->set_argument(1, values_[node]);
      } else if (const auto* copy = std::get_if<CopyNode>(&nodes_[node])) {
        copy->update({.src = source_of(node)});
      } else {
        std::get<FillNode>(nodes_[node]).update({.value = values_[node]});
      }
    }
  }

  void edit_executable() override {
    for (const std::uint32_t node : chosen_) {
      if (const auto* kernel = std::get_if<KernelNode>(&nodes_[node])) {
        executable_->set_argument(*kernel, 1, values_[node]);
      } else if (const auto* copy = std::get_if<CopyNode>(&nodes_[node])) {
        executable_->update(*copy, {.src = source_of(node)});
      } else {
        executable_->update(std::get<FillNode>(nodes_[node]), {.value = values_[node]});
      }
    }
  }

  void update(gl::Route route) override { executable_->update(*graph_, route); }
  void update_from_twin() override { executable_->update(record(false), gl::Route::whole); }
  void update_from_raw_launches() override {
    executable_->update(gl::capture(rig_.stream, [&](gl::Capture&) { issue_all(); }),
                        gl::Route::in_place);
  }
  void instantiate_foreign() override {
    executable_ = gl::Graph::borrow(rig_.device, foreign_).instantiate();
  }
  void update_from_foreign() override {
    executable_->update(gl::Graph::borrow(rig_.device, foreign_), gl::Route::in_place);
  }

 private:
  using KernelNode = gl::NodeOf<gl::Kernel>;
  using CopyNode = gl::NodeOf<gl::Memcpy>;
  using FillNode = gl::NodeOf<gl::Memset>;
  using AnyNode = std::variant<KernelNode, CopyNode, FillNode>;

  std::vector<CUgraphDeviceNode> allow_device_updates() override {
    std::vector<CUgraphDeviceNode> handles;
    for (const AnyNode& node : nodes_) {
      const auto& kernel = std::get<KernelNode>(node);
      kernel.update({.attributes = gl::KernelAttributes{.device_updatable = true}});
      handles.push_back(kernel.device_handle());
    }
    return handles;
  }

  void upload() override { executable_->upload(rig_.stream); }

  [[nodiscard]] gl::Span source_of(std::uint32_t node) const {
    return rig_.numbers.subspan(values_[node] * word, word);
  }

  /// Passes a function that makes the node's parameters, so that they are made in the call that
  /// takes them, as in `graph.add(gl::Kernel{...})`.
  void with_params(std::uint32_t node, auto use) const {
    const auto to = [&] { return output_.subspan(node * word, word); };
    if (works_[node] == Work::kernel) {
      use([&] { return gl::Kernel{.function = rig_.store, .args = {to(), values_[node]}}; });
    } else if (works_[node] == Work::memset) {
      use([&] { return gl::Memset{.dst = to(), .value = values_[node], .element_size = word}; });
    } else {
      use([&] {
        gl::Memcpy copy{.dst = to(), .src = source_of(node)};
        copy.dst.tag = copy.src.tag =
            works_[node] == Work::unified ? gl::Tag::unified : gl::Tag::device;
        return copy;
      });
    }
  }

  /// Passes the nodes before this one, so that they are listed in the call: `{a, b}`.
  void with_predecessors(std::uint32_t node, auto use) const {
    const auto before = [&](std::size_t index) -> const gl::Node& {
      const auto address = [](const gl::Node& found) { return &found; };
      return *std::visit(address, nodes_[predecessors_[node][index]]);
    };
    const std::size_t count = predecessors_[node].size();
    count == 0 ? use() : count == 1 ? use(before(0)) : use(before(0), before(1));
  }

  gl::Graph record(bool keep_handles) {
    const bool chain = workload_.shape == Shape::chain;
    return gl::capture(rig_.stream, [&](const gl::Capture& capture) {
      for (std::uint32_t node = 0; node < workload_.nodes; ++node) {
        if (!chain) {
          with_predecessors(node,
                            [&](const auto&... after) { capture.set_dependencies({after...}); });
        }
        with_params(node, [&](auto params) {
          auto added = capture.add(params());
          if (keep_handles || !chain) nodes_[node] = std::move(added);
        });
      }
    });
  }

  std::optional<gl::Graph> graph_;
  std::optional<gl::Executable> executable_;
  std::vector<AnyNode> nodes_ = std::vector<AnyNode>(workload_.nodes);
};

}  // namespace

std::unique_ptr<Side> make_library_side(const Rig& rig, const Workload& workload) {
  return std::make_unique<LibrarySide>(rig, workload);
}

}  // namespace bench
