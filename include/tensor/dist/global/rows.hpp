#pragma once

#include <expr/plans/take.hpp>
#include <tensor/dist/global/fetch.hpp>

#include <numeric>

namespace weft::inline WEFT_TARGET::detail::global {

/// A gather along the one cut axis of a table, whose slices are called rows here. Each peer asks
/// for the rows that its indices name, once each.
class RowFetch {
 public:
  /// `table` has one cell for each peer, in order. `indices` are those of this peer.
  RowFetch(Peers& peers, const Array& table, const Indexing& how, std::span<Index> indices)
      : peers_(peers), table_(table), axis_(how.axis), indices_(indices) {
    // Rows on the first axis are read where they lie.
    if (axis_ == 0 && !table.slabs.empty()) in_place_ = &table.slabs[0];
    Index others = 0;
    for (Index& index : indices) others += is_in_place(index = how.resolve(index)) ? 0 : 1;
    number_rows(others);
  }

  /// Three rounds: who asks whom, for which rows, and the rows. Returns a table that has them, and
  /// changes the indices to places in that.
  MemoryPlan& run() {
    Scratch& scratch = peers_.scratch;
    const int rank = peers_.cal.rank();
    const Box small = rows(std::ssize(named_));
    check_room(peers_, small.size() * table_.element->size);
    const Strided memory = room_for(small);
    const auto place = [&](const Order& order) {
      return memory.within(small, small.shifted(axis_, order.first));
    };
    std::vector<Order> orders;
    std::vector<Letter> asked, asking, answers, answered;
    for (auto row = named_.begin(); row != named_.end();) {
      const int host = static_cast<int>(table_.part_at(axis_, *row));
      const auto end = std::lower_bound(row, named_.end(), table_.seams[axis_][host + 1]);
      const Order order{rank, host, row - named_.begin(), end - row};
      const std::span<const Index> wanted(std::exchange(row, end), end);
      if (host == rank) {
        copy_rows(std::as_bytes(wanted), place(order));
        continue;
      }
      orders.push_back(order);
      asking.push_back({host, 0, peers_.cal.allocate(wanted.size_bytes())});
      std::memcpy(asking.back().message.data(), wanted.data(), wanted.size_bytes());
      answered.push_back({host});
    }
    const Peers::Outcome all = peers_.round({}, {}, std::as_bytes(std::span(orders)));
    for (std::size_t at = 0; at < all.votes().size(); at += sizeof(Order)) {
      if (const auto order = load_element<Order>(&all.votes()[at]); order.host == rank)
        asked.push_back({order.asker});
    }
    if (!all.votes().empty()) {
      peers_.round(asking, asked);
      for (const Letter& letter : asked) {
        const Box box = rows(static_cast<Index>(letter.message.size() / sizeof(Index)));
        answers.push_back({letter.peer, 0, peers_.cal.allocate(box.size() * table_.element->size)});
        copy_rows({letter.message.data(), letter.message.size()},
                  Strided::dense(answers.back().message.data(), *table_.element, box));
      }
      peers_.round(answers, answered);
    }
    for (const int i : Below(orders.size())) {
      const Box box = rows(orders[i].count);
      copy(box, place(orders[i]), Strided::dense(answered[i].message.data(), *table_.element, box));
    }
    return renumber(memory, scratch);
  }

 private:
  /// `count` of the rows that `asker` names, from its `first`, are on `host`.
  struct Order {
    int asker, host;
    Index first, count;
  };

  Box rows(Index count) const {
    Box box = table_.whole;
    box.extent[axis_] = count;
    return box;
  }

  bool is_in_place(Index row) const {
    // One comparison, and no branch for random rows to mislead.
    return in_place_ != nullptr && static_cast<std::uint64_t>(row - in_place_->box.offset[0]) <
                                       static_cast<std::uint64_t>(in_place_->box.extent[0]);
  }

  /// Lists the rows of the `count` indices that are not in place, and replaces each such index by
  /// the complement of its number in that list. A radix sort takes a tenth of the time of
  /// comparisons.
  void number_rows(Index count) {
    struct Use {
      Index row;
      Index* index;
    };
    const Scratch::Scope scope(peers_.scratch);
    auto uses = peers_.scratch.array<Use>(count + 1), spare = peers_.scratch.array<Use>(count);
    for (Use* end = uses.data(); Index & index : indices_)
      *end = {index, &index}, end += is_in_place(index) ? 0 : 1;
    uses = uses.first(count);
    const int digit = std::clamp(static_cast<int>(std::bit_width(uses.size())), 4, 11);
    const auto starts = peers_.scratch.array<Index>(1U << digit);
    for (int shift = 0; shift < 63 && table_.whole.extent[axis_] >> shift > 0; shift += digit) {
      const auto start = [&](const Use& use) -> Index& {
        return starts[use.row >> shift & (std::ssize(starts) - 1)];
      };
      std::ranges::fill(starts, 0);
      for (const Use& use : uses) ++start(use);
      std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Index{0});
      for (const Use& use : uses) spare[start(use)++] = use;
      std::swap(uses, spare);
    }
    for (const auto& [row, index] : uses) {
      if (named_.empty() || named_.back() != row) named_.push_back(row);
      *index = ~(std::ssize(named_) - 1);
    }
  }

  /// It lies a whole number of rows from the slab, so that the two are parts of one table.
  Strided room_for(const Box& box) const {
    if (in_place_ == nullptr) return peers_.scratch.take(*table_.element, box);
    Strided memory = in_place_->memory;
    const Index row = memory.stride[0];
    std::byte* const room = peers_.scratch.take((box.extent[0] + 1) * row);
    memory.data = room + (bytes_between(room, memory.data) % row + row) % row;
    return memory;
  }

  static Index bytes_between(const std::byte* from, const std::byte* to) {
    return reinterpret_cast<Index>(to) - reinterpret_cast<Index>(from);
  }

  MemoryPlan& renumber(Strided memory, Scratch& scratch) const {
    // The places of the first row that was fetched, and of the first of the slab.
    Index fetched = 0, own = 0, count = std::ssize(named_);
    if (in_place_ != nullptr) {
      const Index ahead =
          named_.empty() ? 0
                         : bytes_between(in_place_->memory.data, memory.data) / memory.stride[0];
      (ahead < 0 ? own : fetched) = magnitude(ahead);
      if (ahead >= 0) memory.data = in_place_->memory.data;
      count = std::max(fetched + count, own + in_place_->box.extent[0]);
    }
    if (in_place_ != nullptr) own -= in_place_->box.offset[0];
    for (Index& index : indices_) index = index >= 0 ? own + index : fetched + ~index;
    return scratch.make<MemoryPlan>(scratch.make<Box>(rows(count)).shape(), memory);
  }

  /// Copies the rows of this peer that a list of indices names.
  void copy_rows(Bytes list, const Strided& out) const {
    const Slab& slab = table_.slabs[0];
    const Box row = rows(1);
    const Index size = row.size() * table_.element->size;
    Strided to = out, from = slab.memory;
    for (std::size_t at = 0; at < list.size(); at += sizeof(Index), to.data += out.stride[axis_]) {
      from.data = slab.memory.data +
                  (load_element<Index>(&list[at]) - slab.box.offset[axis_]) * from.stride[axis_];
      axis_ == 0 ? void(std::memcpy(to.data, from.data, size)) : copy(row, to, from);
    }
  }

  Peers& peers_;
  const Array& table_;
  int axis_;
  std::span<Index> indices_;
  const Slab* in_place_ = nullptr;
  /// The other rows that the indices name, in order.
  std::vector<Index> named_;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
