#pragma once

#include <expr/functions/axes.hpp>
#include <expr/functions/elementwise/arithmetic.hpp>
#include <expr/functions/reductions.hpp>
#include <tensor/linalg/eigen_gemm.hpp>
#include <tensor/linalg/product_plan.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The type in which products of `T` are summed. Eigen has no kernels for the narrow ones.
template <class T>
using Multiplied = std::conditional_t<std::integral<T> && sizeof(T) < 4, std::int32_t, Computed<T>>;

/// The index space of a product: `R` axes of the result, then `Depth` that are summed. `left` and
/// `right` say which of them each axis of an operand is; an extent of 1 broadcasts.
template <int R, int Depth, int LeftRank, int RightRank>
struct Contracting {
  static_assert(R + Depth <= max_rank + 1, "weft: a product can run over at most 13 axes");

  std::array<int, LeftRank> left_axes{};
  std::array<int, RightRank> right_axes{};
  Shape<R> shape{};
  Shape<Depth> depth{};

  /// Sets the extents, given the axes, from operands that are known to fit together.
  void widen_to(const Shape<LeftRank>& left, const Shape<RightRank>& right) {
    shape.fill(1);
    depth.fill(1);
    const auto widen = [&](int axis, Index extent) {
      if (extent != 1) (axis < R ? shape.data()[axis] : depth.data()[axis - R]) = extent;
    };
    for (int axis = 0; axis < LeftRank; ++axis) widen(left_axes[axis], left[axis]);
    for (int axis = 0; axis < RightRank; ++axis) widen(right_axes[axis], right[axis]);
  }
};

template <int R, int Depth, class Left, class Right>
struct Product : Contracting<R, Depth, Left::rank, Right::rank> {
  using value_type = ValueOf<Left>;
  static constexpr int rank = R;
  static constexpr bool is_product = true;
  static constexpr bool is_scaled = false;

  Children<Left, Right> children;
  value_type factor;
  Identity identity{};

  template <class OtherLeft, class OtherRight>
  Product<R, Depth, OtherLeft, OtherRight> with(OtherLeft first, OtherRight second) const {
    return {*this, {std::move(first), std::move(second)}, factor, identity};
  }

  const Left& left() const { return child<0>(*this); }
  const Right& right() const { return child<1>(*this); }

  Plan& plan(Scratch& scratch, Plan* addend = nullptr) const {
    static constexpr value_type zero{};
    if (product(this->depth) == 0) {
      return addend != nullptr ? *addend : constant_plan(this->shape, zero, scratch);
    }
    return product_plan(this->shape, this->depth, {&left().plan(scratch), this->left_axes.data()},
                        {&right().plan(scratch), this->right_axes.data()}, addend,
                        gemm_kernels<value_type>, &factor, identity, scratch);
  }
};

/// Multiplies two matrices or vectors in memory without making plans; false if that would not do.
template <class T, int R, int Left, int Right>
requires(Left <= 2 && Right <= 2 && Left + Right == R + 2) bool assign_directly(
    const Memory<T, R>& out,
    const Product<R, 1, Memory<const T, Left>, Memory<const T, Right>>& product,
    bool accumulates = false) {
  const Index depth = product.left().shape.back();
  if (product.left_axes.back() != R || product.right_axes[0] != R ||
      depth != product.right().shape[0] || (R == 2 && product.left_axes[0] != 0)) {
    return false;
  }
  constexpr Index size = sizeof(T);
  const auto matrix = [](const auto& memory, Index rows, Index columns) {
    return MatrixMemory::of(memory.data, rows, columns, memory.strides[0] * size,
                            memory.strides.back() * size, size);
  };
  const Index rows = Left == 2 ? out.shape[0] : 1;
  const Index columns = Right == 2 ? out.shape.back() : 1;
  return try_gemm({matrix(product.left(), rows, depth), matrix(product.right(), depth, columns),
                   matrix(out, rows, columns), &product.factor, accumulates},
                  gemm_kernels<T>, size);
}

/// `a * b`, which wraps if they are integers.
template <class T>
T times(T a, T b) {
  if constexpr (Integer<T>) {
    return static_cast<T>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  } else {
    return a * b;
  }
}

/// `node` without the scalars that multiply it, which go into `factor`. That is exact only for
/// integers: unscaled floats could overflow or underflow where the scaled ones do not.
template <class T, class N>
N unscaled(N node, T& /*factor*/) {
  return node;
}

template <Integer T, int R, class A, class B>
requires(std::same_as<A, Scalar<T>> !=
         std::same_as<B, Scalar<T>>) auto unscaled(Map<T, R, op::Multiply, A, B> node, T& factor) {
  constexpr int scalar = is_scalar<A> ? 0 : 1;
  factor = times(factor, member<scalar>(node.children).value);
  return unscaled(member<1 - scalar>(node.children), factor);
}

/// The product of two nodes of one `Multiplied` type.
template <int R, int Depth, class Left, class Right>
auto make_product(const char* operation, Contracting<R, Depth, Left::rank, Right::rank> how,
                  Left left, Right right) {
  how.widen_to(left.shape, right.shape);
  check_shape(operation, how.shape, 1);
  ValueOf<Left> factor(1);
  auto a = unscaled(std::move(left), factor);
  auto b = unscaled(std::move(right), factor);
  return Product<R, Depth, decltype(a), decltype(b)>{how, {std::move(a), std::move(b)}, factor};
}

/// `e` over an index space of rank `Space`, in which its axes are `axes`.
template <int Space, class E>
auto spread(E&& e, const std::array<int, rank_of<E>>& axes) {
  Restriding<Space, rank_of<E>> how;
  how.shape.fill(1);
  for (int axis = 0; axis < rank_of<E>; ++axis) {
    how.axes[axes[axis]].axis = axis;
    how.shape[axes[axis]] = e.shape()[axis];
  }
  return restrided(std::forward<E>(e), how);
}

/// The product of two expressions, in their common type. Unless an element of one operand goes into
/// several sums, which `Reuses` says, a fused reduction does better than a matrix product.
template <bool Reuses, int R, int Depth, class A, class B>
auto contract(const char* operation, const Contracting<R, Depth, rank_of<A>, rank_of<B>>& how,
              A&& a, B&& b) {
  using T = Common<A, B>;
  if constexpr (Reuses && Depth > 0) {
    return Exp(
        convert_node<T>(make_product(operation, how, operand_as<Multiplied<T>>(std::forward<A>(a)),
                                     operand_as<Multiplied<T>>(std::forward<B>(b)))));
  } else {
    auto terms = spread<R + Depth>(cast<Computed<T>>(std::forward<A>(a)), how.left_axes) *
                 spread<R + Depth>(cast<Computed<T>>(std::forward<B>(b)), how.right_axes);
    if constexpr (Depth == 0) {
      return cast<T>(std::move(terms));
    } else {
      return cast<T>(sum(std::move(terms), consecutive_axes<Depth>()));
    }
  }
}

template <class E>
concept ProductExpression = Expression<E> && NodeOf<E>::is_product;

/// Whether the scalar `S` can join the factor of `E`. A product that has a name may be used again,
/// and would then be computed twice, so only a temporary takes one.
template <class E, class S>
concept Scalable = ProductExpression<E> && !std::is_reference_v<E> &&
                   Element<std::remove_cvref_t<S>> && std::same_as<Common<E, S>, ValueOf<E>>;

template <class P>
P scaled(P product, ValueOf<P> factor) {
  product.factor = times(product.factor, factor);
  product.identity = {};
  return product;
}

/// A product that has taken a factor. The product of two factors could overflow or underflow.
template <class P>
struct Scaled : P {
  static constexpr bool is_scaled = true;
};

template <class E, class S>
concept TakesFactor = Scalable<E, S> && !NodeOf<E>::is_scaled;

/// Whether the product `P` can be added straight into `E`.
template <class E, class P>
concept Accumulates =
    ProductExpression<P> && std::same_as<NodeOf<E>, Memory<ValueOf<P>, rank_of<P>>>;

/// `target += product`, with no room taken for the product.
template <class Target, class P>
void accumulate(const Target& target, const P& product) {
  if (target.shape != product.shape) {
    return assign(target, (Exp(target) + Exp(product)).node());
  }
  if constexpr (requires { assign_directly(target, product, true); }) {
    if (assign_directly(target, product, true)) return;
  }
  Scratch scratch;
  assign_plans(target.plan(scratch), product.plan(scratch, &target.plan(scratch)), scratch);
}

}  // namespace detail

// A scalar factor, signs, `+=` and `-=` go into the product's own kernel.

template <class A, class B>
requires Operands<A, B> && detail::TakesFactor<A, B>
auto operator*(A&& a, B&& b) {
  const auto factor = detail::scalar_as<detail::ValueOf<A>>(b);
  return Exp(detail::Scaled<detail::NodeOf<A>>{
      detail::scaled(detail::node_of(std::forward<A>(a)), factor)});
}

template <class A, class B>
requires Operands<A, B> && detail::TakesFactor<B, A>
auto operator*(A&& a, B&& b) { return std::forward<B>(b) * a; }

template <Operands X>
requires detail::Scalable<X, int>
auto operator-(X&& x) {
  return Exp(detail::scaled(detail::node_of(std::forward<X>(x)), detail::ValueOf<X>(-1)));
}

template <Expression E, Operand X>
requires detail::Accumulates<E, X> E && operator+=(E&& target, X&& x) {
  detail::accumulate(target.node(), x.node());
  return std::forward<E>(target);
}

template <Expression E, Operand X>
requires detail::Accumulates<E, X> E && operator-=(E&& target, X&& x) {
  detail::accumulate(target.node(), detail::scaled(x.node(), detail::ValueOf<X>(-1)));
  return std::forward<E>(target);
}

}  // namespace weft::inline WEFT_TARGET
