#pragma once

#include <tensor/dist/edges/parcel.hpp>
#include <tensor/dist/reduce/combiner.hpp>
#include <tensor/dist/transfer/group.hpp>

#include <algorithm>
#include <memory>
#include <set>
#include <span>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// Checks that the edge is the cage's, and that this peer hosts its `end`.
inline void check_edge(const char* operation, const Cage& cage, const Edge& edge,
                       Vertex Edge::*end) {
  const std::span<const Edge> edges = cage.graph().edges();
  if (edge.id < 0 || edge.id >= std::ssize(edges) || edges[edge.id] != edge) {
    fail<IndexError>(operation, ": the cage has no edge ", edge.id, " from vertex ", edge.source,
                     " to vertex ", edge.target);
  }
  cage.slot(operation, edge.*end);
}

/// Sends the plan that `make_plan` returns along `edges`. If that throws, so do their receives.
inline void send_along(const Cage& cage, std::span<const Edge> edges, const TensorType& type,
                       FunctionRef<Plan&(Workspace&)> make_plan) {
  std::exception_ptr error;
  const Message message = Parcel::or_failure(
      [&] {
        Workspace workspace;
        Plan& plan = make_plan(workspace);
        return Parcel::pack(cage.cal(), type, plan, plan.whole(), workspace);
      },
      error);
  for (const Edge& edge : edges)
    Parcel::post(cage, {edge.target, edge.id}, message, &edge != &edges.back());
  if (error) std::rethrow_exception(error);
}

/// The other peers that host the sources of the edges into `v`.
inline const std::vector<int>& senders_to(const Cage& cage, Vertex v) {
  const auto [known, is_new] = cage.state().senders.try_emplace(v);
  if (!is_new) return known->second;
  std::set<int> peers;
  for (const Edge& edge : cage.in_edges(v)) peers.insert(cage.host(edge.source));
  peers.erase(cage.cal().rank());
  return known->second = {peers.begin(), peers.end()};
}

/// Waits until some edge into `v` has a parcel, and returns the first that has.
inline Edge await_any_edge(const Cage& cage, Vertex v) {
  cage.slot("receive_any", v);
  Cal& cal = cage.cal();
  const auto is_ready = [&] { return cage.state().mailbox.ready_edge(v).has_value(); };
  const std::vector<int>& senders = senders_to(cage, v);
  if (senders.empty() && !is_ready()) {
    fail<CommError>("receive_any: nothing has been sent to vertex ", v,
                    ", and no other peer has an edge to it");
  }
  wait_until(cal, [&] {
    advance(cal);
    std::size_t finished = 0;
    for (const int peer : senders) {
      const Departure* gone = fetch_mail(cal, peer, is_ready);
      if (gone != nullptr && (gone->by_exception || ++finished == senders.size()))
        fail_for_departure(peer, *gone);
    }
    return is_ready();
  });
  return cage.graph().edges()[*cage.state().mailbox.ready_edge(v)];
}

/// Takes one parcel from each of some queues, and then makes something of them all. Its turn on
/// each queue is fixed at the start, so it has nothing to do until it is tested or waited for.
class Reception : public Operation {
 public:
  Reception(const char* name, const Cage& cage, const TensorType& type)
      : name_(name), cage_(cage), type_(type) {}
  ~Reception() override {
    for (auto each = expected_.rbegin(); each != expected_.rend(); ++each)
      cage_.state().mailbox.release(each->queue, each->claim, is_used_);
    if (is_used_) cage_.state().unreceived -= std::ssize(expected_);
    if (is_used_ && !done()) cage_.state().post->has_dead_letters = true;
  }

  void run_to_end() { complete(cage_.cal(), *this); }

  static Event start(std::unique_ptr<Reception> reception) {
    Cal& cal = reception->cage_.cal();
    return {cal, std::move(reception)};
  }

  Workspace workspace;

 protected:
  virtual void deliver(std::span<Plan*> parcels) = 0;

  void expect(Queue queue, Vertex source) {
    sources_.push_back(source);
    expected_.push_back({queue, cage_.state().mailbox.claim(queue)});
  }

  const char* name_;
  Cage cage_;
  TensorType type_;
  std::vector<Vertex> sources_;
  /// Whether the parcels end with this reception, rather than going to the next.
  bool is_used_ = false;

 private:
  struct Expected {
    Queue queue;
    Mailbox::Claim claim;
  };

  void check_can_end() const override {
    for (std::size_t i = 0; i < expected_.size(); ++i) {
      if (expected_[i].claim->message || !cage_.hosts(sources_[i])) continue;
      fail<CommError>(name_, ": vertex ", sources_[i],
                      " is on this peer and has not sent to vertex ", expected_[i].queue.target,
                      ", so the wait could never end");
    }
  }

  bool step() override {
    for (; arrived_ < expected_.size(); ++arrived_) {
      const int peer = cage_.host(sources_[arrived_]);
      const auto has_come = [&] { return static_cast<bool>(expected_[arrived_].claim->message); };
      if (const Departure* gone = fetch_mail(cage_.cal(), peer, has_come))
        fail_for_departure(peer, *gone);
      if (!has_come()) return false;
    }
    return true;
  }

  void finish() override {
    is_used_ = true;
    const std::span<Plan*> parcels = workspace.array<Plan*>(expected_.size());
    for (std::size_t i = 0; i < parcels.size(); ++i)
      parcels[i] = &Parcel::open(name_, expected_[i].claim->message, sources_[i], type_, workspace);
    deliver(parcels);
  }

  std::vector<Expected> expected_;
  std::size_t arrived_ = 0;
};

/// Receives on some edges that end at hosted vertices. It joins their parcels along an axis or,
/// given a combiner, merges them along the fixed tree.
class EdgeReception final : public Reception {
 public:
  using Reception::Reception;

  void bind(std::span<const Edge> edges, Output& output, int axis,
            const Combiner* combiner = nullptr) {
    output_ = &output;
    axis_ = axis;
    combiner_ = combiner;
    for (const Edge& edge : edges) expect({edge.target, edge.id}, edge.source);
  }

 private:
  void deliver(std::span<Plan*> parcels) override {
    combiner_ == nullptr ? join(parcels) : merge(parcels);
    output_->commit();
  }

  void join(std::span<Plan*> parcels) {
    const Box whole = joined_shape(name_, axis_, static_cast<int>(parcels.size()),
                                   [&](int i) { return parcels[i]->shape(); });
    const Plan& all = concat_plan(whole.shape(), axis_, parcels, workspace);
    const Plan& target = output_->open(name_, 0, whole.shape(), workspace);
    if (whole.size() > 0) transfer(all, target, whole, workspace);
  }

  void merge(std::span<Plan*> parcels) {
    Writer writer(*output_, workspace);
    writer.open(name_, 0, equal_shape(name_, parcels, "vertex ", sources_));
    const ErasedElement& result = *combiner_->traits.result;
    const Subtree all{0, std::ssize(parcels)};
    const Index step =
        std::max<Index>(1, cage_.cal().chunk_bytes() / combiner_->traits.state_bytes);
    for (Index first = 0; first < parcels[0]->size(); first += step) {
      const Scratch::Scope scope(workspace);
      const Stretch stretch{first, std::min(step, parcels[0]->size() - first)};
      const std::byte* states =
          combiner_->merge_slots(parcels, sources_, all, stretch,
                                 workspace.take(combiner_->bytes(stretch.count)), workspace);
      std::byte* room = workspace.take(stretch.count * result.size);
      writer.write(stretch, result, combiner_->finish(room, states, stretch.count, all.count),
                   workspace);
    }
  }

  Output* output_ = nullptr;
  int axis_ = 0;
  const Combiner* combiner_ = nullptr;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
