#pragma once

#include <expr/core/shape.hpp>
#include <tensor/dist/graph/dice.hpp>
#include <tensor/dist/graph/graph.hpp>

#include <cstdint>
#include <vector>

namespace weft::inline WEFT_TARGET {
namespace detail::dist {

/// The graph in which `connect(v, edge)` calls `edge(source, target)` for the edges that `v` adds.
template <class Connect>
Graph make_graph(Index vertices, Connect connect, std::optional<Grid> grid = {}) {
  Graph::EdgeList edges;
  const auto edge = [&](Vertex source, Vertex target) { edges.emplace_back(source, target); };
  const int count = Graph::checked_size(vertices);
  for (Vertex v = 0; v < count; ++v) connect(v, edge);
  return {vertices, edges, grid};
}

inline Graph make_star(Index vertices, bool outward, bool inward) {
  return make_graph(vertices, [&](Vertex v, auto edge) {
    if (v > 0 && outward) edge(0, v);
    if (v > 0 && inward) edge(v, 0);
  });
}

}  // namespace detail::dist

namespace pattern {

/// Vertices alone, which is all that collectives need.
inline Graph edgeless(Index vertices) { return {vertices, {}}; }

/// The given (source, target) pairs.
inline Graph edge_list(Index vertices, const Graph::EdgeList& edges) { return {vertices, edges}; }

/// An edge from each vertex but the last to the next.
inline Graph chain(Index vertices) {
  return detail::dist::make_graph(vertices, [](Vertex v, auto edge) {
    if (v > 0) edge(v - 1, v);
  });
}

/// A chain, and an edge from the last vertex to the first.
inline Graph ring(Index vertices) {
  return detail::dist::make_graph(
      vertices, [&](Vertex v, auto edge) { edge(v, v + 1 == vertices ? 0 : v + 1); });
}

/// An edge from each other vertex to vertex 0.
inline Graph in_star(Index vertices) { return detail::dist::make_star(vertices, false, true); }

/// An edge from vertex 0 to each other vertex.
inline Graph out_star(Index vertices) { return detail::dist::make_star(vertices, true, false); }

/// Edges both ways between vertex 0 and each other vertex.
inline Graph two_way_star(Index vertices) { return detail::dist::make_star(vertices, true, true); }

/// An edge from each vertex to each other one.
inline Graph fully_connected(Index vertices) {
  return detail::dist::make_graph(vertices, [&](Vertex v, auto edge) {
    for (Vertex other = 0; other < vertices; ++other) {
      if (other != v) edge(v, other);
    }
  });
}

/// Vertex `row * columns + column` has an edge to its neighbour in each direction, so a periodic
/// grid that is one or two vertices wide has loops or parallel edges.
inline Graph grid(const std::vector<int>& extents, const GridOptions& options = {}) {
  const std::vector<Index> shape(extents.begin(), extents.end());
  if (shape.empty() || shape.size() > max_rank ||
      *std::min_element(shape.begin(), shape.end()) < 1) {
    detail::fail<Error>("grid: ", shape, " is no grid");
  }
  if (const auto flags = options.periodic.flags.size(); flags != 1 && flags != shape.size()) {
    detail::fail<Error>("grid: ", shape, " cannot take ", std::ssize(options.periodic.flags),
                        " flags for periodic axes");
  }
  detail::check_shape("grid", shape, 1);
  const Grid layout{extents, options};
  const auto connect = [&](Vertex v, auto edge) {
    layout.for_each_neighbour(v, [&](Vertex other, int /*side*/) { edge(v, other); });
  };
  return detail::dist::make_graph(detail::product(shape), connect, layout);
}

inline Graph grid(int rows, int columns, const GridOptions& options = {}) {
  return grid({rows, columns}, options);
}

/// Edges both ways between ids that differ in one of `dimensions` bits.
inline Graph hypercube(int dimensions) {
  if (dimensions < 0 || dimensions > 30) {
    detail::fail<Error>("hypercube: needs from 0 to 30 dimensions, but got ", dimensions);
  }
  return detail::dist::make_graph(1 << dimensions, [&](Vertex v, auto edge) {
    for (int bit = 0; bit < dimensions; ++bit) edge(v, v ^ (1 << bit));
  });
}

/// Each vertex has edges to `degree` others, drawn without repeats; the same for the same seed.
inline Graph random(Index vertices, int degree, std::uint64_t seed) {
  const int others = Graph::checked_size(vertices) - 1;
  if (degree < 0 || degree > others) {
    detail::fail<Error>("random: a vertex among ", vertices, " cannot have ", degree, " targets");
  }
  detail::dist::Dice dice(seed);
  std::vector<int> deck(others);
  std::iota(deck.begin(), deck.end(), 0);
  return detail::dist::make_graph(vertices, [&](Vertex v, auto edge) {
    for (int drawn = 0; drawn < degree; ++drawn) {
      std::swap(deck[drawn], deck[drawn + dice.roll(others - drawn)]);
      edge(v, deck[drawn] < v ? deck[drawn] : deck[drawn] + 1);
    }
  });
}

}  // namespace pattern
}  // namespace weft::inline WEFT_TARGET
