#pragma once

#include <tensor/dist/transfer/group.hpp>
#include <tensor/dist/transfer/strip.hpp>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// A collective that moves boxes of tensors between peers without arithmetic. The opening exchange
/// tells everyone the shapes, and small operands ride in it. Then every peer works out the same
/// arrangement of what goes where, and the rest flows in chunks.
class Mover final : public TensorCollective {
 public:
  static constexpr int everyone = -1;

  /// Calls `open` for every output and `move` for every box, whether or not they concern this peer.
  using Arrangement = std::function<void(Mover&)>;

  /// `extents` are where a scatter cuts. The root tells the others, along with its shape.
  Mover(const Group& group, const Call& call, Arrangement arrange, std::vector<Index> extents = {})
      : TensorCollective(group, call), arrange_(std::move(arrange)), extents_(std::move(extents)) {}

  /// Whether the operand of this part is used.
  bool uses(int part) const { return !call_.is_from_root || part == *call_.root; }

  void bind(const Contribution& operand, Output& output) {
    operand_ = operand;
    writer_.emplace(output, workspace);
  }

  Routine run() override {
    attempt([&] { ballot_ = own_ballot(); });
    co_await exchange(ballot_);
    const bool may_be_refused = read_ballots();
    if (may_be_refused) {
      attempt([&] { arrange_all(); });
      co_await check();
    } else {
      arrange_all();
    }
    if (flows_) attempt([&] { deliver_what_came(); });
    step_ = chunk_elements();
    for (Index round = 0; round * step_ < longest_; ++round) {
      const Index first = round * step_;
      if (round > 0 && round % tuning::moves_between_checks == 0) co_await check();
      send_chunks(first);
      for (const auto& [peer, route] : incoming_) {
        if (first < route.strip.size())
          take_chunk(route, stretch_of(route, first), co_await NextMessage(cal_, peer));
      }
    }
    if (flows_) co_await check();
    if (!flows_) deliver_what_came();
    writer_->commit();
  }

  std::span<const Index> shape_of(int part) const { return offers_[part].shape; }
  std::span<const Index> extents_of(int part) const { return offers_[part].extents; }

  /// Gives a slot of the output on `peer`, or on `everyone`, its shape.
  void open(int peer, int slot, std::span<const Index> shape) {
    if (peer == everyone || peer == cal_.rank())
      locally([&] { writer_->open(name(), slot, shape); });
  }

  /// Moves `box` of a part's operand to a slot of the output on `peer`, or on `everyone`.
  void move(int part, const Box& box, int peer, int slot, Index shift) {
    const int host = placement_.hosts[part];
    const int rank = cal_.rank();
    const Shipment shipment{box, placement_.slots[part], slot, call_.axis.value_or(0), shift};
    const bool mine = peer == everyone || peer == rank;
    if (box.size() == 0) return;
    if (offers_[part].values != nullptr) {
      if (mine) arrived_.emplace_back(part, shipment);
      return;
    }
    longest_ = std::max(longest_, lengths_[{host, peer}] += box.size());
    if (host != rank && !mine) return;
    const auto [from, to] = neighbours(host, peer);
    Route& route = host == rank ? outgoing_[peer] : incoming_[from];
    route.strip.add(shipment);
    route.to = to;
    route.is_kept = mine;
  }

 private:
  /// What the ballots say of one part. It has `values` if those rode in the exchange.
  struct Offer {
    std::span<const Index> shape;
    std::span<const Index> extents;
    const std::byte* values = nullptr;
  };

  /// What passes through this peer from one sender: to whom it goes on, and whether it is for us.
  struct Route {
    Strip strip;
    std::vector<int> to;
    bool is_kept = false;
  };

  Index element_bytes() const { return operand_.type.element->size; }
  /// A lone peer sends nothing, and writes straight to a tensor, so it needs no chunks.
  Index chunk_elements() const {
    if (longest_ == 0 || (cal_.size() == 1 && writer_->is_resizable())) return longest_;
    return std::max<Index>(1, chunk_bytes_for(longest_ * element_bytes()) / element_bytes());
  }
  Index padded_bytes(Index elements) const {
    return round_up(elements * element_bytes(), sizeof(Index));
  }

  void describe(Terms& terms) const override {
    TensorCollective::describe(terms);
    describe_type(terms, operand_.type);
  }

  /// Whom this peer gets a route's chunks from, and whom it sends them to. One source reaches
  /// everyone down a binary tree. If all peers are sources, each is as busy as the others, so
  /// they send directly.
  std::pair<int, std::vector<int>> neighbours(int host, int peer) const {
    const int size = cal_.size();
    const int distance = (cal_.rank() - host + size) % size;
    std::vector<int> to;
    if (peer != everyone) {
      if (distance == 0 && peer != host) to.push_back(peer);
      return {host, to};
    }
    const Index fan = call_.is_from_root ? 2 : size;
    for (Index next = fan * distance + 1; next <= fan * (distance + 1) && next < size; ++next) {
      to.push_back(static_cast<int>((host + next) % size));
    }
    return {static_cast<int>((host + (distance - 1) / fan) % size), to};
  }

  /// For each peer: whether its output may refuse a shape, and whether values follow. Then for
  /// each part that it gives: the shape, the count of extents, the extents, and perhaps the values.
  Message own_ballot() {
    Index numbers = 2;
    Index values = 0;
    for (const Plan* part : operand_.plans) {
      if (part == nullptr) continue;
      check_shape(name(), part->shape(), element_bytes());
      numbers += part->rank() + 1 + std::ssize(extents_);
      values = add_extents(name(), values, padded_bytes(part->size()));
    }
    const Index givers = call_.is_from_root ? 1 : cal_.size();
    const bool rides =
        values <= std::min(cal_.chunk_bytes(), std::max(tuning::least_riding_share,
                                                        tuning::riding_values_bytes / givers));
    Message ballot = new_ballot(numbers * sizeof(Index) + (rides ? values : 0));
    MessageWriter out{ballot.data() + body_offset};
    out.put(Index{writer_->is_resizable() ? 0 : 1});
    out.put(Index{rides ? 1 : 0});
    for (Plan* part : operand_.plans) {
      if (part == nullptr) continue;
      out.put(part->shape().data(), part->shape().size_bytes());
      out.put(Index{std::ssize(extents_)});
      out.put(extents_.data(), extents_.size() * sizeof(Index));
      if (!rides || part->size() == 0) continue;
      std::byte* room = out.skip(padded_bytes(part->size()));
      place_at(room, Stretch{0, part->size()}.read(&part, room, workspace),
               part->size() * element_bytes());
    }
    return ballot;
  }

  bool read_ballots() {
    MessageReader in(ballot_, body_offset);
    const auto numbers = [&](std::size_t count) {
      return std::span(reinterpret_cast<const Index*>(in.skip(count * sizeof(Index))), count);
    };
    offers_ = workspace.array<Offer>(placement_.parts());
    bool may_be_refused = false;
    for (const std::vector<int>& parts : placement_.parts_of_peer) {
      may_be_refused |= in.get<Index>() != 0;
      const bool rides = in.get<Index>() != 0;
      flows_ |= !rides;
      for (const int part : parts) {
        if (!uses(part)) continue;
        Offer& offer = offers_[part];
        offer.shape = numbers(operand_.type.rank);
        offer.extents = numbers(in.get<Index>());
        offer.values = rides ? in.skip(padded_bytes(product(offer.shape))) : nullptr;
      }
    }
    return may_be_refused;
  }

  /// Work that may run out of memory on this peer alone. If chunks follow, the peer keeps in step
  /// with them, and the check at their end tells the others.
  void locally(FunctionRef<void()> work) { flows_ ? attempt(work) : work(); }

  void arrange_all() {
    arrange_(*this);
    if (outgoing_.empty()) return;
    locally([&] { writer_->protect(operand_, false); });
    for (const Plan* part : operand_.plans)
      is_computed_ |= part != nullptr && dense_data(*part) == nullptr;
  }

  void deliver_what_came() {
    for (const auto& [part, shipment] : arrived_) {
      const Strided values = Strided::dense(bytes_at(offers_[part].values), *operand_.type.element,
                                            Box(shape_of(part)));
      writer_->write(shipment, shipment.box, MemoryPlan(shape_of(part), values), workspace);
    }
  }

  Stretch stretch_of(const Route& route, Index first) const {
    return {first, std::min(step_, route.strip.size() - first), &route.strip};
  }

  void send_chunks(Index first) {
    const double work = work_of(operand_.plans);
    // What stays here goes last, so that the others have something to do meanwhile.
    const Route* local = nullptr;
    for (const auto& [peer, route] : outgoing_) {
      const Stretch stretch = stretch_of(route, first);
      if (stretch.count > 0 && route.to.empty()) local = &route;
      if (stretch.count > 0 && !route.to.empty()) take_chunk(route, stretch, pack(stretch, work));
    }
    if (local == nullptr) return;
    const auto keep = [&](const Stretch& piece, Index /*at*/, Scratch& scratch) {
      piece.for_each(nullptr, [&](const Shipment& shipment, const Box& box, Index) {
        writer_->write(shipment, box, *operand_.plans[shipment.from_slot], scratch);
      });
    };
    attempt([&] {
      in_pieces(stretch_of(*local, first), element_bytes(), writer_->shared_work(work), keep);
    });
  }

  Message pack(const Stretch& stretch, double work) {
    const Index size = element_bytes();
    return make_chunk(stretch.count * size, [&](std::byte* chunk) {
      in_pieces(stretch, size, work, [&](const Stretch& piece, Index at, Scratch& scratch) {
        std::byte* const to = chunk + at * size;
        std::byte* const room = room_for(to, piece.count * size, is_computed_, scratch);
        place_at(to, piece.read(operand_.plans.data(), room, scratch), piece.count * size);
      });
    });
  }

  void take_chunk(const Route& route, const Stretch& stretch, const Message& chunk) {
    for (const int peer : route.to) cal_.send(peer, Channel::collectives, chunk);
    if (route.is_kept)
      write_chunk(*writer_, stretch, *operand_.type.element, chunk, route.strip.size());
  }

  Arrangement arrange_;
  std::vector<Index> extents_;
  Contribution operand_{{"", nullptr, 0}, {}};
  std::optional<Writer> writer_;
  std::span<Offer> offers_;
  std::vector<std::pair<int, Shipment>> arrived_;
  std::map<int, Route> outgoing_;
  std::map<int, Route> incoming_;
  std::map<std::pair<int, int>, Index> lengths_;
  /// The elements of the longest route, and of one chunk.
  Index longest_ = 0, step_ = 0;
  /// Whether some operand did not ride in the exchange.
  bool flows_ = false;
  bool is_computed_ = false;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
