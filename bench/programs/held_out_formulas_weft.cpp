// The programs of driver/programs_formulas.py that are kept out of tuning.
#include <harness/weft.hpp>

namespace bench {
namespace {

using Board = Tensor<std::uint8_t, 2>;

constexpr auto asian_option = [](auto& payoff, auto& noise) {
  const auto prices = 100 * exp(cumsum(0.0001 + 0.02 * noise, 1));
  payoff = maximum(mean(prices, 1) - 100, 0);
};

constexpr auto sinkhorn = [](auto& g, auto& cost) {
  g = 0;
  for (int step = 0; step < 5; ++step) {
    const auto f = eval(-log(sum(exp(g - cost), 1)));
    g = -log(sum(exp(f(_, newaxis) - cost), 0));
  }
};

constexpr auto game_of_life = [](auto& board, auto& start) {
  board = start;
  for (int step = 0; step < 10; ++step) {
    const auto rows = eval(roll(board, 1, 0) + board + roll(board, -1, 0));
    const auto block = roll(rows, 1, 1) + rows + roll(rows, -1, 1);
    board = block == 3 || (block == 4 && board == 1);
  }
};

constexpr auto bilinear_warp = [](auto& warped, auto& image, auto& y, auto& x) {
  const auto i = cast<Index>(y), j = cast<Index>(x);
  const auto down = y - i, right = x - j;
  warped = (1 - down) * ((1 - right) * image(i, j) + right * image(i, j + 1)) +
           down * ((1 - right) * image(i + 1, j) + right * image(i + 1, j + 1));
};

}  // namespace

void add_rows() {
  row<"asian_option", V, M>(asian_option);
  row<"sinkhorn", V, M>(sinkhorn);
  row<"game_of_life", Board, Board>(game_of_life);
  row<"bilinear_warp", M, M, M, M>(bilinear_warp);
}

}  // namespace bench
