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

/// The same, by a search of its own for each of this peer's blocks of rows.
Distributed<Index, 1> nearest_of(Cal& cal, const Distributed<float, 2>& x,
                                 const Tensor<float, 2>& centroids,
                                 const std::vector<Search>& searches) {
  Distributed<Index, 1> nearest = cast<Index>(x(_, 0));  // so that it is cut as the rows are
  collectively(cal, [&] {
    auto search = searches.begin();
    for (const auto& block : nearest.blocks()) block.values = (*search++)(centroids);
  });
  return nearest;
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

  const bool uses_gpu = arguments["gpu"].as<bool>();
  std::vector<Search> searches;
  collectively(cal, [&] {
    if (!uses_gpu) return;
    for (const auto& block : x.blocks()) searches.push_back(search_on_gpu(block.values));
  });

  Tensor<float, 2> centroids = x(range(0, k), _);
  Tensor<double, 2> sums = zeros(centroids.shape());
  Tensor<Index, 1> sizes;
  Distributed<Index, 1> labels, nearest;
  for (int iteration = 1; iteration <= iterations; ++iteration) {
    nearest = uses_gpu ? nearest_of(cal, x, centroids, searches) : nearest_of(x, centroids);
    const auto in = [&](const auto& of) { return cast<double>(of == arange(k)(_, newaxis)); };
    if (iteration == 1) {
      sums = matmul(in(nearest), x);
    } else {
      // Only the rows that change their cluster change its sum.
      const auto moved = flatnonzero(nearest != labels);
      sums += matmul(in(eval(nearest(moved))) - in(eval(labels(moved))), take(x, moved, 0));
    }
    std::swap(labels, nearest);
    sizes = bincount(labels, k);
    const auto members = sizes(_, newaxis);
    centroids = where(members > 0, sums / members, centroids);
    if (reports) std::fprintf(stderr, "iteration %d of %d\n", iteration, iterations);
  }

  const double inertia = sum<double>(square(x - take(centroids, labels, 0)));
  save_npy(output_folder(arguments) / "labels.npy", labels);
  collectively(cal, [&] {
    if (!reports) return;
    std::printf("inertia %.10g\nsizes", inertia);
    for (const Index size : sizes) std::printf(" %s", std::to_string(size).c_str());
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
  add("gpu", "Search for the nearest centroids on a GPU");
  add("o,output", "The folder for the results", cxxopts::value<std::string>()->default_value("."));
  add("files", "The matrices, joined in this order", cxxopts::value<std::vector<std::string>>());
  options.parse_positional("files");
  options.positional_help("FILE.npy...");
  return launch(options, argc, argv, cluster);
}
