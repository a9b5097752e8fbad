#pragma once

#include <expr/nodes/leaves.hpp>
#include <tensor/fft/any_length.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// A transform of length `n` along the middle axis of row-major memory, from shape
/// `(outer, given, inner)` to `(outer, results, inner)`. One of `From` and `To` may be real. If
/// they are the same and so are the shapes, so may the two addresses be.
template <class To, class From>
struct AxisFft {
  using T = RealOf<To>;

  To* to;
  const From* from;
  Index outer, given, results, inner;
  Index n;
  bool inverse;
  T scale;

  [[gnu::noinline]] void run() const {
    const Index length = is_complex ? n : RealFft<FftOfLine<T>>::complex_length(n);
    const bool fills_lanes = 2 * std::max(outer, inner) >= FftLanes<T>::count;
    if (length < tuning::least_folded_fft ||
        (fills_lanes && length <= (inner > 1 ? 4 : 1) * tuning::longest_lanewise_fft)) {
      run_with<FftOfLanes<T>>();
    } else {
      run_with<FftOfLine<T>>();
    }
  }

 private:
  static constexpr bool is_complex = Complex<To> && Complex<From>;

  template <class Smooth>
  void run_with() const {
    using Value = typename Smooth::Value;
    using Transform = std::conditional_t<is_complex, ComplexFft<Smooth>, RealFft<Smooth>>;
    constexpr Index lanes = Smooth::lines;
    const std::shared_ptr<const Transform> transform = tables_for<Transform>(n);
    const Index room = is_complex ? n : RealFft<Smooth>::room(n);
    const Index needed = Complex<To> ? n : n / 2 + 1, taken = std::min(given, needed);
    // The lines of a group are neighbours on the inner axis, unless the outer one has more to
    // offer.
    const bool inwards = inner >= std::min(lanes, outer);
    const Index side_by_side = inwards ? inner : outer, groups = ceil_div(side_by_side, lanes);
    const auto transform_group = [&](Index task, Scratch& own) {
      const Index first = task % groups * lanes, count = std::min(lanes, side_by_side - first);
      const Index i = inwards ? task / groups : first, j = inwards ? first : task / groups;
      Value* const source = own.array<Value>(room).data();
      Value* const result = own.array<Value>(room).data();
      if (count < lanes || taken < needed) std::fill_n(source, room, Value(T{0}, T{0}));
      copy_lines(reinterpret_cast<From*>(source), {1, lanes}, from + i * given * inner + j,
                 {inwards ? 1 : given * inner, inner}, count, taken);
      transform_buffer(*transform, result, source, needed, own);
      copy_lines(to + i * results * inner + j, {inwards ? 1 : results * inner, inner},
                 reinterpret_cast<const To*>(result), {1, lanes}, count, results);
    };
    Scratch scratch;
    share_out(groups * (inwards ? outer : inner), static_cast<double>(outer * inner) * fft_work(n),
              scratch, transform_group);
  }

  /// The inverse transform is the forward one between two conjugations.
  template <class Transform, class Value>
  void transform_buffer(const Transform& transform, Value* result, Value* source, Index needed,
                        Scratch& scratch) const {
    const T sign = inverse ? -1 : 1, factor = scale;
    if constexpr (Complex<From>) {
      for (Index k = 0; k < needed; ++k) {
        const Value z = parts_apart(source[k]);
        source[k] = Value(z.real(), z.imag() * sign);
      }
    }
    if constexpr (is_complex) {
      transform(result, source, scratch);
    } else if constexpr (Complex<To>) {
      transform.from_reals(result, source, scratch);
    } else {
      transform.to_reals(result, source, scratch);
    }
    for (Index k = 0, end = Complex<To> ? results : ceil_div(n, 2); k < end; ++k) {
      if constexpr (Complex<To>) {
        const Value z(result[k].real() * factor, result[k].imag() * (sign * factor));
        store_parts_together(result[k], z);
      } else {
        result[k] *= factor;
      }
    }
  }

  /// In elements: from one line to the next, and along a line.
  struct Steps {
    Index across, along;
  };

  template <class E>
  static void copy_lines(E* target, Steps out, const E* source, Steps in, Index count,
                         Index length) {
    constexpr Index size = sizeof(E);
    if (length == 0) return;
    if (out.along == 1 || count == 1) {
      erased<E>.copy({bytes_at(target), bytes_at(source), count, length, out.across * size,
                      out.along * size, in.across * size, in.along * size});
    } else {
      erased<E>.copy({bytes_at(target), bytes_at(source), length, count, out.along * size,
                      out.across * size, in.along * size, in.across * size});
    }
  }
};

}  // namespace weft::inline WEFT_TARGET::detail
