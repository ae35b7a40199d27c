#include <array>
#include <graphlet/executable.hpp>

#include "executable/state.hpp"

namespace graphlet {

using detail::resolve;

std::string_view name(Method method) {
  constexpr std::array names{"patched", "updated", "rebuilt"};
  return names.at(static_cast<std::size_t>(method));
}

Executable Graph::instantiate(const ExecutableOptions& options) const {
  Executable executable{options};
  executable.rebuild(*this);
  return executable;
}

Executable::Executable() noexcept : Executable{ExecutableOptions{}} {}
Executable::Executable(const ExecutableOptions& options) noexcept : start_with_{options} {}
Executable::Executable(Executable&& other) noexcept
    : state_{std::move(other.state_)},
      start_with_{std::exchange(other.start_with_, std::nullopt)} {}

Executable& Executable::operator=(Executable&& other) noexcept {
  Executable taken{std::move(other)};
  state_.swap(taken.state_);
  start_with_ = taken.start_with_;
  return *this;
}

Executable::~Executable() {
  if (state_ && detail::InCallback::active()) detail::release_soon(own(std::move(state_)));
}

Executable::operator bool() const noexcept { return state_ && state_->alive(); }

detail::ExecutableState& Executable::state() const {
  if (!*this) detail::throw_empty("Executable");
  return *state_;
}

void Executable::launch(const Stream& stream) { state().launch(stream); }
void Executable::upload(const Stream& stream) { state().upload(stream); }

[[gnu::hot, gnu::flatten]] UpdateReport Executable::update(const Graph& graph, Route route) {
  if (start_with_) [[unlikely]] {
    rebuild(graph);
    return {Method::rebuilt, state_->node_count(), "the executable was empty"};
  }
  detail::GraphRecord* const record = detail::Access::record(graph);
  if (record != nullptr && record->unused && route != Route::patch && route != Route::rebuild &&
      state().try_recapture(*record)) [[unlikely]] {
    return {Method::updated, state_->node_count(),
            route == Route::whole ? detail::asked_for : detail::another_graph};
  }
  return state().update(resolve(graph).graph, route);
}

[[gnu::noinline]] void Executable::rebuild(const Graph& graph) {
  if (start_with_) {
    state_ = std::make_unique<detail::ExecutableState>(resolve(graph).graph, *start_with_);
    start_with_.reset();
  } else {
    state().force_rebuild(resolve(graph).graph);
  }
}

void Executable::replace(const Node& node, Params params) {
  state().replace(node, std::move(params));
}

[[gnu::hot, gnu::flatten]] void Executable::set_argument(const NodeOf<Kernel>& node,
                                                         std::size_t index, Argument value) {
  state().set_argument(node, index, std::move(value));
}

const Params& Executable::params(const Node& node) const { return state().params(node); }
void Executable::set_enabled(const Node& node, bool enabled) { state().set_enabled(node, enabled); }
bool Executable::enabled(const Node& node) const { return state().enabled(node); }
ExecutableOptions Executable::options() const { return state().options(); }
CUgraphExec Executable::handle() { return state().hand_out(); }

}  // namespace graphlet
