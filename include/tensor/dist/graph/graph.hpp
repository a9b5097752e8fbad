#pragma once

#include <expr/core/error.hpp>

#include <algorithm>
#include <climits>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET {

/// Vertices are numbered from 0.
using Vertex = int;

/// A directed edge. Its id is its position in the graph's list, which tells parallel edges apart.
struct Edge {
  Index id = 0;
  Vertex source = 0;
  Vertex target = 0;

  bool operator==(const Edge&) const = default;
};

/// The axes of a grid whose opposite borders are joined: `true` for all, or a flag for each.
struct Periodic {
  Periodic(bool all = false) : flags{all} {}  // NOLINT(google-explicit-constructor)
  Periodic(std::initializer_list<bool> each) : flags(each) {}

  bool on(int axis) const { return flags[flags.size() == 1 ? 0 : axis]; }

  std::vector<bool> flags;
};

struct GridOptions {
  /// Neighbours across edges and corners too: eight instead of four in a plane.
  bool diagonals = false;
  Periodic periodic{};
};

/// Vertices laid out in row-major order.
struct Grid {
  std::vector<int> extents;
  GridOptions options;

  int rank() const { return static_cast<int>(extents.size()); }

  int coordinate(Vertex v, int axis) const {
    for (int later = rank() - 1; later > axis; --later) v /= extents[later];
    return v % extents[axis];
  }

  /// A side of a vertex is a number in base 3 with a digit for each axis, one more than its step.
  /// In a plane, 1 is up and 5 is right. The opposite of `side` is `sides() - 1 - side`.
  int sides() const { return weight(-1); }
  int step(int side, int axis) const { return side / weight(axis) % 3 - 1; }

  /// Calls `visit(neighbour, side)` for each side of `v` that has a neighbour, in rising order.
  template <class Visit>
  void for_each_neighbour(Vertex v, Visit visit) const {
    for (int side = 0; side < sides(); ++side) {
      Index other = 0;
      int moved = 0;
      bool inside = true;
      for (int axis = 0; axis < rank(); ++axis) {
        const Index extent = extents[axis], at = Index{coordinate(v, axis)} + step(side, axis);
        inside &= options.periodic.on(axis) || (at >= 0 && at < extent);
        other = other * extent + (at + extent) % extent;
        moved += step(side, axis) != 0 ? 1 : 0;
      }
      if (inside && (moved == 1 || (moved > 1 && options.diagonals)))
        visit(static_cast<Vertex>(other), side);
    }
  }

 private:
  int weight(int axis) const { return axis + 1 < rank() ? 3 * weight(axis + 1) : 1; }
};

/// A directed graph, which may have loops and parallel edges.
class Graph {
 public:
  using EdgeList = std::vector<std::pair<Vertex, Vertex>>;

  /// Edges are (source, target) pairs.
  Graph(Index vertices, const EdgeList& edges, std::optional<Grid> grid = {})
      : size_(checked_size(vertices)), grid_(grid) {
    edges_.reserve(edges.size());
    for (const auto& [source, target] : edges) {
      edges_.push_back({std::ssize(edges_), checked("Graph", source), checked("Graph", target)});
    }
    out_ = grouped_by(&Edge::source);
    in_ = grouped_by(&Edge::target);
  }

  /// The number of vertices.
  int size() const { return size_; }

  /// These three list edges in the order of their ids.
  std::span<const Edge> edges() const { return edges_; }
  std::span<const Edge> out_edges(Vertex v) const { return out_.of(checked("out_edges", v)); }
  std::span<const Edge> in_edges(Vertex v) const { return in_.of(checked("in_edges", v)); }

  /// The vertices that share an edge with `v` in either direction, each once, in ascending order.
  std::vector<Vertex> neighbours(Vertex v) const {
    std::vector<Vertex> found;
    for (const Edge& edge : out_edges(checked("neighbours", v))) found.push_back(edge.target);
    for (const Edge& edge : in_edges(v)) found.push_back(edge.source);
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  /// The first edge from `source` to `target`. Throws `IndexError` if there is none.
  Edge edge(Vertex source, Vertex target) const {
    for (const Edge& out : out_edges(checked("edge", source))) {
      if (out.target == target) return out;
    }
    detail::fail<IndexError>("edge: none leads from vertex ", source, " to vertex ", target);
  }

  /// The layout, if `pattern::grid` made this graph.
  const std::optional<Grid>& grid() const { return grid_; }

  /// Returns `v`, or throws `IndexError` in the name of `operation`.
  Vertex checked(const char* operation, Vertex v) const {
    if (v >= 0 && v < size_) return v;
    detail::fail<IndexError>(operation, ": vertex ", v, " is out of range for ", size_,
                             " vertices");
  }

  static int checked_size(Index vertices) {
    if (vertices >= 1 && vertices <= INT_MAX) return static_cast<int>(vertices);
    detail::fail<Error>("Graph: needs from 1 to ", INT_MAX, " vertices, but got ", vertices);
  }

 private:
  struct Groups {
    std::vector<std::size_t> starts;
    std::vector<Edge> edges;

    std::span<const Edge> of(Vertex v) const {
      return std::span(edges).subspan(starts[v], starts[v + 1] - starts[v]);
    }
  };

  Groups grouped_by(Vertex Edge::*end) const {
    Groups groups{std::vector<std::size_t>(size_ + std::size_t{1}), edges_};
    for (const Edge& edge : edges_) ++groups.starts[edge.*end];
    std::partial_sum(groups.starts.begin(), groups.starts.end(), groups.starts.begin());
    for (auto edge = edges_.rbegin(); edge != edges_.rend(); ++edge) {
      groups.edges[--groups.starts[*edge.*end]] = *edge;
    }
    return groups;
  }

  int size_;
  std::optional<Grid> grid_;
  std::vector<Edge> edges_;
  Groups out_;
  Groups in_;
};

}  // namespace weft::inline WEFT_TARGET
