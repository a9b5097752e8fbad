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

/// Whether a destination stays where it is.
WEFT_INLINE bool keeps_shape(const auto& /*out*/, const auto& /*source*/) { return true; }

template <class T, int R, class Source>
WEFT_INLINE bool keeps_shape(const Tensor<T, R>& out, const Source& source) {
  return Source::rank != R || same_shape(source.shape(), out.shape());
}

/// A tensor that must change its shape gets its new storage last.
template <class T, int R>
struct JointTarget<Tensor<T, R>> {
  template <class Source>
  WEFT_INLINE JointTarget(Tensor<T, R>& out, const Source& source)
      : tensor(out), node(out.borrowed_node()) {
    if constexpr (is_shaped_by<R, Source>()) {
      if (!keeps_shape(out, source)) {
        Memory<T, R> fresh = allocate_apart<T>("together", copy_of(source.shape()));
        node = {fresh.shape, dense_strides(fresh.shape), fresh.data, std::move(fresh.owner)};
      }
    }
  }
  WEFT_INLINE ~JointTarget() = default;
  WEFT_INLINE void commit() {
    if (!node.owner.is_empty()) adopt(tensor, std::move(node));
  }

  [[gnu::noinline]] static void adopt(Tensor<T, R>& out, Memory<T, R> memory) {
    Tensor<T, R> fresh(std::move(memory));
    swap(out, fresh);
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

/// Whether a destination is memory of this process, so that a second `JointTarget` for it costs
/// nothing while it `keeps_shape`.
template <class Out>
inline constexpr bool is_plain_target =
    is_memory<std::remove_cvref_t<decltype(JointTarget<Out>::node)>>;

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

template <class Out, class Source>
WEFT_INLINE JointResult<Out, Source> joint_result(const Out& out, const Source& source) {
  return {out, source};
}

/// Copies of a result and its place, for a function that is not inlined. The originals can then
/// stay in registers.
template <class Out, class Source>
struct KeptResult {
  WEFT_INLINE ~KeptResult() = default;

  Out out;
  Source source;
};

/// The ways that the statement itself has not tried.
template <int R, class... Outs, class... Sources>
[[gnu::noinline]] void assign_kept(const KeptResult<Outs, Sources>&... results) {
  if constexpr (SuitOneLoop<R, JointResult<Outs, Sources>...>) {
    const auto all = joint_results(joint_result(results.out, results.source)...);
    if (all.have_one_shape() && assign_in_one_loop<R>(all)) return;
    if (assign_in_turn(joint_result(results.out, results.source)...)) return;
  } else if constexpr (!(... && is_memory<Outs>)&&(... && needs_of<Sources>().direct)) {
    if (assign_by_way_of_scratch(joint_result(results.out, results.source)...)) return;
  }
  Scratch scratch;
  assign_jointly(plans_of(scratch, results.out...), plans_of(scratch, results.source...), scratch);
}

/// Small results that suit one loop, in code that is compiled into the statement; else false.
template <class... Outs, class... Sources>
WEFT_INLINE bool assign_plain_results([[maybe_unused]] JointResult<Outs, Sources>... results) {
  constexpr int rank = largest(Outs::rank...);
  if constexpr (SuitOneLoop<rank, JointResult<Outs, Sources>...>) {
    if (usually(joint_results(results...).have_one_shape())) {
      const JointOutcome outcome = assign_in_joint_line<rank>(joint_results(results...));
      if (usually(outcome != JointOutcome::has_gaps)) return outcome == JointOutcome::done;
    }
    if constexpr (rank == 1) return assign_in_turn(results...);
  }
  return false;
}

template <class... Outs, class... Sources>
WEFT_INLINE void assign_results(JointResult<Outs, Sources>... results) {
  constexpr int rank = largest(Outs::rank...);
  if constexpr ((... || (on_gpu<Outs> || on_gpu<Sources>))) {
    assign_together_on_gpu(IntsBelow<sizeof...(Outs)>(), results...);
  } else if constexpr ((... || (is_distributed<Outs> || is_distributed<Sources>))) {
    assign_distributed_together(results...);
  } else {
    if constexpr (!SuitOneLoop<rank, JointResult<Outs, Sources>...>) {
      if (usually(assign_in_turn(results...))) return;
    }
    assign_kept<rank>(KeptResult<Outs, Sources>{results.out, results.source}...);
  }
}

}  // namespace detail

/// What `together` returns. `Outs` are references, or writable expressions.
template <class... Outs>
class [[nodiscard("together(...) does nothing until it is assigned to")]] Together {
 public:
  WEFT_INLINE explicit Together(Outs && ... outs) : outs_{{std::forward<Outs>(outs)}...} {}
  WEFT_INLINE ~Together() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator)
  template <class... Sources>
  WEFT_INLINE void operator=(const detail::Zip<Sources...>& sources) {
    static_assert(sizeof...(Sources) == sizeof...(Outs),
                  "weft: together takes a zip with one expression for each destination");
    assign(sources.members, detail::IntsBelow<sizeof...(Outs)>());
  }

  template <class... Sources>
  void operator=(const std::tuple<Sources...>& sources) {
    *this = std::apply([](const Sources&... each) { return zip(each...); }, sources);
  }
  // NOLINTEND(misc-unconventional-assign-operator)

 private:
  template <int... I>
  WEFT_INLINE void assign(const auto& sources, detail::Ints<I...> /*each*/) {
    const auto with_results = [&](const auto& assign_them) WEFT_INLINE_LAMBDA {
      [&](auto&&... targets) WEFT_INLINE_LAMBDA {
        assign_them(detail::joint_result(targets.node,
                                         detail::node_for(targets, detail::member<I>(sources)))...);
        (targets.commit(), ...);
      }(detail::JointTarget<std::remove_cvref_t<Outs>>(out<I>(outs_),
                                                       detail::member<I>(sources))...);
    };
    // Where no tensor gets new storage, the compiler sees which operands are the destinations.
    if constexpr ((... && detail::is_plain_target<std::remove_cvref_t<Outs>>)) {
      bool is_done = false;
      if (detail::usually((... && detail::keeps_shape(out<I>(outs_), detail::member<I>(sources)))))
        with_results([&](auto... results) WEFT_INLINE_LAMBDA {
          is_done = detail::assign_plain_results(results...);
        });
      if (detail::usually(is_done)) return;
    }
    with_results([&](auto... results) WEFT_INLINE_LAMBDA { detail::assign_results(results...); });
  }

  template <int I, class Out>
  WEFT_INLINE static auto& out(detail::Slot<I, Out> & slot) {
    return slot.value;
  }

  detail::Tuple<Outs...> outs_;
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
