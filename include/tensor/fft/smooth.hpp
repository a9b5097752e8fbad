#pragma once

// Forward transforms whose length has only small prime factors. Each class here is made from that
// length, and is called with a destination and a source, which differ and start on cache lines.

#include <expr/engine/copy/packing.hpp>
#include <expr/engine/threads.hpp>
#include <tensor/fft/lanes.hpp>
#include <tensor/fft/tables.hpp>
#include <tensor/interop/eigen_modules.hpp>

#include <mutex>
#include <unsupported/Eigen/FFT>

// With FFTW, Eigen leaves out its own transform, which is still the quicker one for many lines.
#if defined(EIGEN_FFTW_DEFAULT) && __has_include(<unsupported/Eigen/src/FFT/kissfft_impl.h>)
#include <unsupported/Eigen/src/FFT/kissfft_impl.h>
#elif defined(EIGEN_FFTW_DEFAULT)
#include <unsupported/Eigen/src/FFT/ei_kissfft_impl.h>
#endif

#ifdef EIGEN_FFTW_DEFAULT
namespace weft::any_target {
/// FFTW runs plans on any thread, but makes and destroys them on one at a time.
inline std::mutex fftw_planner;
}
#endif

namespace weft::inline WEFT_TARGET::detail {

/// About how much work a transform of `n` elements is.
inline double fft_work(Index n) {
  return static_cast<double>(n) * static_cast<double>(std::bit_width(static_cast<std::size_t>(n)));
}

/// One line in each lane.
template <class T>
class FftOfLanes {
 public:
  using Real = T;
  using Value = ComplexLanes<T>;
  static constexpr Index lines = FftLanes<T>::count;

  explicit FftOfLanes(Index n) : n_(n) {}

  void operator()(Value* to, const Value* from, Scratch& /*scratch*/) const {
    if (n_ == 1) return void(*to = *from);
    // Eigen's plan holds a buffer, so threads cannot share one.
    tables_for<Butterflies>(n_)->work(0, to, from, 1, 1);
  }

 private:
  /// The public `Eigen::FFT` cannot stand in: with FFTW it takes no other number type, and Eigen 5
  /// would work out the roots in lanes of floats, from a constant that it sets before `main`.
  struct Butterflies : Eigen::internal::kiss_cpx_fft<FftLanes<T>> {
    explicit Butterflies(Index n) {
      const RootsOfUnity roots(n);
      this->m_inverse = false;
      this->m_twiddles.reserve(n);
      for (Index k = 0; k < n; ++k) {
        const std::complex<T> w = roots.power<T>(k);
        this->m_twiddles.emplace_back(w.real(), w.imag());
      }
      this->factorize(static_cast<int>(n));
    }
  };

  Index n_;
};

#ifdef EIGEN_FFTW_DEFAULT

/// One line, through FFTW.
template <class T>
class FftOfLine {
 public:
  using Real = T;
  using Value = std::complex<T>;
  static constexpr Index lines = 1;

  explicit FftOfLine(Index n) : n_(n) {
    if (n >= Index{1} << 27) fail<ShapeError>("fft: Eigen cannot hand FFTW a length of ", n);
    // Eigen plans during the first transform.
    Scratch scratch;
    Value* const zeros = scratch.array<Value>(n).data();
    std::fill_n(zeros, n, Value{});
    const std::lock_guard turn(fftw_planner);
    (*this)(scratch.array<Value>(n).data(), zeros, scratch);
  }
  ~FftOfLine() {
    const std::lock_guard turn(fftw_planner);
    fftw_.impl().clear();
  }

  void operator()(Value* to, const Value* from, Scratch& /*scratch*/) const {
    fftw_.fwd(to, from, n_);
  }

 private:
  Index n_;
  mutable Eigen::FFT<T> fftw_;
};

#else

/// One line, seen as a matrix that is about square: transform its columns, turn element (k, j) by
/// root `k * j`, transpose, and transform the columns again. Columns fill the lanes, fit in the
/// cache, and can go to different threads.
template <class T>
class FftOfLine {
 public:
  using Real = T;
  using Value = std::complex<T>;
  static constexpr Index lines = 1;

  explicit FftOfLine(Index n) {
    for (Index divisor = 1; divisor * divisor <= n; ++divisor) {
      if (n % divisor == 0) rows_ = divisor, columns_ = n / divisor;
    }
    const RootsOfUnity roots(n);
    for (Index j = 0; j < columns_; j += lanes) {
      for (Index k = 0; k < rows_; ++k) turn_of_group_.push_back(roots.power<T>(k * j));
    }
    for (Index k = 0; k < rows_; ++k) {
      Value turns[lanes];
      for (Index lane = 0; lane < lanes; ++lane) turns[lane] = roots.power<T>(k * lane % n);
      turn_of_lane_.push_back(load(turns, lanes));
    }
  }

  void operator()(Value* to, const Value* from, Scratch& scratch) const {
    for_columns(from, rows_, columns_, scratch, [&](Index first, Index count, Lanes* done) {
      const Value* const turns = &turn_of_group_[first / lanes * rows_];
      for (Index k = 0; k < rows_; ++k)
        store_parts_together(done[k], rotated(done[k] * turn_of_lane_[k], turns[k]));
      erased<Value>.copy({bytes_at(to + first * rows_), bytes_at(done), count, rows_, rows_ * size,
                          size, size, lanes * size});
    });
    for_columns(to, columns_, rows_, scratch, [&](Index first, Index count, Lanes* done) {
      for (Index k = 0; k < columns_; ++k) {
        const Batch z(done[k].real().batch, done[k].imag().batch);
        simd::store(to + k * rows_ + first, z, simd::Partial{count});
      }
    });
  }

 private:
  using Lanes = ComplexLanes<T>;
  static constexpr Index lanes = FftLanes<T>::count, size = sizeof(Value);
  using Batch = simd::ComplexBatch<T, lanes>;

  static Lanes load(const Value* from, Index count) {
    const Batch z = simd::load<Value, lanes>(from, simd::Partial{count});
    return {z.re, z.im};
  }

  /// Calls `finish(first, count, transformed)` for each group of a matrix's columns.
  static void for_columns(const Value* matrix, Index rows, Index columns, Scratch& scratch,
                          FunctionRef<void(Index, Index, Lanes*)> finish) {
    const double work = fft_work(rows * columns);
    parallel_for(ceil_div(columns, lanes), work, scratch, [&](Index group, Scratch& own) {
      const Index first = group * lanes, count = std::min(lanes, columns - first);
      Lanes* const given = own.array<Lanes>(2 * rows).data();
      for (Index k = 0; k < rows; ++k) given[k] = load(matrix + k * columns + first, count);
      FftOfLanes<T>{rows}(given + rows, given, own);
      finish(first, count, given + rows);
    });
  }

  Index rows_ = 1, columns_ = 1;
  /// Root `k * j` is the product of one for the first column of j's group and one for its lane.
  std::vector<Value> turn_of_group_;
  std::vector<Lanes> turn_of_lane_;
};

#endif

}  // namespace weft::inline WEFT_TARGET::detail
