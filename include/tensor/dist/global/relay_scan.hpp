#pragma once

#include <expr/plans/scan.hpp>
#include <tensor/dist/global/fetch.hpp>

namespace weft::inline WEFT_TARGET::detail::global {

/// A scan along a cut axis. Each peer in turn goes on from the carry of the one before, so the bits
/// are those of one long scan, and only carries travel.
class RelayScan {
 public:
  RelayScan(const ScanPlan& plan, const Cal& cal)
      : plan_(plan),
        order_(plan.order()),
        axis_(order_.axis),
        shift_(order_.initial != nullptr ? 1 : 0),
        peers_(cal.size()) {}

  /// `reach` for the inputs that go into a box of the results, apart from the earlier ones.
  void needs(const Box& box, Plan::Request visit) const {
    plan_.ask(box, [&](const Plan& input, const Box& lines) {
      // A shifted result takes in the input before its own index, or after it if the scan is
      // reversed.
      const Index by =
          order_.reverse ? input.shape()[axis_] - plan_.shape()[axis_] + shift_ : -shift_;
      reach(input, lines.clipped(axis_, box.offset[axis_] + by, box.end(axis_) + by), visit);
    });
  }

  /// Nearly even, but a scan can be broken off only at multiples of its grain.
  Partition partition(Index grain) const {
    Partition made{plan_.whole(), 1U << axis_, {}, std::vector<int>(peers_), grain};
    std::iota(made.hosts.begin(), made.hosts.end(), 0);
    for (int seam = 0; seam <= peers_; ++seam) {
      const int turn = order_.reverse ? peers_ - seam : seam;
      const Index results = turn == 0 ? 0 : start(turn) + shift_;
      made.seams[axis_].push_back(order_.reverse ? plan_.shape()[axis_] - results : results);
    }
    return made;
  }

  void run(Peers& peers, const Array& result) const {
    const auto reads = [&](const Box& box, Plan::Request visit) { needs(box, visit); };
    Fetch fetch(peers);
    for (int peer = 0; peer < peers_; ++peer) fetch.add(reads, result.box_of(peer), peer);
    fetch.run();
    if (peers.log != nullptr) return;
    const int rank = peers.cal.rank(), turn = order_.reverse ? peers_ - 1 - rank : rank,
              step = order_.reverse ? -1 : 1;
    peers.relay(turn > 0 ? rank - step : -1, turn + 1 < peers_ ? rank + step : -1,
                [&](const Message& carried) { return take_turn(turn, carried, result, peers); });
  }

 private:
  /// The first position of the peer that has this turn.
  Index start(int turn) const {
    return turn == peers_ ? plan_.length()
                          : plan_.length() * turn / peers_ / plan_.grain() * plan_.grain();
  }

  Message take_turn(int turn, const Message& carried, const Array& result, Peers& peers) const {
    // Never empty, which would mean a failure.
    const Message nothing_yet(1);
    if (result.slabs.empty()) return carried ? carried : nothing_yet;
    Strided out = result.slabs[0].memory;
    if (turn == 0 && shift_ > 0) {
      Box lines = result.slabs[0].box;
      const Index edge = order_.reverse ? lines.end(axis_) - 1 : 0;
      lines = lines.clipped(axis_, edge, edge + 1);
      copy(lines, out.within(result.slabs[0].box, lines), {bytes_at(order_.initial), out.element});
      if (!order_.reverse) out.data += out.stride[axis_];
    }
    if (start(turn) == start(turn + 1)) return nothing_yet;
    const Scratch::Scope scope(peers.scratch);
    std::vector<Bytes> carries;
    std::size_t size = 0;
    const auto carry_for = [&](Index bytes) {
      std::byte* const carry = peers.scratch.take(bytes);
      if (start(turn) > 0) std::memcpy(carry, carried.data() + size, bytes);
      size += carries.emplace_back(carry, bytes).size();
      return carry;
    };
    plan_.resume(start(turn), start(turn + 1), out, carry_for, peers.scratch);
    Message passed = peers.cal.allocate(size);
    dist::MessageWriter writer{passed.data()};
    for (const Bytes carry : carries) writer.put(carry.data(), carry.size());
    return passed;
  }

  const ScanPlan& plan_;
  const ScanOrder& order_;
  int axis_;
  Index shift_;
  int peers_;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
