// Small statements make no plans. In this program, a statement that would run one throws instead.
#undef WEFT_EXTERN_ENGINE
#include <expr/engine/plan.hpp>

#include <stdexcept>

namespace weft::inline WEFT_TARGET::detail {

template <class>
void assign_plans(Plan& destination, Plan& source, Scratch& scratch);
template <>
void assign_plans<void>(Plan& /*destination*/, Plan& /*source*/, Scratch& /*scratch*/) {
  throw std::logic_error("planned");
}

template <class>
void assign_jointly(std::span<Plan*> destinations, std::span<Plan*> sources, Scratch& scratch);
template <>
void assign_jointly<void>(std::span<Plan*> /*destinations*/, std::span<Plan*> /*sources*/,
                          Scratch& /*scratch*/) {
  throw std::logic_error("planned");
}

}  // namespace weft::inline WEFT_TARGET::detail

#define BOOST_TEST_MODULE unplanned
#include <support/check.hpp>
#include <tensor/linalg.hpp>
#include <tensor/nn.hpp>

BOOST_AUTO_TEST_SUITE(unplanned)
using namespace weft;
using namespace weft::test;

/// The sum of `term(i)` for each `i` below `count`.
double total(Index count, const std::function<double(Index)>& term) {
  double sum = 0;
  for (Index i = 0; i < count; ++i) sum += term(i);
  return sum;
}

BOOST_AUTO_TEST_CASE(a_large_concat_does_make_plans) {
  const auto x = sample<double>({5000});
  BOOST_CHECK_THROW(eval(concat<0>(x, x)), std::logic_error);
}

BOOST_AUTO_TEST_CASE(a_formula_may_need_three_loops_and_overlap_itself) {
  const auto before = sample<double>({3, 4, 5});
  const auto inner = range(1, 4);
  auto s = before;
  s(_, inner, inner) = 2 * s(_, range(3), range(3)) + before(0, range(3), 0, newaxis);
  BOOST_TEST(matches(s, {3, 4, 5}, [&](Index i, Index j, Index k) {
    return j > 0 && k > 0 && k < 4 ? 2 * before(i, j - 1, k - 1) + before(0, j - 1, 0)
                                   : before(i, j, k);
  }));
  s = before;
  s = flip(s, 1);
  BOOST_TEST(matches(s, {3, 4, 5}, [&](Index i, Index j, Index k) { return before(i, 3 - j, k); }));
  s(_) = flip(before, 2)(_, range(1), _);
  BOOST_TEST(matches(s, {3, 4, 5}, [&](Index i, Index, Index k) { return before(i, 0, 4 - k); }));
}

BOOST_AUTO_TEST_CASE(a_reduction_may_take_any_axes_of_any_view) {
  auto s = sample<double>({3, 4, 5});
  const auto t = sample<double>({3, 4, 5}, 2), before = s;
  BOOST_TEST(matches(sum(s, {0, 2}), {4}, [&](Index j) {
    return total(15, [&](Index n) { return s(n / 5, j, n % 5); });
  }));
  const auto block = s(1, range(1, 4), range(4));
  BOOST_TEST(sum(block).item() == total(12, [&](Index n) { return block(n / 4, n % 4); }));
  BOOST_TEST(sum(tril(block)).item() ==
             total(12, [&](Index n) { return n % 4 <= n / 4 ? block(n / 4, n % 4) : 0; }));
  s(_, 0) = sum(s * t, 1);
  BOOST_TEST(matches(s(_, 0), {3, 5}, [&](Index i, Index k) {
    return total(4, [&](Index j) { return before(i, j, k) * t(i, j, k); });
  }));
  block(2, 1) = block(1, 3) = 1000;
  BOOST_TEST(argmax(transpose(block)).item() == 5);
  s(2, 2) = sum(t(0), 0, keepdims);
  BOOST_TEST(matches(s(2, 2), {5},
                     [&](Index k) { return total(4, [&](Index j) { return t(0, j, k); }); }));
  BOOST_CHECK_THROW(s(2, 2) = sum(t(0), 1, keepdims), ShapeError);
}

BOOST_AUTO_TEST_CASE(a_fold_may_go_down_long_and_narrow_columns) {
  for (const Index rows : {0, 200, 300, 321, 800}) {
    const auto before = sample<double>({rows, 3});
    const auto column_sum = [&](Index j) {
      return total(rows, [&](Index i) { return before(i, j); });
    };
    BOOST_TEST(matches(sum(before, 0), {3}, column_sum));
    BOOST_TEST(matches(sum(cast<float>(flip(before)), 0), {3},
                       [&](Index j) { return column_sum(2 - j); }));
    if (rows == 0) continue;
    auto a = before;
    a(7) = sum(a, 0);
    BOOST_TEST(matches(a(7), {3}, column_sum));
    a = before;
    a(199, 0) = a(150, 0) = a(0, 1) = a(rows - 1, 2) = 99;
    BOOST_TEST(equals(argmax(a, 0), {150, 0, rows - 1}));
  }
}

/// Reads digits as a number, in a state that owns memory.
struct Digits {
  std::string init() const { return "0"; }
  std::string step(std::string text, int digit) const { return text += std::to_string(digit); }
  std::string merge(std::string text, const std::string& more) const {
    return text += more.substr(1);
  }
  int finish(const std::string& text) const { return std::stoi(text); }
};

BOOST_AUTO_TEST_CASE(a_state_may_own_memory) {
  Tensor<int, 2> a = {{1, 2, 3}, {4, 5, 6}};
  BOOST_TEST(reduce(flip(a, 1), Digits()).item() == 321'654);
  BOOST_TEST(equals(reduce(a + 1, Digits(), 0), {25, 36, 47}));
  BOOST_TEST(equals(reduce(a(_, range(0)), Digits(), 1), {0, 0}));
  flip(a(_, 0)) = reduce(a, Digits(), 1);
  BOOST_TEST(equals(a, {{456, 2, 3}, {123, 5, 6}}));
}

BOOST_AUTO_TEST_CASE(a_scan_may_have_a_long_line_or_many) {
  for (const Index n : {0, 80, 81, 300, 1200}) {
    const auto x = sample<double>({n}), y = sample<double>({n}, 2);
    const auto first = [&](Index count) { return total(count, [&](Index i) { return x(i); }); };
    BOOST_TEST(matches(cumsum(x * y), {n}, [&](Index i) {
      return total(i + 1, [&](Index k) { return x(k) * y(k); });
    }));
    BOOST_TEST(matches(cumsum(x, include_initial), {n + 1}, first));
    BOOST_TEST(matches(cumsum(x, exclusive, reversed), {n},
                       [&](Index i) { return first(n) - first(i + 1); }));
    auto z = x;
    z = cumsum(z);
    BOOST_TEST(matches(z, {n}, [&](Index i) { return first(i + 1); }));
    z = x;
    flip(z) = cumsum(z);
    BOOST_TEST(matches(z, {n}, [&](Index i) { return first(n - i); }));
  }
  const auto a = sample<float>({100, 3, 7});
  BOOST_TEST(
      matches(cumsum(a(_, _, range(_, _, -2)), 0), {100, 3, 4}, [&](Index i, Index j, Index k) {
        return total(i + 1, [&](Index n) { return a(n, j, 6 - 2 * k); });
      }));
  BOOST_TEST(matches(cumsum(a, 2, exclusive), {100, 3, 7}, [&](Index i, Index j, Index k) {
    return total(k, [&](Index n) { return a(i, j, n); });
  }));
}

BOOST_AUTO_TEST_CASE(a_slice_of_a_concat_goes_to_its_pieces) {
  const auto x = sample<double>({5000}), y = sample<double>({5000}, 2);
  const auto joined = concat<0>(x, x(range(0)), cumsum(y(range(3))), 2 * flip(y));
  const auto expected = [&](Index i) {
    return i < 5000   ? x(i)
           : i < 5003 ? total(i - 4999, [&](Index k) { return y(k); })
                      : 2 * y(10'002 - i);
  };
  for (const Index step : {1, 7, -1, -3}) {
    for (const Index count : {0, 8, 49, 1000}) {
      const Index first = 5001 - count / 2 * step;
      BOOST_TEST(matches(joined(range(first, first + count * step, step)), {count},
                         [&](Index i) { return expected(first + i * step); }));
    }
  }
  BOOST_TEST(matches(sliding_window(joined(range(4990, 5010)), 3, 0), {18, 3},
                     [&](Index i, Index k) { return expected(4990 + i + k); }));
  auto z = x;
  z(range(4900, 5000)) = concat<0>(z, y)(range(5049, 4949, -1));
  BOOST_TEST(matches(z(range(4900, 5000)), {100},
                     [&](Index i) { return i < 50 ? y(49 - i) : x(5049 - i); }));

  auto picks = eval(arange<Index>(5000));
  picks(4948) = 5000;
  const auto gathered = concat<0>(x(picks), y);
  BOOST_TEST(matches(gathered(range(4947, 5100, 2)), {77},
                     [&](Index i) { return i < 27 ? x(4947 + 2 * i) : y(2 * i - 53); }));
  BOOST_CHECK_THROW(eval(gathered(range(4948, 5100, 2))), IndexError);

  const Tensor<double, 2> p = sample<double>({50, 100}), q = sample<double>({50, 100}, 2);
  BOOST_TEST(matches(concat<1>(p, q + p(0))(range(49, _, -5), range(90, 110)), {10, 20},
                     [&](Index i, Index j) {
                       return j < 10 ? p(49 - 5 * i, 90 + j) : q(49 - 5 * i, j - 10) + p(0, j - 10);
                     }));
  BOOST_TEST(
      matches(concat<0>(std::vector{p(_), q(_), p(_)})(range(140, 0, -2), 3), {70}, [&](Index i) {
        const Index row = 140 - 2 * i;
        return (row / 50 == 1 ? q : p)(row % 50, 3);
      }));
}

BOOST_AUTO_TEST_CASE(a_slice_of_a_pad_goes_to_its_runs) {
  const auto a = sample<double>({60, 70});
  const auto mirrored = [](Index i, Index n) { return i < 0 ? -i : i < n ? i : 2 * n - 2 - i; };
  BOOST_TEST(
      matches(pad(-a, 5, pad_mode::reflect)(range(12), range(79, 50, -2)), {12, 15},
              [&](Index i, Index j) { return -a(mirrored(i - 5, 60), mirrored(74 - 2 * j, 70)); }));
  BOOST_TEST(matches(pad(concat<0>(a, a), 9, pad_mode::edge)(range(_, _, 7), range(12)), {20, 12},
                     [&](Index i, Index j) {
                       return a(std::clamp<Index>(7 * i - 9, 0, 119) % 60,
                                std::max<Index>(j - 9, 0));
                     }));
  BOOST_TEST(matches(pad(a, 2, pad_mode::constant, 42)(range(10), range(10)), {10, 10},
                     [&](Index i, Index j) { return i < 2 || j < 2 ? 42 : a(i - 2, j - 2); }));
  auto b = a;
  b(range(10), range(10)) = roll(b, {3, 4}, {0, 1})(range(10), range(10));
  BOOST_TEST(matches(b(range(10), range(10)), {10, 10},
                     [&](Index i, Index j) { return a((i + 57) % 60, (j + 66) % 70); }));
}

BOOST_AUTO_TEST_CASE(a_tiling_may_have_many_tiles) {
  const auto a = sample<double>({2, 3});
  for (const Index count : {0, 2, 7, 20}) {
    BOOST_TEST(matches(tile(flip(a, 1), {count, count}), {2 * count, 3 * count},
                       [&](Index i, Index j) { return a(i % 2, 2 - j % 3); }));
  }
  BOOST_TEST(matches(tile(a(0) + 1, 100'000)(range(5000, 1000, -20)), {200},
                     [&](Index i) { return a(0, (5000 - 20 * i) % 3) + 1; }));
  const auto before = sample<double>({100});
  auto x = before;
  x = tile(x(range(1, 5)), 25);
  BOOST_TEST(matches(x, {100}, [&](Index i) { return before(1 + i % 4); }));
}

BOOST_AUTO_TEST_CASE(a_slice_computes_only_what_it_shows) {
  const auto x = sample<double>({5000});
  const Tensor<Index, 1> picks = {7, -1, 5000};
  Index reads = 0;
  const auto counted = map([&](double value) { return ++reads, value; }, x);
  const auto joined = concat<0>(counted, x(picks) - sum(x(range(3))));
  const double mean = x(0) + x(1) + x(2);
  BOOST_TEST(equals(joined(range(5001, 4997, -1)), {x(-1) - mean, x(7) - mean, x(-1), x(-2)}));
  BOOST_TEST(reads == 2);
  BOOST_CHECK_THROW(eval(joined(range(5001, _))), IndexError);
  BOOST_TEST(equals((2 * x)(picks(range(2))), {2 * x(7), 2 * x(-1)}));

  const auto image = reshape(x, {50, 100});
  const auto corner = range(3);
  BOOST_TEST(equals(pad(-image, 2, pad_mode::reflect)(1, corner), {-x(102), -x(101), -x(100)}));
  BOOST_TEST(equals(pad(-image, 1, pad_mode::constant, 42)(1, corner), {42, -x(0), -x(1)}));
  BOOST_TEST(
      equals(diagonal(reshape(transpose(image), {1000, 5}))(corner), {x(0), x(600), x(1200)}));
  BOOST_TEST(equals(take(-image, picks(range(2)), 1)(4), {-x(407), -x(499)}));
}

BOOST_AUTO_TEST_CASE(any_structure_may_be_written_through) {
  const Tensor<double, 1> ramp = {0, 1, 2, 3, 4, 5};
  auto x = ramp, y = ramp;
  concat<0>(x, y)(range(7, 3, -1)) = x(range(2, 6));
  BOOST_TEST(equals(x, {0, 1, 2, 3, 5, 4}));
  BOOST_TEST(equals(y, {3, 2, 2, 3, 4, 5}));
  roll(x, 2, 0) = x;
  BOOST_TEST(equals(x, {2, 3, 5, 4, 0, 1}));
  ravel(transpose(reshape(x, {2, 3}))) = ramp;
  BOOST_TEST(equals(x, {0, 2, 4, 1, 3, 5}));

  Tensor<Index, 1> picks = {0, 7, 12};
  BOOST_CHECK_THROW(concat<0>(x, y)(picks) = 9, IndexError);
  BOOST_TEST(x(0) == 0);
  picks(2) = -5;
  concat<0>(x, y)(picks) = ramp(range(3, 6));
  concat<0>(x, y)(8) = 8;
  BOOST_TEST(x(0) == 3);
  BOOST_TEST(equals(y, {3, 5, 8, 3, 4, 5}));

  const std::vector pieces{y(range(4, 6)), y(range(4))};
  concat<0>(pieces) = concat<0>(std::vector{ramp(range(1)) + 1, ramp(range(5)) + 2});
  BOOST_TEST(equals(y, {3, 4, 5, 6, 1, 2}));
  together(concat<0>(x(range(1)), y(range(1))), x(range(1, 3))) = zip(x(range(1, 3)), y(range(2)));
  BOOST_TEST(equals(x(range(3)), {2, 3, 4}));
  BOOST_TEST(y(0) == 4);
}

BOOST_AUTO_TEST_CASE(a_difference_may_have_any_order) {
  const Tensor<double, 1> cubes = {0, 1, 8, 27, 64};
  BOOST_TEST(equals(diff(cubes, 0), cubes));
  BOOST_TEST(equals(diff(cubes, 2), {6, 12, 18}));
  BOOST_TEST(equals(diff(cubes, 3), {6, 6}));

  const auto x = sample<double>({5000});
  const auto twice = [&](Index i) { return x(i + 2) - 2 * x(i + 1) + x(i); };
  BOOST_TEST(
      matches(diff(-x, 2)(range(40, 0, -4)), {10}, [&](Index i) { return -twice(40 - 4 * i); }));
  BOOST_TEST(equals(diff(concat<0>(x, cumsum(cubes)))(range(4999, 5002)), {-x(-1), 1, 8}));
  auto y = x;
  y(range(1, 4)) = diff(y, 2)(range(3));
  BOOST_TEST(equals(y(range(1, 4)), {twice(0), twice(1), twice(2)}));
}

BOOST_AUTO_TEST_CASE(a_product_may_be_a_stack_a_chain_or_of_narrow_elements) {
  const auto s = sample<double>({3, 4, 5}), t = sample<double>({3, 5, 5}, 2);
  const auto stacked = [&](Index n, Index i, Index j) {
    return total(5, [&](Index k) { return s(n, i, k) * t(n, k, j); });
  };
  auto u = s;
  u += 2 * matmul(u, t);
  BOOST_TEST(matches(u, {3, 4, 5}, [&](auto... at) { return s(at...) + 2 * stacked(at...); }));
  BOOST_TEST(matches(einsum<"nik,nkj->jin">(s, t), {5, 4, 3},
                     [&](Index j, Index i, Index n) { return stacked(n, i, j); }));
  BOOST_TEST(matches(matmul(s, t(1, _, 2)), {3, 4}, [&](Index n, Index i) {
    return total(5, [&](Index k) { return s(n, i, k) * t(1, k, 2); });
  }));
  BOOST_TEST(matches(tensordot(s, t, {0, 2}, {0, 1}), {4, 5}, [&](Index i, Index j) {
    return total(3, [&](Index n) { return stacked(n, i, j); });
  }));
  BOOST_TEST(matches(einsum<"ik,kl,lj->ji">(s(0), t(0), t(1)), {5, 4}, [&](Index j, Index i) {
    return total(5, [&](Index l) { return stacked(0, i, l) * t(1, l, j); });
  }));
  BOOST_TEST(matches(matmul(sample<std::int8_t>({4, 5}), t(0)), {4, 5},
                     [&](Index i, Index j) { return stacked(0, i, j); }));
}

BOOST_AUTO_TEST_CASE(a_convolution_and_its_gradients_may_have_any_options) {
  // Two images of 6 x 5, in two groups of two channels, meet filters of 3 x 2.
  const auto x = sample<float>({2, 4, 6, 5}), w = sample<float>({4, 2, 3, 2}, 2);
  const auto g = sample<float>({2, 4, 3, 5}, 3);
  const Convolution how{.stride = {2, 1}, .padding = 1, .dilation = {1, 2}, .groups = 2};
  auto y = zeros_like(g), dx = zeros_like(x), dw = zeros_like(w);
  for_each_index(Shape<7>{{2, 4, 3, 5, 2, 3, 2}}, [&](const auto& index) {
    const auto [n, f, i, j, c, p, q] = std::array<Index, 7>(index);
    const Index channel = f / 2 * 2 + c, row = 2 * i + p - 1, column = j + 2 * q - 1;
    if (row < 0 || row >= 6 || column < 0 || column >= 5) return;
    y(n, f, i, j) += w(f, c, p, q) * x(n, channel, row, column);
    dx(n, channel, row, column) += w(f, c, p, q) * g(n, f, i, j);
    dw(f, c, p, q) += x(n, channel, row, column) * g(n, f, i, j);
  });
  BOOST_TEST(equals(conv2d(x, w, how), y));
  BOOST_TEST(equals(conv2d_input_grad(g, w, {6, 5}, how), dx));
  BOOST_TEST(equals(conv2d_filter_grad(g, x, {3, 2}, how), dw));
  BOOST_TEST(eval(conv2d(x(range(0)), w, how)).shape() == (Shape<4>{{0, 4, 3, 5}}));
  auto z = x;
  flip(z(_, _, range(3)), 0) = conv2d(z, w, how);
  BOOST_TEST(equals(flip(z(_, _, range(3)), 0), y));
}

BOOST_AUTO_TEST_CASE(small_windows_may_be_added_up) {
  for (const Index side : {2, 5}) {
    const auto columns = sample<double>({2 * 9, side * side});
    auto expected = zeros({2, side, side});
    for_each_index(Shape<5>{{2, 3, 3, side, side}}, [&](const auto& index) {
      const auto [c, p, q, i, j] = std::array<Index, 5>(index);
      if (std::min(i + p, j + q) < 1 || std::max(i + p, j + q) > side) return;
      expected(c, i + p - 1, j + q - 1) += columns(9 * c + 3 * p + q, side * i + j);
    });
    BOOST_TEST(equals(col2im(columns, side, 3, {.padding = 1}), expected));
  }
  Tensor<double, 3> image = {{{1, 2}, {3, 4}}};
  image = col2im(reshape(flip(image), {4, 1}), 2, 2, {.stride = 2});
  BOOST_TEST(equals(image, {{{4, 3}, {2, 1}}}));
}

BOOST_AUTO_TEST_SUITE_END()
