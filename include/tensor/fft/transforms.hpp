#pragma once

#include <tensor/algorithm/elements.hpp>
#include <tensor/fft/along_axis.hpp>

#include <numeric>
#include <optional>

namespace weft::inline WEFT_TARGET {
namespace fft {

/// Which direction divides by the length; with `ortho` both divide by its square root.
enum class Norm { backward, ortho, forward };

struct Options {
  /// The length of the signal. The input is cut, or padded with zeros, to suit it.
  std::optional<Index> n{};
  Norm norm = Norm::backward;
};

struct OptionsN {
  /// The same for each axis that is transformed; -1 takes the whole input.
  std::vector<Index> s{};
  Norm norm = Norm::backward;
};

}  // namespace fft

namespace detail {

/// Floats stay floats, and narrower ones become floats. Integers give double.
template <class E>
using FftReal = std::conditional_t<Inexact<ValueOf<E>>, RealOf<Computed<ValueOf<E>>>, double>;
template <class E>
using FftComplex = std::complex<FftReal<E>>;

/// What the transforms along each axis of one call share.
struct FftCall {
  const char* name;
  bool inverse;
  fft::Norm norm;

  double scale(Index n) const {
    const auto length = static_cast<double>(n);
    if (norm == fft::Norm::ortho) return 1 / std::sqrt(length);
    return inverse == (norm == fft::Norm::backward) ? 1 / length : 1;
  }
};

/// `in` transformed along one axis. Memory that nothing else owns is overwritten if it suits.
template <class To, class From, int R>
Memory<To, R> fft_along(const FftCall& call, Memory<const From, R> in, Index given_axis,
                        std::optional<Index> wanted) {
  static_assert(R > 0, "weft: an expression of rank 0 has no axis to transform");
  const int axis = wrap_axis(call.name, given_axis, R);
  const Index given = in.shape[axis], n = wanted.value_or(Complex<To> ? given : 2 * (given - 1));
  if (n < 1 || n > Index{1} << 48) {
    fail<ShapeError>(call.name, ": cannot transform ", n, " points, on axis ", axis, " of shape ",
                     in.shape);
  }
  Shape<R> shape = in.shape;
  shape[axis] = Complex<From> ? n : n / 2 + 1;
  Memory<To, R> out;
  if constexpr (std::same_as<To, From>) {
    if (shape == in.shape && in.owner.is_last())
      out = {shape, dense_strides(shape), const_cast<To*>(in.data), in.owner};
  }
  if (out.data == nullptr) out = new_memory<To>(call.name, shape);
  if (product(shape) == 0) return out;
  const std::span<const Index> extents(shape);
  AxisFft<To, From>{out.data, in.data,      product(extents.first(axis)),
                    given,    shape[axis],  product(extents.subspan(axis + 1)),
                    n,        call.inverse, static_cast<RealOf<To>>(call.scale(n))}
      .run();
  return out;
}

/// The axes of a transform over several, with the length that is wanted on each.
class FftAxes {
 public:
  /// Without `axes`: the last ones, as many as have a length, or else all.
  FftAxes(const char* operation, std::span<const Index> shape, const std::vector<Index>* axes,
          const std::vector<Index>& lengths) {
    const int rank = static_cast<int>(shape.size());
    if (axes != nullptr) {
      axes_ = *axes;
    } else {
      axes_.resize(lengths.empty() ? rank : lengths.size());
      std::iota(axes_.begin(), axes_.end(), -std::ssize(axes_));
    }
    if (axis_set(operation, axes_, rank) == 0) fail<ShapeError>(operation, ": no axis is given");
    if (!lengths.empty() && lengths.size() != axes_.size())
      fail<ShapeError>(operation, ": lengths ", lengths, " do not match axes ", axes_);
    lengths_.resize(axes_.size());
    for (std::size_t i = 0; i < lengths.size(); ++i)
      lengths_[i] = lengths[i] == -1 ? shape[wrap_axis(operation, axes_[i], rank)] : lengths[i];
  }

  template <class To, class From, int R>
  Memory<To, R> along_last(const FftCall& call, Memory<From, R> in) const {
    return fft_along<To>(call, read_only(std::move(in)), axes_.back(), lengths_.back());
  }

  template <class C, int R>
  Memory<const C, R> along_others(const FftCall& call, Memory<const C, R> in) const {
    for (Index i = std::ssize(axes_) - 2; i >= 0; --i)
      in = read_only(fft_along<C>(call, std::move(in), axes_[i], lengths_[i]));
    return in;
  }

 private:
  std::vector<Index> axes_;
  std::vector<std::optional<Index>> lengths_;
};

/// The elements of `e` as `From`, row-major. While `e` lives, it shares any memory of its own.
template <class From, class E>
auto fft_input(const E& e) {
  static_assert(Complex<From> || !Complex<ValueOf<E>>,
                "weft: this transform takes real numbers; use fft or fftn, or pass real(...)");
  return in_dense_memory<From>(e);
}

template <class To, class From, class E>
Tensor<To, E::rank> fft_one(const char* name, bool inverse, const E& e, Index axis,
                            const fft::Options& options) {
  return Tensor<To, E::rank>(
      fft_along<To>({name, inverse, options.norm}, fft_input<From>(e), axis, options.n));
}

/// The last axis is the one that is halved, so it comes first from reals and last to them.
template <class To, class From, class E>
Tensor<To, E::rank> fft_many(const char* name, bool inverse, const E& e,
                             const std::vector<Index>* given, const fft::OptionsN& options) {
  const FftCall call{name, inverse, options.norm};
  const FftAxes axes(name, e.shape(), given, options.s);
  if constexpr (Complex<From>) {
    return Tensor<To, E::rank>(
        axes.along_last<To>(call, axes.along_others(call, fft_input<From>(e))));
  } else {
    auto out = axes.along_others(call, read_only(axes.along_last<To>(call, fft_input<From>(e))));
    return Tensor<To, E::rank>(Memory<To, E::rank>{
        out.shape, out.strides, const_cast<To*>(out.data), std::move(out.owner)});
  }
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
