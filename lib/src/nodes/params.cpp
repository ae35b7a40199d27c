#include <algorithm>
#include <graphlet/graph.hpp>

#include "base/text.hpp"
#include "resources/access.hpp"
#include "resources/bundle.hpp"

namespace graphlet {
namespace {

template <class T>
void take(T& field, const std::optional<T>& change) {
  if (change) field = *change;
}

}  // namespace

Argument::Argument(std::span<const std::byte> bytes, Owner owner)
    : size_{static_cast<std::uint32_t>(bytes.size())}, owner_{std::move(owner)} {
  if (!is_large()) {
    std::ranges::copy(bytes, few_.begin());
    return;
  }
  auto whole_of_it = std::make_shared<Large>();
  whole_of_it->bytes.assign(bytes.begin(), bytes.end());
  whole_of_it->owner = std::move(owner_);
  owner_ = std::move(whole_of_it);
}

Argument::Argument(const Condition& condition)
    : Argument{raw(detail::Access::state(condition).handle)} {
  owner_ = detail::Access::owner(condition);
}

Argument Argument::with_owners(std::vector<Owner> owners) const {
  detail::require_unsealed(owner());
  owners.push_back(owner());
  const auto all = std::make_shared<detail::Bundle>();
  all->bundle = true;
  for (const Owner& kept : owners) {
    if (!kept) continue;
    const std::span parts = kept->bundle
                                ? std::span{static_cast<const detail::Bundle&>(*kept).parts}
                                : std::span{&kept, 1};
    all->parts.insert(all->parts.end(), parts.begin(), parts.end());
  }
  Argument keeper{bytes(), all};
  keeper.type_ = type_;
  keeper.pageable_ = pageable_;
  return keeper;
}

void Argument::require_size(std::size_t size) const {
  if (size != size_) {
    throw Error{CUDA_ERROR_INVALID_VALUE,
                detail::cat("cannot read an argument of ", size_, " bytes as ", size)};
  }
}

Operand Operand::at(std::size_t byte, std::size_t row, std::size_t slice) const {
  Operand moved = *this;
  moved.x = byte;
  moved.y = row;
  moved.z = slice;
  return moved;
}

Operand Operand::pitched(std::size_t row_pitch, std::size_t slice_rows) const {
  Operand laid_out = *this;
  laid_out.pitch = row_pitch;
  laid_out.rows = slice_rows;
  return laid_out;
}

Operand Operand::tagged(Tag as) const {
  Operand retagged = *this;
  retagged.tag = as;
  return retagged;
}

Callback::Callback(std::shared_ptr<Callable> callable)
    : function_{[](void* payload) noexcept {
        const detail::InCallback scope;
        (*static_cast<Callable*>(payload))();
      }},
      user_data_{callable.get()},
      owner_{std::move(callable)} {}

Kernel patched(Kernel params, const Kernel::Patch& patch) {
  take(params.function, patch.function);
  take(params.grid, patch.grid);
  take(params.block, patch.block);
  take(params.shared_memory, patch.shared_memory);
  if (!patch.args.empty() || params.function.parameters().empty()) params.args = patch.args;
  take(params.attributes, patch.attributes);
  take(params.attributes.cluster, patch.cluster);
  take(params.attributes.cooperative, patch.cooperative);
  take(params.attributes.priority, patch.priority);
  return params;
}

Memcpy patched(Memcpy params, const Memcpy::Patch& patch) {
  take(params.dst, patch.dst);
  take(params.src, patch.src);
  take(params.size, patch.size);
  take(params.height, patch.height);
  take(params.depth, patch.depth);
  return params;
}

Memset patched(Memset params, const Memset::Patch& patch) {
  take(params.dst, patch.dst);
  take(params.value, patch.value);
  take(params.element_size, patch.element_size);
  take(params.width, patch.width);
  take(params.height, patch.height);
  take(params.pitch, patch.pitch);
  return params;
}

}  // namespace graphlet
