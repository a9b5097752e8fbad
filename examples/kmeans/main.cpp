// K-means over the rows of .npy files, with the same bits on any number of threads or MPI ranks.
#include <common/launch.hpp>
#include <tensor/algorithm.hpp>
#include <tensor/products.hpp>

#include "files.hpp"

using namespace weft;

namespace {

using Rows = Sharded<float, 2>;

/// The data is cut the same way whatever the number of peers, and so the sums are too.
constexpr int vertices = 64;

/// How many rows there are, and what was taken off each column and what it was divided by.
struct Scale {
  Index rows = 0;
  Tensor<double, 1> mean;
  Tensor<double, 1> deviation;
};

/// Loads the rows as `T`, and puts them in `x` with mean 0 and deviation 1 in each column. A
/// constant column becomes 0.
template <class T>
Scale load_standardised(Cal& cal, const Cage& cage, const std::vector<std::string>& paths, int k,
                        Rows& x) {
  Scale scale;
  Sharded<T, 2> raw(cage);
  Tensor<double, 1> origin;
  collectively(cal, [&] {
    for (const Vertex v : cage.hosted())
      scale.rows = load_block(paths, v, vertices, raw[v], origin);
    if (cage.hosts(0) && scale.rows < k)
      throw Error("fewer rows than clusters: " + std::to_string(scale.rows));
  });
  auto& [rows, mean, deviation] = scale;
  broadcast(cage, 0, rows) = rows;
  all_reduce(cage, mean, op::sum) = per_vertex([&](Vertex v) { return sum<double>(raw[v], 0); });
  mean /= rows;
  all_reduce(cage, deviation, op::vector_norm) =
      per_vertex([&](Vertex v) { return vector_norm(raw[v] - scale.mean, 0); });
  deviation /= std::sqrt(rows);
  const Tensor<double, 1> factor = where(deviation > 0, 1 / deviation, 0);
  if (!std::isfinite(sum(deviation * factor).item()))
    throw Error("a value is NaN, infinite or at the end of float64's range");
  for (const Vertex v : cage.hosted()) {
    raw[v] = (raw[v] - mean) * factor;
    x[v] = std::exchange(raw[v], Tensor<T, 2>());
  }
  if (cage.hosts(0)) mean += origin;
  return scale;
}

/// The nearest centroid of each row.
Tensor<Index, 1> nearest_of(const Tensor<float, 2>& x, const Tensor<float, 2>& centroids) {
  // |x - c|^2 is |x|^2 + 2 (|c|^2 / 2 - x.c), so a matrix product orders the distances.
  const Tensor<float, 1> halves = sum(square(centroids), 1) / 2;
  const Tensor<float, 2> scores = halves(_, newaxis) - matmul(centroids, transpose(x));
  Tensor<Index, 1> nearest = argmin(scores, 0);
  // Its terms cancel where centroids are close beside their size, so near ties are measured again.
  const auto close = flatnonzero(sum(scores <= min(scores, 0) + 1e-5 * max(halves), 0) > 1);
  const Tensor<float, 2> rows = take(x, close, 0);
  nearest(close) = argmin(sum(square(rows(_, newaxis, _) - centroids), 2), 1);
  return nearest;
}

void cluster(Cal& cal, const Arguments& arguments) {
  const int k = at_least(1, arguments, "clusters");
  const int iterations = at_least(1, arguments, "iterations");
  const Cage cage(cal, pattern::ring(vertices), mapping::blocks());
  const bool reports = cage.hosts(0);

  Rows x(cage);
  const auto& paths = input_paths(arguments);
  bool fits_float = true;
  collectively(cal, [&] {
    fits_float = !any_holds<double, std::int64_t, std::int32_t, std::uint32_t>(paths);
    if (reports) std::filesystem::create_directories(output_folder(arguments));
  });
  // Rounding to float must wait until the mean is off: 1.7e9 and 1.7e9 + 40 are the same float.
  const Scale scale = fits_float ? load_standardised<float>(cal, cage, paths, k, x)
                                 : load_standardised<double>(cal, cage, paths, k, x);
  const Index rows = scale.rows;

  Tensor<float, 2> centroids;
  all_gather<0>(cage, centroids) = per_vertex([&](Vertex v) {
    return x[v](range(0, std::max<Index>(0, k - block_of(rows, vertices, v).begin)), _);
  });

  Sharded<Index, 1> labels(cage);
  for (const Vertex v : cage.hosted()) labels[v] = full<Index>({x[v].shape()[0]}, -1);
  Tensor<double, 2> sums = zeros(centroids.shape()), change;
  Tensor<Index, 1> sizes;
  for (int iteration = 1; iteration <= iterations; ++iteration) {
    all_reduce(cage, std::tie(change, sizes), op::sum) = per_vertex([&](Vertex v) {
      const Tensor<Index, 1> nearest = nearest_of(x[v], centroids);
      // Only the rows that change their cluster change its sum.
      const auto moved = flatnonzero(nearest != labels[v]);
      const Tensor<float, 2> movers = take(x[v], moved, 0);
      const auto in = [&](const auto& of) {
        return cast<double>(of(moved) == arange(k)(_, newaxis));
      };
      Tensor<double, 2> own = matmul(eval(in(nearest)-in(labels[v])), movers);
      labels[v] = nearest;
      return std::tuple(std::move(own), bincount(nearest, k));
    });
    sums += change;
    const auto members = sizes(_, newaxis);
    centroids = where(members > 0, sums / members, centroids);
    if (reports) std::fprintf(stderr, "iteration %d of %d\n", iteration, iterations);
  }

  double inertia = 0;
  reduce_to(cage, 0, inertia, op::sum) =
      per_vertex([&](Vertex v) { return sum(square(x[v] - take(centroids, labels[v], 0))); });
  Tensor<Index, 1> all_labels;
  gather<0>(cage, 0, all_labels) = labels;

  collectively(cal, [&] {
    if (!reports) return;
    std::printf("inertia %.10g\nsizes", inertia);
    for (const Index size : sizes) std::printf(" %s", std::to_string(size).c_str());
    std::printf("\n");
    save_results(arguments, all_labels, centroids, centroids * scale.deviation + scale.mean);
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
  add("o,output", "The folder for the results", cxxopts::value<std::string>()->default_value("."));
  add("files", "The matrices, joined in this order", cxxopts::value<std::vector<std::string>>());
  options.parse_positional("files");
  options.positional_help("FILE.npy...");
  return launch(options, argc, argv, cluster);
}
