#include "peers.hpp"

#include <set>

BOOST_AUTO_TEST_SUITE(dist_edges)
using namespace peers;

BOOST_AUTO_TEST_CASE(a_large_send_then_its_receive_cannot_deadlock) {
  in_every_cage(pattern::ring(3), [](Cage& cage) {
    for (const Vertex v : cage.hosted()) send(cage, cage.out_edges(v)[0]) = part(v, 100, 200);
    for (const Vertex v : cage.hosted()) {
      Matrix out;
      receive(cage, cage.in_edges(v)[0], out);
      EXPECT(same_bits(out, part((v + 2) % 3, 100, 200)));
    }
  });
}

BOOST_AUTO_TEST_CASE(receives_take_an_edges_messages_in_the_order_they_were_started) {
  in_every_cage(pattern::chain(2), [](Cage& cage) {
    const Edge edge = cage.edge(0, 1);
    Matrix first;
    Matrix second = zeros<double>({4, 3});
    std::vector<Event> events;
    if (cage.hosts(1)) {
      events.push_back(receive(cage, edge, first, nonblocking));
      events.push_back(receive(cage, edge, second(range(0, _, 2), _), nonblocking));
      EXPECT(!events[0].test());
    }
    barrier(cage);
    for (int i = 0; i < 2 && cage.hosts(0); ++i)
      events.push_back(send(cage, edge, nonblocking) = part(i, 2, 3));
    while (!events.empty()) {
      events.back().wait();
      events.pop_back();
    }
    if (cage.hosts(1))
      EXPECT(same_bits(first, part(0, 2, 3)) &&
             same_bits(second(range(0, _, 2), _), part(1, 2, 3)));
  });
}

BOOST_AUTO_TEST_CASE(receive_any_says_which_edge_it_took) {
  in_every_cage(pattern::in_star(6), [](Cage& cage) {
    for (const Vertex v : cage.hosted()) spread(cage, v) = part(v, 1, v);
    std::set<Vertex> heard;
    for (int i = 1; i < 6 && cage.hosts(0); ++i) {
      Matrix out;
      const Vertex source = receive_any(cage, 0, out).source;
      EXPECT(same_bits(out, part(source, 1, source)) && heard.insert(source).second);
    }
    barrier(cage);
  });
}

BOOST_AUTO_TEST_CASE(collect_and_fold_follow_the_order_of_the_in_edges) {
  const auto from_others = [](Vertex v) {
    return [v](int i) { return part(i < v ? i : i + 1, 3, 7); };
  };
  in_every_cage(pattern::fully_connected(6), [&](Cage& cage) {
    for (int twice = 0; twice < 2; ++twice) {
      for (const Vertex v : cage.hosted()) spread(cage, v) = part(v, 3, 7);
    }
    for (const Vertex v : cage.hosted()) {
      Matrix all;
      Matrix total;
      Event event = collect<1>(cage, v, all, nonblocking);
      fold(cage, v, total, op::sum);
      event.wait();
      EXPECT(same_bits(all, joined(1, 5, from_others(v))));
      EXPECT(same_bits(total, tree_fold(5, from_others(v), std::plus<>())));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_graph_may_have_more_edges_than_mpi_has_tags) {
  const Graph graph = pattern::fully_connected(200);
  in_every_job([&](Cal& cal) {
    if (cal.size() > 5) return;
    const Cage cage(cal, graph);
    for (const Vertex v : cage.hosted()) spread(cage, v) = Matrix{{1.0 * v}};
    for (const Vertex v : cage.hosted()) {
      Matrix total;
      fold(cage, v, total, op::sum);
      EXPECT(total(0, 0) == 199 * 100 - v);
    }
  });
}

BOOST_AUTO_TEST_CASE(cages_keep_their_edges_apart) {
  in_every_job([](Cal& cal) {
    const Cage cages[] = {{cal, pattern::chain(2)}, {cal, pattern::chain(2)}};
    for (int i = 0; i < 2 && cages[0].hosts(0); ++i) spread(cages[i], 0) = part(i, 1, 1);
    for (int i = 1; i >= 0 && cages[0].hosts(1); --i) {
      Matrix out;
      receive(cages[i], cages[i].edge(0, 1), out);
      EXPECT(same_bits(out, part(i, 1, 1)));
    }
  });
}

/// A tile of 3 by 4 cells of one big picture, with a halo 2 wide that holds -1 until it is filled.
Matrix tile(const Grid& grid, Vertex v, bool filled) {
  Matrix cells = full({7, 8}, -1.0);
  const int height = 3 * grid.extents[0];
  const int width = 4 * grid.extents[1];
  for (int i = -2; i < 5; ++i) {
    for (int j = -2; j < 6; ++j) {
      const int row = 3 * grid.coordinate(v, 0) + i;
      const int column = 4 * grid.coordinate(v, 1) + j;
      const int sides = (i < 0 || i >= 3 ? 1 : 0) + (j < 0 || j >= 4 ? 1 : 0);
      const bool exists = (grid.options.periodic.on(0) || (row >= 0 && row < height)) &&
                          (grid.options.periodic.on(1) || (column >= 0 && column < width));
      if (!exists || sides > (!filled ? 0 : grid.options.diagonals ? 2 : 1)) continue;
      cells(i + 2, j + 2) = (row + height) % height * 100 + (column + width) % width;
    }
  }
  return cells;
}

BOOST_AUTO_TEST_CASE(halos_get_the_cells_that_lie_beyond_each_border) {
  for (const Graph& graph :
       {pattern::grid(2, 3), pattern::grid(3, 2, {.diagonals = true, .periodic = {false, true}}),
        pattern::grid(1, 2, {.diagonals = true, .periodic = true})}) {
    const Grid& grid = *graph.grid();
    in_every_cage(graph, [&](Cage& cage) {
      auto x = shard(cage, [&](Vertex v) { return tile(grid, v, false); });
      auto y = x;
      Event event = exchange_halos(cage, y, 2, nonblocking);
      exchange_halos(cage, x, 2);
      event.wait();
      for (const Vertex v : cage.hosted())
        EXPECT(same_bits(x[v], tile(grid, v, true)) && same_bits(x[v], y[v]));
    });
  }
}

BOOST_AUTO_TEST_CASE(a_grid_of_rank_three_has_halos_on_three_axes) {
  in_every_job([](Cal& cal) {
    const Cage cage(cal, pattern::grid({2, 1, 3}, {.periodic = {false, false, true}}));
    Sharded<double, 3> x(cage);
    for (const Vertex v : cage.hosted()) x[v] = full({3, 3, 3}, 1.0 * v);
    exchange_halos(cage, x);
    for (const Vertex v : cage.hosted()) {
      const int layer = v / 3 * 3;
      EXPECT(x[v](0, 1, 1) == v % 3 && x[v](2, 1, 1) == 3 + v % 3 && x[v](1, 0, 1) == v);
      EXPECT(x[v](1, 1, 0) == layer + (v + 2) % 3 && x[v](1, 1, 2) == layer + (v + 1) % 3);
    }
  });
}

BOOST_AUTO_TEST_CASE(halos_that_do_not_fit_are_refused_on_both_sides) {
  in_every_cage(pattern::grid(1, 2), [](Cage& cage) {
    auto x = shard(cage, [](Vertex v) { return part(v, 4 + v, 4); });
    if (cage.hosted().empty()) return;
    EXPECT(throws("ShapeError: exchange_halos: vertex", [&] { exchange_halos(cage, x); }));
    EXPECT(throws("ShapeError: exchange_halos: the tile of", [&] { exchange_halos(cage, x, 2); }));
  });
}

BOOST_AUTO_TEST_CASE(a_bad_message_fails_its_receive_and_the_edge_stays_usable) {
  in_every_cage(pattern::chain(2), [](Cage& cage) {
    const Edge edge = cage.edge(0, 1);
    Matrix out = zeros<double>({2, 2});
    const auto receiving = [&] { receive(cage, edge, out(_, _)); };
    if (cage.hosts(0) && cage.hosts(1))
      EXPECT(throws("CommError: receive: vertex 0 is on this peer", receiving));
    collectively(cage.cal(), [&] {
      if (!cage.hosts(1)) EXPECT(throws("IndexError: receive: vertex 1 is hosted by", receiving));
    });
    if (cage.hosts(0)) {
      const auto broken = map([](double) -> double { throw IoError("no disk"); }, out);
      EXPECT(throws("IoError: no disk", [&] { send(cage, edge) = broken; }));
      send(cage, edge) = 1;
      for (const Index columns : {3, 2}) send(cage, edge) = part(0, 2, columns);
    }
    EXPECT(throws("CommError: remap: edge sends and receives differ by 4",
                  [&] { cage.remap(mapping::blocks()); }));
    if (!cage.hosts(1)) return;
    EXPECT(throws("IoError: no disk", receiving));
    EXPECT(throws("CommError: receive: vertex 0 sent int32 of rank 0, but the output takes float64",
                  receiving));
    EXPECT(throws("ShapeError: receive: the result has shape (2, 3), but the output has (2, 2)",
                  receiving));
    receiving();
    EXPECT(same_bits(out, part(0, 2, 2)));
  });
}

BOOST_AUTO_TEST_SUITE_END()
