#pragma once

#include <tensor/dist/cal/agree.hpp>
#include <tensor/dist/graph/graph.hpp>
#include <tensor/dist/graph/mappings.hpp>

#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET {
namespace detail::dist {

/// Data that follows its vertices when a cage is remapped.
class Resident {
 public:
  /// Collective. Fetches the parts that `next` brings here, and keeps the present ones.
  virtual void fetch(const Placement& next) = 0;
  /// Switches to `next`, or forgets what was fetched if it is null.
  virtual void settle(const Placement* next) noexcept = 0;

  /// The line of the program that made the data.
  int line = 0;

 protected:
  ~Resident() = default;
};

struct CageState {
  /// The mailbox opens before the peers agree on the cage, since one may send as soon as they have.
  CageState(Cal& peer, Graph given) : cal(peer), graph(std::move(given)) {}
  CageState(const CageState&) = delete;
  ~CageState() {
    post->mailboxes.erase(id);
    post->has_dead_letters = true;
  }

  Cal& cal;
  Graph graph;
  Index id = cal.state().cages_made;
  std::shared_ptr<PostOffice> post = cal.state().post;
  Mailbox& mailbox = post->mailboxes[id];
  std::shared_ptr<const Placement> placement;
  std::vector<Resident*> residents;
  /// For the vertices that have called `receive_any`, the other peers that can send to them.
  std::map<Vertex, std::vector<int>> senders;
  /// Edge messages that this peer has sent, less those that it has received.
  Index unreceived = 0;
};

/// Collective. Applies a mapping, once the peers have agreed on the outcome and can all move.
inline std::shared_ptr<const Placement> place(Word name, const CageState& cage,
                                              const Mapping& mapping) {
  /// `lines` and `order` hash the lines that made a peer's residents; only `order` follows theirs.
  struct Readiness {
    Index unreceived;
    std::uint64_t lines = 0;
    std::uint64_t order = 0;
  };
  Cal& cal = cage.cal;
  std::shared_ptr<const Placement> placement;
  const auto describe = [&](Terms& terms) {
    std::vector<Vertex> ends;
    for (const Edge& edge : cage.graph.edges()) ends.insert(ends.end(), {edge.source, edge.target});
    terms.add(" for cage ", cage.id);
    terms.add(" of ", cage.graph.size());
    terms.add_hash(" vertices, with edges that hash to ", ends);
    terms.add_hash(", a mapping that hashes to ", placement->hosts);
    terms.add(" and a Sharded count of ", std::ssize(cage.residents));
  };
  const auto peers = agree<Readiness>(cal, name, describe, [&](std::vector<Readiness>& own) {
    if (cage.mailbox.open_claims() > 0)
      fail<CommError>(name.text, ": peer ", cal.rank(), " has a receive open; wait for it first");
    placement =
        std::make_shared<Placement>(mapping(cage.graph, cal.size()), cal.size(), cal.rank());
    own.push_back({cage.unreceived});
    for (const Resident* resident : cage.residents) {
      own[0].lines += hash_step(1, resident->line);
      own[0].order = hash_step(own[0].order + 1, resident->line);
    }
  });
  Index unreceived = 0;
  std::map<std::uint64_t, std::uint64_t> orders;
  for (const Readiness& peer : peers) {
    unreceived += peer.unreceived;
    if (orders.emplace(peer.lines, peer.order).first->second == peer.order) continue;
    fail<CommError>(name.text, ": the peers have made their Sharded objects in different orders");
  }
  if (unreceived == 0) return placement;
  fail<CommError>(name.text, ": edge sends and receives differ by ", unreceived,
                  "; finish them first");
}

}  // namespace detail::dist

/// A graph laid over the peers of a `Cal`; a peer hosts any number of its vertices, or none.
/// A copy is the same cage.
class Cage {
 public:
  /// Collective: every peer gives the same graph and mapping, or all get an error.
  Cage(Cal& cal, Graph graph, const Mapping& mapping = mapping::blocks())
      : state_(std::make_shared<detail::dist::CageState>(cal, std::move(graph))) {
    state_->placement = detail::dist::place("Cage", *state_, mapping);
    ++cal.state().cages_made;
  }

  Cal& cal() const { return state_->cal; }
  const Graph& graph() const { return state_->graph; }

  /// The number of vertices.
  int size() const { return graph().size(); }

  /// This peer's vertices, in ascending order. Valid until the next `remap`.
  const std::vector<Vertex>& hosted() const { return vertices_of(cal().rank()); }

  const std::vector<Vertex>& vertices_of(int peer) const {
    if (peer >= 0 && peer < cal().size()) return state_->placement->parts_of_peer[peer];
    detail::fail<IndexError>("vertices_of: peer ", peer, " is out of range for ", cal().size(),
                             " peers");
  }

  int host(Vertex v) const { return state_->placement->hosts[graph().checked("host", v)]; }
  bool hosts(Vertex v) const { return host(v) == cal().rank(); }

  std::span<const Edge> out_edges(Vertex v) const { return graph().out_edges(v); }
  std::span<const Edge> in_edges(Vertex v) const { return graph().in_edges(v); }
  std::vector<Vertex> neighbours(Vertex v) const { return graph().neighbours(v); }
  Edge edge(Vertex source, Vertex target) const { return graph().edge(source, target); }

  /// Collective. Moves the vertices to new hosts, and with them the data of every `Sharded` on this
  /// cage; each peer must have made those in the same order. If it throws, nothing has moved.
  void remap(const Mapping& mapping) {
    auto next = detail::dist::place("remap", *state_, mapping);
    try {
      for (auto* resident : state_->residents) resident->fetch(*next);
    } catch (...) {
      for (auto* resident : state_->residents) resident->settle(nullptr);
      throw;
    }
    for (auto* resident : state_->residents) resident->settle(next.get());
    state_->placement = std::move(next);
    state_->senders.clear();
  }

  /// The position of `v` in `hosted()`. Throws `IndexError` in the name of `operation` if absent.
  int slot(const char* operation, Vertex v) const {
    if (hosts(graph().checked(operation, v))) return state_->placement->slots[v];
    detail::fail<IndexError>(operation, ": vertex ", v, " is hosted by peer ", host(v),
                             ", not by peer ", cal().rank());
  }

  detail::dist::CageState& state() const { return *state_; }

 private:
  std::shared_ptr<detail::dist::CageState> state_;
};

/// Returns once every peer has called it.
inline void barrier(const Cage& cage) { barrier(cage.cal()); }
inline Event barrier(const Cage& cage, Nonblocking) { return barrier(cage.cal(), nonblocking); }

}  // namespace weft::inline WEFT_TARGET
