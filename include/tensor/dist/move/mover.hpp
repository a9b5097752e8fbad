#pragma once

#include <tensor/dist/transfer/group.hpp>
#include <tensor/dist/transfer/strip.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace weft::detail::dist {

/// A collective that moves boxes of tensors between peers without arithmetic. The opening exchange
/// tells everyone the shapes, and small operands ride in it. The rest flows in chunks.
class Movement : public TensorCollective {
 public:
  using TensorCollective::TensorCollective;

  /// Whether the operand of this part is used.
  bool uses(int part) const { return !call_.root || is_to_root() || part == *call_.root; }

  void bind(const Operand& operand, Output& output) {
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
    if (longest_ > 0) attempt([&] { deliver_what_came(); });
    for (Index round = 0; round * chunk_elements() < longest_; ++round) {
      const Index first = round * chunk_elements();
      if (round > 0 && round % rounds_between_checks == 0) co_await check();
      send_chunks(first);
      for (const auto& [peer, route] : incoming_) {
        if (first < route.strip.size()) take_chunk(route, first, co_await NextMessage(cal_, peer));
      }
    }
    if (longest_ > 0) co_await check();
    if (longest_ == 0) deliver_what_came();
    writer_->commit();
  }

 protected:
  static constexpr int everyone = -1;

  /// Opens the output and calls `move` for every piece, whether or not it concerns this peer.
  virtual void arrange() = 0;
  virtual bool is_to_root() const { return false; }

  /// Numbers that `arrange` needs from this part besides its shape.
  virtual std::span<const Index> notes() const { return {}; }

  std::span<const Index> shape_of(int part) const { return offers_[part].shape; }
  std::span<const Index> notes_of(int part) const { return offers_[part].notes; }
  Writer& writer() { return *writer_; }

  /// Moves `box` of a part's operand to a slot of the output on `peer`, or on `everyone`.
  void move(int part, const Box& box, int peer, int slot, Index shift) {
    const int host = placement_.hosts[part];
    const int rank = cal_.rank();
    const Piece piece{box, placement_.slots[part], slot, shift};
    const bool mine = peer == everyone || peer == rank;
    if (box.size() == 0) return;
    if (offers_[part].values != nullptr) {
      if (mine) arrived_.emplace_back(part, piece);
      return;
    }
    longest_ = std::max(longest_, lengths_[{host, peer}] += box.size());
    if (host != rank && !mine) return;
    const auto [from, to] = neighbours(host, peer);
    Route& route = host == rank ? outgoing_[peer] : incoming_[from];
    route.strip.add(piece);
    route.to = to;
    route.is_kept = mine;
  }

 private:
  struct Offer {
    std::span<const Index> shape;
    std::span<const Index> notes;
    const std::byte* values = nullptr;
  };

  struct Route {
    Strip strip;
    std::vector<int> to;
    bool is_kept = false;
  };

  Index element_bytes() const { return operand_.type.element->size; }
  Index chunk_elements() const { return std::max<Index>(1, cal_.chunk_bytes() / element_bytes()); }
  Index padded_bytes(Index elements) const {
    return round_up(elements * element_bytes(), sizeof(Index));
  }

  void describe(Terms& terms) const override {
    TensorCollective::describe(terms);
    describe_type(terms, operand_.type);
  }

  /// Whom this peer gets a route's chunks from, and whom it sends them to. One source reaches
  /// everyone down a binary tree; many sources are each other's load, and send directly.
  std::pair<int, std::vector<int>> neighbours(int host, int peer) const {
    const int size = cal_.size();
    const int distance = (cal_.rank() - host + size) % size;
    std::vector<int> to;
    if (peer != everyone) {
      if (distance == 0 && peer != host) to.push_back(peer);
      return {host, to};
    }
    const Index fan = call_.root ? 2 : size;
    for (Index next = fan * distance + 1; next <= fan * (distance + 1) && next < size; ++next) {
      to.push_back(static_cast<int>((host + next) % size));
    }
    return {static_cast<int>((host + (distance - 1) / fan) % size), to};
  }

  /// For each peer: whether its output may refuse a shape, and whether values follow. Then for
  /// each part that it gives: the shape, the count of notes, the notes, and perhaps the values.
  Message own_ballot() {
    Index numbers = 2;
    Index values = 0;
    for (const Plan* part : operand_.parts) {
      if (part == nullptr) continue;
      check_shape(name(), part->shape(), element_bytes());
      numbers += part->rank() + 1 + std::ssize(notes());
      values = add_extents(name(), values, padded_bytes(part->size()));
    }
    const Index givers = call_.root && !is_to_root() ? 1 : cal_.size();
    const bool rides = values <= std::min(cal_.chunk_bytes(), std::max<Index>(256, 8192 / givers));
    Message ballot = new_ballot(numbers * sizeof(Index) + (rides ? values : 0));
    MessageWriter out{ballot.data() + body_offset};
    out.put(Index{rides && writer_->is_resizable() ? 0 : 1});
    out.put(Index{rides ? 1 : 0});
    for (const Plan* part : operand_.parts) {
      if (part == nullptr) continue;
      out.put(part->shape().data(), part->shape().size_bytes());
      out.put(Index{std::ssize(notes())});
      out.put(notes().data(), notes().size_bytes());
      if (rides) read_whole(*part, out.skip(padded_bytes(part->size())), workspace);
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
      for (const int part : parts) {
        if (!uses(part)) continue;
        Offer& offer = offers_[part];
        offer.shape = numbers(operand_.type.rank);
        offer.notes = numbers(in.get<Index>());
        offer.values = rides ? in.skip(padded_bytes(product(offer.shape))) : nullptr;
      }
    }
    return may_be_refused;
  }

  void arrange_all() {
    arrange();
    if (outgoing_.empty()) return;
    writer_->protect(operand_, false);
    for (const Plan* part : operand_.parts)
      is_computed_ |= part != nullptr && dense_data(*part) == nullptr;
  }

  Box destination(const Piece& piece, const Box& part) const {
    return call_.axis ? part.shifted(*call_.axis, piece.shift) : part;
  }

  void deliver_what_came() {
    for (const auto& [part, piece] : arrived_) {
      const MemoryPlan values =
          dense_plan(shape_of(part), *operand_.type.element, offers_[part].values);
      writer_->write(piece.to_slot, destination(piece, piece.box), values, piece.box);
    }
  }

  void send_chunks(Index first) {
    // What stays here goes last, so that the others have something to do meanwhile.
    for (const bool stays : {false, true}) {
      for (const auto& [peer, route] : outgoing_) {
        if (first >= route.strip.size() || route.to.empty() != stays) continue;
        stays ? attempt([&, &own = route] { copy_chunk(own, first); })
              : take_chunk(route, first, read_chunk(route, first));
      }
    }
  }

  Index count_from(const Route& route, Index first) const {
    return std::min(chunk_elements(), route.strip.size() - first);
  }

  void copy_chunk(const Route& route, Index first) {
    route.strip.for_each(first, count_from(route, first),
                         [&](const Piece& piece, const Box& part, Index) {
                           writer_->write(piece.to_slot, destination(piece, part),
                                          *operand_.parts[piece.from_slot], part);
                         });
  }

  Message read_chunk(const Route& route, Index first) {
    const Index count = count_from(route, first);
    return make_chunk(count * element_bytes(), is_computed_, [&](std::byte* bytes) {
      route.strip.for_each(first, count, [&](const Piece& piece, const Box& part, Index at) {
        read_box(*operand_.parts[piece.from_slot], part, bytes + at * element_bytes(), workspace);
      });
    });
  }

  void take_chunk(const Route& route, Index first, const Message& chunk) {
    for (const int peer : route.to) cal_.send(peer, Channel::collectives, chunk);
    if (!route.is_kept || chunk.size() == 0) return;
    attempt([&] {
      route.strip.for_each(first, count_from(route, first),
                           [&](const Piece& piece, const Box& part, Index at) {
                             writer_->write(piece.to_slot, destination(piece, part),
                                            chunk.data() + at * element_bytes());
                           });
    });
  }

  Operand operand_{{"", nullptr, 0}, {}};
  std::optional<Writer> writer_;
  Message ballot_;
  std::span<Offer> offers_;
  std::vector<std::pair<int, Piece>> arrived_;
  std::map<int, Route> outgoing_;
  std::map<int, Route> incoming_;
  std::map<std::pair<int, int>, Index> lengths_;
  Index longest_ = 0;
  bool is_computed_ = false;
};

}  // namespace weft::detail::dist
