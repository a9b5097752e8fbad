#include "peers.hpp"

#include <stdexcept>

BOOST_AUTO_TEST_SUITE(dist_failures)
using namespace peers;

/// Checks that `action` throws this on every peer, and that the next collective works.
void fails_everywhere(Cal& cal, const std::string& start, const std::function<void()>& action) {
  EXPECT(throws(start, action));
  Matrix count;
  all_reduce(cal, count, op::sum) = Matrix{{1}};
  EXPECT(count(0, 0) == cal.size());
}

/// Runs `body(cal, odd)` where there are peers to disagree; `odd` is true on the last.
void with_an_odd_peer(const std::function<void(Cal&, bool)>& body) {
  in_every_job([&](Cal& cal) {
    for (const Index chunk : {Cal::default_chunk_bytes, Index{64}}) {
      cal.set_chunk_bytes(chunk);
      if (cal.size() > 1) body(cal, cal.rank() == cal.size() - 1);
    }
  });
}

BOOST_AUTO_TEST_CASE(a_different_shape_fails_everywhere_and_leaves_the_output_alone) {
  with_an_odd_peer([](Cal& cal, bool odd) {
    const Matrix a = part(0, 10, odd ? 3 : 2);
    Matrix out = {{7}};
    const std::string last = std::to_string(cal.size() - 1);
    fails_everywhere(
        cal,
        "ShapeError: all_reduce: shapes differ: (10, 2) on peer 0, but (10, 3) on peer " + last,
        [&] { all_reduce(cal, out, op::sum) = a; });
    fails_everywhere(
        cal,
        "ShapeError: all_gather: shapes (10, 2) and (10, 3) differ on axis 1, but only axis 0 may",
        [&] { all_gather<0>(cal, out) = a; });
    EXPECT(same_bits(out, {{7}}));
  });
}

BOOST_AUTO_TEST_CASE(a_view_of_the_wrong_shape_on_one_peer_leaves_every_output_alone) {
  with_an_odd_peer([](Cal& cal, bool odd) {
    const Matrix a = part(0, 10, 2);
    const Matrix blank = zeros<double>({10, odd ? 3 : 2});
    Matrix out = blank;
    const std::string cause = ": the result has shape (10, 2), but the output has (10, 3)";
    fails_everywhere(cal, "ShapeError: all_reduce" + cause,
                     [&] { all_reduce(cal, out(_, _), op::sum) = a; });
    fails_everywhere(cal, "ShapeError: broadcast" + cause,
                     [&] { broadcast(cal, 0, out(_, _)) = a; });
    EXPECT(same_bits(out, blank));
  });
}

BOOST_AUTO_TEST_CASE(an_operand_that_one_peer_cannot_build_fails_everywhere) {
  with_an_odd_peer([](Cal& cal, bool odd) {
    const Matrix a = part(0, 10, 2);
    Matrix out;
    const auto operand = per_peer([&] { return broadcast_to(a, {10, odd ? 3 : 2}); });
    fails_everywhere(cal, "ShapeError: broadcast_to",
                     [&] { all_reduce(cal, out, op::sum) = operand; });
    fails_everywhere(cal, "ShapeError: broadcast_to", [&] { all_gather<0>(cal, out) = operand; });
  });
}

BOOST_AUTO_TEST_CASE(a_peer_that_skips_a_collective_never_gets_or_gives_a_wrong_sum) {
  const std::function<Matrix(const Matrix&)> mistakes[] = {
      [](const Matrix& a) {
        return a + zeros<double>({1, 3});
      },
      [](const Matrix& a) { return a * a(0, 2); },
      [](const Matrix& a) { return a(_, range(0, 2, 0)); }};
  for (const auto& mistake : mistakes) {
    in_every_job([&](Cal& cal) {
      const bool odd = cal.rank() == cal.size() - 1;
      const Matrix a = {{1, 1}};
      Matrix out;
      const std::string cause = thrown_by([&] { mistake(a); });
      fails_everywhere(cal, cause, [&] { all_reduce(cal, out, op::sum) = mistake(a); });
      collectively(cal, [&] { thrown_by([&] { odd ? mistake(a) : a; }); });
      barrier(cal);
      if (cal.size() == 1) return;
      if (odd) EXPECT(throws(cause, [&] { all_reduce(cal, out, op::sum) = mistake(a); }));
      for (int step = 0; step < 2; ++step) {
        const std::string thrown = thrown_by([&] { all_reduce(cal, out, op::sum) = a; });
        EXPECT(thrown.starts_with("CommError: peers may be out of step"));
        EXPECT(thrown.ends_with(cause.substr(cause.find(' '))) && out.size() == 0);
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(a_different_type_root_reducer_or_collective_fails_everywhere) {
  with_an_odd_peer([](Cal& cal, bool odd) {
    const Matrix a = part(0, 10, 3);
    Matrix out;
    int count = 0;
    const std::function<void()> alternatives[] = {[&] { reduce_to(cal, 0, count, op::sum) = 1; },
                                                  [&] { reduce_to(cal, 1, out, op::sum) = a; },
                                                  [&] { reduce_to(cal, 0, out, op::max) = a; },
                                                  [&] { gather<0>(cal, 0, out) = a; },
                                                  [&] { barrier(cal, nonblocking).wait(); },
                                                  [&] { Cage(cal, pattern::ring(2)); }};
    for (const auto& alternative : alternatives) {
      fails_everywhere(
          cal, "CommError: peers disagree: peer 0 called reduce_to with root 0, sum of float64",
          [&] { odd ? alternative() : void(reduce_to(cal, 0, out, op::sum) = a); });
    }
    fails_everywhere(cal, "IndexError: gather: the root is peer -1",
                     [&] { gather<0>(cal, odd ? -1 : 0, out) = a; });
  });
}

BOOST_AUTO_TEST_CASE(a_throw_in_the_first_or_last_tile_fails_everywhere) {
  in_every_cage(pattern::ring(3), [](Cage& cage) {
    for (const Index where : {0, 199}) {
      auto x = shard(cage, [](int) { return zeros<double>({2, 100}); });
      if (cage.hosts(1)) x[1].data()[where] = 1;
      const auto fussy = per_vertex([&](Vertex v) {
        return map([](double value) { return value == 0 ? 0.0 : throw IndexError("too big"); },
                   x[v]);
      });
      Matrix out;
      Sharded<double, 2> parts(cage);
      const std::function<void()> collectives[] = {
          [&] { all_reduce(cage, out, op::sum) = fussy; },
          [&] { reduce_to(cage, 0, out, op::sum) = fussy; },
          [&] { reduce_scatter<1>(cage, parts, op::sum) = fussy; },
          [&] { gather<0>(cage, 2, out) = fussy; },
          [&] { broadcast(cage, 1, out) = fussy; },
          [&] { (all_gather<1>(cage, out, nonblocking) = fussy).wait(); }};
      for (const auto& collective : collectives)
        fails_everywhere(cage.cal(), "IndexError: too big", collective);
      EXPECT(out.size() == 0);
    }
  });
}

BOOST_AUTO_TEST_CASE(a_reducer_that_throws_on_one_peer_fails_everywhere) {
  in_every_job([](Cal& cal) {
    if (cal.size() == 1) return;
    const auto merge = [&](double a, double b) {
      return cal.rank() == 0 ? throw std::logic_error("no") : a + b;
    };
    for (const Index columns : {1, 5000}) {
      Matrix out;
      fails_everywhere(cal, "CommError: no",
                       [&] { all_reduce(cal, out, merge) = part(0, 1, columns); });
    }
  });
}

BOOST_AUTO_TEST_CASE(a_fault_of_one_vertex_fails_everywhere) {
  in_every_cage(pattern::ring(4), [](Cage& cage) {
    Cal& cal = cage.cal();
    Matrix out;
    auto x = shard(cage, [](Vertex v) { return part(v, 1, v == 3 ? 3 : 2); });
    fails_everywhere(cal, "ShapeError: all_reduce: shapes differ: (1, 2) on ",
                     [&] { all_reduce(cage, out, op::sum) = x; });
    fails_everywhere(cal, "IoError: lost", [&] {
      all_gather<1>(cage, out) =
          per_vertex([&](Vertex v) { return v == 2 ? throw IoError("lost") : x[v]; });
    });
    fails_everywhere(
        cal, "ShapeError: scatter: extents (1, 2, -1, 0) do not cut an axis of 2 into 4 parts",
        [&] {
          scatter<0>(cage, 0, x, {1, 2, -1, 0}) = part(0, 2, 2);
        });
    const Cage other(cal, pattern::ring(4));
    fails_everywhere(cal, "Error: all_gather: the Sharded belongs to another cage",
                     [&] { all_gather<1>(other, out) = x; });
  });
}

BOOST_AUTO_TEST_CASE(peers_must_agree_on_a_cage_and_a_failed_remap_moves_nothing) {
  with_an_odd_peer([](Cal& cal, bool odd) {
    const std::string disagreement = "CommError: peers disagree";
    fails_everywhere(cal, disagreement,
                     [&] { Cage(cal, odd ? pattern::chain(3) : pattern::ring(3)); });
    fails_everywhere(cal, "IndexError: mapping: vertex 0 goes to peer -1",
                     [&] { Cage(cal, pattern::ring(3), [&](Vertex) { return odd ? -1 : 0; }); });
    Cage cage(cal, pattern::ring(3), [](Vertex) { return 0; });
    const auto x = shard(cage, [](Vertex v) { return part(v, 2, 2); });
    fails_everywhere(cal, disagreement, [&] { cage.remap([&](Vertex) { return odd ? 1 : 0; }); });
    std::optional<Sharded<double, 2>> usual;
    std::optional<Sharded<double, 3>> unusual;
    odd ? void(unusual.emplace(cage)) : void(usual.emplace(cage));
    fails_everywhere(cal, disagreement, [&] { cage.remap([](Vertex) { return 1; }); });
    EXPECT(cage.host(2) == 0 && (cal.rank() != 0 || same_bits(x[2], part(2, 2, 2))));
  });
}

BOOST_AUTO_TEST_CASE(a_remap_refuses_data_that_the_peers_made_in_different_orders) {
  with_an_odd_peer([](Cal& cal, bool odd) {
    Cage cage(cal, pattern::ring(3));
    const auto make_x = [&] { return Sharded<double, 2>(cage); };
    const auto make_y = [&] { return Sharded<double, 2>(cage); };
    const auto first = odd ? make_y() : make_x();
    const auto second = odd ? make_x() : make_y();
    fails_everywhere(cal, "CommError: remap: the peers have made their Sharded objects in diff",
                     [&] { cage.remap(mapping::round_robin()); });
  });
}

BOOST_AUTO_TEST_CASE(collectively_spreads_the_error_of_the_lowest_peer) {
  in_every_job([](Cal& cal) {
    const int lowest = cal.size() / 2;
    fails_everywhere(cal, "IoError: file " + std::to_string(lowest), [&] {
      collectively(cal, [&] {
        if (cal.rank() >= lowest) throw IoError("file " + std::to_string(cal.rank()));
      });
    });
  });
}

BOOST_AUTO_TEST_CASE(a_singular_matrix_on_one_peer_is_a_linalg_error_on_all) {
  with_an_odd_peer([](Cal& cal, bool odd) {
    std::string cause;
    try {
      collectively(cal, [&] {
        if (odd) throw LinAlgError("singular");
      });
    } catch (const LinAlgError& error) {
      cause = error.what();
    }
    EXPECT(cause == "singular");
  });
}

BOOST_AUTO_TEST_SUITE_END()
