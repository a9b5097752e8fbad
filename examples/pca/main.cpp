// The principal components of the rows of a file, which no peer holds whole.
#include <common/launch.hpp>
#include <tensor/linalg.hpp>

using namespace weft;

namespace {

void analyse(Cal& cal, const Arguments& arguments) {
  const int k = at_least(1, arguments, "components");
  if (arguments.count("file") == 0) throw Error("no input file; see --help");
  auto x = load_npy<double, 2>(cal, arguments["file"].as<std::string>());
  if (x.shape()[0] < 2 || x.shape()[1] < k)
    throw Error("it takes two rows, and a column for each component");
  x -= mean(x, 0);
  const Tensor<double, 2> covariance = matmul(transpose(x), x) / (x.shape()[0] - 1);
  const auto [variances, axes] = eigh(covariance);
  const auto largest = range(-1, -1 - k, -1);
  save_npy(arguments["output"].as<std::string>(), matmul(x, axes(_, largest)));
  if (cal.rank() != 0) return;
  for (const double variance : variances(largest)) std::printf("%.17g\n", variance);
}

}  // namespace

int main(int argc, char** argv) {
  cxxopts::Options options("pca",
                           "Prints the variances of a .npy matrix along its principal axes, and "
                           "saves its rows in those.");
  auto add = options.add_options();
  add("k,components", "How many axes to keep", cxxopts::value<int>()->default_value("2"));
  add("o,output", "The file to write", cxxopts::value<std::string>()->default_value("scores.npy"));
  add("file", "The matrix", cxxopts::value<std::string>());
  options.parse_positional("file");
  options.positional_help("FILE.npy");
  return launch(options, argc, argv, analyse);
}
