#pragma once

#include <expr/nodes/exp.hpp>
#include <tensor/dist/global/joint_loop.hpp>

namespace weft::inline WEFT_TARGET::detail {
namespace global {

/// A strided view of rank `R` of a distributed array of rank `A`. `T` is const if it is read-only.
template <class T, int R, int A>
struct ArrayView {
  using value_type = std::remove_const_t<T>;
  static constexpr int rank = R;
  static constexpr bool writable = !std::is_const_v<T>;

  Shape<R> shape;
  SharedArray array;
  /// As `PartPlan` takes them.
  Shape<A> first;
  std::array<Index, std::size_t{A} * R> steps;

  WEFT_INLINE ArrayView(const Shape<R>& extents, SharedArray of, const Shape<A>& origin = {},
                        const std::array<Index, std::size_t{A}* R>& by = {})
      : shape(extents), array(std::move(of)), first(origin), steps(by) {}
  WEFT_INLINE_VALUE(ArrayView);

  WEFT_INLINE static ArrayView of(const Shape<R>& shape, SharedArray array) requires(R == A) {
    ArrayView all(shape, std::move(array));
    for (int axis = 0; axis < R; ++axis) all.steps[axis * (R + 1)] = 1;
    return all;
  }

  Plan& plan(Scratch& scratch) const {
    return view_plan(shape, held(), first.data(), steps.data(), scratch);
  }

  const Array& held() const {
    if (!array) fail<Error>("a Distributed that has no peers yet was used in a statement");
    return *array;
  }

  WEFT_INLINE bool is_whole() const requires(R == A) {
    bool same = true;
    for (int axis = 0; axis < R; ++axis) same &= shape[axis] == held().whole.extent[axis];
    for (int i = 0; i < R * R; ++i) same &= steps[i] == (i % (R + 1) == 0 ? 1 : 0);
    return same;
  }

  WEFT_INLINE ArrayView<const T, R, A> read_only() const { return {shape, array, first, steps}; }

  template <int Other>
  WEFT_INLINE ArrayView<T, Other, A> restrided(const Restriding<Other, R>& how) && {
    ArrayView<T, Other, A> made(how.shape, std::move(array), first);
    for (int own = 0; own < A; ++own) {
      const Index* row = steps.data() + own * R;
      for (int axis = 0; axis < R; ++axis) made.first[own] += how.first[axis] * row[axis];
      for (int axis = 0; axis < Other; ++axis)
        made.steps[own * Other + axis] = stride_along(how.axes[axis], row);
    }
    return made;
  }
};

}  // namespace global

template <class T, int R, int A>
inline constexpr bool is_distributed<global::ArrayView<T, R, A>> = true;

namespace global {

/// The elements of `box`, on the one slab that this peer has of an array.
template <class T, int R>
View<T, R> own_part(const Array& array, const Box& box) {
  const Slab& slab = array.slabs[0];
  Shape<R> shape{}, held{};
  std::copy_n(box.extent.begin(), R, shape.begin());
  std::copy_n(slab.box.extent.begin(), R, held.begin());
  return Exp(Memory<T, R>(shape, dense_strides(held),
                          reinterpret_cast<T*>(slab.memory.within(slab.box, box).data)));
}

/// This peer's elements of an array that has at most one slab on each.
template <class T, int R>
View<T, R> own_part(const Array& array) {
  return array.slabs.empty() ? Exp(Memory<T, R>()) : own_part<T, R>(array, array.slabs[0].box);
}

/// The first distributed array that a node reads, or null.
template <class N>
const Array* first_array([[maybe_unused]] const N& node) {
  const Array* found = nullptr;
  if constexpr (DistributedLeaf<N>) {
    found = &node.held();
  } else if constexpr (is_distributed<N>) {
    for_each_child(node,
                   [&](const auto& each) { found = found != nullptr ? found : first_array(each); });
  }
  return found;
}

/// A hash of the names of some types.
template <class... Nodes>
std::uint64_t signature() {
  static const std::uint64_t hash = std::hash<std::string_view>()(__PRETTY_FUNCTION__);
  return hash;
}

/// The peers of the first distributed array that some nodes read.
template <class... Nodes>
Cal& cal_of(const Nodes&... nodes) {
  const Array* found = nullptr;
  ((found = found != nullptr ? found : first_array(nodes)), ...);
  return *found->cal;
}

/// What `assign` does if either side is distributed. With a `log`, it only describes that.
template <class Destination, class Source>
[[gnu::noinline]] void assign_distributed(const Destination& destination, const Source& source,
                                          std::string* log = nullptr) {
  if constexpr (PuttingNode<Destination>) {
    put_distributed(destination, source);
  } else {
    Statement statement(cal_of(destination, source), signature<Destination, Source>(),
                        may_fail<Source>);
    statement.log = log;
    statement.run([&] {
      if (log == nullptr && assign_in_own_loop(statement, destination, source)) return;
      statement.assign(destination.plan(statement.scratch), source.plan(statement.scratch));
    });
  }
}

/// A new array with the values of `source`; see `Statement::evaluate`.
template <class Source>
[[gnu::noinline]] SharedArray evaluate_distributed(Cal& cal, const Source& source,
                                                   AxisSet otherwise) {
  Statement statement(cal, signature<Source>(), may_fail<Source>);
  SharedArray array;
  statement.run([&] { statement.evaluate(source.plan(statement.scratch), otherwise, array); });
  Statement::keep(*array);
  return array;
}

/// Collective. A new array of zeros, or with `values` if there are any.
inline SharedArray new_array(Cal& cal, FunctionRef<Partition()> partition,
                             const ErasedElement& element, std::uint64_t type,
                             const Array* values = nullptr) {
  Statement statement(cal, type, false);
  SharedArray array;
  statement.run([&] {
    array =
        statement.make(partition(), element, values != nullptr ? Contents::unset : Contents::zero);
    if (values == nullptr) return void(statement.round());
    statement.assign(array_plan(*array, statement.scratch), array_plan(*values, statement.scratch));
  });
  Statement::keep(*array);
  return array;
}

}  // namespace global
}  // namespace weft::inline WEFT_TARGET::detail
