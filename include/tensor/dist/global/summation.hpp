#pragma once

#include <expr/core/merge_tree.hpp>
#include <expr/engine/threads.hpp>
#include <tensor/dist/cal/subtree_lists.hpp>
#include <tensor/dist/global/fetch.hpp>

namespace weft::inline WEFT_TARGET::detail::global {

/// A reduction over cut axes, whose result every peer gets. Each logical block is folded into
/// states by the peer that holds most of it, and the states meet in one binary tree.
///
/// A box of the space has states for all its indices on the axes that are not summed.
class Summation {
 public:
  Summation(const Box& all, AxisSet axes, double work) : space(all), summed(axes), work_(work) {}
  Summation(const Summation&) = delete;

  /// `reach` for a box of the space.
  virtual void needs(const Box& box, Plan::Request visit) const = 0;

  /// Blocks divide the `cut` axes of the space.
  void run(Peers& peers, AxisSet cut, const Lead& lead) {
    // The states of all the blocks are not much larger than the operand.
    const Index most = std::clamp<Index>(
        16 * lead.weight / std::max<Index>(bytes(results_in(space)), 1), 1, tuning::most_blocks);
    blocks_ = Grid::of_blocks(space, cut, lead.weight, lead.array->grain, most);
    const Subtree all{0, blocks_.cells.size()};
    Box largest = space;
    for (const int axis : Below(space.rank)) {
      if (contains(summed, axis)) chain_ *= blocks_.cells.extent[axis];
      largest.extent[axis] = ceil_div(space.extent[axis], blocks_.cells.extent[axis]);
    }
    entry_bytes_ = Index{sizeof(Subtree)} + round_up(bytes(results_in(largest)), 16);
    Fetch fetch(peers);
    divide(all, 0, peers.cal.rank(), fetch);
    if (peers.log != nullptr) {
      fetch.run();
      *peers.log += message("merges states of ", entry_bytes_, " bytes from ", all.count,
                            " blocks, and every peer gets the result\n");
      return;
    }
    Scratch& scratch = peers.scratch;
    const Scratch::Scope scope(scratch);
    const auto join = [&](std::byte* both, Bytes lower, Bytes upper) {
      return dist::join_subtrees(both, {lower.data(), lower.size()}, {upper.data(), upper.size()},
                                 entry_bytes_, all.count, chain_,
                                 [&](Subtree tree, std::byte* left, const std::byte* right) {
                                   const Scratch::Scope merging(scratch);
                                   merge(box_of(tree), left, bytes_at(right), scratch);
                                 });
    };
    // A short job that moves nothing takes one round. A long one would keep the others waiting.
    const bool early = !writes && fetch.is_empty() &&
                       lead.weight / peers.cal.size() <= tuning::most_block_elements;
    const Peers::Outcome first = fetch.run(early ? fold_own(scratch) : Bytes(), Peers::Join(join));
    Bytes entries = first.votes();
    if (!early || first.has_mail) {
      const Peers::Outcome second = peers.round({}, {}, early ? Bytes() : fold_own(scratch), join);
      std::byte* both = scratch.take(std::ssize(entries) + std::ssize(second.votes()));
      entries = {both, static_cast<std::size_t>(join(both, entries, second.votes()))};
    }
    // Entries are missing only if a merge has thrown on another peer, as the next round will tell.
    for (Index at = 0; at < std::ssize(entries); at += entry_bytes_) {
      finish(box_of(load_element<Subtree>(&entries[at])), bytes_at(&entries[at + sizeof(Subtree)]),
             scratch);
    }
  }

  const Box space;
  const AxisSet summed;
  /// Whether a fold also writes to arrays, which must wait until the peers have agreed.
  bool writes = false;

 protected:
  ~Summation() = default;

  const Grid& blocks() const { return blocks_; }

  /// The bytes of the states for `count` results.
  virtual Index bytes(Index count) const = 0;
  virtual void fold(const Box& box, std::byte* states, Scratch& scratch) const = 0;
  /// Merges `right` into `left`. Both are states for `box`.
  virtual void merge(const Box& box, std::byte* left, std::byte* right, Scratch& scratch) const = 0;
  virtual void finish(const Box& box, std::byte* states, Scratch& scratch) const = 0;

  /// `box` with one index on each summed axis.
  Box kept(Box box) const {
    for (const int axis : Below(box.rank)) {
      if (contains(summed, axis)) box.offset[axis] = 0, box.extent[axis] = 1;
    }
    return box;
  }

  Index results_in(const Box& box) const {
    Index count = 1;
    for (const int axis : Below(box.rank)) count *= contains(summed, axis) ? 1 : box.extent[axis];
    return count;
  }

 private:
  /// Blocks are numbered in row-major order with the summed axes last. Their counts are powers of
  /// two, so a subtree is a box, and one of at most `chain_` blocks has one set of results.
  Box box_of(Subtree tree) const {
    Box cells = blocks_.cells;
    for (const bool sums : {true, false}) {
      for (int axis = cells.rank - 1; axis >= 0; --axis) {
        const Index count = cells.extent[axis];
        if (contains(summed, axis) != sums || count == 1) continue;
        cells.offset[axis] = tree.first & (count - 1);
        cells.extent[axis] = std::min(count, tree.count);
        tree = {tree.first / count, tree.count / cells.extent[axis]};
      }
    }
    return blocks_.elements_of(cells);
  }

  /// Finds this peer's subtrees, and the blocks of others that read from it.
  void divide(Subtree tree, int heir, int rank, Fetch& fetch) {
    const auto reads = [&](const Box& box, Plan::Request visit) { needs(box, visit); };
    const Box box = box_of(tree);
    const Holders holders(reads, box);
    const int worker = holders.main >= 0 ? holders.main : heir;
    if (!holders.include_this_peer && worker != rank) return;
    if (tree.count > chain_ || (tree.count > 1 && !holders.alone)) {
      divide(tree.left(), worker, rank, fetch);
      return divide(tree.right(), worker, rank, fetch);
    }
    if (!holders.alone) fetch.add(reads, box, worker);
    if (worker != rank) return;
    for (; !own_.empty() && are_siblings(own_.back(), tree); own_.pop_back())
      tree = {own_.back().first, 2 * tree.count};
    own_.push_back(tree);
  }

  bool are_siblings(Subtree left, Subtree right) const {
    return left.count < chain_ && left.is_left_sibling_of(right, blocks_.cells.size());
  }

  void fold_tree(Subtree tree, std::byte* states, Scratch& scratch) const {
    const Scratch::Scope scope(scratch);
    if (tree.count == 1) return fold(box_of(tree), states, scratch);
    const double work =
        work_ * static_cast<double>(tree.count) / static_cast<double>(blocks_.cells.size());
    // Threads take whole branches. The count of blocks is a power of two, so these are equal.
    const auto team = static_cast<unsigned>(threads_for(work));
    const Index parts =
        team == 1 ? 2 : std::min(tree.count, tuning::tasks_per_thread * std::bit_ceil(team));
    const auto branch = [&](Index i, Index count) {
      return Subtree{tree.first + tree.count / parts * i, tree.count / parts * count};
    };
    std::byte* const others = scratch.take((parts - 1) * entry_bytes_);
    const auto states_of = [&](Index i) {
      return i == 0 ? states : others + (i - 1) * entry_bytes_;
    };
    share_out(parts, work, scratch,
              [&](Index i, Scratch& own) { fold_tree(branch(i, 1), states_of(i), own); });
    for (Index half = 1; half < parts; half *= 2) {
      for (Index i = 0; i < parts; i += 2 * half) {
        const Scratch::Scope merging(scratch);
        merge(box_of(branch(i, 2 * half)), states_of(i), states_of(i + half), scratch);
      }
    }
  }

  /// A list of entries, each a subtree and its states.
  Bytes fold_own(Scratch& scratch) const {
    std::byte* const list = scratch.take(std::ssize(own_) * entry_bytes_);
    for (std::byte* entry = list; const Subtree tree : own_) {
      store_element(entry, tree);
      fold_tree(tree, std::exchange(entry, entry + entry_bytes_) + sizeof tree, scratch);
    }
    return {list, own_.size() * entry_bytes_};
  }

  double work_;
  Grid blocks_{space};
  /// The blocks that go into each result.
  Index chain_ = 1;
  Index entry_bytes_ = 0;
  std::vector<Subtree> own_;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
