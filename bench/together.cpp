// `together` against its statements one after another, from 3 elements to 3 million.

#include <benchmark/benchmark.h>
#include <tensor/tensor.hpp>

using namespace weft;

namespace {

template <int R>
struct Arrays {
  Tensor<double, R> u, v, p, q;
  double first = 0, second = 0;
};

constexpr double step = 1e-9;

template <bool Together, int R>
[[gnu::noinline]] void two_formulas(Arrays<R>& a) {
  if constexpr (Together) {
    together(a.u, a.v) = zip(a.p + a.q, a.p - a.q);
  } else {
    a.u = a.p + a.q;
    a.v = a.p - a.q;
  }
}

template <bool Together>
[[gnu::noinline]] void gradient_update(Arrays<1>& a) {
  if constexpr (Together) {
    together(a.u, a.v, a.first) =
        zip(a.u + step * a.p, a.v - step * a.q, sum(square(a.v - step * a.q)));
  } else {
    a.u += step * a.p;
    a.v -= step * a.q;
    a.first = sum(square(a.v));
  }
}

template <bool Together>
[[gnu::noinline]] void two_totals(Arrays<1>& a) {
  if constexpr (Together) {
    together(a.first, a.second) = zip(sum(a.p * a.q), max(a.p));
  } else {
    a.first = sum(a.p * a.q);
    a.second = max(a.p);
  }
}

template <bool Together>
[[gnu::noinline]] void unequal_lengths(Arrays<1>& a) {
  const auto rest = range(1, _);
  if constexpr (Together) {
    together(a.u, a.v(rest)) = zip(a.p + a.q, 2 * a.p(rest));
  } else {
    a.u = a.p + a.q;
    a.v(rest) = 2 * a.p(rest);
  }
}

/// Apart, the first result waits in `q`.
template <bool Together>
[[gnu::noinline]] void rotation(Arrays<1>& a) {
  if constexpr (Together) {
    together(a.u, a.v) = zip(0.6 * a.u + 0.8 * a.v, 0.6 * a.v - 0.8 * a.u);
  } else {
    a.q = 0.6 * a.u + 0.8 * a.v;
    a.v = 0.6 * a.v - 0.8 * a.u;
    a.u = a.q;
  }
}

template <int R>
void add_row(const std::string& name, void (*joint)(Arrays<R>&), void (*apart)(Arrays<R>&)) {
  for (const Index size : {3, 12, 48, 300, 3000, 30'000, 3'000'000}) {
    for (const auto statement : {joint, apart}) {
      const auto run = [=](benchmark::State& state) {
        Shape<R> shape{};
        shape.fill(3);
        shape[0] = R == 1 ? size : size / 3;
        const Tensor<double, R> start = ones(shape);
        Arrays<R> arrays{start, start, start, start};
        for ([[maybe_unused]] auto turn : state) statement(arrays);
      };
      const char* const way = statement == joint ? "/together" : "/apart";
      benchmark::RegisterBenchmark((name + "/" + std::to_string(size) + way).c_str(), run);
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  add_row<1>("two_formulas", two_formulas<true>, two_formulas<false>);
  add_row<2>("two_matrices", two_formulas<true>, two_formulas<false>);
  add_row<1>("gradient_update", gradient_update<true>, gradient_update<false>);
  add_row<1>("rotation", rotation<true>, rotation<false>);
  add_row<1>("two_totals", two_totals<true>, two_totals<false>);
  add_row<1>("unequal_lengths", unequal_lengths<true>, unequal_lengths<false>);
  benchmark::Initialize(&count, arguments);
  benchmark::RunSpecifiedBenchmarks();
}
