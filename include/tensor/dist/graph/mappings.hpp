#pragma once

#include <tensor/dist/graph/dice.hpp>
#include <tensor/dist/graph/graph.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET {

/// The indices from `begin` up to `end`.
struct Interval {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
};

/// Part `part` of `length` indices cut into `parts` runs, the longer ones first, as by NumPy's
/// `array_split`.
inline Interval block_of(Index length, Index parts, Index part) {
  if (length < 0 || part < 0 || part >= parts) {
    detail::fail<IndexError>("block_of: no part ", part, " of ", length, " cut into ", parts);
  }
  return {detail::part_start(length, parts, part), detail::part_start(length, parts, part + 1)};
}

/// Gives each vertex a host. It must give the same on every peer, which a `Cage` checks.
class Mapping {
 public:
  using Hosts = std::vector<int>;

  /// From `hosts(graph, peers)`, which returns the host of every vertex.
  template <std::invocable<const Graph&, int> F>
  Mapping(F hosts) : hosts_(std::move(hosts)) {}  // NOLINT(google-explicit-constructor)

  /// From `host(vertex)`.
  template <std::invocable<Vertex> F>
  Mapping(F host)  // NOLINT(google-explicit-constructor)
      : hosts_([host = std::move(host)](const Graph& graph, int) mutable {
          Hosts hosts(graph.size());
          for (Vertex v = 0; v < graph.size(); ++v) hosts[v] = static_cast<int>(host(v));
          return hosts;
        }) {}

  /// The host of every vertex, checked.
  Hosts operator()(const Graph& graph, int peers) const {
    Hosts hosts = hosts_(graph, peers);
    if (std::ssize(hosts) != graph.size()) {
      detail::fail<Error>("mapping: ", hosts.size(), " hosts for ", graph.size(), " vertices");
    }
    for (Vertex v = 0; v < graph.size(); ++v) {
      if (hosts[v] >= 0 && hosts[v] < peers) continue;
      detail::fail<IndexError>("mapping: vertex ", v, " goes to peer ", hosts[v],
                               ", which is out of range for ", peers, " peers");
    }
    return hosts;
  }

 private:
  std::function<Hosts(const Graph&, int)> hosts_;
};

namespace mapping {

/// Each peer hosts one run of ids. Reductions move the least data this way.
inline Mapping blocks() {
  return [](const Graph& graph, int peers) {
    Mapping::Hosts hosts;
    for (int peer = 0; peer < peers; ++peer)
      hosts.resize(block_of(graph.size(), peers, peer).end, peer);
    return hosts;
  };
}

/// Vertex `v` goes to peer `v % peers`.
inline Mapping round_robin() {
  return [](const Graph& graph, int peers) {
    return Mapping([peers](Vertex v) { return v % peers; })(graph, peers);
  };
}

/// As many vertices on each peer as with `blocks`, shuffled; the same for the same seed.
inline Mapping random(std::uint64_t seed) {
  return [seed](const Graph& graph, int peers) {
    Mapping::Hosts hosts = blocks()(graph, peers);
    detail::dist::Dice dice(seed);
    for (Vertex v = 1; v < graph.size(); ++v) std::swap(hosts[v], hosts[dice.roll(v + 1)]);
    return hosts;
  };
}

}  // namespace mapping
}  // namespace weft::inline WEFT_TARGET
