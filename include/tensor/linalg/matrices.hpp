#pragma once

#include <tensor/interop/eigen_modules.hpp>
#include <tensor/storage/factories.hpp>

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The element type of the results for matrices of `T`.
template <class T>
using Decomposed = Computed<Quotient<T>>;

/// The type in which they are found: double or its complex, as in NumPy.
template <class T>
using Precise = Promote<Decomposed<T>, double>;

template <class T>
using EigenMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;

/// A stack of matrices whose rows are contiguous. It has no rank in its type, so that each
/// decomposition is compiled once for real matrices and once for complex ones.
template <class T>
class Matrices {
 public:
  using Plain = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  /// The last `own_axes` axes of `memory` make a matrix: with one a column, with none one element.
  template <class E>
  Matrices(E& memory, int own_axes)
      : data_(const_cast<T*>(memory.data())),
        batch_(std::span<const Index>(memory.shape()).first(E::rank - own_axes)),
        strides_(memory.strides().data()),
        rows_(own_axes > 0 ? memory.shape().data()[batch_.size()] : 1),
        columns_(own_axes > 1 ? memory.shape().data()[batch_.size() + 1] : 1),
        end_to_end_(memory.node().is_dense() ? count() : 0) {}

  Index count() const { return product(batch_); }
  Index rows() const { return rows_; }
  Index columns() const { return columns_; }

  T* data(Index number) const {
    T* first = data_;
    for (std::size_t axis = batch_.size(); axis > 1; number /= batch_[axis]) {
      --axis;
      first += number % batch_[axis] * strides_[axis];
    }
    return batch_.empty() ? first : first + number * strides_[0];
  }

  /// `count` matrices from number `first` on, if there are so many and they lie end to end; or
  /// null.
  T* run_of(Index first, Index count) const {
    return first + count <= end_to_end_ ? data_ + first * rows_ * columns_ : nullptr;
  }

  Eigen::Map<Plain> operator[](Index number) const { return {data(number), rows_, columns_}; }

  /// Throws a `LinAlgError` that says which matrix has the `fault`.
  [[noreturn]] void refuse(const char* operation, Index number, const char* fault) const {
    if (batch_.empty()) fail<LinAlgError>(operation, ": the matrix ", fault);
    Box index(batch_);
    for (int axis = index.rank; axis-- > 0; number /= batch_[axis]) {
      index.extent[axis] = number % batch_[axis];
    }
    fail<LinAlgError>(operation, ": the matrix at ", index.shape(), " ", fault);
  }

 private:
  T* data_;
  std::span<const Index> batch_;
  const Index* strides_;
  Index rows_, columns_, end_to_end_;
};

template <class E>
Matrices(E&, int) -> Matrices<ValueOf<E>>;

/// Keeps Eigen on the calling thread, since its sums depend on how many threads it has.
class OneThread {
#ifdef _OPENMP
 public:
  OneThread() { omp_set_num_threads(1); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
#endif
};

/// Calls `run(begin, end)` for runs of a stack's matrices, on several threads. A run can reuse the
/// memory of one decomposition.
[[gnu::noinline]] inline void in_runs(Index count, double work,
                                      FunctionRef<void(Index, Index)> run) {
  const Index runs = std::min<Index>(count, threads_for(work));
  Scratch scratch;
  parallel_for(runs, work, scratch, [&](Index i, Scratch& /*own*/) {
    [[maybe_unused]] const OneThread alone;
    run(count * i / runs, count * (i + 1) / runs);
  });
}

inline void for_matrices(Index count, Index rows, Index columns,
                         FunctionRef<void(Index, Index)> run) {
  const auto area = static_cast<double>(rows) * static_cast<double>(columns);
  const double each = 4096 + area * static_cast<double>(std::min(rows, columns));
  in_runs(count, each * static_cast<double>(count), run);
}

template <class T>
void for_matrices(const Matrices<T>& stack, FunctionRef<void(Index, Index)> run) {
  for_matrices(stack.count(), stack.rows(), stack.columns(), run);
}

template <class E>
void check_stack(const E& /*stack*/) {
  refuse_distributed<NodeOf<const E&>>();
  static_assert(E::rank >= 2, "weft: this function takes a matrix or a stack of matrices");
}

template <class E>
void check_square(const char* operation, const E& e) {
  static_assert(E::rank >= 2, "weft: this function takes a matrix or a stack of matrices");
  if (E::rank >= 2 && e.shape().end()[-2] != e.shape().end()[-1]) {
    fail<ShapeError>(operation, ": the matrices of shape ", e.shape(), " are not square");
  }
}

template <class T, class E>
Tensor<T, E::rank> square_stack_of(const char* operation, const E& e) {
  check_square(operation, e);
  return e;
}

/// The values of `e` in row-major memory: its own, if that will do.
template <class T, class E>
View<const T, E::rank> dense_view_of(const E& e) {
  if constexpr (is_memory<OwnNode<const E&>> && std::same_as<T, ValueOf<E>>) {
    if (e.node().is_dense()) return e;
  }
  return Exp(evaluate<T>(e.node()));
}

/// A result that was found in `Precise<Given>`, in the type that the caller gets.
template <class Given, class T, int R>
Tensor<Decomposed<Given>, R> narrowed(Tensor<T, R>&& result) {
  return std::move(result);
}

/// A tensor with the batch axes of `stack` and then these extents.
template <class T, class E>
auto result_for(const E& stack, std::integral auto... extents) {
  Shape<E::rank - 2 + sizeof...(extents)> shape{};
  [[maybe_unused]] auto own = std::copy_n(stack.shape().begin(), E::rank - 2, shape.begin());
  ((*own++ = extents), ...);
  return empty<T>(shape);
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
