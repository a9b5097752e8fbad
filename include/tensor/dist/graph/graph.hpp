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

struct GridOptions {
  /// Eight neighbours instead of four.
  bool diagonals = false;
  /// Opposite borders are joined.
  bool periodic = false;
};

/// Vertices laid out row by row.
struct Grid {
  int rows = 0;
  int columns = 0;
  GridOptions options;

  int row(Vertex v) const { return v / columns; }
  int column(Vertex v) const { return v % columns; }

  /// Calls `visit(neighbour, down, right)` for each step of -1, 0 or 1 that leads from `v` to a
  /// neighbour, in row-major order.
  template <class Visit>
  void for_each_neighbour(Vertex v, Visit visit) const {
    for (int step = 0; step < 9; ++step) {
      const int down = step / 3 - 1;
      const int right = step % 3 - 1;
      if (step == 4 || (down != 0 && right != 0 && !options.diagonals)) continue;
      const Index r = row(v) + down;
      const Index c = column(v) + right;
      if (!options.periodic && (r < 0 || r == rows || c < 0 || c == columns)) continue;
      visit(static_cast<Vertex>((r + rows) % rows * columns + (c + columns) % columns), down,
            right);
    }
  }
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
