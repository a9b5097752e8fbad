#pragma once

#include <tensor/interop/containers.hpp>
#include <tensor/interop/eigen_modules.hpp>
#include <tensor/storage/tensor.hpp>
#include <tensor/storage/view.hpp>

#include <memory>

// Declared here so that only those who use Eigen's Tensor module have to include it.
namespace Eigen {
template <class Scalar, int Rank, int Options, class IndexType>
class Tensor;
template <class PlainObject, int Options, template <class> class MakePointer>
class TensorMap;
template <class T>
struct MakePointer;
}  // namespace Eigen

namespace weft::inline WEFT_TARGET {
namespace detail {

/// A matrix, an array, or any expression of them.
template <class X, class Plain = std::remove_cvref_t<X>>
concept EigenDense = requires(const Plain& x) {
  typename Plain::PlainObject;
  Plain::IsVectorAtCompileTime;
  x.outerSize();
};

template <class X, class Plain = std::remove_cvref_t<X>>
concept EigenTensor = requires(const Plain& x) {
  Plain::NumIndices;
  Plain::Layout;
  x.dimensions();
  x.data();
};

/// A map, a block or the like refers to elements that outlive it; anything else holds them.
template <class X>
inline constexpr bool holds_elements = std::is_base_of_v<Eigen::PlainObjectBase<X>, X>;
template <EigenTensor X>
inline constexpr bool holds_elements<X> = true;
template <class Plain, int Options, template <class> class MakePointer>
requires EigenTensor<Eigen::TensorMap<Plain, Options, MakePointer>>
inline constexpr bool holds_elements<Eigen::TensorMap<Plain, Options, MakePointer>> = false;

template <EigenDense X>
auto borrow_eigen(X& x) {
  if constexpr ((X::Flags & Eigen::DirectAccessBit) == 0) {
    static_assert(never<X>, "weft: this Eigen expression is not in memory; call .eval() on it");
  } else if constexpr (X::IsVectorAtCompileTime) {
    return view(x.data(), {x.size()}, {x.innerStride()});
  } else {
    return view(x.data(), {x.rows(), x.cols()}, {x.rowStride(), x.colStride()});
  }
}

template <EigenTensor X>
auto borrow_eigen(X& x) {
  constexpr int rank = X::NumIndices;
  constexpr bool row_major = static_cast<int>(X::Layout) == Eigen::RowMajor;
  Shape<rank> shape{};
  Shape<rank> strides{};
  for (Index i = 0, stride = 1; i < rank; ++i) {
    const Index axis = row_major ? rank - 1 - i : i;
    shape[axis] = x.dimensions()[axis];
    strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return view(x.data(), shape, strides);
}

template <class X>
auto view_eigen(X&& x) {
  using Plain = std::remove_cvref_t<X>;
  if constexpr (std::is_reference_v<X> || !holds_elements<Plain>) {
    return borrow_eigen(x);
  } else {
    auto held = std::make_unique<Plain>(std::forward<X>(x));
    auto memory = borrow_eigen(*held).node();
    memory.owner = Owner::of(std::move(held));
    return Exp(std::move(memory));
  }
}

/// `Plain`, read-only if the elements of `memory` are.
template <class Plain, class Memory>
using ConstLike = std::conditional_t<Memory::writable, Plain, const Plain>;

}  // namespace detail

/// Borrows the elements of an Eigen matrix, array, block, map or tensor, with the same indices.
/// Vector types give rank 1. A temporary that holds its elements is kept alive instead.
template <class X>
requires(detail::EigenDense<X> || detail::EigenTensor<X>) auto view(X&& x) {
  return detail::view_eigen(std::forward<X>(x));
}

/// From Eigen 5 on, a vector is also a contiguous range.
template <ContiguousRange X>
requires detail::EigenDense<X>
auto view(X&& x) { return detail::view_eigen(std::forward<X>(x)); }

/// A tensor or view of rank 1 or 2 as an `Eigen::Map` of a column or a matrix; `.array()` gives an
/// array. The elements must outlive the map.
template <Expression E>
auto as_eigen(E&& e) {
  constexpr int rank = detail::rank_of<E>;
  static_assert(rank == 1 || rank == 2, "weft: as_eigen takes rank 1 or 2; use as_eigen_tensor");
  const auto memory = detail::borrowed_memory_of("as_eigen", std::forward<E>(e));
  using Matrix = Eigen::Matrix<detail::ValueOf<E>, Eigen::Dynamic, rank == 1 ? 1 : Eigen::Dynamic,
                               rank == 1 ? Eigen::ColMajor : Eigen::RowMajor>;
  using Plain = detail::ConstLike<Matrix, decltype(memory)>;
  const Index columns = rank == 1 ? 1 : memory.shape.back();
  // Eigen vectorises only a map that is known to be contiguous.
  if constexpr (requires { std::remove_cvref_t<E>::is_dense; }) {
    return Eigen::Map<Plain>(memory.data, memory.shape[0], columns);
  } else {
    using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    return Eigen::Map<Plain, Eigen::Unaligned, Strides>(
        memory.data, memory.shape[0], columns, Strides(memory.strides[0], memory.strides.back()));
  }
}

/// A tensor, or a view without gaps, as a row-major `Eigen::TensorMap`. Include Eigen's Tensor
/// module to use it. The elements must outlive the map.
template <Expression E>
auto as_eigen_tensor(E&& e) {
  constexpr int rank = detail::rank_of<E>;
  const auto memory = detail::borrowed_memory_of("as_eigen_tensor", std::forward<E>(e));
  if (!memory.is_dense() && e.size() > 0) {
    detail::fail<Error>("as_eigen_tensor: shape ", memory.shape, " with strides ", memory.strides,
                        " is not row-major without gaps, as an Eigen tensor must be");
  }
  using Plain = Eigen::Tensor<detail::ValueOf<E>, rank, Eigen::RowMajor, Eigen::Index>;
  using Map = Eigen::TensorMap<detail::ConstLike<Plain, decltype(memory)>, Eigen::Unaligned,
                               Eigen::MakePointer>;
  return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
    return Map(memory.data, static_cast<Eigen::Index>(memory.shape[Axis])...);
  }
  (std::make_integer_sequence<int, rank>());
}

}  // namespace weft::inline WEFT_TARGET
