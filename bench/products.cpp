// Matrix products beside OpenBLAS and oneDNN, and matrix times vector in narrow types.
// Usage: bench_products OPENBLAS.so ONEDNN.so [PART OF A ROW'S NAME]...

#include <dlfcn.h>
#include <tensor/products.hpp>

#include <chrono>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

using namespace weft;

namespace {

using Jobs = std::vector<std::function<void(Index)>>;

void* openblas;
void* onednn;
std::vector<std::string> wanted;

bool is_wanted(const std::string& name) {
  return wanted.empty() || std::any_of(wanted.begin(), wanted.end(), [&](const std::string& part) {
           return name.find(part) != std::string::npos;
         });
}

auto repeated(auto statement) {
  return [=](Index count) {
    for (Index i = 0; i < count; ++i) {
      statement();
      asm volatile("" ::: "memory");
    }
  };
}

/// The median seconds of each job, timed by turns.
std::vector<double> seconds_of(const Jobs& jobs) {
  const auto time = [](const auto& job, Index count) {
    const auto start = std::chrono::steady_clock::now();
    job(count);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  Index count = 1;
  double first = 0;
  while ((first = time(jobs[0], count)) < 5e-4) count *= 2;
  const int rounds = first > 0.01 ? 3 : 7;
  std::vector<std::vector<double>> samples(jobs.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < jobs.size(); ++i) samples[i].push_back(time(jobs[i], count));
  }
  std::vector<double> medians;
  for (auto& each : samples) {
    std::sort(each.begin(), each.end());
    medians.push_back(each[rounds / 2] / static_cast<double>(count));
  }
  return medians;
}

struct Case {
  Index m, n, k;
  /// `T` for a transposed operand.
  const char* layout = "NN";
  Index batch = 1;

  bool turns(int operand) const { return layout[operand] == 'T'; }
};

/// A row-major product by the BLAS routine that is best for it.
template <class T>
void by_blas(const Case& c, const T* a, const T* b, T* y) {
  using Gemm = void(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int);
  using Gemv = void(int, int, int, int, T, const T*, int, const T*, int, T, T*, int);
  constexpr bool single = sizeof(T) == 4;
  static auto* gemm =
      reinterpret_cast<Gemm*>(dlsym(openblas, single ? "cblas_sgemm" : "cblas_dgemm"));
  static auto* gemv =
      reinterpret_cast<Gemv*>(dlsym(openblas, single ? "cblas_sgemv" : "cblas_dgemv"));
  constexpr int row_major = 101, plain = 111;
  const auto m = static_cast<int>(c.m), n = static_cast<int>(c.n), k = static_cast<int>(c.k);
  const int a_turn = c.turns(0) ? 1 : 0, b_turn = c.turns(1) ? 1 : 0;
  const int a_row = c.turns(0) ? m : k, b_row = c.turns(1) ? k : n;
  for (Index i = 0; i < c.batch; ++i, a += c.m * k, b += c.k * n, y += c.m * n) {
    if (n == 1) {
      gemv(row_major, plain + a_turn, m + k - a_row, a_row, 1, a, a_row, b, 1, 0, y, 1);
    } else if (m == 1) {
      gemv(row_major, plain + 1 - b_turn, n + k - b_row, b_row, 1, b, b_row, a, 1, 0, y, 1);
    } else {
      gemm(row_major, plain + a_turn, plain + b_turn, m, n, k, 1, a, a_row, b, b_row, 0, y, n);
    }
  }
}

void by_onednn(const Case& c, const float* a, const float* b, float* y) {
  using Gemm = int(char, char, Index, Index, Index, float, const float*, Index, const float*, Index,
                   float, float*, Index);
  static auto* gemm = reinterpret_cast<Gemm*>(dlsym(onednn, "dnnl_sgemm"));
  for (Index i = 0; i < c.batch; ++i, a += c.m * c.k, b += c.k * c.n, y += c.m * c.n) {
    gemm(c.layout[0], c.layout[1], c.m, c.n, c.k, 1, a, c.turns(0) ? c.m : c.k, b,
         c.turns(1) ? c.k : c.n, 0, y, c.n);
  }
}

void check(const std::string& name, double error) {
  if (!(error < 1e-4)) throw Error(name + ": the results differ by " + std::to_string(error));
}

std::vector<double> ratios[2];

template <class T>
void compare(const Case& c) {
  const std::string name = detail::message(detail::type_name<T>(), " ",
                                           c.batch > 1 ? std::to_string(c.batch) + " of " : "", c.m,
                                           "x", c.n, "x", c.k, " ", c.layout, " ");
  if (!is_wanted(name)) return;
  const auto stack = [&](Index rows, Index columns, bool turned) {
    Tensor<T, 3> all = empty<T>({c.batch, turned ? columns : rows, turned ? rows : columns});
    for (Index i = 0; i < all.size(); ++i) all.data()[i] = static_cast<T>(i * 7919 % 1009) / 1009;
    return turned ? matrix_transpose(all) : view(all);
  };
  const View<T, 3> as = stack(c.m, c.k, c.turns(0)), bs = stack(c.k, c.n, c.turns(1)),
                   ys = stack(c.m, c.n, false);
  const View<T, 2> a = as(0, _, _), b = bs(0, _, _), y = ys(0, _, _);
  Jobs jobs(1);
  if (c.batch > 1) jobs[0] = repeated([&] { ys = matmul(as, bs); });
  if (c.batch == 1) jobs[0] = repeated([&] { y = matmul(a, b); });
  jobs.emplace_back(repeated([&] { by_blas(c, a.data(), b.data(), y.data()); }));
  if constexpr (sizeof(T) == 4) {
    if (onednn != nullptr)
      jobs.emplace_back(repeated([&] { by_onednn(c, a.data(), b.data(), y.data()); }));
  }
  jobs[0](1);
  const std::vector<T> ours(y.data(), y.data() + ys.size());
  for (std::size_t i = 1; i < jobs.size(); ++i) {
    std::fill_n(y.data(), ys.size(), 0);
    jobs[i](1);
    for (Index at = 0; at < ys.size(); ++at) check(name, std::abs(y.data()[at] / ours[at] - 1));
  }
  const auto seconds = seconds_of(jobs);
  std::printf("%-36s %12.3f %8.1f", name.c_str(), seconds[0] * 1e6,
              2e-9 * static_cast<double>(ys.size() * c.k) / seconds[0]);
  for (std::size_t i = 1; i < jobs.size(); ++i)
    std::printf(" %8.2f", ratios[i - 1].emplace_back(seconds[i] / seconds[0]));
  std::printf("\n");
}

void compare_all() {
  const Case both[] = {{4, 4, 4},
                       {13, 13, 13},
                       {32, 32, 32},
                       {100, 100, 100},
                       {500, 500, 500},
                       {1024, 1024, 1024},
                       {64, 1, 64},
                       {2000, 1, 2000},
                       {1, 2000, 2000},
                       {7, 1100, 900},
                       {50021, 9, 24},
                       {24, 24, 50021},
                       {300, 300, 300, "NT"},
                       {3, 3, 3, "NN", 10000}};
  const Case floats[] = {{8, 8, 8},
                         {45, 45, 45},
                         {256, 256, 256},
                         {190, 870, 290},
                         {1003, 997, 1011},
                         {2048, 2048, 2048},
                         {2, 2048, 2048},
                         {2, 2048, 2048, "NT"},
                         {16, 2048, 2048},
                         {16, 2048, 2048, "NT"},
                         {20000, 64, 64},
                         {10000, 10, 784, "NT"},
                         {100, 100, 5000, "TN"},
                         {1000, 1000, 16},
                         {24, 24, 24, "NT"},
                         {1024, 1024, 1024, "TN"},
                         {700, 700, 700, "TT"},
                         {16, 16, 16, "NN", 1000},
                         {128, 128, 64, "NT", 32}};
  std::printf("%-36s %12s %8s %8s %8s\n", "m x n x k", "us", "GFLOP/s", "OpenBLAS", "oneDNN");
  for (const Case& c : both) compare<float>(c);
  for (const Case& c : floats) compare<float>(c);
  for (const Case& c : both) compare<double>(c);
  for (const int peer : {0, 1}) {
    const std::vector<double>& all = ratios[peer];
    if (all.empty()) continue;
    double logarithms = 0;
    for (const double ratio : all) logarithms += std::log(ratio);
    std::printf("%s, %zu rows: geometric mean %.2f, least %.2f\n",
                peer == 0 ? "OpenBLAS" : "oneDNN", all.size(),
                std::exp(logarithms / static_cast<double>(all.size())),
                *std::min_element(all.begin(), all.end()));
  }
}

/// Weights that come from main memory in every type, as (outputs, inputs) or as the reverse.
void narrow_weights(bool turned) {
  const std::string name = turned ? "weights x @ w" : "weights w @ x";
  if (!is_wanted(name)) return;
  const Index outputs = 24576, inputs = 4096, block = 32;
  const Shape<2> shape = turned ? Shape<2>{inputs, outputs} : Shape<2>{outputs, inputs};
  Tensor<std::int8_t, 2> bytes = empty<std::int8_t>(shape);
  for (Index i = 0; i < bytes.size(); ++i) bytes.data()[i] = static_cast<std::int8_t>(i % 127);
  const Tensor<float, 2> floats = bytes, x = ones<float>({2, inputs});
  const Tensor<bfloat16, 2> bfloats = bytes;
  const Tensor<half, 2> halves = bytes;
  const Tensor<float, 3> scales = ones<float>({shape[0], shape[1] / block, 1});
  const auto scaled = reshape(reshape(bytes, {shape[0], -1, block}) * scales, shape);
  const Tensor<float, 3> row_scales = ones<float>({shape[0] / block, 1, shape[1]});
  const auto by_rows = reshape(reshape(bytes, {-1, block, shape[1]}) * row_scales, shape);
  Tensor<float, 2> y;
  const auto job = [&](const auto& w, Index rows) {
    const auto laid = permute_dims(w, turned ? Shape<2>{0, 1} : Shape<2>{1, 0});
    return repeated([&, laid, rows] { y = matmul(x(range(0, rows), _), laid); });
  };
  Jobs jobs = {job(floats, 1), job(bfloats, 1), job(halves, 1),
               job(bytes, 1),  job(scaled, 1),  job(floats, 2)};
  if (turned) jobs.emplace_back(job(by_rows, 1));
  double total = 0;
  for (const auto& each : jobs) {
    each(1);
    if (total == 0) total = y(0, -1);
    check(name, std::abs(y(0, -1) / total - 1));
  }
  const auto s = seconds_of(jobs);
  std::printf(
      "%s: float %.1f ms; times as fast in bfloat16 %.2f, half %.2f, int8 %.2f, int8 scaled by "
      "blocks %.2f; two rows take %.2f of one\n",
      name.c_str(), s[0] * 1e3, s[0] / s[1], s[0] / s[2], s[0] / s[3], s[0] / s[4], s[5] / s[0]);
  if (turned) std::printf("%s: int8 scaled by blocks of rows %.2f\n", name.c_str(), s[0] / s[6]);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3 || (openblas = dlopen(argv[1], RTLD_NOW)) == nullptr) {
    std::fprintf(stderr, "usage: bench_products OPENBLAS.so ONEDNN.so [ROW]...\n%s\n",
                 argc < 3 ? "" : dlerror());
    return 2;
  }
  onednn = dlopen(argv[2], RTLD_NOW);
  if (onednn == nullptr) std::printf("Without oneDNN: %s\n", dlerror());
  wanted.assign(argv + 3, argv + argc);
  compare_all();
  narrow_weights(false);
  narrow_weights(true);
}
