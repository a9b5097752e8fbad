#pragma once

#include <expr/functions/reductions.hpp>
#include <tensor/storage/factories.hpp>
#include <tensor/storage/joint_loop.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class Out>
constexpr void check_destination() {
  if constexpr (Expression<Out>) check_writable<Out>();
}

/// Where one result of `together` is written.
template <class Out>
struct JointTarget {
  template <class Source>
  WEFT_INLINE JointTarget(const Out& out, const Source& /*source*/) : node(out.node()) {
    static_assert(Writable<Out>, "weft: this expression is read-only and cannot be assigned to");
  }
  void commit() {}

  decltype(std::declval<const Out&>().node()) node;
};

template <class Out>
requires HasDestination<Out&> || HasDestination<Out>
struct JointTarget<Out> {
  using Passed = std::conditional_t<HasDestination<Out&>, Out&, Out&&>;

  template <class Source>
  JointTarget(Out& out, const Source& /*source*/) : node(static_cast<Passed>(out).destination()) {}
  void commit() {}

  decltype(std::declval<Passed>().destination()) node;
};

/// Whether a tensor of rank `R` takes the shape of its result. One of rank 0 fills it.
template <int R, class Source>
constexpr bool is_shaped_by() {
  static_assert(Source::rank == R || Source::rank == 0,
                "weft: the expression's rank differs from the tensor's");
  return Source::rank == R;
}

/// The tensor that holds the values of `E`.
template <class E>
struct Evaluated {
  using type = Tensor<ValueOf<E>, E::rank>;
};

/// A tensor that must change its shape gets its new storage last.
template <class T, int R>
struct JointTarget<Tensor<T, R>> {
  template <class Source>
  WEFT_INLINE JointTarget(Tensor<T, R>& out, const Source& source) : tensor(out), node(out.node()) {
    if constexpr (is_shaped_by<R, Source>()) {
      if (source.shape() != out.shape()) node = new_memory<T>("together", source.shape());
    }
  }
  WEFT_INLINE ~JointTarget() = default;
  WEFT_INLINE void commit() {
    if (node.data == tensor.data()) [[likely]]
      return;
    Tensor<T, R> fresh(std::move(node));
    swap(tensor, fresh);
  }

  Tensor<T, R>& tensor;
  Memory<T, R> node;
};

template <Element T>
struct JointTarget<T> {
  template <class Source>
  WEFT_INLINE JointTarget(T& out, const Source& /*source*/) : node{{}, {}, &out, {}} {}
  WEFT_INLINE ~JointTarget() = default;
  void commit() {}

  Memory<T, 0> node;
};

template <class Target, class Source>
WEFT_INLINE decltype(auto) node_for(const Target& target, const Source& source) {
  using T = ValueOf<decltype(target.node)>;
  static_assert(check_assignable<T, ValueOf<Source>>());
  if constexpr (std::same_as<decltype(operand_as<T>(source)), OwnNode<Source>>) {
    return source.node();
  } else {
    return operand_as<T>(source);
  }
}

/// A reduction or the like goes into the frame anyway, and can do so before anything is written.
template <class N>
concept ComputedFirst = Staged<N> && !LendsItself<N>;

/// Writes small results one after another, without plans; false, with nothing done, if they are not
/// small or their destinations may overlap. A result waits in the frame if its destination is still
/// to be read: the first in `together(u, v) = zip(v, u)`.
template <int... I, class... Outs, class... Sources>
[[gnu::flatten]] bool assign_in_turn(Ints<I...> /*each*/, const std::tuple<const Outs&...>& outs,
                                     Scratch& scratch, const Sources&... sources) {
  bool fits = true, waits[sizeof...(I)] = {};
  const auto survey = [&]<int Own, class Source>(Ints<Own> /*own*/, const Source& source) {
    const auto& out = std::get<Own>(outs);
    const Region written = out.region();
    const Index size = product(out.shape);
    const Survey alone(source, nullptr);
    fits = fits && broadcasts_to(source.shape, out.shape) && size > 0 && alone.is_small() &&
           std::max(size, alone.widest()) <= tuning::input_box && !written.may_repeat();
    const auto reads_late = [&](const Region& region) {
      return !ComputedFirst<Source> && Survey(source, &region).overlaps();
    };
    waits[Own] = size != product(source.shape) || (!GuardsItself<Source> && reads_late(written));
    unrolled<Own>([&]<class Earlier>(Earlier /*earlier*/) {
      const Region other = std::get<Earlier::value>(outs).region();
      if (other.range().meets(written.range()))
        fits = fits && !may_overlap(std::get<Earlier::value>(outs).region(), out.region());
      waits[Earlier::value] |= reads_late(other);
    });
  };
  (survey(Ints<I>(), sources), ...);
  if (!fits) return false;
  Frame::Value values[(1 + ... + needs_as_input<Sources>.values)];
  Frame frame(values, &scratch);
  ((ComputedFirst<Sources> ? void(lend(sources, {}, frame)) : void()), ...);
  const auto start = [&]<class Out, class Source>(bool& waiting, const Out& out,
                                                  const Source& source) {
    using Values = Memory<const ValueOf<Source>, Source::rank>;
    if constexpr (Out::rank == Source::rank) {
      if (!waiting) return write_part(source, out, {}, frame), Values({}, {}, nullptr);
    }
    waiting = true;
    return stored(source, frame);
  };
  const std::tuple results{start(waits[I], std::get<I>(outs), sources)...};
  ((waits[I] ? store_directly(std::get<I>(outs), std::get<I>(results), frame) : void()), ...);
  return true;
}

template <class... Outs, class... Sources>
[[gnu::noinline]] void assign_in_several_loops(const std::tuple<const Outs&...>& outs,
                                               const Sources&... sources) {
  Scratch scratch;
  if constexpr ((... &&
                 (is_memory<Outs> && needs_of<Sources>().direct && Sources::rank <= Outs::rank))) {
    if (assign_in_turn(IntsBelow<sizeof...(Outs)>(), outs, scratch, sources...)) return;
  }
  if constexpr ((... || (is_distributed<Outs> || is_distributed<Sources>)))
    return assign_distributed_together(outs, sources...);
  const auto plan = [&](const Outs&... each) { return plans_of(scratch, each...); };
  assign_jointly(std::apply(plan, outs), plans_of(scratch, sources...), scratch);
}

template <class... Outs, class... Sources>
WEFT_INLINE void assign_results(JointResult<Outs, Sources>... results) {
  if constexpr ((... || (on_gpu<Outs> || on_gpu<Sources>))) {
    assign_together_on_gpu(IntsBelow<sizeof...(Outs)>(), std::tie(results.out...),
                           results.source...);
  } else {
    if (assign_in_one_loop<largest(Outs::rank...), sizeof...(Outs)>(results...)) [[likely]]
      return;
    assign_in_several_loops(std::tie(results.out...), results.source...);
  }
}

template <class Out, class Source>
WEFT_INLINE JointResult<Out, Source> joint_result(const Out& out, const Source& source) {
  return {out, source};
}

}  // namespace detail

/// What `together` returns. `Outs` are references, or writable expressions.
template <class... Outs>
class [[nodiscard("together(...) does nothing until it is assigned to")]] Together {
 public:
  explicit Together(Outs && ... outs) : outs_(std::forward<Outs>(outs)...) {}

  template <class... Sources>
  WEFT_INLINE void operator=(
      const std::tuple<Sources...>& sources) {  // NOLINT(misc-unconventional-assign-operator)
    static_assert(sizeof...(Sources) == sizeof...(Outs),
                  "weft: together takes a zip with one expression for each destination");
    if constexpr ((... && Expression<Sources>)) {
      assign(sources, std::index_sequence_for<Outs...>());
    } else {
      *this = std::apply([](const Sources&... each) { return zip(each...); }, sources);
    }
  }

 private:
  template <std::size_t... I>
  WEFT_INLINE void assign(const auto& sources, std::index_sequence<I...> /*each*/) {
    const auto write = [&](auto&&... targets) WEFT_INLINE_LAMBDA {
      detail::assign_results(
          detail::joint_result(targets.node, detail::node_for(targets, std::get<I>(sources)))...);
      (targets.commit(), ...);
    };
    write(detail::JointTarget<std::remove_cvref_t<Outs>>(std::get<I>(outs_),
                                                         std::get<I>(sources))...);
  }

  std::tuple<Outs...> outs_;
};

/// Several destinations for one assignment: `together(u, v) = zip(a + b, a - b)`. It makes one
/// pass, and acts as if all the right sides were evaluated first. They must not overlap each other.
template <class... Outs>
WEFT_INLINE Together<Outs...> together(Outs&&... outs) {
  (detail::check_destination<Outs>(), ...);
  return Together<Outs...>(std::forward<Outs>(outs)...);
}

/// The values of several expressions, from one pass, as a tuple of tensors. Distributed ones are
/// evaluated in turn, and stay distributed.
template <Expression... Es>
requires(sizeof...(Es) > 1) auto eval(const Es&... es) {
  if constexpr ((... || detail::is_distributed<detail::OwnNode<const Es&>>)) {
    return std::tuple{eval(es)...};
  } else {
    std::tuple<typename detail::Evaluated<Es>::type...> results;
    std::apply([&](auto&... each) { together(each...) = zip(es...); }, results);
    return results;
  }
}

}  // namespace weft::inline WEFT_TARGET
