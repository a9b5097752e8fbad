#pragma once

#include <tensor/dist/move/sharded.hpp>
#include <tensor/dist/transfer/sink.hpp>
#include <tensor/stats/counted_state.hpp>
#include <tensor/stats/source.hpp>
#include <tensor/storage/view.hpp>

#include <algorithm>
#include <vector>

namespace weft::inline WEFT_TARGET {
namespace detail::dist {

/// The state of an expression, a `zip` or records.
template <class Op, class Part>
auto state_of(const Op& op, const Part& part) {
  if constexpr (requires { part.absent_weight(); }) {
    return part.partial(op);
  } else if constexpr (Aggregable<Part>) {
    return state_of(op, part.inputs());
  } else {
    return with_nodes(part, [&](const auto&... nodes) { return counted_state(op, nodes...); });
  }
}

/// Collective. Reduces data that lies in numbered pieces of type `Piece`; `list(add)` calls
/// `add(number, piece)` for those on this peer. Only their states travel. Every peer merges them in
/// the order of their numbers, so the result does not depend on who held which.
template <class Piece, class Op>
auto reduce_pieces(Cal& cal, Word name, const Op& op, const auto& list) {
  using Steps = typename decltype(state_of(op, std::declval<const Piece&>()))::Stepper;
  using Stored = typename Steps::Traits::Stored;
  static_assert(is_plain_state<Stored>,
                "weft: a state that goes to other peers must be trivially copyable");
  struct Record {
    Index number;
    Index count;
    Stored state;
  };
  const auto describe = [](Terms& terms) {
    terms.add(" with ", Word(name_of<Op>()));
    terms.add(", state size ", Index{sizeof(Stored)});
  };
  auto records = agree<Record>(cal, name, describe, [&](std::vector<Record>& own) {
    list([&](Index number, const Piece& piece) {
      const auto [state, count] = state_of(op, piece);
      if (count > 0) own.push_back({number, count, Steps::first_lane(state)});
    });
  });
  std::ranges::sort(records, {}, &Record::number);
  if constexpr (Positional<Op>) {
    // A position within a piece moves past the elements of the pieces before it.
    for (Index before = 0; Record & record : records)
      std::get<plane_count<Stored> - 1>(record.state) +=
          std::exchange(before, before + record.count);
  }
  const Steps steps{Callable<Op>(op)};
  return result_of(steps, merge_parts(steps, std::ssize(records), [&](Index i) {
                     return CountedState<Steps>{Steps::spread(records[i].state), records[i].count};
                   }));
}

}  // namespace detail::dist

/// Data that is spread over peers or vertices, as one whole. Each aggregate of it is a collective
/// that gives every peer the same number.
template <class PartOf>
class Across {
  using Part = std::invoke_result_t<PartOf&, int>;

 public:
  static constexpr bool has_records = Aggregable<Part>;

  Across(detail::dist::Group group, PartOf part_of)
      : group_(std::move(group)), part_of_(std::move(part_of)) {}

  template <class Op, class... Options>
  auto fold(const Op& given, const Options&... options) const {
    const Op op = detail::configured(given, options...);
    return detail::dist::reduce_pieces<std::remove_cvref_t<Part>>(
        group_.cal(), "across", op, [&](const auto& add) {
          for (const int part : group_.hosted()) add(part, part_of_(part));
        });
  }

 private:
  detail::dist::Group group_;
  mutable PartOf part_of_;
};

/// The parts of all vertices, in id order: `var(across(cage, per_vertex(f)))`. `f` gives an
/// expression, a `zip` or records, of any size.
template <class F>
auto across(const Cage& cage, PerVertex<F> parts) {
  return Across(detail::dist::Group(cage), std::move(parts.f));
}

/// The elements of all the shards. It shares the tensors that `x` has here now.
template <class T, int R>
auto across(const Sharded<T, R>& x) {
  const std::vector<View<const T, R>> parts(x.parts().begin(), x.parts().end());
  const auto part_of = [parts, hosted = x.cage().hosted()](Vertex v) {
    const auto found = std::lower_bound(hosted.begin(), hosted.end(), v);
    if (found == hosted.end() || *found != v)
      detail::fail<Error>("across: the cage has been remapped since");
    return parts[found - hosted.begin()];
  };
  return across(x.cage(), per_vertex(part_of));
}

/// The parts of all peers, in rank order.
template <class Part>
requires ReducerInput<Part> || Aggregable<Part>
auto across(Cal& cal, const Part& part) {
  if constexpr (Expression<Part>) {
    return across(cal, zip(part));
  } else {
    return Across(detail::dist::Group(cal), [part](int /*peer*/) -> const Part& { return part; });
  }
}

}  // namespace weft::inline WEFT_TARGET
