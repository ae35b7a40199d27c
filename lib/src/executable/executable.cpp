#include <array>
#include <graphlet/executable.hpp>

#include "executable/instance.hpp"

namespace graphlet {

using detail::Access;

std::string_view name(Method method) {
  constexpr std::array names{"patched", "updated", "rebuilt"};
  return names.at(static_cast<std::size_t>(method));
}

Executable Graph::instantiate(const ExecutableOptions& options) const {
  return Executable{std::make_unique<detail::Instance>(Access::tree(*this), options)};
}

Executable::Executable(std::unique_ptr<detail::Instance> instance)
    : instance_{std::move(instance)} {}
Executable::Executable(Executable&& other) noexcept = default;

Executable& Executable::operator=(Executable&& other) noexcept {
  Executable{std::move(other)}.instance_.swap(instance_);
  return *this;
}

Executable::~Executable() {
  if (instance_ && detail::InCallback::active()) detail::release_soon(own(std::move(instance_)));
}

detail::Instance& Executable::instance() const {
  if (!instance_ || !instance_->alive()) detail::throw_empty("Executable");
  return *instance_;
}

void Executable::launch(const Stream& stream) { instance().launch(stream); }
void Executable::upload(const Stream& stream) { instance().upload(stream); }

[[gnu::hot, gnu::flatten]] UpdateReport Executable::update(const Graph& graph, Route route) {
  return instance().update(Access::tree(graph), route);
}

void Executable::rebuild(const Graph& graph) { instance().force_rebuild(Access::tree(graph)); }
void Executable::replace(const Node& node, Params params) {
  instance().replace(node, std::move(params));
}

[[gnu::hot, gnu::flatten]] void Executable::set_argument(const NodeOf<Kernel>& node,
                                                         std::size_t index, Argument value) {
  instance().set_argument(node, index, std::move(value));
}

const Params& Executable::params(const Node& node) const { return instance().params(node); }
void Executable::set_enabled(const Node& node, bool enabled) {
  instance().set_enabled(node, enabled);
}
bool Executable::enabled(const Node& node) const { return instance().enabled(node); }
ExecutableOptions Executable::options() const { return instance().options(); }
CUgraphExec Executable::handle() { return instance().hand_out(); }

}  // namespace graphlet
