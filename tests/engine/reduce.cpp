#include <support/check.hpp>

#include <atomic>
#include <limits>

BOOST_AUTO_TEST_SUITE(reductions)
using namespace weft;
using namespace weft::test;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float inf = std::numeric_limits<float>::infinity();

using Line = std::vector<double>;

/// Calls `check(view, axes, lines)` for many shapes and layouts; `lines(i)` are the elements of
/// result `i` when `axes`, two of three, are reduced.
void for_each_layout(
    const std::function<void(View<float, 3>, Shape<2>, std::function<Line(Index)>)>& check) {
  for (const Shape<3> shape : {Shape<3>{1, 1, 1},
                               {2, 3, 5},
                               {1, 700, 3},
                               {37, 1, 16},
                               {40, 1, 531},
                               {3, 50, 70},
                               {1, 1, 70001},
                               {300, 2, 300}}) {
    auto memory = sample<float>({shape[0], shape[1], 2 * shape[2]}, 3, -100, 100);
    auto dense = eval(memory(_, _, range(shape[2])));
    for (const View<float, 3>& a : {view(dense), transpose(dense), memory(_, _, range(_, _, -2))}) {
      for (const int kept : {0, 1, 2}) {
        const Shape<2> axes{kept == 0 ? 1 : 0, kept == 2 ? 1 : 2};
        check(a, axes, [&](Index i) {
          Line line;
          for_each_index(Shape<2>{a.shape()[axes[0]], a.shape()[axes[1]]}, [&](const Shape<2>& j) {
            Shape<3> index{i, i, i};
            index[axes[0]] = j[0];
            index[axes[1]] = j[1];
            line.push_back(at(a, index));
          });
          return line;
        });
      }
    }
  }
}

double total(const Line& line) {
  double sum = 0;
  for (const double x : line) sum += x;
  return sum;
}

/// The number that the elements spell in base 3, modulo 2^32: any change of order shows.
struct Digits {
  static std::tuple<unsigned, unsigned> start(float x) { return {static_cast<int>(x), 3}; }
  static std::tuple<unsigned, unsigned> merge(std::tuple<unsigned, unsigned> a,
                                              std::tuple<unsigned, unsigned> b) {
    return {std::get<0>(a) * std::get<1>(b) + std::get<0>(b), std::get<1>(a) * std::get<1>(b)};
  }
  static unsigned finish(std::tuple<unsigned, unsigned> state) { return std::get<0>(state); }
};

BOOST_AUTO_TEST_CASE(every_layout_agrees_with_a_plain_loop) {
  for_each_layout([](const View<float, 3>& a, const Shape<2>& axes, const auto& lines) {
    const Shape<1> shape{a.shape()[3 - axes[0] - axes[1]]};
    BOOST_TEST(matches(sum(a, axes), shape, [&](Index i) { return total(lines(i)); }));
    BOOST_TEST(matches(argmax(a, axes), shape, [&](Index i) {
      const Line line = lines(i);
      return std::max_element(line.begin(), line.end()) - line.begin();
    }));
    const auto variance = [&](Index i) {
      Line line = lines(i);
      const auto count = static_cast<double>(line.size());
      const double centre = total(line) / count;
      for (double& x : line) x = (x - centre) * (x - centre);
      return total(line) / count;
    };
    BOOST_TEST(matches(var(a, axes), shape, variance, 2e-6));
    BOOST_TEST(matches(reduce(a, Digits(), axes), shape, [&](Index i) {
      unsigned number = 0;
      for (const double x : lines(i)) number = number * 3 + static_cast<int>(x);
      return number;
    }));
    BOOST_TEST(matches(reduce(
                           a, [](auto /*earlier*/, auto later) { return later; }, axes),
                       shape, [&](Index i) { return lines(i).back(); }));
  });
}

BOOST_AUTO_TEST_CASE(short_sums_write_only_their_results) {
  for (const Index length : {1, 2, 3, 8, 9, 16, 17}) {
    for (const Index count : {1, 15, 16, 2049, 70'001}) {
      const auto a = sample<float>({count, length});
      auto spaced = full({count, 2}, -1.0F);
      spaced(_, 1) = sum(a, 1);
      BOOST_TEST(matches(spaced, {count, 2}, [&](Index i, Index column) {
        const auto row = a(i, _);
        return column == 0 ? -1 : total(Line(row.begin(), row.end()));
      }));
      auto longer = full({count + 1}, -1.0F);
      longer(range(count)) = sum(eval(transpose(a)), 0);
      BOOST_TEST(equals(longer(range(count)), spaced(_, 1)));
      BOOST_TEST(longer(count) == -1);
    }
  }
}

BOOST_AUTO_TEST_CASE(narrow_columns_give_their_first_extreme_and_their_sum) {
  for (const Index rows : {511, 512, 2731, 40'003}) {
    const auto a = sample<float>({rows, 3}, 4, -500, 500);
    const auto column = [&](Index j) {
      const auto part = a(_, j);
      return Line(part.begin(), part.end());
    };
    BOOST_TEST(matches(sum(a, 0), {3}, [&](Index j) { return total(column(j)); }));
    BOOST_TEST(matches(argmin(a, 0), {3}, [&](Index j) {
      const Line line = column(j);
      return std::min_element(line.begin(), line.end()) - line.begin();
    }));
  }
}

BOOST_AUTO_TEST_CASE(axes_and_options_shape_the_result) {
  const Tensor<float, 2> a = {{1, 2, 3}, {4, 5, 9}};
  const float all_of_it = sum(a);
  BOOST_TEST(all_of_it == 24);
  BOOST_TEST(equals(sum(a, -1, keepdims), {{6}, {18}}));
  BOOST_TEST(equals(sum(a, {0, 1}, keepdims), {{24}}));
  BOOST_TEST(equals(mean(a, 0), {2.5, 3.5, 6}));
  BOOST_TEST(equals(var(a, 1, ddof(1)), {1, 7}));
  BOOST_TEST(equals(stddev(a, 0), {1.5, 1.5, 3}));
  BOOST_TEST(equals(prod(a, 1), {6, 180}));
  BOOST_TEST(equals(any(a > 4, 1), {false, true}));
  BOOST_TEST(equals(all(a > 1, 0), {false, true, true}));
  BOOST_TEST(equals(reduce(a, op::max, 1), {3, 9}));
  BOOST_TEST(thrown<ShapeError>([&] { sum(a, 2); }) == "sum: axis 2 is out of range for rank 2");
  BOOST_TEST(thrown<ShapeError>([&] { sum(a, {0, -2}); }) == "sum: axes (0, -2) repeat axis 0");
}

BOOST_AUTO_TEST_CASE(nothing_has_a_sum_but_no_maximum) {
  const auto none = zeros<float>({0, 3});
  BOOST_TEST(eval(mean(none, 1)).shape()[0] == 0);
  BOOST_TEST(equals(sum(none, 0), {0, 0, 0}));
  BOOST_TEST(equals(mean(none, 0), {nan, nan, nan}));
  BOOST_TEST(eval(max(none, 1)).size() == 0);
  BOOST_TEST(thrown<ShapeError>([&] { max(none); }) ==
             "max: axis 0 of shape (0, 3) has no elements");
}

BOOST_AUTO_TEST_CASE(nan_wins_wherever_it_stands) {
  BOOST_TEST(argmax(Tensor<float, 1>{2, nan, 9, nan}).item() == 1);
  BOOST_TEST(max(Tensor<float, 1>{-inf, -inf}).item() == -inf);
  for (Index at = 0; at < 150; ++at) {
    auto a = sample<float>({150});
    a(at) = a(149) = nan;
    BOOST_TEST(std::isnan(min(a).item()));
    BOOST_TEST(argmin(a).item() == at);
  }
}

BOOST_AUTO_TEST_CASE(integers_sum_in_64_bits) {
  BOOST_TEST(sum(Tensor<std::uint8_t, 1>{200, 200, 200}).item() == 600U);
  BOOST_TEST(sum<double>(Tensor<float, 1>{16777216, 1}).item() == 16777217);
}

BOOST_AUTO_TEST_CASE(long_float_sums_stay_accurate_on_every_axis) {
  const Index n = Index{1} << 25;
  BOOST_TEST(equals(sum(ones<float>({n, 2}), 0), {33554432, 33554432}));
  // After the 1, every addend is lost to a running float sum.
  auto a = full({5000, 40}, 5e-8F);
  a(0, _) = 1;
  const double exact = 1 + 4999 * double{5e-8F};
  BOOST_TEST(matches(
      sum(a, 0), {40}, [&](Index) { return exact; }, 1e-6));
  BOOST_TEST(matches(
      sum(eval(transpose(a)), 1), {40}, [&](Index) { return exact; }, 1e-6));
}

BOOST_AUTO_TEST_CASE(the_bits_do_not_depend_on_the_thread_count) {
  const Tensor<float, 2> a = sample<float>({1500, 1100}) / 7;
  const auto results = [&](int count) {
    const Threads threads(count);
    return values(
        concat<0>(sum(a, 0), var(a, 1), sum(a)(newaxis), sum(a - mean(a, 1, keepdims), 1)));
  };
  const auto one = results(1);
  BOOST_TEST((results(2) == one));
  BOOST_TEST((results(7) == one));
}

BOOST_AUTO_TEST_CASE(a_concat_is_reduced_across_its_seams) {
  for (const Index width : {3, 700}) {
    const auto a = sample<float>({200, width}, 1);
    const auto b = sample<float>({200, 2 * width}, 2);
    const auto joined = eval(concat<1>(a, b));
    for (const int axis : {0, 1}) {
      BOOST_TEST(equals(sum(concat<1>(a, b), axis), sum(joined, axis)));
      BOOST_TEST(equals(argmax(concat<1>(a, b), axis), argmax(joined, axis)));
    }
    BOOST_TEST(reduce(concat<1>(a, b), Digits()).item() == reduce(joined, Digits()).item());
  }
}

BOOST_AUTO_TEST_CASE(any_and_all_see_a_lone_element_however_early_they_stop) {
  auto memory = zeros<float>({3, 40000});
  const View<float, 2> a = memory(_, range(_, _, 2));
  // Rows of 20,000 are cut at 78 and at 1250.
  for (const Index column : {0, 77, 78, 1249, 1250, 19999}) {
    memory = 0;
    a(0, 0) = a(1, column) = 5;
    BOOST_TEST(equals(any(a > 4, 1), {true, true, false}));
    BOOST_TEST(equals(all(a < 4, 1), {false, false, true}));
    a(2, 1) = 5;
    BOOST_TEST(equals(any(transpose(a) > 4, 0), {true, true, true}));
  }
  a(1, 2) = 5;
  std::atomic<Index> reads = 0;
  BOOST_TEST(equals(any(map([&](float x) { return ++reads, x; }, a) > 4, 1), {true, true, true}));
  BOOST_TEST(reads <= a.size() / 16);
}

BOOST_AUTO_TEST_SUITE_END()
