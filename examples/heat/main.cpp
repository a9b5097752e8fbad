// Heat spreading through a square plate with one hot edge. It is the serial program, but for the
// type of the plate.
#include <common/launch.hpp>
#include <common/picture.hpp>

using namespace weft;

namespace {

void diffuse(Cal& cal, const Arguments& arguments) {
  const int size = at_least(1, arguments, "size");
  const int steps = at_least(0, arguments, "steps");

  // The rim of one cell is the fixed edge of the plate.
  Distributed<float, 2> now(cal, {size + Index{2}, size + Index{2}});
  now(0, _) = 1;
  auto next = now;

  const auto inner = range(1, -1), before = range(_, -2), after = range(2, _);
  for (int step = 0; step < steps; ++step) {
    next(inner, inner) = 0.2F * (now(inner, inner) + now(before, inner) + now(after, inner) +
                                 now(inner, before) + now(inner, after));
    std::swap(now, next);
  }

  Tensor<float, 2> plate;
  gather(cal, 0, plate) = now(inner, inner);
  if (cal.rank() != 0) return;
  const auto path = arguments["output"].as<std::string>();
  save_picture(path, plate);
  std::printf("mean temperature %.7f\nsaved %s\n", mean(plate).item(), path.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  cxxopts::Options options("heat", "Heat diffusion in a square plate with one hot edge.");
  auto add = options.add_options();
  add("size", "Cells along a side", cxxopts::value<int>()->default_value("256"));
  add("steps", "Time steps", cxxopts::value<int>()->default_value("20000"));
  add("o,output", "The picture to write", cxxopts::value<std::string>()->default_value("heat.png"));
  return launch(options, argc, argv, diffuse);
}
