// K-means over the rows of .npy files, with the same bits on any number of threads or MPI ranks.
#include <common/launch.hpp>
#include <tensor/algorithm.hpp>
#include <tensor/products.hpp>

#include "files.hpp"
#include "gpu.hpp"

using namespace weft;

namespace {

/// What was taken off each column, and what it was divided by.
struct Scale {
  Tensor<double, 1> mean;
  Tensor<double, 1> deviation;
};

/// Loads the rows as `T`, and gives each column mean 0 and deviation 1. A constant one becomes 0.
template <class T>
Distributed<float, 2> load_standardised(Cal& cal, const std::vector<std::string>& paths, int k,
                                        Scale& scale) {
  Tensor<double, 1> origin;
  Distributed<T, 2> x = load_rows<T>(cal, paths, origin);
  const Index rows = x.shape()[0];
  if (rows < k) throw Error("fewer rows than clusters: " + std::to_string(rows));
  auto& [mean, deviation] = scale;
  mean = sum<double>(x, 0) / rows;
  deviation = vector_norm(x - mean, 0) / std::sqrt(rows);
  const Tensor<double, 1> factor = where(deviation > 0, 1 / deviation, 0);
  if (!std::isfinite(sum(deviation * factor).item()))
    throw Error("a value is NaN, infinite or at the end of float64's range");
  x = (x - mean) * factor;
  mean += origin;
  return x;
}

/// The nearest centroid of each row.
Distributed<Index, 1> nearest_of(const Distributed<float, 2>& x,
                                 const Tensor<float, 2>& centroids) {
  // |x - c|^2 is |x|^2 + 2 (|c|^2 / 2 - x.c), so a matrix product orders the distances.
  const Tensor<float, 1> halves = sum(square(centroids), 1) / 2;
  const auto scores = eval(halves(_, newaxis) - matmul(centroids, transpose(x)));
  auto nearest = eval(argmin(scores, 0));
  // Its terms cancel where centroids are close beside their size, so near ties are measured again.
  const auto close = flatnonzero(sum(scores <= min(scores, 0) + 1e-5 * max(halves), 0) > 1);
  const auto rows = eval(take(x, close, 0));
  nearest(close) = argmin(sum(square(rows(_, newaxis, _) - centroids), 2), 1);
  return nearest;
}

/// What Lloyd's iterations give.
struct Clusters {
  Tensor<float, 2> centroids;
  Tensor<Index, 1> sizes;
  Distributed<Index, 1> labels;

  /// Moves each centroid to the mean of its rows. One without rows stays.
  void move(const Tensor<double, 2>& sums) {
    const auto members = sizes(_, newaxis);
    centroids = where(members > 0, sums / members, centroids);
  }
};

/// Calls `step(iteration)` for each one.
void iterate(Cal& cal, int iterations, const std::function<void(int)>& step) {
  for (int iteration = 1; iteration <= iterations; ++iteration) {
    step(iteration);
    if (cal.rank() == 0) std::fprintf(stderr, "iteration %d of %d\n", iteration, iterations);
  }
}

void run_on_cpu(Cal& cal, const Distributed<float, 2>& x, int iterations, Clusters& clusters) {
  const Index k = clusters.centroids.shape()[0];
  Tensor<double, 2> sums = zeros(clusters.centroids.shape());
  Distributed<Index, 1> nearest, &labels = clusters.labels;
  iterate(cal, iterations, [&](int iteration) {
    nearest = nearest_of(x, clusters.centroids);
    const auto in = [&](const auto& of) { return cast<double>(of == arange(k)(_, newaxis)); };
    if (iteration == 1) {
      sums = matmul(in(nearest), x);
    } else {
      // Only the rows that change their cluster change its sum.
      const auto moved = flatnonzero(nearest != labels);
      sums += matmul(in(eval(nearest(moved))) - in(eval(labels(moved))), take(x, moved, 0));
    }
    std::swap(labels, nearest);
    clusters.sizes = bincount(labels, k);
    clusters.move(sums);
  });
}

/// The rows and their labels stay on each peer's GPU, and only the clusters' totals travel.
void run_on_gpu(Cal& cal, const Distributed<float, 2>& x, int iterations, Clusters& clusters) {
  std::vector<GpuRows> blocks;
  collectively(cal, [&] {
    for (const auto& block : x.blocks()) blocks.push_back(upload(block.values));
  });
  // The magnitudes in a standardised column add up to at most the number of rows.
  const double unit = std::ldexp(1.0, std::ilogb(x.shape()[0]) - 61);
  const auto [k, columns] = clusters.centroids.shape();
  auto totals = empty<std::int64_t>({k, columns + 1});
  iterate(cal, iterations, [&](int /*iteration*/) {
    totals = 0;
    collectively(cal, [&] {
      for (const GpuRows& block : blocks) totals += block.step(clusters.centroids, unit);
    });
    all_reduce(cal, totals, op::sum) = totals;
    clusters.sizes = totals(_, -1);
    clusters.move(totals(_, range(0, -1)) * unit);
  });
  clusters.labels = cast<Index>(x(_, 0));  // so that they are cut as the rows are
  collectively(cal, [&] {
    auto block = blocks.begin();
    for (const auto& own : clusters.labels.blocks()) own.values = block++->labels();
  });
}

void cluster(Cal& cal, const Arguments& arguments) {
  const int k = at_least(1, arguments, "clusters");
  const int iterations = at_least(1, arguments, "iterations");
  const bool reports = cal.rank() == 0;

  const auto& paths = input_paths(arguments);
  bool fits_float = true;
  collectively(cal, [&] {
    fits_float = !any_holds<double, std::int64_t, std::int32_t, std::uint32_t>(paths);
    if (reports) std::filesystem::create_directories(output_folder(arguments));
  });
  // Rounding to float must wait until the mean is off: 1.7e9 and 1.7e9 + 40 are the same float.
  Scale scale;
  const auto x = fits_float ? load_standardised<float>(cal, paths, k, scale)
                            : load_standardised<double>(cal, paths, k, scale);

  Clusters clusters{x(range(0, k), _), {}, {}};
  (arguments["gpu"].as<bool>() ? run_on_gpu : run_on_cpu)(cal, x, iterations, clusters);
  const Tensor<float, 2>& centroids = clusters.centroids;

  const double inertia = sum<double>(square(x - take(centroids, clusters.labels, 0)));
  save_npy(output_folder(arguments) / "labels.npy", clusters.labels);
  collectively(cal, [&] {
    if (!reports) return;
    std::printf("inertia %.10g\nsizes", inertia);
    for (const Index size : clusters.sizes) std::printf(" %s", std::to_string(size).c_str());
    std::printf("\n");
    save_centroids(arguments, centroids, centroids * scale.deviation + scale.mean);
  });
}

}  // namespace

int main(int argc, char** argv) {
  cxxopts::Options options(
      "kmeans",
      "Clusters the rows of .npy matrices, after standardising each column, starting from the\n"
      "first rows. Writes labels.npy, centroids.npy (standardised) and, if the rows are square\n"
      "images, centroids.png.");
  auto add = options.add_options();
  add("k,clusters", "How many clusters", cxxopts::value<int>()->default_value("10"));
  add("i,iterations", "How many of Lloyd's iterations", cxxopts::value<int>()->default_value("20"));
  add("gpu", "Run the iterations on a GPU");
  add("o,output", "The folder for the results", cxxopts::value<std::string>()->default_value("."));
  add("files", "The matrices, joined in this order", cxxopts::value<std::vector<std::string>>());
  options.parse_positional("files");
  options.positional_help("FILE.npy...");
  return launch(options, argc, argv, cluster);
}
