#pragma once

#include <tensor/dist/global/peers.hpp>
#include <tensor/dist/global/reach.hpp>

#include <map>

namespace weft::inline WEFT_TARGET::detail::global {

/// Refuses to bring `bytes` to this peer if they are out of proportion to its part.
inline void check_room(const Peers& peers, Index bytes) {
  if (peers.cal.size() == 1 ||
      bytes <= tuning::fetched_bytes + tuning::fetched_shares * peers.share)
    return;
  fail<Error>("this statement would bring ", bytes, " bytes to peer ", peers.cal.rank(),
              ", whose share of the operands is ", peers.share,
              "; cut them another way, or assign one to a Tensor first");
}

/// The one exchange that brings each peer what its part of a job reads. Nobody asks: the holder and
/// the worker list the same boxes in the same order, and they travel in one letter.
class Fetch {
 public:
  explicit Fetch(Peers& peers) : peers_(peers), rank_(peers.cal.rank()) {}

  /// Notes that `worker` computes `box` of a job. That may be left out if it is another peer and
  /// reads nothing that is here.
  void add(Needs needs, const Box& box, int worker) {
    if (peers_.cal.size() == 1) return;
    needs(box, [&](const Plan& source, const Box& wanted) {
      if (PartPlan* part = PartPlan::of(source)) add_view(*part, wanted, worker);
    });
  }

  bool is_empty() const { return to_.empty() && from_.empty(); }

  /// Runs the round, after which the views have their pieces for as long as this lives.
  template <class... Vote>
  Peers::Outcome run(const Vote&... vote) {
    Index sent = 0, received = 0;
    std::vector<Letter> outgoing;
    for (auto& [peer, link] : from_)
      received += lay_out(link, incoming_.emplace_back(Letter{peer}));
    check_room(peers_, received);
    for (auto& [peer, link] : to_) {
      Letter& letter = outgoing.emplace_back(Letter{peer});
      const Index bytes = lay_out(link, letter);
      sent += bytes;
      if (peers_.log == nullptr) pack(link, letter.message = peers_.cal.allocate(bytes));
    }
    Peers::Outcome outcome = peers_.round(outgoing, incoming_, vote...);
    if (peers_.log != nullptr) {
      *peers_.log += is_empty() ? "moves nothing\n"
                                : message("receives ", received, " bytes in ", from_.size(),
                                          " messages, and sends ", sent, " in ", to_.size(), "\n");
      return outcome;
    }
    for (auto letter = incoming_.begin(); const auto& each : from_)
      unpack(each.second, (letter++)->message);
    return outcome;
  }

 private:
  /// A box of a cell. One that a view would leave mostly unread is a box of that `view` instead.
  struct Parcel {
    const Array* array;
    Index cell;
    const PartPlan* view;
    Box box;
    Index place = 0;
  };
  struct Use {
    PartPlan* part;
    Box box;
    std::size_t parcel;
  };
  /// What goes one way between this peer and another.
  struct Link {
    std::vector<Parcel> parcels;
    std::vector<Use> uses;
  };

  void add_view(PartPlan& part, const Box& box, int worker) {
    const Array& array = part.array;
    if (worker == rank_ && part.slab_around(box) != nullptr) return;
    const Box all = part.hull(box);
    if (worker != rank_ && !array.has_part_of(all)) return;
    if (const Loan seam = part.seam_in(box, all); seam.has_cut()) {
      add_view(part, seam.before(box), worker);
      return add_view(part, seam.after(box), worker);
    }
    const Index cell = array.cell_at(all);
    Link& link = worker == rank_ ? from_[array.hosts[cell]] : to_[worker];
    const bool sparse = all.size() > box.size();
    const std::size_t parcel =
        place_in(link, {&array, cell, sparse ? &part : nullptr, sparse ? box : all});
    if (worker == rank_) link.uses.push_back({&part, box, parcel});
  }

  /// Joins a recent parcel if that sends no more: the nine points of a stencil share one halo row.
  static std::size_t place_in(Link& link, const Parcel& added) {
    constexpr std::size_t recent = tuning::recent_parcels;
    const std::size_t count = link.parcels.size();
    for (std::size_t i = count - std::min(count, recent); added.view == nullptr && i < count; ++i) {
      Parcel& old = link.parcels[i];
      if (old.array != added.array || old.cell != added.cell || old.view != nullptr) continue;
      const Box both = around(old.box, added.box);
      if (both.size() > old.box.size() + added.box.size()) continue;
      old.box = both;
      return i;
    }
    link.parcels.push_back(added);
    return count;
  }

  static Index lay_out(Link& link, Letter& letter) {
    Index bytes = 0;
    for (Parcel& parcel : link.parcels) {
      parcel.place = round_up(bytes, 16);
      bytes = parcel.place + parcel.box.size() * parcel.array->element->size;
      letter.digest = dist::hash_step(letter.digest + parcel.array->address, bytes);
      for (const int axis : Below(parcel.box.rank))
        letter.digest = dist::hash_step(letter.digest, parcel.box.offset[axis]);
    }
    return bytes;
  }

  static Strided memory_of(const Parcel& parcel, Message& letter) {
    return Strided::dense(letter.data() + parcel.place, *parcel.array->element, parcel.box);
  }

  static void pack(const Link& link, Message& letter) {
    for (const Parcel& parcel : link.parcels) {
      const PartPlan* view = parcel.view;
      const Slab& slab =
          view != nullptr ? *view->slab_around(parcel.box) : *parcel.array->slab_around(parcel.box);
      copy(parcel.box, memory_of(parcel, letter),
           view != nullptr ? view->view(slab.memory, slab.box, parcel.box)
                           : slab.memory.within(slab.box, parcel.box));
    }
  }

  void unpack(const Link& link, Message& letter) {
    for (const auto& [part, box, number] : link.uses) {
      const Parcel& parcel = link.parcels[number];
      const Strided memory = memory_of(parcel, letter);
      part->fetched = &peers_.scratch.make<PartPlan::Piece>(PartPlan::Piece{
          box, parcel.view != nullptr ? memory : part->view(memory, parcel.box, box),
          part->fetched});
    }
  }

  Peers& peers_;
  int rank_;
  std::map<int, Link> to_, from_;
  std::vector<Letter> incoming_;
};

/// Gets the views in `plan` ready for a new job.
inline void open_parts(Plan& plan, PartPlan::Mode mode) {
  for_each_part(plan, [&](PartPlan& part) {
    part.mode = mode;
    part.fetched = nullptr;
  });
}

}  // namespace weft::inline WEFT_TARGET::detail::global
