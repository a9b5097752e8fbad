// Times functions of a `Distributed` beside the same call on a `Tensor`, which rank 0 makes alone.
// Run it under mpirun. An argument picks the rows whose names contain it.
#include <tensor/mpi.hpp>
#include <tensor/npy.hpp>
#include <tensor/products.hpp>

#include <cstdio>
#include <filesystem>
#include <functional>
#include <string_view>

using namespace weft;

namespace {

template <template <class, int> class Array>
struct Operands {
  Array<double, 1> vector;
  Array<double, 2> matrix;
  /// One for each row of the matrix: a label below 100, and the number of some row.
  Array<Index, 1> labels, rows;
};

/// The least seconds for one call, over five runs of at least 3 ms on rank 0.
double best_of(const std::function<void()>& call, MPI_Comm ranks) {
  double best = HUGE_VAL;
  for (int run = 0, calls = 1; run < 5; ++run) {
    MPI_Barrier(ranks);
    const double start = MPI_Wtime();
    for (int i = 0; i < calls; ++i) call();
    double seconds = (MPI_Wtime() - start) / calls;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, ranks);
    best = std::min(best, seconds);
    calls = static_cast<int>(std::ceil(0.003 / best));
  }
  return best;
}

class Rows {
 public:
  Rows(Cal& cal, Index count, std::string_view wanted) : cal_(cal), wanted_(wanted) {
    Random random(1);
    serial_ = {random.normal({count * 37}), random.normal({count, 37}),
               random.integers({count}, 0, 100), random.integers({count}, 0, count)};
    spread_ = {spread(serial_.vector), spread(serial_.matrix), spread(serial_.labels),
               spread(serial_.rows)};
  }

  /// `job(operands)` gives a `Tensor` or a `Distributed`.
  void add(std::string_view name, const auto& job) {
    if (name.find(wanted_) == std::string_view::npos) return;
    const Tensor ours = job(spread_);
    const double seconds = best_of([&] { job(spread_); }, MPI_COMM_WORLD);
    collectively(cal_, [&] {
      if (cal_.rank() > 0) return;
      const auto theirs = job(serial_);
      const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-7; };
      if (!std::ranges::equal(ours, theirs, is_close))
        throw Error(std::string(name) + ": the results differ");
      const double serial = best_of([&] { job(serial_); }, MPI_COMM_SELF);
      std::printf("%-28s %9lld %15.1f %11.1f %7.2f\n", name.data(),
                  static_cast<long long>(serial_.vector.size()), 1e6 * seconds, 1e6 * serial,
                  serial / seconds);
    });
  }

 private:
  template <class T, int R>
  Distributed<T, R> spread(const Tensor<T, R>& values) const {
    Distributed<T, R> array(cal_, values.shape());
    array = values;
    return array;
  }

  Cal& cal_;
  std::string_view wanted_;
  Operands<Tensor> serial_;
  Operands<Distributed> spread_;
};

template <class T, int R>
Tensor<T, R> load_like(const Tensor<T, R>& /*like*/, const std::filesystem::path& path) {
  return load_npy<T, R>(path);
}
template <class T, int R>
Distributed<T, R> load_like(const Distributed<T, R>& like, const std::filesystem::path& path) {
  return load_npy<T, R>(like.cal(), path);
}

}  // namespace

int main(int argc, char** argv) {
  cal::Mpi cal;
  const std::filesystem::path path = "bench_distributed.npy";
  if (cal.rank() == 0) {
    std::printf("%d ranks %30s %15s %11s %7s\n", cal.size(), "doubles", "Distributed, us",
                "Tensor, us", "ratio");
  }
  for (const Index count : {100, 100'003}) {
    Rows rows(cal, count, argc > 1 ? argv[1] : "");
    rows.add("sort of a vector", [](const auto& x) { return sort(x.vector); });
    rows.add("sort of rows", [](const auto& x) { return sort(x.matrix, 1); });
    rows.add("sort of columns", [](const auto& x) { return sort(x.matrix, 0); });
    rows.add("quantile of a vector", [](const auto& x) { return quantile(x.vector, 0.3); });
    rows.add("quantile of rows", [](const auto& x) { return quantile(x.matrix, 0.3, 1); });
    rows.add("quantile of columns", [](const auto& x) { return quantile(x.matrix, 0.3, 0); });
    rows.add("top_k of a vector", [](const auto& x) { return top_k(x.vector, 10).indices; });
    rows.add("top_k of rows", [](const auto& x) { return top_k(x.matrix, 10, 1).indices; });
    rows.add("top_k of columns", [](const auto& x) { return top_k(x.matrix, 10, 0).indices; });
    rows.add("histogram", [](const auto& x) { return histogram(x.vector, 50).counts; });
    rows.add("scatter_add of rows", [](const auto& x) {
      Tensor<double, 2> sums = zeros({100, 37});
      scatter_add(sums, x.labels, x.matrix);
      return sums;
    });
    rows.add("take of rows", [](const auto& x) { return eval(take(x.matrix, x.rows, 0)); });
    rows.add("cumsum", [](const auto& x) { return eval(cumsum(x.vector)); });
    rows.add("product with its transpose", [](const auto& x) -> Tensor<double, 2> {
      return matmul(transpose(x.matrix), x.matrix);
    });
    rows.add("save_npy and load_npy", [&](const auto& x) {
      save_npy(path, x.matrix);
      return load_like(x.matrix, path);
    });
  }
  if (cal.rank() == 0) std::filesystem::remove(path);
}
