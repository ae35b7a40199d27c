// What each kind of node must say about itself. A kind is one specialisation of NodeOps, in a file
// of its own. There are no defaults, so a kind that leaves a member out does not compile. Where it
// has nothing to do, it says so by making that member a nullptr.
//
//   info            its name, its type in the driver, and what the driver can do with it
//   prepare         fills in defaults, and refuses what the driver would accept wrongly or crash on
//   encode, decode  convert to and from the driver's struct; what is as `before` keeps its owner
//   enqueue         makes the stream call that records it, unless a can_enqueue says no
//   for_each_owner  gives each resource that the node uses
//   describe        its parameters as one line
//   explain         what is wrong with the parameters, after the driver has refused them
//   explain_change  which difference an executable cannot take, after the driver has refused it
//   unsafe_change   a difference that the driver accepts and gets wrong: docs/driver-defects.md
#pragma once

#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <graphlet/graph.hpp>
#include <memory>
#include <span>
#include <vector>

#include "base/refusal.hpp"
#include "nodes/reader.hpp"
#include "resources/access.hpp"

namespace graphlet::detail {

template <class Kind>
struct NodeOps;

/// Whether a member of NodeOps does anything.
template <class Member>
concept Given = !std::is_null_pointer_v<Member>;

enum Ability : std::uint8_t {
  editable = 1,
  disablable = 2,
  in_branch = 4,
  device_launchable = 8,
  copyable = 16,  ///< Without it, a graph also has only one executable at a time.
  any_ability = 31,
};

struct KindInfo {
  std::string_view name;
  int type;  ///< A CUgraphNodeType.
  unsigned abilities;

  [[nodiscard]] constexpr bool is(Ability ability) const { return (abilities & ability) != 0; }
};

/// Where parameters are going, for prepare().
struct Site {
  const Device& device;
  const Action& action;
};

/// What an executable fixed for a node when it was instantiated.
struct InitialState {
  Memory dst = Memory::device, src = Memory::device;  ///< They decide how the driver runs the work.
  bool behind_callback = false;
  bool node_priority = false;
  bool hints_known = true;  ///< False for a kernel of a borrowed graph that was never read.
  bool operator==(const InitialState&) const = default;
};

enum class By : std::uint8_t { node_update, whole_update };

template <class Kind>
struct Change {
  const Kind& from;
  const Kind& to;
  InitialState initial;
  By by;
};

inline constexpr const char* allow_rebuild = "Allow a rebuild.";

/// The driver's struct for a node of any kind. It points into the parameters that it was made from.
class Encoded {
 public:
  explicit Encoded(const Device& device) : primary_{device.context()} {
    std::memset(&raw, 0, sizeof raw);  // Newer drivers read what is reserved or padding today.
  }

  [[nodiscard]] CUcontext context(CUcontext own) const { return own != nullptr ? own : primary_; }
  /// Storage for something that `raw` points to.
  template <class T>
  T& store(const auto&... arguments) {
    return *static_cast<T*>(stored_.emplace_back(std::make_shared<T>(arguments...)).get());
  }
  template <class T>
  T* zeroed(std::size_t count) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a handle
    return reinterpret_cast<T*>(store<std::vector<std::byte>>(count * sizeof(T)).data());
  }

  CUgraphNodeParams raw;

 private:
  CUcontext primary_;
  std::vector<std::shared_ptr<void>> stored_;
};

template <class Kind>
Encoded encoded(const Kind& params, const Device& device) {
  Encoded out{device};
  out.raw.type = static_cast<CUgraphNodeType>(NodeOps<Kind>::info.type);
  if constexpr (Given<decltype(NodeOps<Kind>::encode)>) NodeOps<Kind>::encode(params, out);
  return out;
}

/// For a field that an older driver would not know, and might ignore. `headers` is the version of
/// cuda.h, where the field is taken from there.
inline void require_cuda(int since, const char* feature, int headers = 1'000'000) {
  const int have = std::min(driver().version, headers);
  if (have >= since) return;
  throw Error{
      CUDA_ERROR_NOT_SUPPORTED,
      cat(feature, " came with CUDA ", version_text(since), ", and ",
          have == headers ? "Graphlet was built with " : "the driver has ", version_text(have))};
}

using RawNodes = std::span<const CUgraphNode>;

}  // namespace graphlet::detail
