#pragma once

#include <expr/plans/take.hpp>
#include <tensor/dist/global/fetch.hpp>

namespace weft::inline WEFT_TARGET::detail::global {

/// A gather along the one cut axis of a table, whose slices are called rows here. Each peer asks
/// for the rows that its indices name, once each, and gathers from a small table of its own.
class RowFetch {
 public:
  /// `table` has one cell for each peer, in order. `indices` are those of this peer; they are
  /// changed to places in the small table.
  RowFetch(Peers& peers, const Array& table, const Indexing& how, std::span<Index> indices)
      : peers_(peers), table_(table), axis_(how.axis), own_(table.box_of(peers.cal.rank())) {
    // A peer that names many rows takes all of its own, which spares sorting those.
    const Index first = own_.offset[axis_];
    kept_ = 4 * std::ssize(indices) >= own_.extent[axis_] ? own_.extent[axis_] : 0;
    const auto is_kept = [&](Index row) { return row >= first && row < first + kept_; };
    for (Index& index : indices) {
      index = how.resolve(index);
      if (!is_kept(index)) named_.push_back(index);
    }
    std::sort(named_.begin(), named_.end());
    named_.erase(std::unique(named_.begin(), named_.end()), named_.end());
    for (Index& index : indices) {
      index =
          is_kept(index)
              ? index - first
              : kept_ + (std::lower_bound(named_.begin(), named_.end(), index) - named_.begin());
    }
  }

  /// Three rounds: who asks whom, for which rows, and the rows. Returns the small table.
  MemoryPlan& run() {
    Scratch& scratch = peers_.scratch;
    const int rank = peers_.cal.rank();
    Box& small = scratch.make<Box>(rows(kept_ + std::ssize(named_)));
    check_room(peers_, small.size() * table_.element->size);
    const Strided memory = scratch.take(*table_.element, small);
    if (kept_ > 0) copy(own_, memory, table_.slabs[0].memory);
    const auto place = [&](const Order& order) {
      return memory.within(small, small.shifted(axis_, kept_ + order.first));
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
    return scratch.make<MemoryPlan>(small.shape(), memory);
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
  Box own_;
  /// The small table has this many rows of the peer's own, and then those that are named.
  Index kept_;
  std::vector<Index> named_;
};

}  // namespace weft::inline WEFT_TARGET::detail::global
