#pragma once

#include <tensor/dist/cal/collective.hpp>
#include <tensor/dist/graph/graph.hpp>
#include <tensor/dist/graph/mappings.hpp>

#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace weft {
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

/// Applies a mapping, and has the peers agree on the outcome.
class Mapper final : public Collective {
 public:
  Mapper(Word name, const CageState& cage, const Mapping& mapping)
      : Collective(cage.cal, name), cage_(cage) {
    attempt([&] {
      if (cage.mailbox.open_claims() > 0)
        fail<CommError>(name.text, ": peer ", cal_.rank(),
                        " has a receive open; wait for it first");
      placement =
          std::make_shared<Placement>(mapping(cage.graph, cal_.size()), cal_.size(), cal_.rank());
    });
    for (const Edge& edge : cage.graph.edges()) {
      edges_ = hash_step(hash_step(edges_ + 1, edge.source), edge.target);
    }
  }

  Routine run() override {
    Census own{cage_.unreceived};
    for (const Resident* resident : cage_.residents) {
      own.lines += hash_step(1, resident->line);
      own.order = hash_step(own.order + 1, resident->line);
    }
    Message ballot = new_ballot(sizeof own);
    MessageWriter{ballot.data() + body_offset}.put(own);
    co_await exchange(ballot);
    Index unreceived = 0;
    std::map<std::uint64_t, std::uint64_t> orders;
    for (MessageReader reader(ballot, body_offset); reader.more();) {
      const auto peer = reader.get<Census>();
      unreceived += peer.unreceived;
      if (orders.emplace(peer.lines, peer.order).first->second == peer.order) continue;
      fail<CommError>(name(), ": the peers have made their Sharded objects in different orders");
    }
    if (unreceived != 0) {
      fail<CommError>(name(), ": edge sends and receives differ by ", unreceived,
                      "; finish them first");
    }
  }

  std::shared_ptr<const Placement> placement;

 private:
  /// Two hashes of the lines that made a peer's residents; only the second follows their order.
  struct Census {
    Index unreceived;
    std::uint64_t lines = 0;
    std::uint64_t order = 0;
  };

  void describe(Terms& terms) const override {
    terms.add(" for cage ", cage_.id);
    terms.add(" of ", cage_.graph.size());
    terms.add(" vertices, with edges that hash to ", static_cast<Index>(edges_ >> 16));
    terms.add(", a mapping that hashes to ", static_cast<Index>(placement->fingerprint >> 16));
    terms.add(" and a Sharded count of ", std::ssize(cage_.residents));
  }

  const CageState& cage_;
  std::uint64_t edges_ = 0;
};

}  // namespace detail::dist

/// A graph laid over the peers of a `Cal`; a peer hosts any number of its vertices, or none.
/// A copy is the same cage.
class Cage {
 public:
  /// Collective: every peer gives the same graph and mapping, or all get an error.
  Cage(Cal& cal, Graph graph, const Mapping& mapping = mapping::blocks())
      : state_(std::make_shared<detail::dist::CageState>(cal, std::move(graph))) {
    state_->placement = agree_on("Cage", mapping);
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
    auto next = agree_on("remap", mapping);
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
  std::shared_ptr<const detail::dist::Placement> agree_on(detail::dist::Word name,
                                                          const Mapping& mapping) {
    detail::dist::Mapper mapper(name, *state_, mapping);
    mapper.run_to_end();
    return mapper.placement;
  }

  std::shared_ptr<detail::dist::CageState> state_;
};

/// Returns once every peer has called it.
inline void barrier(const Cage& cage) { barrier(cage.cal()); }
inline Event barrier(const Cage& cage, Nonblocking) { return barrier(cage.cal(), nonblocking); }

}  // namespace weft
