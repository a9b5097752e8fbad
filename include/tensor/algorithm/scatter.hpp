#pragma once

#include <tensor/algorithm/elements.hpp>
#include <tensor/algorithm/scatter_kernel.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class T, int R>
MemoryPlan plan_of(const Memory<T, R>& memory) {
  return {memory.shape, erased<T>, memory.data, memory.strides.data()};
}

/// `input`, or a copy of it if writing `out` would change it.
template <class T, int R, class Out>
Memory<const T, R> clear_of(const Memory<const T, R>& input, const Out& out) {
  return may_overlap(input.region(), out.region()) ? read_only(evaluate<T>(input)) : input;
}

template <class T, int From, int R>
Strided stretched(const char* operation, const Memory<T, From>& memory, const Shape<R>& shape) {
  if (!broadcasts_to(memory.shape, shape)) {
    fail<ShapeError>(operation, ": shape ", memory.shape, " cannot be broadcast to ", shape);
  }
  return plan_of(restride(memory, broadcasting(memory.shape, shape))).memory;
}

/// Replaces each of some valid indices by its place among the distinct ones, and returns those.
inline std::vector<Index> renumber(std::span<Index> indices, Index extent) {
  for (Index& index : indices) index += index < 0 ? extent : 0;
  std::vector<Index> named(indices.begin(), indices.end());
  std::sort(named.begin(), named.end());
  named.erase(std::unique(named.begin(), named.end()), named.end());
  for (Index& index : indices)
    index = std::lower_bound(named.begin(), named.end(), index) - named.begin();
  return named;
}

/// A scatter's indices and values, in memory that its output does not overlap.
template <class I, int IndexRank, class T, int ValueRank>
struct Updates {
  const char* operation;
  int axis;
  Memory<const I, IndexRank> indices;
  Memory<const T, ValueRank> values;

  /// Checks the shapes, but not the indices.
  template <class Out, int R>
  Scatter onto(const Memory<Out, R>& out) const {
    Shape<R> shape = out.shape;
    shape[axis] = indices.shape[IndexRank == 1 ? 0 : axis];
    Scatter job{Box(shape),
                axis,
                {operation, axis, out.shape[axis], std::is_signed_v<I>},
                plan_of(out).memory,
                plan_of(indices).memory,
                stretched(operation, values, shape)};
    if constexpr (IndexRank == 1) {
      std::swap(job.indices.stride[0], job.indices.stride[axis]);
    } else {
      job.indices = stretched(operation, indices, shape);
    }
    return job;
  }

  /// Applies them to a copy of `out`, which is written back unless an index is bad. Sums of floats
  /// are taken in doubles, and those of doubles keep their rounding errors.
  template <class F, class Out>
  void apply_to_copy(const Out& out) const {
    constexpr bool rounds = std::same_as<F, op::Add> && Inexact<T>;
    using Wide = std::conditional_t<rounds, Promote<T, double>, T>;
    const auto copied = evaluate<Wide>(out);
    Scatter job = onto(copied);
    if constexpr (rounds && std::same_as<Wide, T>) {
      const auto errors = new_memory<T>(operation, out.shape, Contents::zero);
      job.errors = reinterpret_cast<Index>(errors.data) - reinterpret_cast<Index>(copied.data);
      job.run(&scatter_rows<AddExactly, T, I, T>, true);
      assign(copied, map(Corrected(), Exp(copied), Exp(errors)).node());
    } else {
      job.run(&scatter_rows<F, Wide, I, T>, true);
    }
    assign(out, convert_node<T>(copied));
  }

  /// Adds them to a copy of only those slices of `out` that the indices name.
  template <class Out>
  void add_to_named(const Out& out) const {
    const auto places = evaluate<Index>(indices);
    const std::vector<Index> named =
        renumber({places.data, places.data + product(places.shape)}, out.shape[axis]);
    const Memory<const Index, 1> list{{std::ssize(named)}, {1}, named.data(), {}};
    Updates<Index, IndexRank, T, ValueRank>{operation, axis, read_only(places), values}
        .template apply_to_copy<op::Add>(make_take<false>(operation, out, list, axis));
  }

  /// Adds each run of `safe_additions` slices with one index plainly, to a slice of its own. Only
  /// those sums then need their rounding errors kept, which takes three times as long.
  template <int R>
  void add_in_runs(const Memory<T, R>& out) const {
    const IndexedAxis along = onto(out).along;
    struct Run {
      Index number = 0, room = 0;
    };
    std::vector<Run> open(along.extent);
    std::vector<Index> targets;
    const auto runs = new_memory<Index>(operation, indices.shape);
    for (Index i = 0; i < indices.shape[0]; ++i) {
      const Index target = along.resolve(static_cast<Index>(indices.data[i * indices.strides[0]]));
      Run& run = open[target];
      if (run.room == 0) run = {std::ssize(targets), safe_additions<T>}, targets.push_back(target);
      runs.data[i] = run.number, --run.room;
    }
    Shape<R> shape = out.shape;
    shape[axis] = std::ssize(targets);
    const auto sums = new_memory<T>(operation, shape, Contents::zero);
    Updates<Index, 1, T, ValueRank>{operation, axis, read_only(runs), values}.onto(sums).run(
        &scatter_rows<op::Add, T, Index, T>, true);
    const Memory<const Index, 1> list{{shape[axis]}, {1}, targets.data(), {}};
    Updates<Index, 1, T, R>{operation, axis, list, read_only(sums)}.template apply_to_copy<op::Add>(
        out);
  }

  template <class F, class Out>
  void apply(const Out& out) {
    if constexpr (is_memory<Out>) {
      indices = clear_of(indices, out);
      values = clear_of(values, out);
      if constexpr (std::same_as<F, op::Add> && Inexact<T>) {
        add_accurately(out);
      } else {
        const Scatter job = onto(out);
        job.check<I>();
        job.run(&scatter_rows<F, T, I, T>, !out.region().may_repeat());
      }
    } else {
      apply_to_copy<F>(out);
    }
  }

  /// In place, unless one element gets so many additions that their rounding would show.
  template <int R>
  void add_accurately(const Memory<T, R>& out) const {
    constexpr int most = safe_additions<T>;
    const Index count = indices.shape[IndexRank == 1 ? 0 : axis];
    if (count > most && count / std::max(most / 4, 1) > out.shape[axis]) {
      if constexpr (IndexRank == 1 && R > 1 && sizeof(RealOf<T>) == sizeof(double)) {
        if (product(out.shape) >= tuning::least_run_slice * std::max<Index>(out.shape[axis], 1))
          return add_in_runs(out);
      }
      return apply_to_copy<op::Add>(out);
    }
    const Scatter job = onto(out);
    // Sorting the indices costs about as much for each as copying 16 elements.
    const bool few = 16 * product(indices.shape) < product(out.shape) && count < out.shape[axis];
    if (!job.check_crowding<I>(most)) {
      job.run(&scatter_rows<op::Add, T, I, T>, !out.region().may_repeat());
    } else if (few) {
      add_to_named(out);
    } else {
      apply_to_copy<op::Add>(out);
    }
  }
};

template <class F, class Out, class Indices, class Values>
void scatter(const char* operation, Out&& out, const Indices& indices, const Values& values,
             Index given_axis) {
  using T = ValueOf<Out>;
  using I = ValueOf<Indices>;
  constexpr int rank = rank_of<Out>;
  static_assert(check_writable<Out>() && Writable<Out>,
                "weft: this expression is read-only and cannot be assigned to");
  static_assert(Integer<I>, "weft: indices must be integers");
  static_assert(check_assignable<T, ValueOf<decltype(operand_node(values))>>());
  const auto source = Exp(operand_as<T>(values));
  if constexpr (rank == 1 && Indices::rank != 1) {
    scatter<F>(operation, std::forward<Out>(out), reshape(indices, {-1}),
               reshape(broadcast_to(source, indices.shape()), {-1}), given_axis);
  } else {
    static_assert(rank > 0 && (Indices::rank == 1 || Indices::rank == rank),
                  "weft: a scatter takes indices of rank 1, or of the rank of its output");
    const int axis = wrap_axis(operation, given_axis, rank);
    Updates<I, Indices::rank, T, decltype(source)::rank>{operation, axis, in_memory<I>(indices),
                                                         in_memory<T>(source)}
        .template apply<F>(destination_of(std::forward<Out>(out)));
  }
}

}  // namespace detail

/// Adds `values` to `out` at `indices` along `axis`; an index may repeat. Indices of rank 1 name
/// whole slices, as in `take`; those of `out`'s rank name elements, as in `take_along_axis`.
/// `values` broadcast. An index out of range is an error, and leaves `out` as it was.
template <Expression Out, Expression Indices, Operand Values>
void scatter_add(Out&& out, const Indices& indices, const Values& values, Index axis = 0) {
  detail::scatter<op::Add>("scatter_add", std::forward<Out>(out), indices, values, axis);
}

/// Like `scatter_add`, but keeps the largest of `out` and the values, or NaN if any is.
template <Expression Out, Expression Indices, Operand Values>
void scatter_max(Out&& out, const Indices& indices, const Values& values, Index axis = 0) {
  detail::scatter<op::Maximum>("scatter_max", std::forward<Out>(out), indices, values, axis);
}

/// Like `scatter_max`, with the smallest.
template <Expression Out, Expression Indices, Operand Values>
void scatter_min(Out&& out, const Indices& indices, const Values& values, Index axis = 0) {
  detail::scatter<op::Minimum>("scatter_min", std::forward<Out>(out), indices, values, axis);
}

}  // namespace weft::inline WEFT_TARGET
