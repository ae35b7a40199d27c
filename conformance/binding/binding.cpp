#include "binding/binding.hpp"

namespace cts {

void use_rebindable(const graphlet::Driver& loaded) {
  bindings() = {.table = loaded};
  graphlet::Driver front = loaded;
#define GRAPHLET_ENTRY_POINT(name, version) \
  front.name = [](auto... arguments) { return bindings().table.name(arguments...); };
#include <graphlet/entry_points.inc>
  if (loaded.GraphNodeGetParams != nullptr) {
    GRAPHLET_ENTRY_POINT(GraphNodeGetParams, 13020)
  }
#undef GRAPHLET_ENTRY_POINT
  graphlet::use_driver(front);
}

void Rebinding::use_older_signatures() {
  const graphlet::Driver& loaded = before_.table;
  for (const Signature& each : signatures()) {
    if (each.version > loaded.version || each.last_version < loaded.version) continue;
    if (each.last_version >= edge_data_version) continue;
    void* const address =
        graphlet::find_entry_point(loaded, each.name.c_str(), each.version, each.symbol.c_str());
    if (address != nullptr) each.bind(address);
  }
}

void Rebinding::bind(const Signature& signature, Way way, void* address) {
  signature.bind(address);
  bindings().rebound = &signature;
  bindings().way = way;
}

}  // namespace cts
