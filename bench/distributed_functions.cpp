// Times functions of a `Distributed` beside the same job in plain MPI, and beside the same call on
// a `Tensor`, which rank 0 makes alone. Run it under mpirun. An argument picks the rows whose names
// contain it.
#include <tensor/mpi.hpp>
#include <tensor/npy.hpp>
#include <tensor/products.hpp>

#include <cstdio>
#include <filesystem>
#include <functional>
#include <numeric>
#include <string_view>

using namespace weft;

namespace {

constexpr Index width = 37;

template <template <class, int> class Array>
struct Operands {
  Array<double, 1> vector;
  Array<double, 2> matrix;
  /// One for each row of the matrix: a label below 100, and the number of some row.
  Array<Index, 1> labels, rows;
};

// Each plain program gets this rank's rows, and gives the whole result or this rank's run of it.
// Its local sorts and products are Weft's, which are faster than `std::sort` and than loops.
namespace plain {

using Own = Operands<Tensor>;
using Values = Tensor<double, 1>;
using Counts = std::vector<int>;
int rank, ranks;

template <class T>
T reduced(T own, MPI_Op op = MPI_SUM) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, std::integral<T> ? MPI_INT64_T : MPI_DOUBLE, op,
                MPI_COMM_WORLD);
  return own;
}

template <int R>
Tensor<double, R> summed(Tensor<double, R> own) {
  MPI_Allreduce(MPI_IN_PLACE, own.data(), static_cast<int>(own.size()), MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
  return own;
}

Counts starts(const Counts& counts) {
  Counts sums(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), sums.begin() + 1);
  return sums;
}

Values from_all(const double* own, Index size) {
  const int count = static_cast<int>(size);
  Counts counts(ranks);
  MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
  const Counts at = starts(counts);
  Values all = empty<double>({at.back()});
  MPI_Allgatherv(own, count, MPI_DOUBLE, all.data(), counts.data(), at.data(), MPI_DOUBLE,
                 MPI_COMM_WORLD);
  return all;
}

/// Sends each rank its run of `given`, and replaces `counts` by those of the runs that came.
Values exchanged(const double* given, Counts& counts) {
  const Counts sent = counts;
  MPI_Alltoall(sent.data(), 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
  const Counts at = starts(counts);
  Values got = empty<double>({at.back()});
  MPI_Alltoallv(given, sent.data(), starts(sent).data(), MPI_DOUBLE, got.data(), counts.data(),
                at.data(), MPI_DOUBLE, MPI_COMM_WORLD);
  return got;
}

/// Some of every rank's values, in order.
Values samples(const double* values, Index size) {
  std::vector<double> own(std::min<Index>(size, 64));
  for (std::size_t i = 0; i < own.size(); ++i) own[i] = values[size * i / own.size()];
  return sort(from_all(own.data(), std::ssize(own)));
}

/// Deals the values by sampled splitters and sorts once. The parts are only nearly even.
Values sample_sort(const Own& x) {
  const Values all = samples(x.vector.data(), x.vector.size());
  std::vector<double> splitters;
  for (int i = 1; i < ranks; ++i) splitters.push_back(all(all.size() * i / ranks));
  const auto host = [&](double value) {
    return std::ranges::count_if(splitters, [=](double each) { return each <= value; });
  };
  Counts counts(ranks);
  for (const double value : x.vector) ++counts[host(value)];
  Values dealt = empty<double>(x.vector.shape());
  for (Counts at = starts(counts); const double value : x.vector)
    dealt.data()[at[host(value)]++] = value;
  return sort(exchanged(dealt.data(), counts));
}

/// Keeps the values between two samples around the wanted place, until they are few.
Values quantile(const Own& x, double level) {
  Index left = reduced(x.vector.size()), size = x.vector.size();
  const double position = level * static_cast<double>(left - 1);
  auto place = static_cast<Index>(position);
  Values kept = empty<double>({size});
  const double* values = x.vector.data();
  for (Index margin = 12; left > 512;) {
    const Values all = samples(values, size);
    const Index guess = all.size() * place / left;
    const double low = guess < margin ? -HUGE_VAL : all(guess - margin),
                 high = guess + margin >= all.size() ? HUGE_VAL : all(guess + margin);
    Index below = 0, within = 0;
    for (Index i = 0; i < size; ++i) below += values[i] < low, within += values[i] <= high;
    below = reduced(below), within = reduced(within) - below;
    if (place < below || place + 1 >= below + within) {
      margin *= 2;
      continue;
    }
    double* end = kept.data();
    for (Index i = 0; i < size; ++i) end += ((*end = values[i]) >= low) & (values[i] <= high);
    values = kept.data(), size = end - values, left = within, place -= below;
  }
  const Values few = sort(from_all(values, size));
  return {std::lerp(few(place), few(place + 1), position - std::floor(position))};
}

/// A value, negated, and its index.
using Entry = std::pair<double, double>;

/// The indices of the largest in each column, from a heap for each.
template <Index Columns>
Tensor<double, 2> top_k(const double* values, Index height, Index k) {
  Index first = 0;
  MPI_Exscan(&height, &first, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  std::vector<Entry> heaps(Columns * k * ranks, {HUGE_VAL, 0});
  for (Index i = 0; i < height; ++i) {
    Entry* best = &heaps[Columns * k * rank];
    for (Index j = 0; j < Columns; ++j, best += k) {
      if (-values[i * Columns + j] >= best->first) continue;
      std::pop_heap(best, best + k);
      best[k - 1] = {-values[i * Columns + j], static_cast<double>(first + i)};
      std::push_heap(best, best + k);
    }
  }
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DOUBLE, heaps.data(), static_cast<int>(2 * Columns * k),
                MPI_DOUBLE, MPI_COMM_WORLD);
  auto indices = empty<double>({k, Columns});
  std::vector<Entry> all(k * ranks);
  for (Index j = 0; j < Columns; ++j) {
    for (int i = 0; i < ranks; ++i) std::copy_n(&heaps[(i * Columns + j) * k], k, &all[i * k]);
    std::ranges::sort(all);
    for (Index i = 0; i < k; ++i) indices(i, j) = all[i].second;
  }
  return indices;
}

/// This rank's block of the columns, whole, from its rows of them all. Each is a row of the result.
Tensor<double, 2> own_columns(const Tensor<double, 2>& rows) {
  const Index height = rows.shape()[0];
  Counts counts(ranks);
  for (int i = 0; i < ranks; ++i)
    counts[i] = static_cast<int>(height * block_of(width, ranks, i).size());
  const Tensor<double, 2> turned = transpose(rows);
  const Values got = exchanged(turned.data(), counts);
  const Index own = block_of(width, ranks, rank).size(), length = got.size() / own;
  auto columns = empty<double>({own, length});
  for (Index at = 0; const int count : counts) {
    for (Index j = 0; j < own; ++j)
      std::copy_n(got.data() + at * own + j * count / own, count / own, &columns(j, at));
    at += count / own;
  }
  return columns;
}

Tensor<double, 2> sort_columns(const Own& x, Index count) {
  const Tensor<double, 2> sorted = sort(own_columns(x.matrix));
  Values packed = empty<double>({sorted.size()});
  Counts counts(ranks);
  double* to = packed.data();
  for (int i = 0; i < ranks; ++i) {
    const Index first = count * i / ranks, height = count * (i + 1) / ranks - first;
    counts[i] = static_cast<int>(height * sorted.shape()[0]);
    for (Index j = 0; j < sorted.shape()[0]; ++j)
      to = std::copy_n(sorted.data() + j * count + first, height, to);
  }
  const Values got = exchanged(packed.data(), counts);
  return transpose(view(got.data(), {width, x.matrix.shape()[0]}));
}

/// Selects in each row, which it reorders.
Values quantile_of_rows(Tensor<double, 2> rows, double level) {
  const Index length = rows.shape()[1];
  const double position = level * static_cast<double>(length - 1);
  Values found = empty<double>({rows.shape()[0]});
  for (double* row = rows.data(); double& each : found) {
    double* const place = row + static_cast<Index>(position);
    std::nth_element(row, place, row + length);
    row += length;
    each = std::lerp(*place, *std::min_element(place + 1, row), position - std::floor(position));
  }
  return found;
}

Tensor<double, 2> top_k_of_rows(const Own& x, Index k) {
  auto indices = empty<double>({x.matrix.shape()[0], k});
  std::vector<Entry> row(width);
  for (Index i = 0; i < x.matrix.shape()[0]; ++i) {
    for (Index j = 0; j < width; ++j)
      row[j] = {-x.matrix.data()[i * width + j], static_cast<double>(j)};
    std::ranges::partial_sort(row, row.begin() + k);
    for (Index j = 0; j < k; ++j) indices.data()[i * k + j] = row[j].second;
  }
  return indices;
}

Values histogram(const Own& x, Index bins) {
  const double* values = x.vector.data();
  double low = HUGE_VAL, high = -HUGE_VAL;
#pragma omp simd reduction(min : low) reduction(max : high)
  for (Index i = 0; i < x.vector.size(); ++i)
    low = std::min(low, values[i]), high = std::max(high, values[i]);
  low = reduced(low, MPI_MIN), high = reduced(high, MPI_MAX);
  const double scale = static_cast<double>(bins) / (high - low);
  std::vector<Index> counts(bins);
  for (const double value : x.vector)
    ++counts[std::min(static_cast<Index>((value - low) * scale), bins - 1)];
  return summed<1>(view(counts));
}

Tensor<double, 2> scatter_add(const Own& x) {
  Tensor<double, 2> sums = zeros({100, width});
  for (Index i = 0; i < x.labels.size(); ++i) {
    double* __restrict sum = sums.data() + x.labels.data()[i] * width;
    for (Index j = 0; j < width; ++j) sum[j] += x.matrix.data()[i * width + j];
  }
  return summed(std::move(sums));
}

/// Asks for the rows of other ranks in one `MPI_Alltoallv`, and gets them in another.
Tensor<double, 2> take(const Own& x, Index count) {
  const auto first = [&](Index host) { return count * host / ranks; };
  const auto host = [&](Index row) { return ((row + 1) * ranks - 1) / count; };
  const auto own_row = [&](Index row) { return x.matrix.data() + (row - first(rank)) * width; };
  Counts counts(ranks);
  for (const Index row : x.rows) counts[host(row)] += host(row) != rank;
  Counts at = starts(counts);
  Values wanted = empty<double>({at.back()});
  for (Counts next = at; const Index row : x.rows) {
    if (host(row) != rank) wanted.data()[next[host(row)]++] = static_cast<double>(row);
  }
  const Values asked = exchanged(wanted.data(), counts);
  Values given = empty<double>({asked.size() * width});
  for (double* to = given.data(); const double row : asked)
    to = std::copy_n(own_row(static_cast<Index>(row)), width, to);
  for (int& each : counts) each *= width;
  const Values got = exchanged(given.data(), counts);
  auto taken = empty<double>({x.rows.size(), width});
  for (double* to = taken.data(); const Index row : x.rows)
    to = std::copy_n(host(row) == rank ? own_row(row) : got.data() + at[host(row)]++ * width, width,
                     to);
  return taken;
}

Values cumsum(const Own& x) {
  double total = 0, before = 0;
#pragma omp simd reduction(+ : total)
  for (Index i = 0; i < x.vector.size(); ++i) total += x.vector.data()[i];
  MPI_Exscan(&total, &before, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  Values sums = empty<double>(x.vector.shape());
  std::inclusive_scan(x.vector.begin(), x.vector.end(), sums.data(), std::plus(), before);
  return sums;
}

/// It too replaces the file whole, but takes the header on trust.
Tensor<double, 2> save_and_load(const Own& x, Index count, const std::string& path) {
  char header[128];
  std::snprintf(
      header, sizeof header, "\x93NUMPY\x01%cv%c%-117s", 0, 0,
      ("{'descr': '<f8', 'fortran_order': False, 'shape': (" + std::to_string(count) + ", 37), }")
          .c_str());
  header[127] = '\n';
  const MPI_Offset at = sizeof header + count * rank / ranks * width * sizeof(double);
  const int size = static_cast<int>(x.matrix.size());
  const std::string draft = path + ".draft";
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, draft.c_str(), MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                &file);
  if (rank == 0) MPI_File_write_at(file, 0, header, sizeof header, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_write_at(file, at, x.matrix.data(), size, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  if (rank == 0) std::filesystem::rename(draft, path);
  MPI_Barrier(MPI_COMM_WORLD);
  auto loaded = empty<double>(x.matrix.shape());
  MPI_File_open(MPI_COMM_WORLD, path.c_str(), MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  MPI_File_read_at(file, at, loaded.data(), size, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  return loaded;
}

}  // namespace plain

/// The least microseconds for one call, over five runs of at least 3 ms.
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
  return 1e6 * best;
}

class Rows {
 public:
  Rows(Cal& cal, Index count, std::string_view wanted) : cal_(cal), wanted_(wanted) {
    Random random(1);
    serial_ = {random.normal({count * width}), random.normal({count, width}),
               random.integers({count}, 0, 100), random.integers({count}, 0, count)};
    spread_ = {spread(serial_.vector), spread(serial_.matrix), spread(serial_.labels),
               spread(serial_.rows)};
    own_ = {spread_.vector.blocks()[0].values, spread_.matrix.blocks()[0].values,
            spread_.labels.blocks()[0].values, spread_.rows.blocks()[0].values};
  }

  /// `job(operands)` gives a `Tensor` or a `Distributed`. There may be a plain program too.
  void add(std::string_view name, const auto& job, const auto&... by_hand) {
    if (name.find(wanted_) == std::string_view::npos) return;
    const Tensor ours = job(spread_);
    const auto check = [&](const auto& theirs) {
      const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-7; };
      if (!std::ranges::equal(ours, theirs, is_close))
        throw Error(std::string(name) + ": the results differ");
    };
    [[maybe_unused]] const auto check_part = [&](const auto& own) {
      const bool is_whole = plain::reduced<Index>(own.size(), MPI_MIN) == ours.size();
      is_whole ? check(own) : check(plain::from_all(own.data(), own.size()));
    };
    (check_part(by_hand(own_)), ...);
    double time = HUGE_VAL, mpi = HUGE_VAL;
    for (int turn = 0; turn < 2; ++turn) {
      time = std::min(time, best_of([&] { job(spread_); }, MPI_COMM_WORLD));
      ((mpi = std::min(mpi, best_of([&] { by_hand(own_); }, MPI_COMM_WORLD))), ...);
    }
    collectively(cal_, [&] {
      if (cal_.rank() > 0) return;
      check(job(serial_));
      const double serial = best_of([&] { job(serial_); }, MPI_COMM_SELF);
      std::printf("%-28s %9lld %15.1f %11.1f %7.2f", name.data(),
                  static_cast<long long>(serial_.vector.size()), time, serial, serial / time);
      sizeof...(by_hand) > 0 ? std::printf(" %14.1f %7.2f\n", mpi, mpi / time) : std::puts("");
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
  Operands<Tensor> serial_, own_;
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
  plain::rank = cal.rank(), plain::ranks = cal.size();
  const std::filesystem::path path = "bench_distributed.npy";
  if (cal.rank() == 0) {
    std::printf("%d ranks %30s %15s %11s %7s %14s %7s\n", cal.size(), "doubles", "Distributed, us",
                "Tensor, us", "ratio", "plain MPI, us", "ratio");
  }
  for (const Index count : {100, 100'003}) {
    Rows rows(cal, count, argc > 1 ? argv[1] : "");
    rows.add(
        "sort of a vector", [](const auto& x) { return sort(x.vector); }, plain::sample_sort);
    rows.add(
        "sort of rows", [](const auto& x) { return sort(x.matrix, 1); },
        [](const auto& x) { return sort(x.matrix, 1); });
    rows.add(
        "sort of columns", [](const auto& x) { return sort(x.matrix, 0); },
        [&](const auto& x) { return plain::sort_columns(x, count); });
    rows.add(
        "quantile of a vector", [](const auto& x) { return quantile(x.vector, 0.3); },
        [](const auto& x) { return plain::quantile(x, 0.3); });
    rows.add(
        "quantile of rows", [](const auto& x) { return quantile(x.matrix, 0.3, 1); },
        [](const auto& x) { return plain::quantile_of_rows(x.matrix, 0.3); });
    rows.add(
        "quantile of columns", [](const auto& x) { return quantile(x.matrix, 0.3, 0); },
        [](const auto& x) { return plain::quantile_of_rows(plain::own_columns(x.matrix), 0.3); });
    rows.add(
        "top_k of a vector", [](const auto& x) { return top_k(x.vector, 10).indices; },
        [](const auto& x) { return plain::top_k<1>(x.vector.data(), x.vector.size(), 10); });
    rows.add(
        "top_k of rows", [](const auto& x) { return top_k(x.matrix, 10, 1).indices; },
        [](const auto& x) { return plain::top_k_of_rows(x, 10); });
    rows.add(
        "top_k of columns", [](const auto& x) { return top_k(x.matrix, 10, 0).indices; },
        [](const auto& x) {
          return plain::top_k<width>(x.matrix.data(), x.matrix.shape()[0], 10);
        });
    rows.add(
        "histogram", [](const auto& x) { return histogram(x.vector, 50).counts; },
        [](const auto& x) { return plain::histogram(x, 50); });
    rows.add(
        "scatter_add of rows",
        [](const auto& x) {
          Tensor<double, 2> sums = zeros({100, width});
          scatter_add(sums, x.labels, x.matrix);
          return sums;
        },
        plain::scatter_add);
    rows.add(
        "take of rows", [](const auto& x) { return eval(take(x.matrix, x.rows, 0)); },
        [&](const auto& x) { return plain::take(x, count); });
    rows.add(
        "cumsum", [](const auto& x) { return eval(cumsum(x.vector)); }, plain::cumsum);
    rows.add(
        "product with its transpose",
        [](const auto& x) -> Tensor<double, 2> { return matmul(transpose(x.matrix), x.matrix); },
        [](const auto& x) { return plain::summed<2>(matmul(transpose(x.matrix), x.matrix)); });
    rows.add(
        "save_npy and load_npy",
        [&](const auto& x) {
          save_npy(path, x.matrix);
          return load_like(x.matrix, path);
        },
        [&](const auto& x) { return plain::save_and_load(x, count, path); });
  }
  if (cal.rank() == 0) std::filesystem::remove(path);
}
