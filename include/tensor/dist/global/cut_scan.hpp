#pragma once

#include <tensor/dist/global/fetch.hpp>
#include <tensor/dist/global/prefixes.hpp>

namespace weft::inline WEFT_TARGET::detail::global {

/// A scan along a cut axis.
///
/// For a sum, all the peers scan their logical blocks at once, each from zero. They exchange the
/// totals, and add to each block the sum of those before it. For any other reducer, or if a total
/// is out of range, each peer in turn goes on from the carry of the one before.
class CutScan {
 public:
  CutScan(const ScanPlan& plan, const Cal& cal, Index block_grain)
      : plan_(plan),
        order_(plan.order()),
        axis_(order_.axis),
        shift_(order_.initial != nullptr ? 1 : 0),
        peers_(cal.size()),
        lines_(plan.size() / plan.shape()[axis_]),
        block_grain_(block_grain),
        blocks_(Grid::of_blocks(plan.whole(), 1U << axis_, plan.size(), block_grain,
                                std::min<Index>(plan.length() / plan.grain(), tuning::most_blocks))
                    .cells.size()),
        prefixes_(blocks_ > 1 && blocks_ * lines_ <= tuning::exchanged_totals ? Prefixes::of(plan)
                                                                              : nullptr) {
    if (prefixes_ == nullptr) blocks_ = peers_;
  }

  bool takes_turns() const { return prefixes_ == nullptr; }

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
  Partition partition() const {
    Partition made{plan_.whole(), 1U << axis_, {}, std::vector<int>(peers_), block_grain_};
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
    const int rank = peers.cal.rank(), step = order_.reverse ? -1 : 1, turn = turn_of(rank);
    if (prefixes_ != nullptr && exchange_prefixes(turn, result, peers)) return;
    peers.relay(turn > 0 ? rank - step : -1, turn + 1 < peers_ ? rank + step : -1,
                [&](const Message& carried) { return take_turn(turn, carried, result, peers); });
  }

 private:
  int turn_of(int rank) const { return order_.reverse ? peers_ - 1 - rank : rank; }
  Index first_block(int turn) const { return blocks_ * turn / peers_; }

  /// The first position of a block, and of the peer that has a turn.
  Index block_start(Index block) const {
    return block == blocks_ ? plan_.length()
                            : plan_.length() * block / blocks_ / plan_.grain() * plan_.grain();
  }
  Index start(int turn) const { return block_start(first_block(turn)); }

  /// The results of some positions.
  Box results_of(Index first, Index end) const {
    const Index offset = order_.reverse ? plan_.length() - end : first + shift_;
    return plan_.whole().clipped(axis_, offset, offset + end - first);
  }

  static Strided memory_of(const Box& box, const Array& result) {
    return result.slabs[0].memory.within(result.slabs[0].box, box);
  }

  void write_initial(int turn, const Array& result) const {
    if (turn > 0 || shift_ == 0) return;
    const Index edge = order_.reverse ? plan_.length() : 0;
    const Box lines = plan_.whole().clipped(axis_, edge, edge + 1);
    copy(lines, memory_of(lines, result), {bytes_at(order_.initial), result.element});
  }

  /// False, on all the peers, if the sum left its range. A block may do so where the line does not.
  bool exchange_prefixes(int turn, const Array& result, Peers& peers) const {
    Scratch& scratch = peers.scratch;
    const Scratch::Scope scope(scratch);
    const Index first = first_block(turn), count = first_block(turn + 1) - first;
    const Index bytes = lines_ * result.element->size;
    const double work = plan_.work() / peers_;
    write_initial(turn, result);
    // The totals are listed in the order of their indices, as the peers are.
    std::byte* const own = scratch.take(count * bytes);
    parallel_for(count, work, scratch, [&](Index i, Scratch& its) {
      const Index begin = block_start(first + i), end = block_start(first + i + 1);
      const auto afresh = [](Index /*bytes*/) -> std::byte* { return nullptr; };
      plan_.resume(begin, end, memory_of(results_of(begin, end), result), afresh, its);
      const Box last = results_of(end - 1, end);
      copy(
          last,
          Strided::dense(own + (order_.reverse ? count - 1 - i : i) * bytes, *result.element, last),
          memory_of(last, result));
    });
    const Peers::Outcome all = peers.round({}, {}, Bytes(own, count * bytes));
    const auto totals = [&](Index block) {
      return all.votes().data() + (order_.reverse ? blocks_ - 1 - block : block) * bytes;
    };
    std::byte* const prefixes = scratch.take(2 * bytes * (blocks_ + 1));
    const auto prefix = [&](Index block) { return prefixes + 2 * bytes * block; };
    for (Index block = 0; block < blocks_; ++block) {
      if (!prefixes_->advance(prefix(block + 1), block > 0 ? prefix(block) : nullptr, totals(block),
                              lines_))
        return false;
    }
    const Index width = plan_.whole().size_from(axis_ + 1);
    parallel_for(count, work, scratch, [&](Index i, Scratch& /*unused*/) {
      const Box box = results_of(block_start(first + i), block_start(first + i + 1));
      const Strided out = memory_of(box, result);
      for (Index line = 0; line < lines_ && first + i > 0; line += width) {
        const Index skipped = line * result.slabs[0].box.extent[axis_] * result.element->size;
        prefixes_->add(out.data + skipped, box.extent[axis_], width, prefix(first + i), line,
                       lines_);
      }
    });
    return true;
  }

  Message take_turn(int turn, const Message& carried, const Array& result, Peers& peers) const {
    // Never empty, which would mean a failure.
    const Message nothing_yet(1);
    write_initial(turn, result);
    if (start(turn) == start(turn + 1)) return carried ? carried : nothing_yet;
    const Scratch::Scope scope(peers.scratch);
    std::vector<Bytes> carries;
    std::size_t size = 0;
    const auto carry_for = [&](Index bytes) {
      std::byte* const carry = peers.scratch.take(bytes);
      if (start(turn) > 0) std::memcpy(carry, carried.data() + size, bytes);
      size += carries.emplace_back(carry, bytes).size();
      return carry;
    };
    plan_.resume(start(turn), start(turn + 1),
                 memory_of(results_of(start(turn), start(turn + 1)), result), carry_for,
                 peers.scratch);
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
  Index lines_, block_grain_;
  /// If the peers take turns from the start, each has one.
  Index blocks_;
  const Prefixes* prefixes_;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
