#include "peers.hpp"

#include <cstdint>
#include <limits>
#include <tuple>

BOOST_AUTO_TEST_SUITE(dist_reductions)
using namespace peers;

constexpr int vertices = 11;
Matrix usual(int id) { return part(id, 7, 13); }
Matrix sum_of(int count, const std::function<Matrix(int)>& parts = usual) {
  return tree_fold(count, parts, std::plus<>());
}
double larger(double a, double b) { return std::max(a, b); }
Matrix one(double value) { return {{value}}; }

BOOST_AUTO_TEST_CASE(a_sum_has_the_same_bits_under_every_mapping_and_peer_count) {
  const Matrix expected = sum_of(vertices);
  in_every_cage(pattern::ring(vertices), [&](Cage& cage) {
    Matrix out;
    all_reduce(cage, out, op::sum) = shard(cage, usual);
    EXPECT(same_bits(out, expected));
  });
}

BOOST_AUTO_TEST_CASE(peers_reduce_fused_expressions_of_any_size) {
  in_every_job([](Cal& cal) {
    const Index largest = cal.size() > 8 ? 700 : 90'001;
    for (const Index columns : {Index{0}, Index{1}, Index{37}, largest}) {
      const auto parts = [&](int id) { return part(id, 3, columns); };
      const Matrix a = parts(cal.rank());
      Matrix out;
      all_reduce(cal, out, op::sum) = a * 2;
      if (cal.rank() % 7 == 0) EXPECT(same_bits(out, sum_of(cal.size(), parts) * 2));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_capturing_non_commutative_reducer_sees_lower_ids_on_the_left) {
  const auto merge = [weight = 0.5](double left, double right) { return left * weight - right; };
  const Matrix expected = tree_fold(vertices, usual, merge);
  in_every_cage(pattern::ring(vertices), [&](Cage& cage) {
    Matrix out;
    all_reduce(cage, out, merge) = per_vertex(usual);
    EXPECT(same_bits(out, expected));
  });
}

BOOST_AUTO_TEST_CASE(reduce_to_writes_only_on_the_host_of_the_root) {
  const Matrix expected = sum_of(vertices);
  in_every_cage(pattern::ring(vertices), [&](Cage& cage) {
    Matrix out = one(-1);
    reduce_to(cage, 9, out, op::sum) = shard(cage, usual);
    EXPECT(same_bits(out, cage.hosts(9) ? expected : one(-1)));
  });
}

BOOST_AUTO_TEST_CASE(reduce_scatter_gives_each_vertex_its_block_of_the_sum) {
  const Matrix expected = sum_of(vertices);
  in_every_cage(pattern::ring(vertices), [&](Cage& cage) {
    auto x = shard(cage, usual);
    Sharded<double, 2> rows(cage);
    reduce_scatter<0>(cage, rows, op::sum) = x;
    reduce_scatter<-1>(cage, x, op::sum) = x;
    for (const Vertex v : cage.hosted()) {
      EXPECT(same_bits(rows[v], expected(range(std::min(v, 7), std::min(v + 1, 7)), _)));
      const int begin = v + std::min(v, 2);
      EXPECT(same_bits(x[v], expected(_, range(begin, begin + (v < 2 ? 2 : 1)))));
    }
  });
}

BOOST_AUTO_TEST_CASE(several_results_take_no_more_messages_than_one) {
  const auto small = [](int id) { return part(id, 1, 3); };
  in_every_cage(pattern::ring(vertices), [&](Cage& cage) {
    const auto x = shard(cage, small);
    const auto y = shard(cage, usual);
    const auto sent = [&] { return cage.cal().traffic().messages_sent; };
    Matrix total;
    Matrix most;
    const Index start = sent();
    all_reduce(cage, most, op::max) = y;
    const Index for_one = sent() - start;
    most = one(0);
    all_reduce(cage, std::tie(total, most), std::tuple(op::sum, op::max)) = std::tie(x, y);
    EXPECT(sent() - start == 2 * for_one);
    EXPECT(same_bits(total, sum_of(vertices, small)));
    EXPECT(same_bits(most, tree_fold(vertices, usual, larger)));
  });
}

BOOST_AUTO_TEST_CASE(several_results_may_be_each_others_operands) {
  in_every_job([](Cal& cal) {
    cal.set_chunk_bytes(64);
    const auto other = [](int id) { return usual(id + 100); };
    Matrix a = usual(cal.rank());
    Matrix b = other(cal.rank());
    all_reduce(cal, std::tie(a, b), op::sum) = std::tie(b, a);
    EXPECT(same_bits(a, sum_of(cal.size(), other)) && same_bits(b, sum_of(cal.size())));
  });
}

BOOST_AUTO_TEST_CASE(an_output_may_be_an_operand) {
  in_every_job([](Cal& cal) {
    const Matrix expected = sum_of(cal.size());
    for (const Index chunk : {4096, 64}) {
      cal.set_chunk_bytes(chunk);
      Matrix a = usual(cal.rank());
      const double* storage = a.data();
      all_reduce(cal, a, op::sum) = a;
      EXPECT(same_bits(a, expected) && a.data() == storage);
      a = usual(cal.rank());
      all_reduce(cal, a, op::sum) = a(range(_, _, -1), _);
      EXPECT(same_bits(a, expected(range(_, _, -1), _)));
      a = usual(cal.rank());
      all_reduce(cal, a, op::sum) = transpose(a);
      EXPECT(same_bits(a, transpose(expected)));
    }
  });
}

BOOST_AUTO_TEST_CASE(an_output_may_be_an_operand_of_every_vertex) {
  const Matrix expected = sum_of(vertices, [](int id) { return Matrix(usual(0) * (id + 1)); });
  in_every_cage(pattern::ring(vertices), [&](Cage& cage) {
    Matrix a = usual(0);
    all_reduce(cage, a, op::sum) = per_vertex([&](Vertex v) { return a * (v + 1); });
    EXPECT(same_bits(a, expected));
  });
}

BOOST_AUTO_TEST_CASE(a_view_or_a_concat_can_be_the_output) {
  const Matrix expected = sum_of(vertices);
  in_every_cage(pattern::ring(vertices), [&](Cage& cage) {
    const auto x = shard(cage, usual);
    Matrix wide = zeros<double>({7, 26});
    all_reduce(cage, wide(_, range(1, _, 2)), op::sum) = x;
    EXPECT(same_bits(wide(_, range(1, _, 2)), expected));
    EXPECT(same_bits(wide(_, range(0, _, 2)), zeros<double>({7, 13})));
    Matrix left = zeros<double>({7, 4});
    Matrix right = zeros<double>({7, 9});
    all_reduce(cage, concat<1>(left, right), op::sum) = x;
    EXPECT(same_bits(left, expected(_, range(0, 4))) && same_bits(right, expected(_, range(4, _))));
  });
}

BOOST_AUTO_TEST_CASE(nonblocking_reductions_read_at_once_and_finish_in_any_order) {
  const Matrix total = sum_of(vertices);
  const Matrix most = tree_fold(vertices, usual, larger);
  in_every_cage(pattern::ring(vertices), [&](Cage& cage) {
    auto x = shard(cage, usual);
    Matrix a;
    Matrix b;
    Event first = all_reduce(cage, a, op::sum, nonblocking) = x;
    Event second = all_reduce(cage, b, op::max, nonblocking) = x;
    for (const Vertex v : cage.hosted()) x[v] = 0;
    if (cage.cal().rank() == 0) {
      while (!second.test()) std::this_thread::yield();
    }
    barrier(cage);
    second.wait();
    first.wait();
    EXPECT(same_bits(a, total) && same_bits(b, most));
  });
}

BOOST_AUTO_TEST_CASE(unordered_sends_one_partial_result_for_each_peer) {
  in_every_job([](Cal& cal) {
    const int count = 4 * cal.size();
    const Cage cage(cal, pattern::edgeless(count), mapping::round_robin());
    const auto x = shard(cage, [](int id) { return full({1, 4096}, id + 1.0); });
    Matrix out;
    const Index before = cal.traffic().bytes_sent;
    all_reduce(cage, out, op::sum, unordered) = x;
    EXPECT(same_bits(out, full({1, 4096}, count * (count + 1) / 2.0)));
    EXPECT(cal.traffic().bytes_sent - before <= 2 * 4096 * 8);
  });
}

BOOST_AUTO_TEST_CASE(scalars_and_integers_reduce) {
  in_every_job([](Cal& cal) {
    int count = 0;
    all_reduce(cal, count, op::sum) = 1;
    EXPECT(count == cal.size());
    Tensor<std::uint64_t, 1> wide;
    all_reduce(cal, wide, op::sum) = Tensor<std::uint8_t, 1>{200};
    EXPECT(wide(0) == 200U * cal.size());
    all_reduce(cal, wide, op::max) = Tensor<std::uint64_t, 1>{cal.rank() == 0 ? 1UL << 63 : 1UL};
    EXPECT(wide(0) == 1UL << 63);
  });
}

/// The spread of the values: a state that is no number, and a reducer that takes no batches.
struct Spread {
  struct Ends {
    double least, most;
  };
  static Ends start(double x) { return {x, x}; }
  static Ends merge(Ends a, Ends b) {
    return {std::min(a.least, b.least), std::max(a.most, b.most)};
  }
  static double finish(Ends ends) { return ends.most - ends.least; }
};

BOOST_AUTO_TEST_CASE(reducers_with_states_of_their_own_finish_after_the_last_merge) {
  in_every_cage(pattern::ring(5), [](Cage& cage) {
    // Column i holds i plus 0 to 4, and vertex (4 - i) mod 5 has the largest.
    const auto x = shard(cage, [](Vertex v) {
      Matrix row = empty<double>({1, 37});
      for (int i = 0; i < 37; ++i) row(0, i) = i + (v + i) % 5;
      return row;
    });
    Matrix variance;
    Matrix spreads;
    Tensor<Index, 2> winner;
    all_reduce(cage, std::tie(variance, spreads, winner),
               std::tuple(op::var, Spread(), op::argmax)) = std::tie(x, x, x);
    for (int i = 0; i < 37; ++i) {
      EXPECT(std::abs(variance(0, i) - 2) < 1e-13 && spreads(0, i) == 4 &&
             winner(0, i) == 4 - i % 5);
    }
  });
}

BOOST_AUTO_TEST_CASE(no_fold_starts_from_zero_and_results_stay_apart) {
  in_every_cage(pattern::ring(2), [](Cage& cage) {
    const auto pair = [](const Cage& on, double first, double second) {
      return shard(on, [=](int v) { return one(v == 0 ? first : second); });
    };
    Matrix a;
    Matrix b;
    all_reduce(cage, a, op::prod) = pair(cage, 2, 3);
    all_reduce(cage, b, op::min) = pair(cage, 2, 3);
    EXPECT(a(0, 0) == 6 && b(0, 0) == 2);
    all_reduce(cage, a, op::max) = pair(cage, -2, -3);
    EXPECT(a(0, 0) == -2);
    const Cage other(cage.cal(), pattern::ring(2), mapping::round_robin());
    Event on_other = all_reduce(other, a, op::sum, nonblocking) = pair(other, 1, 2);
    all_reduce(cage, b, op::sum) = pair(cage, 10, 20);
    on_other.wait();
    EXPECT(a(0, 0) == 3 && b(0, 0) == 30);
  });
}

BOOST_AUTO_TEST_CASE(cancellation_and_nan_do_not_depend_on_the_mapping) {
  in_every_cage(pattern::ring(4), [](Cage& cage) {
    const double terms[] = {1e16, 1, -1e16, 1};
    Matrix out;
    all_reduce(cage, out, op::sum) = shard(cage, [&](int v) { return one(terms[v]); });
    EXPECT(out(0, 0) == (terms[0] + terms[1]) + (terms[2] + terms[3]));
    all_reduce(cage, out, op::min) = shard(cage, [](int v) {
      Matrix row = {{2, 6, 2, 6}};
      row(0, v) = std::numeric_limits<double>::quiet_NaN();
      return row;
    });
    for (int i = 0; i < 4; ++i) EXPECT(std::isnan(out(0, i)));
  });
}

BOOST_AUTO_TEST_CASE(peers_without_a_vertex_get_the_result) {
  in_every_cage(pattern::ring(1), [](Cage& cage) {
    Matrix out;
    all_reduce(cage, out, op::sum) = shard(cage, usual);
    EXPECT(same_bits(out, usual(0)));
  });
}

BOOST_AUTO_TEST_SUITE_END()
