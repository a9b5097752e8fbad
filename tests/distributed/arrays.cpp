// The typed interface. guarantees/distributed_trees.cpp searches the plans beneath it.
#include <dist/peers.hpp>
#include <tensor/npy.hpp>
#include <tensor/products.hpp>

#include <filesystem>
#include <sstream>

namespace {

using namespace weft;
using namespace peers;
using Spread = Distributed<double, 2>;

/// Small whole numbers, whose sums are exact in any order.
Matrix numbers(Index rows, Index columns) {
  Matrix all = empty<double>({rows, columns});
  for (Index i = 0; i < all.size(); ++i) all.data()[i] = static_cast<double>(i * 7919 % 101 - 50);
  return all;
}

Spread spread_out(Cal& cal, const Matrix& values, const cut& axes = {0}) {
  Spread x(cal, values.shape(), axes);
  x = values;
  return x;
}

bool holds(const Spread& x, const Matrix& values) { return same_bits(x, values); }

template <class Array>
void relax(Array& to, const Array& from) {
  const auto m = range(1, -1), lo = range(_, -2), hi = range(2, _);
  to(m, m) = from(lo, m) + from(hi, m) + from(m, lo) + from(m, hi) + from(lo, lo);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(distributed_arrays)

BOOST_AUTO_TEST_CASE(each_element_is_in_the_block_of_one_peer) {
  in_every_job([](Cal& cal) {
    const Matrix values = numbers(13, 9);
    const Cage cage(cal, pattern::edgeless(5), mapping::round_robin());
    Spread on_cage(cage, {13, 9});
    on_cage = values;
    for (const Spread& x : {spread_out(cal, values), spread_out(cal, values, {-1, 0}), on_cage}) {
      Index held = 0;
      for (const auto& [offset, block] : x.blocks()) {
        held += block.size();
        const auto [rows, columns] = block.shape();
        EXPECT(block(0, 0) == values(offset[0], offset[1]));
        EXPECT(block(-1, -1) == values(offset[0] + rows - 1, offset[1] + columns - 1));
      }
      all_reduce(cal, held, op::sum) = held;
      EXPECT(held == values.size());
    }
    EXPECT(on_cage.blocks().size() == cage.hosted().size());
    EXPECT(spread_out(cal, values, {}).blocks()[0].values.size() == values.size());
  });
}

BOOST_AUTO_TEST_CASE(statements_are_the_serial_ones) {
  in_every_job([](Cal& cal) {
    const auto program = [](auto& u, auto& v) {
      relax(v, u);
      relax(u, u);
      v(range(_, _, -2), 3) += u(range(0, 7), 0);
      v(4, 5) = 1000;
      u = u + roll(v, 3, 0);
      return v(4, 5) + sum(u * v);
    };
    Matrix a = numbers(14, 11), b = a;
    const Matrix start = a;
    const double serial = program(a, b);
    for (const cut& axes : {cut{0}, cut{0, 1}, cut{}}) {
      Spread u = spread_out(cal, start, axes), v = spread_out(cal, start, {1});
      EXPECT(double{program(u, v)} == serial);
      EXPECT(holds(u, a) && holds(v, b));
    }
  });
}

BOOST_AUTO_TEST_CASE(it_is_a_value_that_takes_its_cut_from_its_operands) {
  in_every_job([](Cal& cal) {
    const Matrix values = numbers(6, 10);
    Spread x = spread_out(cal, values), copy = x, later;
    const auto view = x(_, _);
    copy = 1;
    EXPECT(holds(x, values));
    std::swap(x, copy);
    EXPECT(holds(copy, values) && view(2, 2) == 1);
    later = transpose(copy);
    EXPECT(later.cut() == cut{1} && holds(later, transpose(values)));
    static_assert(std::same_as<decltype(eval(transpose(x))), Spread>);
    Matrix at_root;
    gather(cal, cal.size() - 1, at_root) = copy;
    EXPECT(cal.rank() == cal.size() - 1 ? same_bits(at_root, values) : at_root.size() == 0);
  });
}

BOOST_AUTO_TEST_CASE(sums_and_products_have_the_same_bits_on_any_peers) {
  const auto covariance = [](auto x) -> Matrix {
    x = x - mean(x, 0);
    return matmul(transpose(x), x);
  };
  const Matrix values = part(0, 9001, 12), serial = covariance(values);
  Matrix alone;
  cal::run_threads(1, [&](Cal& cal) { alone = covariance(spread_out(cal, values)); });
  for (Index i = 0; i < 12; ++i) {
    for (Index j = 0; j < 12; ++j)
      BOOST_TEST(std::abs(alone(i, j) - serial(i, j)) <=
                 1e-12 * std::sqrt(serial(i, i) * serial(j, j)));
  }
  in_every_job([&](Cal& cal) { EXPECT(same_bits(covariance(spread_out(cal, values)), alone)); });
}

BOOST_AUTO_TEST_CASE(a_running_sum_never_falls_at_a_seam_and_leaves_the_range_only_if_it_must) {
  // Every other term is 0, in the first column on the even rows and in the second on the odd ones.
  Matrix terms = part(0, 40'000, 2), huge = zeros({40'000, 2}), alone;
  for (Index i = 0; i < 40'000; ++i)
    terms(i, i % 2) = 0, terms(i, 1 - i % 2) *= terms(i, 1 - i % 2);
  huge(0, 0) = -1e308;
  huge(-2, 0) = huge(-1, 0) = 1e308;
  const auto running = [](Cal& cal, const Matrix& values) -> Matrix {
    return cumsum(spread_out(cal, values), 0);
  };
  cal::run_threads(1, [&](Cal& cal) { alone = running(cal, terms); });
  long double exact = terms(0, 0);
  for (Index i = 1; i < 40'000; ++i) {
    exact += terms(i, 0);
    EXPECT(alone(i, i % 2) == alone(i - 1, i % 2) && alone(i, 0) >= alone(i - 1, 0));
    EXPECT(std::abs(alone(i, 0) - exact) <= 1e-14 * exact);
  }
  in_every_job([&](Cal& cal) {
    EXPECT(same_bits(running(cal, terms), alone));
    EXPECT(running(cal, huge)(-1, 0) == 1e308);
    EXPECT(Spread(cumsum(spread_out(cal, ones({1, 70'000})), 1))(0, -1) == 70'000);
  });
}

BOOST_AUTO_TEST_CASE(bins_hold_the_counts_of_all_peers) {
  const Matrix values = numbers(20'000, 2);
  auto labels = empty<Index>({20'000});
  Matrix sums = zeros({7, 2});
  std::vector<Index> counts(7), signs(2);
  for (Index i = 0; i < labels.size(); ++i) {
    ++counts[labels(i) = i * i % 7];
    for (const Index j : {0, 1}) sums(labels(i), j) += values(i, j), ++signs[values(i, j) >= 0];
  }
  in_every_job([&](Cal& cal) {
    const Spread x = spread_out(cal, values);
    Distributed<Index, 1> of(cal, labels.shape());
    of = labels;
    Matrix total = zeros({7, 2});
    scatter_add(total, of, x);
    EXPECT(same_bits(total, sums));
    EXPECT(std::ranges::equal(bincount(of, 7), counts));
    EXPECT(std::ranges::equal(histogram(x, 2).counts, signs));
    of(-1) = 7;
    EXPECT(throws("IndexError: scatter_add", [&] { scatter_add(total, of, x); }));
    EXPECT(same_bits(total, sums));
  });
}

BOOST_AUTO_TEST_CASE(rows_go_to_the_holders_of_their_indices) {
  const Matrix values = numbers(4, 2);
  const Tensor<Index, 1> places = {-1, 7, 20'000, 7};
  Matrix wanted = zeros({40'000, 2});
  for (const Index i : {0, 1, 2, 3}) wanted(places(i)) = values(i);
  for (const Index i : {0, 1, 2, 3}) wanted(places(i)) += values(i);
  in_every_job([&](Cal& cal) {
    for (const cut& axes : {cut{0}, cut{1}}) {
      Spread x(cal, wanted.shape(), axes);
      x(places) = spread_out(cal, values);
      scatter_add(x, places, values);
      EXPECT(throws("IndexError", [&] {
        x(Tensor<Index, 1>{0, 1, 2, 40'000}) = spread_out(cal, values);
      }));
      Matrix got;
      gather(cal, 0, got) = x;
      EXPECT(cal.rank() > 0 || same_bits(got, wanted));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_sort_spans_the_peers) {
  in_every_job([](Cal& cal) {
    for (const Index count : {0, 3, 500}) {
      const Matrix values = numbers(count, 1);
      std::vector<double> wanted(values.begin(), values.end());
      std::ranges::sort(wanted, std::greater());
      const Spread x = spread_out(cal, values);
      EXPECT(std::ranges::equal(Tensor(sort(x(_, 0), 0, descending)), wanted));
      EXPECT(std::ranges::equal(Tensor(sort(x, 0, descending)), wanted));
      std::vector<Index> positive;
      for (Index i = 0; i < count; ++i) values(i, 0) > 0 ? positive.push_back(i) : void();
      EXPECT(std::ranges::equal(Tensor(flatnonzero(x > 0)), positive));
      if (count == 0) continue;
      EXPECT(median(x) == (wanted[count / 2] + wanted[(count - 1) / 2]) / 2);
      const auto [largest, places] = top_k(x(_, 0), 2);
      EXPECT(largest(0) == wanted[0] && largest(1) == wanted[1] &&
             values(places(1), 0) == wanted[1]);
      EXPECT(places(0) == std::ranges::max_element(values) - values.begin());
    }
  });
}

BOOST_AUTO_TEST_CASE(long_vectors_are_sorted_and_selected_from_whatever_their_order) {
  constexpr Index count = 40'001;
  Matrix lines = part(0, 5, count);
  for (Index i = 0; i < count; ++i) {
    lines(1, i) = static_cast<double>(-i);
    // Few values, among them both zeros, whose order a sort must keep.
    lines(2, i) = static_cast<double>(i % 3 - 1) * (i * i % 7 < 4 ? 0 : 1);
    lines(3, i) = i < count - 5 ? 1 : HUGE_VAL;
  }
  lines(4, 777) = std::nan("");
  const Tensor<double, 1> levels = {0.3, 0, 1, 0.5, 0.501, 0.3, 0.9};
  for (Index i = 0; i < 5; ++i) {
    const Matrix line = lines(range(i, i + 1));
    Matrix wanted = line;
    std::stable_sort(wanted.data(), wanted.data() + count,
                     [](double a, double b) { return std::isnan(b) ? !std::isnan(a) : a < b; });
    in_every_job([&](Cal& cal) {
      if (cal.size() > 8 && i > 0) return;
      const Spread x = spread_out(cal, line, {1});
      const Tensor<double, 1> sorted = sort(x(0, _)),
                              found = quantile(x, levels, QuantileMethod::inverted_cdf);
      EXPECT(std::memcmp(sorted.data(), wanted.data(), count * sizeof(double)) == 0);
      for (Index j = 0; j < levels.size(); ++j) {
        const Index place = std::max<Index>(std::lround(std::ceil(levels(j) * count)) - 1, 0);
        EXPECT(i == 4 ? std::isnan(found(j)) : found(j) == wanted(0, place));
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(lines_are_ordered_along_any_axis) {
  Matrix values = numbers(23, 6);
  values(7, 2) = std::nan("");
  const Tensor<double, 1> levels = {0.3, 1};
  in_every_job([&](Cal& cal) {
    for (const cut& axes : {cut{0}, cut{0, 1}, cut{}}) {
      const Spread x = spread_out(cal, values, axes);
      for (const Index axis : {0, 1}) {
        const Spread sorted = sort(x, axis);
        EXPECT(sorted.cut() == axes && holds(sorted, sort(values, axis)));
        EXPECT(holds(quantile(x, levels, axis), quantile(values, levels, axis)));
        const auto [largest, places] = top_k(x, 4, axis);
        const auto wanted = top_k(values, 4, axis);
        EXPECT(holds(largest, wanted.values) && std::ranges::equal(Tensor(places), wanted.indices));
      }
      EXPECT(throws("ShapeError: top_k", [&] { top_k(x, 7); }));
      if (cal.size() > 8) break;
    }
  });
}

BOOST_AUTO_TEST_CASE(several_results_are_as_if_all_were_evaluated_first) {
  in_every_job([](Cal& cal) {
    const Matrix a = numbers(9, 5), b = a + 1;
    Spread u = spread_out(cal, a), v = spread_out(cal, b, {1}), fresh;
    double total = 0;
    const auto rotate = [&](Spread& first, Spread& second) {
      together(first, second, fresh, total) = zip(v, u, u, sum(u * v));
    };
    rotate(u, v);
    EXPECT(holds(u, b) && holds(v, a) && holds(fresh, a) && v.cut() == cut{1});
    EXPECT(total == std::inner_product(a.begin(), a.end(), b.begin(), 0.0));
    EXPECT(throws("Error: together: the destinations overlap", [&] { rotate(u, u); }));
    EXPECT(holds(u, b));
    static_assert(std::same_as<decltype(eval(u, a)), std::tuple<Spread, Matrix>>);
  });
}

BOOST_AUTO_TEST_CASE(formulas_and_a_total_in_one_loop_have_the_same_bits_on_any_peers) {
  const Matrix a = part(0, 1001, 301), b = part(1, 1001, 301), added = a + b;
  const auto step = [&](Spread u, Spread v) {
    double total = 0;
    together(u, total, v) = zip(u + v, sum(u * v), u);
    EXPECT(holds(u, added) && holds(v, a));
    together(u, v) = zip(v, u);
    EXPECT(holds(u, a) && holds(v, added));
    return total;
  };
  long double exact = 0, magnitudes = 0;
  for (Index i = 0; i < a.size(); ++i) {
    exact += a.data()[i] * b.data()[i];
    magnitudes += std::abs(a.data()[i] * b.data()[i]);
  }
  double alone = 0;
  cal::run_threads(1, [&](Cal& cal) { alone = step(spread_out(cal, a), spread_out(cal, b)); });
  BOOST_TEST(std::abs(alone - exact) <= 1e-14 * magnitudes);
  in_every_job([&](Cal& cal) {
    if (cal.size() > 8) return;
    EXPECT(step(spread_out(cal, a), spread_out(cal, b)) == alone);
    Spread uneven(Cage(cal, pattern::edgeless(5), mapping::round_robin()), a.shape()),
        other = uneven;
    uneven = a, other = b;
    EXPECT(step(uneven, other) == alone);
    EXPECT(step(uneven, spread_out(cal, b)) == alone);
    if (cal.size() == 1) return;
    double total = 0;
    const auto update = [&] { together(uneven, total) = zip(2.0 * other, sum(uneven)); };
    EXPECT(throws("CommError: peers disagree", [&] { cal.rank() == 0 ? barrier(cal) : update(); }));
    EXPECT(holds(uneven, a));
  });
}

BOOST_AUTO_TEST_CASE(rows_can_be_aggregated_by_number) {
  in_every_job([](Cal& cal) {
    Spread x = spread_out(cal, Matrix{{1, 2}, {3, 4}, {5, 6}});
    update_rows(x, {0, 2}, [](auto y, auto other) { y += other; });
    EXPECT(reduce_rows(x, {0, 1, 1}, op::sum) == 28);
    EXPECT(reduce_zipped_rows(x, {0, 2}, op::vecdot) == 78);
  });
}

BOOST_AUTO_TEST_CASE(an_error_on_one_peer_is_thrown_on_all) {
  in_every_job([](Cal& cal) {
    const Matrix values = numbers(9, 9);
    Spread x = spread_out(cal, values), y = x, wide = spread_out(cal, numbers(9, 10));
    const bool last = cal.rank() == cal.size() - 1;
    EXPECT(throws("ShapeError: assign", [&] { y(_, _) = last ? wide : x; }));
    EXPECT(throws("ShapeError: cut", [&] { Spread(cal, {3, 3}, cut{last ? 2 : 0}); }));
    Distributed<Index, 1> rows(cal, {9});
    rows(8) = 9;
    EXPECT(throws("IndexError: take: index 9", [&] { y = take(x, rows, 0); }));
    EXPECT(throws("IndexError: take: index 9", [&] { wide = take(numbers(9, 10), rows, 0); }));
    const auto refuse_50 = [](auto batch) {
      if (simd::any_lane(batch == decltype(batch)(50))) throw Error("fifty");
      return batch;
    };
    EXPECT(throws("Error: fifty", [&] { wide = map(refuse_50, spread_out(cal, numbers(9, 10))); }));
    if (cal.size() > 1) {
      EXPECT(throws("CommError: peers disagree", [&] { y = y + roll(x, last ? 1 : 2, 0); }));
      EXPECT(throws("CommError: peers disagree", [&] { (last ? y : x) = 1; }));
      EXPECT(throws("CommError: peers disagree", [&] { last ? barrier(cal) : relax(y, x); }));
    }
    EXPECT(holds(x, values) && holds(y, values));
  });
}

BOOST_AUTO_TEST_CASE(a_file_is_ordinary_and_is_replaced_whole_or_not_at_all) {
  in_every_job([](Cal& cal) {
    const std::string path = "distributed.npy";
    const Matrix values = numbers(11, 7);
    for (const cut& axes : {cut{0}, cut{0, 1}, cut{}}) {
      save_npy(path, spread_out(cal, values, axes));
      EXPECT(same_bits(load_npy<double, 2>(path), values));
      EXPECT(holds(load_npy<double, 2>(cal, path, {1}), values));
    }
    Distributed<Index, 1> rows(cal, {11});
    rows(10) = 11;
    EXPECT(throws("IndexError", [&] { save_npy(path, take(values, rows, 0)); }));
    EXPECT(
        throws("IoError: save_npy", [&] { save_npy("missing/x.npy", spread_out(cal, values)); }));
    EXPECT(throws("IoError: load_npy",
                  [&] { load_npy<double, 2>(cal, cal.rank() == 0 ? "missing" : path); }));
    EXPECT(holds(load_npy<double, 2>(cal, path), values));
    collectively(cal, [&] { cal.rank() == 0 ? save_npy(path, transpose(values)) : void(); });
    EXPECT(holds(load_npy<double, 2>(cal, path), transpose(values)));
    collectively(cal, [&] { cal.rank() == 0 ? void(std::filesystem::remove(path)) : void(); });
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(distributed_costs)

/// What `action` sends beyond the rounds in which peers agree, of which it takes `rounds`.
Traffic beyond_rounds(Cal& cal, Index rounds, const std::function<void()>& action) {
  const Traffic before = cal.traffic();
  action();
  const Index ballots = rounds * std::countr_zero(static_cast<unsigned>(cal.size()));
  return {cal.traffic().messages_sent - before.messages_sent - ballots,
          cal.traffic().bytes_sent - before.bytes_sent - 24 * ballots};
}

BOOST_AUTO_TEST_CASE(a_stencil_sends_each_neighbour_its_halo_in_one_message) {
  cal::run_threads(256, [](Cal& cal) {
    Spread u(cal, {1024, 32}), v = u;
    const Traffic sent = beyond_rounds(cal, 1, [&] { relax(v, u); });
    // The peer below reads 31 columns of a row, in two terms, and the one above 30.
    const Index below = cal.rank()<255, above = cal.rank()> 0;
    EXPECT(sent.messages_sent == below + above && sent.bytes_sent == 8 * (31 * below + 30 * above));
  });
  report();
}

/// How many boxes the middle one of some peers asks about, to plan `v = roll(u, 1, 0)`.
Index boxes_asked(int count) {
  using namespace detail;
  struct Silent final : Cal {
    explicit Silent(int all) : Cal(all / 2, all) {}
    void put(int /*peer*/, Channel /*channel*/, const Message& /*message*/) override {}
    Message take(int /*peer*/, Channel /*channel*/) override { return {}; }
  } cal(count);
  struct Counter final : Plan {
    explicit Counter(Plan& child) : Plan(child.shape(), child.element()) { adopt(child, rank()); }
    void ask(const Box& box, Request request) const override { ++asked, Plan::ask(box, request); }
    mutable Index asked = 0;
  };
  std::string log;
  global::Statement statement(cal, 0, false);
  statement.log = &log;
  const Shape<1> shape{Index{4} * count};
  const auto array = [&] {
    return Distributed<double, 1>(statement.make(global::Partition::even(Box(shape), 1, cal),
                                                 erased<double>, Contents::zero));
  };
  const auto from = roll(array(), 1, 0).node();
  const auto to = array().node();
  Counter counter(from.plan(statement.scratch));
  statement.assign(to.plan(statement.scratch), counter);
  BOOST_TEST(log.find("receives 8 bytes in 1 messages") != std::string::npos);
  return counter.asked;
}

BOOST_AUTO_TEST_CASE(a_peer_plans_in_steps_that_grow_with_the_logarithm_of_the_peers) {
  BOOST_TEST(boxes_asked(4096) <= 4 * boxes_asked(16));
}

BOOST_AUTO_TEST_CASE(explain_shows_what_moves) {
  cal::run_threads(2, [](Cal& cal) {
    const Spread u(cal, {8, 4});
    EXPECT(explain(u, u + roll(u, 1, 0)).find("receives 32 bytes in 1 messages") !=
           std::string::npos);
    EXPECT(explain(u, u + roll(u, 1, 1)).find("moves nothing") != std::string::npos);
    EXPECT(explain(u, u + roll(u, 1, 1)).find("temporary") != std::string::npos);
    EXPECT(explain(u, 2 * u - mean(u, 0)).find("temporary") == std::string::npos);
    EXPECT(cal.traffic().messages_sent == 1);
  });
  report();
}

BOOST_AUTO_TEST_CASE(a_gather_fetches_each_row_that_it_names_once) {
  cal::run_threads(2, [](Cal& cal) {
    const Matrix values = numbers(1000, 4);
    const Spread x = spread_out(cal, values);
    Distributed<Index, 1> rows(cal, {6});
    rows = Tensor<Index, 1>{-1, 3, 999, 7, 600, 7};
    Spread y(cal, {6, 4});
    const Index before = cal.traffic().bytes_received;
    y = take(x, rows, 0);
    // One row of 32 bytes and its index, the note of who asks whom, and five ballots.
    EXPECT(cal.traffic().bytes_received - before == 32 + 8 + 24 + 5 * 24);
    EXPECT(holds(y, take(values, Tensor(rows), 0)));
  });
  report();
}

BOOST_AUTO_TEST_CASE(a_few_long_lines_are_sorted_by_all_the_peers) {
  const Matrix values = numbers(70'000, 2), wanted = sort(values, 0);
  cal::run_threads(8, [&](Cal& cal) {
    const Spread sorted = sort(spread_out(cal, values), 0);
    // A peer's share is a quarter of a line, and moves at most three times.
    EXPECT(cal.traffic().bytes_received < 8 * 70'000 * 3 / 4);
    EXPECT(holds(sorted, wanted));
  });
  report();
}

BOOST_AUTO_TEST_CASE(many_long_lines_cross_the_cut_in_turns) {
  const Matrix values = numbers(250'001, 17), wanted = sort(values, 0);
  cal::run_threads(2, [&](Cal& cal) { EXPECT(holds(sort(spread_out(cal, values), 0), wanted)); });
  report();
}

BOOST_AUTO_TEST_CASE(what_would_put_all_of_an_array_on_one_peer_is_refused) {
  cal::run_threads(16, [](Cal& cal) {
    const Spread x(cal, {1500, 1500});
    EXPECT(throws("Error: this statement would bring", [&] { Spread(matmul(x, x)); }));
    EXPECT(throws("Error: this function does not take", [&] { std::ostringstream() << x; }));
  });
  report();
}

BOOST_AUTO_TEST_SUITE_END()
