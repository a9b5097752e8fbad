// Times programs on `Distributed` beside the same in plain MPI and fused loops, and on one rank
// also beside `Tensor`. Run it under mpirun. Each figure is the best of several runs.
#include <tensor/mpi.hpp>

#include <cstdio>
#include <numeric>
#include <vector>

using namespace weft;

namespace {

const auto m = range(1, -1), lo = range(_, -2), hi = range(2, _);

/// One rank's planes of an array with a rim, and a halo plane on either side.
template <class T>
struct Planes {
  Planes(const Cal& cal, Index n, Index plane_size)
      : count(block_of(n, cal.size(), cal.rank()).size()),
        plane(plane_size),
        values((count + 2) * plane),
        above(cal.rank() > 0 ? cal.rank() - 1 : MPI_PROC_NULL),
        below(cal.rank() + 1 < cal.size() ? cal.rank() + 1 : MPI_PROC_NULL) {}

  void exchange() {
    const int bytes = static_cast<int>(plane * sizeof(T));
    MPI_Request requests[4];
    MPI_Irecv(&values[0], bytes, MPI_BYTE, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&values[(count + 1) * plane], bytes, MPI_BYTE, below, 0, MPI_COMM_WORLD,
              &requests[1]);
    MPI_Isend(&values[plane], bytes, MPI_BYTE, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&values[count * plane], bytes, MPI_BYTE, below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  }

  Index count, plane;
  std::vector<T> values;
  int above, below;
};

double total(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

/// The seconds of each step, and a result that shows that all forms compute the same.
struct Timing {
  double seconds, result;
};

double seconds_each(int steps, const auto& step) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < steps; ++i) step();
  return (MPI_Wtime() - start) / steps;
}

/// Each column has a sum of its own, so that no row ends with a reduction of the lanes.
double stencil_and_dot(const double* __restrict p, double* __restrict q, Index planes, Index n) {
  const Index row = n + 2, plane = row * row;
  std::vector<double> columns(n);
  double* __restrict sums = columns.data();
  for (Index i = 1; i <= planes; ++i) {
    for (Index j = 1; j <= n; ++j) {
      const Index first = i * plane + j * row + 1;
#pragma omp simd
      for (Index k = 0; k < n; ++k) {
        const double* c = p + first + k;
        const double value = 6 * *c - c[-plane] - c[plane] - c[-row] - c[row] - c[-1] - c[1];
        q[first + k] = value;
        sums[k] += *c * value;
      }
    }
  }
  return std::accumulate(columns.begin(), columns.end(), 0.0);
}

/// With `Late`, `x` is updated beside `p`, which moves fewer bytes.
template <bool Late>
Timing plain_gradients(const Cal& cal, Index n, int steps) {
  const Index row = n + 2, plane = row * row;
  Planes<double> xs(cal, n, plane), rs = xs, ps = xs, qs = xs;
  double *x = xs.values.data(), *r = rs.values.data(), *p = ps.values.data(), *q = qs.values.data();
  for (Index i = 1; i <= xs.count; ++i) {
    for (Index j = 1; j <= n; ++j) std::fill_n(r + i * plane + j * row + 1, n, 1);
  }
  std::ranges::copy(rs.values, p);
  auto error = static_cast<double>(n * n * n);
  const Index end = (xs.count + 1) * plane;
  const double seconds = seconds_each(steps, [&] {
    ps.exchange();
    const double step = error / total(stencil_and_dot(p, q, xs.count, n));
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index i = plane; i < end; ++i) {
      if constexpr (!Late) x[i] += step * p[i];
      r[i] -= step * q[i];
      sum += r[i] * r[i];
    }
    const double before = std::exchange(error, total(sum)), turn = error / before;
#pragma omp simd
    for (Index i = plane; i < end; ++i) {
      if constexpr (Late) x[i] += step * p[i];
      p[i] = r[i] + turn * p[i];
    }
  });
  return {seconds, error};
}

/// With `Jointly`, the three updates and the sum are two statements.
template <bool Jointly, class Array>
Timing gradients(Array x, int steps) {
  Array r = x, q = x;
  r(m, m, m) = 1;
  Array p = r;
  double error = sum(r * r);
  const double seconds = seconds_each(steps, [&] {
    q(m, m, m) = 6 * p(m, m, m) - p(lo, m, m) - p(hi, m, m) - p(m, lo, m) - p(m, hi, m) -
                 p(m, m, lo) - p(m, m, hi);
    const double step = error / sum(p * q).item();
    const double before = error;
    if constexpr (Jointly) {
      together(r, error) = zip(r - step * q, sum(square(r - step * q)));
      together(x, p) = zip(x + step * p, r + error / before * p);
    } else {
      x += step * p;
      r -= step * q;
      error = sum(r * r);
      p = r + error / before * p;
    }
  });
  return {seconds, error};
}

Timing plain_heat(const Cal& cal, Index n, int steps) {
  const Index row = n + 2;
  Planes<float> now(cal, n, row);
  std::fill(now.values.begin(), now.values.end(), 1);
  if (cal.rank() == 0) std::fill_n(now.values.begin(), row, 2);
  Planes<float> next = now;
  const double seconds = seconds_each(steps, [&] {
    now.exchange();
    for (Index i = 1; i <= now.count; ++i) {
      const float* t = &now.values[i * row];
      float* out = &next.values[i * row];
#pragma omp simd
      for (Index j = 1; j <= n; ++j)
        out[j] = 0.2F * (t[j] + t[j - row] + t[j + row] + t[j - 1] + t[j + 1]);
    }
    std::swap(now, next);
  });
  return {seconds, total(cal.rank() == 0 ? now.values[row + 5] : 0)};
}

template <class Array>
Timing heat(Array now, int steps) {
  now = 1;
  now(0, _) = 2;
  Array next = now;
  const double seconds = seconds_each(steps, [&] {
    next(m, m) = 0.2F * (now(m, m) + now(lo, m) + now(hi, m) + now(m, lo) + now(m, hi));
    std::swap(now, next);
  });
  return {seconds, now(1, 5)};
}

/// Returns whether the results agree.
bool compare(const Cal& cal, const char* name, Index n, const auto& plain, const auto& spread,
             const auto& serial) {
  double best[] = {HUGE_VAL, HUGE_VAL, HUGE_VAL};
  bool agree = true;
  for (int run = 0; run < 5; ++run) {
    const Timing all[] = {plain(), spread(), cal.size() == 1 ? serial() : Timing{}};
    for (int i = 0; i < 3; ++i) best[i] = std::min(best[i], 1e6 * all[i].seconds);
    agree &= std::abs(all[1].result - all[0].result) <= 1e-5 * all[0].result;
  }
  if (cal.rank() != 0) return agree;
  std::printf("%-20s %5d  plain MPI %8.1f us  Distributed %8.1f us", name, static_cast<int>(n),
              best[0], best[1]);
  if (cal.size() == 1) std::printf("  Tensor %8.1f us", best[2]);
  std::printf("%s\n", agree ? "" : "  THE RESULTS DIFFER");
  return agree;
}

/// One statement on one rank, beside the same on views of its memory. Other memory would fall into
/// other sets of the cache, which changes the time by more than the statement's overhead does.
void compare_alone(Cal& cal, const char* name, Index n, const auto& statement) {
  Distributed<float, 1> x(cal, {n}), y = x;
  const auto own_x = x.blocks()[0].values, own_y = y.blocks()[0].values;
  const auto steps = static_cast<int>(20'000'000 / n);
  double spread = HUGE_VAL, serial = HUGE_VAL;
  for (int run = 0; run < 15; ++run) {
    spread = std::min(spread, 1e6 * seconds_each(steps, [&] { statement(x, y); }));
    serial = std::min(serial, 1e6 * seconds_each(steps, [&] { statement(own_x, own_y); }));
  }
  std::printf("%-16s %9d %44.2f us  Tensor %8.2f us\n", name, static_cast<int>(n), spread, serial);
}

}  // namespace

int main() {
  cal::Mpi cal;
  bool agree = true;
  for (const Index n : {32, 46, 64, 128}) {
    const int steps = n < 128 ? 30 : 8;
    const Shape<3> shape{n + 2, n + 2, n + 2};
    const auto plain = [&] {
      const Timing early = plain_gradients<false>(cal, n, steps),
                   late = plain_gradients<true>(cal, n, steps);
      return early.seconds < late.seconds ? early : late;
    };
    const auto add_row = [&]<bool Jointly>(const char* name, std::bool_constant<Jointly> /*how*/) {
      agree &= compare(
          cal, name, n, plain,
          [&] { return gradients<Jointly>(Distributed<double, 3>(cal, shape), steps); },
          [&] { return gradients<Jointly>(zeros<double>(shape), steps); });
    };
    add_row("conjugate gradients", std::true_type());
    add_row("without together", std::false_type());
  }
  for (const Index n : {320, 1024, 4096}) {
    const int steps = n < 4096 ? 100 : 6;
    const Shape<2> shape{n + 2, n + 2};
    agree &= compare(
        cal, "heat", n, [&] { return plain_heat(cal, n, steps); },
        [&] { return heat(Distributed<float, 2>(cal, shape), steps); },
        [&] { return heat(zeros<float>(shape), steps); });
  }
  for (const Index n : {100'000, 1'000'000}) {
    if (cal.size() > 1) break;
    compare_alone(cal, "axpy", n, [](auto& x, const auto& y) { x += 0.5F * y; });
    compare_alone(cal, "dot", n, [&](auto& x, const auto& y) { agree &= sum(x * y).item() == 0; });
  }
  return agree ? 0 : 1;
}
