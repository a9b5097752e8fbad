// Small statements run without plans, and change their way at several sizes. Each test here crosses
// all of those sizes.
#include <support/check.hpp>

#include <atomic>
#include <numeric>

BOOST_AUTO_TEST_SUITE(direct)
using namespace weft;
using namespace weft::test;

/// Around a batch, a run, the longest inlined line, and the room of a frame.
constexpr Index lengths[] = {1,  2,   3,   7,    8,    9,    17,   63,  64,
                             65, 129, 513, 1025, 2561, 4096, 4097, 9000};

Tensor<double, 1> counting(Index length) { return cast<double>(arange(length) % 97); }

BOOST_AUTO_TEST_CASE(a_line_may_be_strided_reversed_or_gathered) {
  for (const Index n : lengths) {
    const auto x = counting(5 * n);
    const Tensor<int, 1> picks = cast<int>(arange(n) * 3 % n - n / 2);
    auto y = zeros({n});
    for (const Index step : {1, -1, 2, 5}) {
      const auto line = x(range(step > 0 ? 0 : n - 1, _, step))(range(n));
      const auto element = [&](Index i) { return line(i) - 2 * x(picks(i)); };
      y = line - 2 * x(picks);
      BOOST_TEST(matches(y, {n}, element));
      flip(y) = line + x(range(n));
      BOOST_TEST(matches(y, {n}, [&](Index i) { return line(n - 1 - i) + x(n - 1 - i); }));
      double total = 0, dot = 0;
      for (Index i = 0; i < n; ++i) total += element(i), dot += line(i) * x(i);
      BOOST_TEST(sum(line - 2 * x(picks)).item() == total);
      BOOST_TEST(sum(line * x(range(n))).item() == dot);
      BOOST_TEST(argmax(line).item() == std::max_element(line.begin(), line.end()) - line.begin());
    }
  }
}

BOOST_AUTO_TEST_CASE(a_line_may_overlap_its_operands_or_its_table) {
  for (const Index n : lengths) {
    const auto before = counting(n + 1);
    const Tensor<Index, 1> backwards = flip(arange(n + 1));
    auto x = before;
    x(range(1, _)) += x(range(n));
    BOOST_TEST(matches(x(range(1, _)), {n}, [&](Index i) { return before(i) + before(i + 1); }));
    x = before;
    x(range(_, n, 2)) = 2 * x(range(n / 2, n)) - 1;
    BOOST_TEST(matches(x, {n + 1}, [&](Index i) {
      return i % 2 == 0 && i < n ? 2 * before(n / 2 + i / 2) - 1 : before(i);
    }));
    x = before;
    x += 2 * flip(x);
    BOOST_TEST(matches(x, {n + 1}, [&](Index i) { return before(i) + 2 * before(n - i); }));
    x = before;
    x -= x(backwards);
    BOOST_TEST(matches(x, {n + 1}, [&](Index i) { return before(i) - before(n - i); }));
    x = before;
    x(backwards) = concat<0>(x(range(1, _)), x(range(1)));
    BOOST_TEST(matches(x, {n + 1}, [&](Index i) { return before((n - i + 1) % (n + 1)); }));
    x = before;
    x -= sum(x);
    BOOST_TEST(matches(x, {n + 1},
                       [&, total = sum(before).item()](Index i) { return before(i) - total; }));
  }
}

// Only an optimiser compiles a statement into its caller. Without one, a sanitizer's guards around
// each temporary make any frame large.
#ifdef __OPTIMIZE__
/// Reverses `x` this many times. A buffer of 4 KiB in each call would overflow a stack of 8 MiB.
[[gnu::noinline]] void reverse_recursively(Tensor<double, 1>& x, int times) {
  if (times == 0) return;
  reverse_recursively(x, times - 1);
  x = flip(x);
}

BOOST_AUTO_TEST_CASE(a_statement_leaves_no_large_buffer_in_the_frame_of_its_caller) {
  auto x = counting(3);
  reverse_recursively(x, 3001);
  BOOST_TEST(equals(x, {2, 1, 0}));
}
#endif

BOOST_AUTO_TEST_CASE(an_element_that_a_destination_shows_twice_gets_one_of_its_values) {
  for (const Index n : {2, 9, 300}) {
    double element = 1;
    view(&element, {n}, {0}) += 1;
    BOOST_TEST(element == 2);
    auto pairs = zeros<float>({n, 2});
    view(pairs.data(), {n, 2}, {2, 0}) = ones<float>({n, 2});
    BOOST_TEST(matches(pairs, {n, 2}, [](Index /*row*/, Index column) { return column == 0; }));
  }
}

BOOST_AUTO_TEST_CASE(a_strided_sum_of_small_doubles_is_accurate) {
  for (const Index n : {64, 1000, 1024, 1025}) {
    auto a = full({n, 4}, 6e-17);
    a(0, 0) = 1;
    BOOST_TEST(std::abs(sum(a(_, 0)).item() - (1 + 6e-17 * static_cast<double>(n - 1))) <= 1e-14);
  }
}

BOOST_AUTO_TEST_CASE(a_contiguous_sum_of_small_doubles_is_accurate) {
  for (const Index n : {512, 1024, 2048, 4096}) {
    // Wherever they meet the 1, a few of the others together are lost.
    auto x = full<double>({n}, 0x1p-55);
    x(0) = 1;
    BOOST_TEST(std::abs(sum(x).item() - 1 - static_cast<double>(n - 1) * 0x1p-55) <= 1e-14);
  }
}

BOOST_AUTO_TEST_CASE(a_small_matrix_is_folded_before_any_of_it_is_overwritten) {
  for (const Index rows : {1, 2, 7, 9, 64, 65}) {
    for (const Index columns : {1, 2, 3, 5, 8, 13, 20, 21, 32, 33}) {
      const Tensor<double, 2> before = reshape(counting(rows * columns) * 37 % 11, {rows, columns});
      const auto shift = counting(columns);
      const auto row = [&](Index i) { return eval(before(i) - shift); };
      BOOST_TEST(matches(argmax(before - shift, 1), {rows},
                         [&](Index i) { return argmax(row(i)).item(); }));
      BOOST_TEST(matches(argmax(before - shift, 0), {columns},
                         [&](Index j) { return argmax(before(_, j)).item(); }));
      BOOST_TEST(argmax(before - before(0, 0)).item() == argmax(ravel(before)).item());
      auto a = before;
      flip(a(_, 0)) = sum(a - shift, 1);
      BOOST_TEST(matches(a(_, 0), {rows}, [&](Index i) { return sum(row(rows - 1 - i)).item(); }));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_small_matrix_may_be_broadcast_transposed_or_shifted_onto_itself) {
  for (const Index n : {1, 2, 6, 11, 12, 22, 23, 39, 40}) {
    const Tensor<double, 2> before = reshape(counting((n + 1) * (n + 1)), {n + 1, n + 1});
    const auto line = counting(n);
    for (const Index step : {1, -1}) {
      const auto rows = range(step > 0 ? 0 : n - 1, step > 0 ? Range::Bound(n) : _, step);
      const auto row = [&](Index i) { return step > 0 ? i : n - 1 - i; };
      const auto expected = [&](Index i, Index j) { return before(row(i), j) - line(i) * line(j); };
      for (const Index shift : {0, 1}) {
        auto a = before;
        const auto block = a(range(shift, n + shift), range(n));
        block = a(rows, range(n)) - line(_, newaxis) * line;
        BOOST_TEST(matches(block, {n, n}, expected));
        BOOST_TEST(equals(a(_, n), before(_, n)));
      }
    }
    auto a = before;
    a = transpose(before);
    a = transpose(a);
    BOOST_TEST(equals(a, before));
  }
}

BOOST_AUTO_TEST_CASE(a_matrix_without_gaps_may_overlap_itself_by_whole_rows) {
  for (const Index n : {1, 3, 8, 22, 23, 70}) {
    const Tensor<double, 2> before = reshape(counting((n + 1) * n), {n + 1, n});
    const auto upper = range(n), lower = range(1, _);
    const auto expected = eval(before(upper) - 2 * before(lower));
    auto a = before;
    a(upper) = a(upper) - 2 * a(lower);
    BOOST_TEST(equals(a(upper), expected));
    a = before;
    a(lower) = a(upper) - 2 * a(lower);
    BOOST_TEST(equals(a(lower), expected));
  }
}

BOOST_AUTO_TEST_CASE(a_line_may_be_rolled_or_scanned_onto_itself) {
  for (const Index n : lengths) {
    const auto before = counting(n);
    auto x = before;
    x = roll(x, 1);
    BOOST_TEST(matches(x, {n}, [&](Index i) { return before((i + n - 1) % n); }));
    x -= roll(x, -1) + roll(x, n);
    BOOST_TEST(equals(x, -before));
    auto sums = before;
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    flip(x) = cumsum(x, 0);
    BOOST_TEST(equals(x, -flip(sums)));
    x(_) = cumsum(sums(range(1)) + 1, 0);
    BOOST_TEST(equals(x, ones({n})));
  }
}

BOOST_AUTO_TEST_CASE(a_formula_takes_rolls_by_any_shift_and_of_any_stride) {
  for (const Index n : lengths) {
    auto x = counting(2 * n);
    const auto before = x;
    for (const Index shift : {Index{0}, Index{1}, Index{-2}, n / 2, 1 - n, 3 * n + 1}) {
      const auto at = [&](Index i) { return (i % n + n) % n; };
      for (const Index step : {1, 2}) {
        const auto line = x(range(0, n * step, step));
        const auto expected = [&](Index i) {
          return before(at(i - shift) * step) * before(at(i - 1) * step) - before(i);
        };
        auto y = counting(n);
        y = roll(line, shift, 0) * roll(line, 1, 0) - y;
        BOOST_TEST(matches(y, {n}, expected));
        x(range(n)) = roll(line, shift, 0) * roll(line, 1, 0) - x(range(n));
        BOOST_TEST(equals(x(range(n)), y));
        x = before;
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_scan_takes_a_formula_that_gathers_and_broadcasts) {
  for (const Index n : {1, 2, 9, 64, 65}) {
    const auto before = counting(n + 1);
    const Tensor<int, 1> picks = cast<int>(-arange(n));
    for (const Index factors : {n, Index{1}}) {
      auto x = before;
      x(range(1, _)) = cumsum(x(picks) * x(range(1, 1 + factors)), 0);
      double total = 0;
      for (Index i = 0; i < n; ++i) {
        total += before(-i) * before(1 + i % factors);
        BOOST_TEST(x(1 + i) == total);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_callable_may_run_statements_that_need_the_room_of_its_own) {
  const auto rotated_first = [](auto x) {
    auto y = counting(3);
    y = flip(y);
    y += roll(y, 1);
    return x + y(0);
  };
  auto x = counting(5);
  x = map(rotated_first, flip(x));
  BOOST_TEST(equals(x, {6, 5, 4, 3, 2}));
  x = map(rotated_first, roll(x, 1));
  BOOST_TEST(equals(x, {4, 8, 7, 6, 5}));
}

BOOST_AUTO_TEST_CASE(a_slice_of_a_concat_computes_nothing_hidden_that_could_fail) {
  for (const Index n : {2, 9, 300, 600}) {
    const auto x = counting(n);
    const auto seam = range(n - 1, n + 1);
    BOOST_TEST(equals(concat<0>(x, 1 - x)(seam), {x(-1), 1.0}));
    Index reads = 0;
    const auto counted = map([&](double value) { return ++reads, value; }, x);
    const Tensor<double, 1> pair = concat<0>(x, counted)(seam);
    BOOST_TEST(reads == 1);
    const Tensor<Index, 1> picks = {1, n};
    BOOST_TEST(equals(concat<0>(x, x(picks))(seam), {x(-1), 1.0}));
  }
  const auto x = counting(9);
  BOOST_TEST(detail::is_small(concat<0>(x, 1 - x)(range(3, 12)).node()));
}

BOOST_AUTO_TEST_CASE(together_takes_matrices_with_and_without_gaps) {
  for (const Index columns : {1, 3, 63, 64, 700}) {
    for (const Index gap : {0, 1}) {
      const Tensor<double, 2> before = reshape(counting(8 * (columns + gap)), {8, columns + gap});
      auto a = before;
      const auto top = [&](auto& m) { return m(range(4), range(columns)); };
      const auto bottom = [&](auto& m) { return m(range(4, _), range(columns)); };
      const auto u = top(a), v = bottom(a);
      double total = 0;
      together(u, v, total) = zip(u + v, u - v, sum(u * v));
      BOOST_TEST(equals(u, top(before) + bottom(before)));
      BOOST_TEST(equals(v, top(before) - bottom(before)));
      BOOST_TEST(total == sum(top(before) * bottom(before)).item());
      BOOST_TEST(equals(a(_, range(columns, _)), before(_, range(columns, _))));
    }
  }
}

BOOST_AUTO_TEST_CASE(together_may_read_ahead_of_its_destination_and_behind_it) {
  for (const Index n : lengths) {
    for (const Index shift : {-5, -1, 1, 5}) {
      const auto before = counting(n + 10);
      auto x = before;
      Tensor<double, 1> y;
      const auto own = x(range(5, n + 5)), moved = x(range(5 + shift, n + 5 + shift));
      // In the first turn `y` gets its shape, and in the second it keeps it.
      for (int turn = 0; turn < 2; ++turn, x = before) {
        double total = 0;
        together(own, y, total) = zip(2 * moved, own - moved, sum(moved));
        const double* const first = before.data() + 5 + shift;
        BOOST_TEST(matches(own, {n}, [&](Index i) { return 2 * first[i]; }));
        BOOST_TEST(matches(y, {n}, [&](Index i) { return before(i + 5) - first[i]; }));
        BOOST_TEST(total == std::accumulate(first, first + n, 0.0));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(all_of_a_block_is_folded_whatever_its_gaps) {
  // All are negative, so a zero from an idle lane would show.
  const auto a = sample<float>({70, 140}, 1, -9, -1);
  for (const Index rows : {1, 2, 5, 33, 65}) {
    for (const Index columns : {1, 3, 4, 9, 40, 129}) {
      const auto block = a(range(1, 1 + rows), range(2, 2 + columns));
      const auto turned = transpose(block);
      const auto top = std::max_element(block.begin(), block.end());
      BOOST_TEST(argmax(block).item() == top - block.begin());
      BOOST_TEST(argmax(turned).item() ==
                 std::find(turned.begin(), turned.end(), *top) - turned.begin());
      double total = 0;
      for (Index i = 0; i < block.size(); ++i) total += block.begin()[i] * a(i / columns, 0);
      BOOST_TEST(sum(block * a(range(rows), range(1))).item() == total);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_costly_fold_takes_each_element_of_a_short_line_once) {
  for (const Index n : {1, 2, 3, 5, 8, 9, 31, 128, 129, 257}) {
    const Tensor<float, 1> x = cast<float>(counting(n) * 5 % 11 + 1);
    // Exact, and NaN in an idle lane.
    const auto same = sqrt(x * x * x * x) / x;
    BOOST_TEST(sum(same).item() == std::accumulate(x.begin(), x.end(), 0.0F));
    BOOST_TEST(argmin(same).item() == std::min_element(x.begin(), x.end()) - x.begin());
  }
}

BOOST_AUTO_TEST_CASE(a_mask_is_read_when_its_selection_is_made) {
  for (const Index n : {1, 21, 22, 170, 171}) {
    const Tensor<double, 2> before = reshape(counting(3 * n) * 5 % 7, {n, 3});
    const auto expected = [&](Index i, Index j) { return before(i, j) > 3 ? -1 : before(i, j); };
    for (const Index gap : {0, 1}) {
      auto room = zeros({n, 3 + gap});
      const auto a = room(_, range(3));
      a = before;
      const auto selection = before(a > 3);
      a(a > 3) = -1;
      BOOST_TEST(matches(a, {n, 3}, expected));
      a(a < 0) = selection;
      BOOST_TEST(equals(a, before));
      const Tensor<int, 1> rows = {0, -1}, columns = {2, 1};
      a(rows, columns) = counting(2) - 9;
      BOOST_TEST((a(0, 2) == -9 && a(n - 1, 1) == -8));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_total_that_a_vector_statement_names_twice_is_computed_once) {
  for (const Index n : {5, 9000}) {
    Index reads = 0;
    auto x = counting(n);
    const auto total = sum(map([&](double value) { return ++reads, value; }, x));
    const auto batched = sum(x);
    const Threads threads(1);
    x = (x + total) * batched - total * batched;
    BOOST_TEST(reads == n);
    BOOST_TEST(x(1) == sum(counting(n)).item());
  }
}

BOOST_AUTO_TEST_CASE(a_formula_of_rows_is_right_in_blocks_and_reads_its_input_once) {
  for (const Shape<3> shape :
       {Shape<3>{1, 3, 5}, {2, 50, 40}, {3, 7, 700}, {5, 300, 64}, {2, 2, 9000}}) {
    const auto x = sample<float>({shape[0], shape[1], shape[2]});
    const auto gain = sample<float>({shape[2]}, 2);
    const auto tops = eval(max(x, 2, keepdims));
    const auto shifted = eval(x - tops);
    const auto expected = eval(shifted * (gain + 1) - eval(sum(shifted, 2))(ellipsis, newaxis));
    for (const int count : {1, 3}) {
      const Threads threads(count);
      std::atomic<Index> reads = 0;
      auto y = x;
      const auto input = cache(map([&](float value) { return ++reads, value; }, y));
      const auto centred = input - max(input, 2, keepdims);
      y = centred * (gain + 1) - sum(centred, 2)(ellipsis, newaxis);
      BOOST_TEST(equals(y, expected));
      BOOST_TEST(reads == x.size());
    }
    // Here each block would read rows that an earlier one has written.
    auto y = x;
    y = y - max(flip(y, 1), 2, keepdims);
    BOOST_TEST(equals(y, x - flip(tops, 1)));
  }
}

BOOST_AUTO_TEST_CASE(a_result_is_broadcast_into_a_larger_destination) {
  Tensor<float, 2> a = {{1, 2, 3}, {4, 5, 6}};
  a(_, _) = sum(a, 1, keepdims);
  BOOST_TEST(equals(a, {{6, 6, 6}, {15, 15, 15}}));
  a(0) = 2 * a(1, range(1));
  BOOST_TEST(equals(a(0), {30, 30, 30}));
  a(_, _) = max(a, 0) + 1;
  BOOST_TEST(equals(a, {{31, 31, 31}, {31, 31, 31}}));
}

BOOST_AUTO_TEST_CASE(a_view_that_is_assigned_to_itself_keeps_its_elements) {
  const auto before = sample<float>({325, 3});
  auto a = before;
  transpose(a) = transpose(a);
  BOOST_TEST(equals(a, before));
}

BOOST_AUTO_TEST_SUITE_END()
