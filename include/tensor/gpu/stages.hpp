#pragma once

#include <expr/functions/elementwise/arithmetic.hpp>
#include <expr/ops/logic.hpp>
#include <tensor/gpu/kernels/fold.hpp>
#include <tensor/gpu/write.hpp>

// Nodes that have launches of their own. Each `compute` fills row-major memory that has elements,
// and that the node does not read.

namespace weft::inline WEFT_TARGET::detail::device {

template <class T, int R>
void fill(const GpuMemory<T, R>& out, const T& value) {
  launch_map(MemoryReader<T, R>::of(out), ConstantReader<T>{value}, out.shape);
}

/// Fills `out` with a reducer's result for no elements.
template <class Op, class... Ts, class T, int R>
void fill_as_empty(const GpuMemory<T, R>& out, const Reducer<Op, Ts...>& reducer) {
  fill(out, Stepper<1, Op, Ts...>(Callable<Op>(reducer.op)).empty_result());
}

template <class T, int R, class Child>
void compute(const GpuMemory<T, R>& out, const Cache<Child>& node, Statement& statement) {
  write_elements(out, child(node), statement);
}

template <class T, int R, class Op, class... Args>
void compute(const GpuMemory<T, R>& out, const Reduce<R, Op, Args...>& node, Statement& statement) {
  constexpr int rank = largest(Args::rank...);
  const Reducer<Op, ValueOf<Args>...> reducer{node.op};
  if constexpr (HasEmptyResult<Op>) {
    if (node.count == 0) return fill_as_empty(out, reducer);
  }
  GpuMemory<T, rank> results(node.source, {}, out.data);
  for (int axis = 0; axis != rank; ++axis) {
    if (contains(node.axes, axis)) results.shape[axis] = 1;
  }
  results.strides = dense_strides(results.shape);
  Launch launch;
  launch_fold(reducer, operands<rank>(node.children, Site<-1>{statement, launch}), node.source,
              node.axes, MemoryReader<T, rank>::of(results));
}

/// The first differences of `node` along an axis.
template <class N>
auto first_differences(const N& node, int axis) {
  using Operator = std::conditional_t<std::same_as<ValueOf<N>, bool>, op::BitwiseXor, op::Subtract>;
  auto how = changing_axes<N::rank>(node.shape, 0, 0);
  --how.shape[axis];
  const Exp earlier(restride(node, how));
  how.first[axis] = 1;
  return elementwise(Operator(), Exp(restride(node, how)), earlier).node();
}

template <class T, int R, class Child>
void compute(const GpuMemory<T, R>& out, const Diff<Child>& node, Statement& statement) {
  const int axis = node.axis;
  auto values = in_memory(child(node), statement);
  if (values.shape == out.shape) return copy_memory(out, values);
  while (values.shape != out.shape) {
    const auto next = first_differences(values, axis);
    values = next.shape == out.shape ? out : new_memory<T>("diff", next.shape);
    write_elements(values, next, statement);
  }
}

}  // namespace weft::inline WEFT_TARGET::detail::device
