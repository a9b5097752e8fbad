#pragma once

#include <expr/core/element.hpp>
#include <tensor/interop/eigen_modules.hpp>
#include <tensor/linalg/gemm.hpp>

namespace weft::inline WEFT_TARGET::detail {

/// Eigen's product kernels. They are called one level below its `operator*`, at the entry points
/// that `EIGEN_USE_BLAS` replaces, because `operator*` starts threads of its own and sums in an
/// order that depends on their number and on the processor's cache sizes.
template <class T>
class EigenGemm {
 public:
  static constexpr GemmKernels kernels() {
#ifdef EIGEN_USE_BLAS
    // A BLAS has threads of its own.
    if constexpr (Inexact<T>) return {{tiny}, {within_int<one_row>}, {within_int<general>}};
#endif
    return {{tiny}, {one_row, 1, 256}, {general, Traits::nr, Traits::mr}};
  }

 private:
  using Traits = Eigen::internal::gebp_traits<T, T>;
  static constexpr Index size = sizeof(T);

  /// Eigen's block sizes and packing buffers. Its matrices are the transposes of ours.
  struct Blocking : Eigen::internal::level3_blocking<T, T> {
    /// About what Eigen would choose on a usual processor with these registers.
    static constexpr bool wide = sizeof(typename Traits::ResPacket) > 32;
    static constexpr Index depth_block = wide ? 1024 : 320;
    static constexpr Index inner_bytes = wide ? 512 << 10 : 256 << 10;
    static constexpr Index outer_bytes = 4 << 20;

    Blocking(const Gemm& gemm, Scratch& scratch) {
      this->m_kc = even_part(gemm.depth(), depth_block, 8);
      this->m_mc = even_part(gemm.out.columns, outer_bytes / (depth_block * size), Traits::mr);
      this->m_nc = even_part(gemm.out.rows, inner_bytes / (depth_block * size), Traits::nr);
      this->m_blockA = typed(scratch.take(this->m_kc * this->m_mc * size));
      this->m_blockB = typed(scratch.take(this->m_kc * this->m_nc * size));
    }

    /// A multiple of `unit` that cuts `extent` into equal parts of about `most` or less.
    static Index even_part(Index extent, Index most, Index unit) {
      return extent <= most ? extent : round_up(ceil_div(extent, ceil_div(extent, most)), unit);
    }
  };

  /// Eigen would cut sizes down to a BLAS's `int` without a word.
  template <auto Kernel>
  static void within_int(const Gemm& gemm, Scratch& scratch) {
    for (const MatrixMemory& m : {gemm.left, gemm.right, gemm.out}) {
      const Index most = std::max({m.rows, m.columns, m.row / size, m.column / size});
      if (most > INT32_MAX)
        fail<ShapeError>("matmul: an extent or stride of ", most, " is too large for the BLAS");
    }
    Kernel(gemm, scratch);
  }

  static T* typed(std::byte* data) { return reinterpret_cast<T*>(data); }
  static T factor(const Gemm& gemm) { return *static_cast<const T*>(gemm.factor); }

  static void start(const Gemm& gemm) {
    if (gemm.accumulates) return;
    const bool dense = gemm.out.row == gemm.out.columns * size;
    for (Index i = 0; i < (dense ? 1 : gemm.out.rows); ++i) {
      std::fill_n(gemm.out.at(i, 0), (dense ? gemm.out.rows : 1) * gemm.out.columns * size,
                  std::byte{});
    }
  }

  static void tiny(const Gemm& given, Scratch& /*scratch*/) {
    const Gemm gemm = given;
    const T scale = factor(gemm);
    for (Index i = 0; i < gemm.out.rows; ++i) {
      for (Index j = 0; j < gemm.out.columns; ++j) {
        T sum{};
        for (Index k = 0; k < gemm.depth(); ++k) {
          sum += *typed(gemm.left.at(i, k)) * *typed(gemm.right.at(k, j));
        }
        T& out = *typed(gemm.out.at(i, j));
        out = gemm.accumulates ? out + scale * sum : scale * sum;
      }
    }
  }

  static void one_row(const Gemm& gemm, Scratch& /*scratch*/) {
    start(gemm);
    if (gemm.right.row == size) return vector_product<Eigen::RowMajor>(gemm, gemm.right.column);
    vector_product<Eigen::ColMajor>(gemm, gemm.right.row);
  }

  template <int Order>
  static void vector_product(const Gemm& gemm, Index stride) {
    constexpr int other = Order == Eigen::RowMajor ? Eigen::ColMajor : Eigen::RowMajor;
    using Matrix = Eigen::internal::const_blas_data_mapper<T, Eigen::Index, Order>;
    using Vector = Eigen::internal::const_blas_data_mapper<T, Eigen::Index, other>;
    Eigen::internal::general_matrix_vector_product<Eigen::Index, T, Matrix, Order, false, T, Vector,
                                                   false>::run(gemm.out.columns, gemm.depth(),
                                                               Matrix(typed(gemm.right.data),
                                                                      stride / size),
                                                               Vector(typed(gemm.left.data), 1),
                                                               typed(gemm.out.data), 1,
                                                               factor(gemm));
  }

  static void general(const Gemm& gemm, Scratch& scratch) {
    constexpr int rows = Eigen::ColMajor;
    constexpr int columns = Eigen::RowMajor;
    static constexpr std::array by_order{product<columns, columns>, product<columns, rows>,
                                         product<rows, columns>, product<rows, rows>};
    const Scratch::Scope scope(scratch);
    Blocking blocking(gemm, scratch);
    start(gemm);
    by_order[2 * (gemm.right.column == size) + (gemm.left.column == size)](gemm, blocking);
  }

  template <int RightOrder, int LeftOrder>
  static void product(const Gemm& gemm, Blocking& blocking) {
    const auto outer = [](const MatrixMemory& m) { return std::max(m.row, m.column) / size; };
    Eigen::internal::general_matrix_matrix_product<
        Eigen::Index, T, RightOrder, false, T, LeftOrder, false, Eigen::ColMajor,
        1>::run(gemm.out.columns, gemm.out.rows, gemm.depth(), typed(gemm.right.data),
                outer(gemm.right), typed(gemm.left.data), outer(gemm.left), typed(gemm.out.data), 1,
                gemm.out.row / size, factor(gemm), blocking, nullptr);
  }
};

/// Unsigned arithmetic gives the bits that signed integers would if they wrapped.
template <class T>
inline constexpr GemmKernels gemm_kernels = EigenGemm<typename std::conditional_t<
    Integer<T>, std::make_unsigned<T>, std::type_identity<T>>::type>::kernels();

}  // namespace weft::inline WEFT_TARGET::detail
