#pragma once

#include <tensor/dist/move/sinks.hpp>
#include <tensor/stats/partial.hpp>
#include <tensor/stats/source.hpp>
#include <tensor/storage/view.hpp>

#include <algorithm>
#include <vector>

namespace weft {
namespace detail::dist {

/// Runs local work as `collectively` does, and checks that all peers have made the same request.
class Request final : public Collective {
 public:
  Request(Cal& cal, Word name, std::span<const Index> request) : Collective(cal, name) {
    for (const Index number : request) hash_ = hash_step(hash_ + 1, number);
  }

  void run_with(FunctionRef<void()> work) {
    attempt(work);
    run_to_end();
  }

 private:
  void describe(Terms& terms) const override {
    terms.add(" with arguments that hash to ", static_cast<Index>(hash_ >> 16));
  }

  std::uint64_t hash_ = 0;
};

/// The states of numbered pieces of some data. They merge in the order of their numbers, so the
/// result does not depend on which peer held which.
template <class Op, class... Ts>
class Pieces {
  using Steps = SingleStepper<Op, Ts...>;
  using Stored = typename Steps::Traits::Stored;

 public:
  explicit Pieces(const Op& op) : steps_{Callable<Op>(op)} {}

  void add(Index number, const Partial<Steps>& piece) {
    if (piece.count == 0) return;
    const Stored state = Steps::first_lane(piece.state);
    bytes_.resize(bytes_.size() + width());
    MessageWriter writer{&bytes_.end()[-width()]};
    writer.put(number);
    writer.put(piece.count);
    unrolled<plane_count<Stored>>(
        [&]<class I>(I /*plane*/) { writer.put(plane<I::value>(state)); });
  }

  /// Collective. Only the states travel; every peer merges all of them and finishes once.
  typename Steps::Result result(Cal& cal) const {
    Tensor<std::uint8_t, 2> all;
    all_gather<0>(cal, all) = view(reinterpret_cast<const std::uint8_t*>(bytes_.data()),
                                   {std::ssize(bytes_) / width(), width()});
    std::vector<std::pair<Index, const std::byte*>> order;
    for (Index i = 0; i < all.shape()[0]; ++i) {
      const auto* entry = reinterpret_cast<const std::byte*>(&all(i, 0));
      order.emplace_back(load_element<Index>(entry), entry + sizeof(Index));
    }
    std::sort(order.begin(), order.end());
    std::vector<Partial<Steps>> pieces;
    for (Index before = 0; const auto& entry : order)
      before += pieces.emplace_back(read(entry.second, before)).count;
    return result_of(steps_,
                     merge_parts(steps_, std::ssize(pieces), [&](Index i) { return pieces[i]; }));
  }

 private:
  /// Where plane `end` starts, after the count.
  static constexpr Index offset(int end) {
    return [end]<int... I>(std::integer_sequence<int, I...>) {
      return Index{sizeof(Index)} + sum_of_first(end, sizeof(PlaneOf<I, Stored>)...);
    }
    (PlaneNumbers<Stored>());
  }
  static constexpr Index width() { return Index{sizeof(Index)} + offset(plane_count<Stored>); }

  /// A position within a piece moves past the elements `before` it.
  static Partial<Steps> read(const std::byte* entry, [[maybe_unused]] Index before) {
    const auto state = each_plane<Stored>([&]<class I>(I /*plane*/) {
      auto value = load_element<PlaneOf<I::value, Stored>>(entry + offset(I::value));
      if constexpr (Positional<Op> && I::value + 1 == plane_count<Stored>) value += before;
      return value;
    });
    return {Steps::spread(state), load_element<Index>(entry)};
  }

  Steps steps_;
  std::vector<std::byte> bytes_;
};

template <class PartialType>
struct PiecesFor;
template <int Bytes, class Scalars, class Op, class... Ts>
struct PiecesFor<Partial<BasicStepper<Bytes, Scalars, Op, Ts...>>> {
  using type = Pieces<Op, Ts...>;
};

/// The state of an expression, a `zip` or records.
template <class Op, class Part>
auto state_of(const Op& op, const Part& part) {
  if constexpr (requires { part.absent_weight(); }) {
    return part.partial(op);
  } else if constexpr (Aggregable<Part>) {
    return state_of(op, part.inputs());
  } else {
    return with_nodes(part, [&](const auto&... nodes) { return partial_of(op, nodes...); });
  }
}

template <class Op, class Part>
using PiecesOf =
    typename PiecesFor<decltype(state_of(std::declval<Op>(), std::declval<Part>()))>::type;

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
    using namespace detail::dist;
    const Op op = detail::configured(given, options...);
    PiecesOf<Op, Part> pieces(op);
    const std::string_view name = detail::name_of<Op>();
    Request(group_.cal(), "across", std::vector<Index>(name.begin(), name.end())).run_with([&] {
      for (const int part : group_.hosted()) pieces.add(part, state_of(op, part_of_(part)));
    });
    return pieces.result(group_.cal());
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

}  // namespace weft
