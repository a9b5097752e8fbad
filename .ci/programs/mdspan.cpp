// Conversions to and from a real std::mdspan. A hardened library aborts on a broken precondition.
#include <tensor/interop.hpp>
#include <tensor/tensor.hpp>

#if __has_include(<mdspan>)
#include <cassert>
#include <mdspan>

using namespace weft;

template <class Layout, int R = 2>
using Grid = std::mdspan<float, std::dextents<int, R>, Layout>;

template <class E>
void check_strided(const E& e) {
  const auto grid = as_mdspan<Grid<std::layout_stride>>(e);
  assert(grid.extent(0) == e.shape()[0] && grid.extent(1) == e.shape()[1]);
  for (int i = 0; i < grid.extent(0); ++i) {
    for (int j = 0; j < grid.extent(1); ++j) assert((&grid[i, j] == &e(i, j)));
  }
  assert(view(grid).shape() == e.shape() && (e.size() == 0 || &view(grid)(-1, -1) == &e(-1, -1)));
}

int main() {
  auto a = empty<float>({5, 7});
  for (const Index rows : {0, 1, 2, 5}) {
    for (const Index step : {1, 2, 3, 7}) {
      check_strided(a(range(0, rows), range(_, _, step)));
      check_strided(transpose(a(range(_, _, step), range(0, rows))));
    }
  }
  assert((&as_mdspan<Grid<std::layout_right>>(a)[1, 2] == &a(1, 2)));
  assert((&as_mdspan<Grid<std::layout_left>>(transpose(a))[2, 1] == &a(1, 2)));
  auto scalar = empty<float>(Shape<0>{});
  assert((as_mdspan<Grid<std::layout_stride, 0>>(scalar).data_handle() == scalar.data()));
}
#endif
