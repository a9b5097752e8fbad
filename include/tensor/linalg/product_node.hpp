#pragma once

#include <expr/functions/axes.hpp>
#include <expr/functions/elementwise/arithmetic.hpp>
#include <expr/functions/reductions.hpp>
#include <tensor/linalg/gemm/few_products.hpp>
#include <tensor/linalg/gemm/narrow.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The type in which products of `T` are summed.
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
  WEFT_INLINE void widen_to(const Shape<LeftRank>& left, const Shape<RightRank>& right) {
    const auto extent_of = [&](int axis) WEFT_INLINE_LAMBDA {
      Index extent = 1;
      const auto look = [&](const auto& axes, const auto& own) WEFT_INLINE_LAMBDA {
        for_each_axis(static_cast<int>(axes.size()), [&](int i) WEFT_INLINE_LAMBDA {
          if (axes.data()[i] == axis && own.data()[i] != 1) extent = own.data()[i];
        });
      };
      look(left_axes, left);
      look(right_axes, right);
      return extent;
    };
    for_each_axis<R>([&](int i) WEFT_INLINE_LAMBDA { shape.data()[i] = extent_of(i); });
    for_each_axis<Depth>([&](int i) WEFT_INLINE_LAMBDA { depth.data()[i] = extent_of(R + i); });
  }
};

template <int R, int Depth, class Left, class Right>
struct Product : Contracting<R, Depth, Left::rank, Right::rank> {
  using Axes = Contracting<R, Depth, Left::rank, Right::rank>;
  using value_type = ValueOf<Left>;
  static constexpr int rank = R;
  static constexpr bool is_product = true;
  static constexpr bool is_scaled = false;
  static constexpr bool in_line = true, guards_itself = true;

  static constexpr bool is_of_matrices =
      Depth == 1 && Left::rank <= 2 && Right::rank <= 2 && Left::rank + Right::rank == R + 2;
  static constexpr Needs needs = needs_as_input<Left> + needs_as_input<Right>;

  Children<Left, Right> children;
  value_type factor;
  Identity identity;

  WEFT_INLINE Product(const Axes& axes, Children<Left, Right>&& operands, value_type scale,
                      const Identity& of = {})
      : Axes{axes.left_axes, axes.right_axes, axes.shape, axes.depth},
        children(std::move(operands)),
        factor(scale),
        identity(of) {}
  // GCC would copy the base as bytes, which keeps it out of registers.
  WEFT_INLINE Product(const Product& other)
      : Product(other, Children<Left, Right>(other.children), other.factor, other.identity) {}
  WEFT_INLINE Product(Product&& other) noexcept
      : Product(other, std::move(other.children), other.factor, other.identity) {}
  Product& operator=(const Product&) = default;
  Product& operator=(Product&&) noexcept = default;
  WEFT_INLINE ~Product() = default;

  template <class OtherLeft, class OtherRight>
  Product<R, Depth, OtherLeft, OtherRight> with(OtherLeft first, OtherRight second) const {
    return {*this, {std::move(first), std::move(second)}, factor, identity};
  }

  WEFT_INLINE const Left& left() const { return child<0>(*this); }
  WEFT_INLINE const Right& right() const { return child<1>(*this); }

  Plan& plan(Scratch& scratch, Plan* addend = nullptr) const {
    static constexpr value_type zero{};
    if (product(this->depth) == 0) {
      return addend != nullptr ? *addend : constant_plan(this->shape, zero, scratch);
    }
    const void* const scale = factor == value_type(1) ? nullptr : &factor;
    const int *const on_left = this->left_axes.data(), *const on_right = this->right_axes.data();
    if constexpr (IsQuantised<Right>) {
      if (Plan* plan =
              quantised_product(*this, right(), on_right, left(), on_left, addend, scale, scratch))
        return *plan;
    } else if constexpr (IsQuantised<Left>) {
      if (Plan* plan =
              quantised_product(*this, left(), on_left, right(), on_right, addend, scale, scratch))
        return *plan;
    }
    const auto planned = [&](const auto& a, const int* a_axes, const auto& b, const int* b_axes,
                             const ProductKernels& kernels) -> Plan& {
      return product_plan(this->shape, this->depth, {&a.plan(scratch), a_axes},
                          {&b.plan(scratch), b_axes}, addend, kernels, scale, identity, scratch);
    };
    // If each of its elements is used often, a narrow operand is better widened once, in tiles.
    if constexpr (is_widened<Right>) {
      if (uses_of(right()) <=
          std::min<double>(tuning::few_rows, is_widened<Left> ? uses_of(left()) : HUGE_VAL)) {
        return planned(left(), on_left, child(right()), on_right,
                       product_kernels<value_type, ValueOf<decltype(child(right()))>>);
      }
    }
    if constexpr (is_widened<Left>) {
      if (uses_of(left()) <= tuning::few_rows) {
        return planned(right(), on_right, child(left()), on_left,
                       product_kernels<value_type, ValueOf<decltype(child(left()))>>);
      }
    }
    return planned(left(), on_left, right(), on_right, product_kernels<value_type>);
  }

  /// The kernels widen a larger operand as they load it, which only plans have them do.
  WEFT_INLINE bool suits_direct() const {
    return (!is_widened<Left> || product(left().shape) <= tuning::elements_per_call) &&
           (!is_widened<Right> || product(right().shape) <= tuning::elements_per_call);
  }

  /// Writes the product to `out`, or adds it. That may be of any size, and overlap the operands.
  WEFT_INLINE void write(const Memory<value_type, R>& out, Frame& frame,
                         bool accumulates = false) const requires(needs.direct) {
    const auto a = lend(left(), frame);
    const auto b = lend(right(), frame);
    const value_type scale = factor;
    if constexpr (is_of_matrices) {
      if (usually(try_matrices(out, a, b, scale, accumulates))) return;
    }
    using Lent = Product<R, Depth, decltype(borrowed(a)), decltype(borrowed(b))>;
    Lent(*this, {borrowed(a), borrowed(b)}, scale)
        .write_lent(Memory<value_type, R>(out.shape, out.strides, out.data), accumulates);
  }

  /// The same if the operands are memory, and no single call has done it.
  [[gnu::noinline]] void write_lent(const Memory<value_type, R>& out, bool accumulates) const {
    if constexpr (!is_of_matrices) {
      if (same_shape(out.shape, this->shape) && try_stack(out, accumulates)) return;
    }
    write_by_plan(out, accumulates);
  }

  [[gnu::noinline]] void write_by_plan(const Memory<value_type, R>& out, bool accumulates) const {
    Scratch scratch;
    assign_plans(out.plan(scratch), plan(scratch, accumulates ? &out.plan(scratch) : nullptr),
                 scratch);
  }

  /// How many products each element of an operand is in.
  double uses_of(const auto& operand) const {
    return static_cast<double>(product(this->shape)) * static_cast<double>(product(this->depth)) /
           static_cast<double>(std::max<Index>(1, product(operand.shape)));
  }

 private:
  WEFT_INLINE bool try_matrices(const auto& out, const auto& a, const auto& b,
                                const value_type& scale, bool accumulates) const {
    // An operand's first axis may be either, and the result of `einsum<"ij,jk->ki">` is transposed.
    const bool turned = R == 2 && this->left_axes[0] + this->left_axes.back() != R;
    const Index first = this->shape[0], last = this->shape.back();
    const DirectProduct direct{Left::rank == 1 ? 1
                               : turned        ? last
                                               : first,
                               Right::rank == 1 ? 1
                               : turned         ? first
                                                : last,
                               this->depth[0],
                               array(a, this->left_axes[0] == R),
                               array(b, this->right_axes[0] != R),
                               array(out, turned),
                               scale == value_type(1) ? nullptr : &scale,
                               accumulates};
    return same_shape(out.shape, this->shape) &&
           try_multiply<value_type, Left::rank, Right::rank>(direct);
  }

  /// The sums wait in scratch, so an operand may be the destination.
  bool try_stack(const Memory<value_type, R>& out, bool accumulates) const {
    using Memories = Factor<value_type>;
    const Index size = product(this->shape);
    if (size == 0 || size > tuning::direct_bytes / Index{sizeof(value_type)} ||
        product(this->depth) == 0)
      return false;
    ProductStack stack(this->shape, this->depth, Memories::of(left()), this->left_axes.data(),
                       Memories::of(right()), this->right_axes.data());
    Scratch scratch;
    const value_type *a = left().data, *b = right().data;
    if (!stack.choose_few_matrices(a, b, scratch)) return false;
    auto sums = room_for<value_type>(this->shape, scratch);
    stack.get_result_strides(sums.strides.data());
    if (accumulates) copy_directly(sums, borrowed(out), true);
    stack.multiply(sums.data, a, b, factor == value_type(1) ? nullptr : &factor, accumulates);
    copy_directly(out, borrowed(sums), true);
    return true;
  }

  /// An axis of one element may be broadcast.
  WEFT_INLINE static DirectProduct::Array array(const auto& m, bool turned) {
    const Index first = m.shape[0] == 1 ? 0 : m.strides[0],
                last = m.shape[m.rank - 1] == 1 ? 0 : m.strides[m.rank - 1];
    return {m.data, turned ? last : first, turned ? first : last};
  }
};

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
WEFT_INLINE N unscaled(N node, T& /*factor*/) {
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
WEFT_INLINE auto make_product(const char* operation,
                              Contracting<R, Depth, Left::rank, Right::rank> how, Left left,
                              Right right) {
  how.widen_to(left.shape, right.shape);
  if constexpr (R > 1) check_shape(operation, Shape<R>(how.shape), 1);
  ValueOf<Left> factor(1);
  auto a = unscaled(std::move(left), factor);
  auto b = unscaled(std::move(right), factor);
  return Product<R, Depth, decltype(a), decltype(b)>{how, {std::move(a), std::move(b)}, factor};
}

/// `e` over an index space of rank `Space`, in which its axes are `axes`.
template <int Space, class E>
WEFT_INLINE auto spread(E&& e, [[maybe_unused]] const std::array<int, rank_of<E>>& axes) {
  if constexpr (Space == 1 && rank_of<E> == 1) {
    return Exp(node_of(std::forward<E>(e)));
  } else {
    Restriding<Space, rank_of<E>> how;
    how.shape.fill(1);
    for (int axis = 0; axis < rank_of<E>; ++axis) {
      how.axes[axes[axis]].axis = axis;
      how.shape[axes[axis]] = e.shape()[axis];
    }
    return restrided(std::forward<E>(e), how);
  }
}

/// The product of two expressions, as `Sum` or else in their common type. Unless an element of one
/// operand goes into several sums, which `Reuses` says, a fused reduction does better than a matrix
/// product.
template <bool Reuses, class Sum = void, int R, int Depth, class A, class B>
WEFT_INLINE auto contract(const char* operation,
                          const Contracting<R, Depth, rank_of<A>, rank_of<B>>& how, A&& a, B&& b) {
  using T = std::conditional_t<std::is_void_v<Sum>, Common<A, B>, Sum>;
  if constexpr (Reuses && Depth > 0) {
    return Exp(
        convert_node<T>(make_product(operation, how, operand_as<Multiplied<T>>(std::forward<A>(a)),
                                     operand_as<Multiplied<T>>(std::forward<B>(b)))));
  } else {
    auto terms = spread<R + Depth>(cast<Computed<T>>(std::forward<A>(a)), how.left_axes) *
                 spread<R + Depth>(cast<Computed<T>>(std::forward<B>(b)), how.right_axes);
    if constexpr (Depth == 0) {
      return cast<T>(std::move(terms));
    } else if constexpr (R == 0) {
      return cast<T>(sum(std::move(terms)));
    } else {
      return cast<T>(sum(std::move(terms), consecutive_axes<Depth>()));
    }
  }
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
