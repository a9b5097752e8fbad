#include "peers.hpp"

BOOST_AUTO_TEST_SUITE(dist_movements)
using namespace peers;

constexpr int vertices = 7;
Matrix ragged_rows(int id) { return part(id, id * 5 % 4, 11); }
Matrix ragged_columns(int id) { return part(id, 9, id * 3 % 5); }

BOOST_AUTO_TEST_CASE(gathers_join_ragged_and_empty_parts_in_id_order) {
  const Matrix tall = joined(0, vertices, ragged_rows);
  const Matrix wide = joined(1, vertices, ragged_columns);
  in_every_cage(pattern::ring(vertices), [&](Cage& cage) {
    const auto rows = shard(cage, ragged_rows);
    Matrix out;
    all_gather<0>(cage, out) = per_vertex([&](Vertex v) { return rows[v] * 2; });
    EXPECT(same_bits(out, tall * 2));
    gather<-1>(cage, 5, out) = shard(cage, ragged_columns);
    EXPECT(same_bits(out, cage.hosts(5) ? wide : Matrix(tall * 2)));
  });
}

BOOST_AUTO_TEST_CASE(all_to_all_gives_each_part_its_block_of_every_part) {
  const auto operand = [](int id) { return part(id, 2, Index{id} * 4); };
  in_every_cage(pattern::ring(vertices), [&](Cage& cage) {
    auto x = shard(cage, operand);
    all_to_all<1>(cage, x) = x;
    for (const Vertex v : cage.hosted()) {
      EXPECT(same_bits(x[v], joined(1, vertices, [&](int id) -> Matrix {
                         const auto [begin, end] = block_of(Index{id} * 4, vertices, v);
                         return operand(id)(_, range(begin, end));
                       })));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_gather_leaves_the_output_of_an_earlier_one_alone) {
  in_every_cage(pattern::ring(3), [](Cage& cage) {
    Sharded<double, 2> x(cage);
    const Matrix parts[] = {{{1, 2}}, empty<double>({1, 0}), {{3}}};
    for (const Vertex v : cage.hosted()) x[v] = parts[v];
    Matrix first;
    Matrix second;
    gather<1>(cage, 0, first) = x;
    gather<1>(cage, 1, second) = per_vertex([&](Vertex v) { return x[v] * 2; });
    EXPECT(same_bits(first, cage.hosts(0) ? Matrix{{1, 2, 3}} : Matrix()));
    EXPECT(same_bits(second, cage.hosts(1) ? Matrix{{2, 4, 6}} : Matrix()));
  });
}

BOOST_AUTO_TEST_CASE(large_and_small_parts_mix_on_a_middle_axis) {
  in_every_job([](Cal& cal) {
    const auto width = [](int peer) { return peer == 1 ? Index{9001} : Index{peer % 3}; };
    Index begin = 0;
    Index total = 0;
    for (int peer = 0; peer < cal.size(); total += width(peer++))
      begin = peer == cal.rank() ? total : begin;
    const Matrix flat = part(0, 3, total * 5);
    const auto whole = view(flat.data(), {3, total, 5});
    Tensor<double, 3> out;
    all_gather<1>(cal, out) = whole(_, range(begin, begin + width(cal.rank())), _);
    EXPECT(out.shape() == whole.shape() &&
           std::equal(flat.data(), flat.data() + flat.size(), out.data()));
  });
}

BOOST_AUTO_TEST_CASE(a_gather_may_write_over_its_operand_or_into_a_concat) {
  in_every_job([](Cal& cal) {
    cal.set_chunk_bytes(64);
    const auto rows = [](int id) { return part(id, 2, 9); };
    const Matrix expected = joined(0, cal.size(), rows);
    Matrix out = zeros<double>(expected.shape());
    out(range(-2, _), _) = rows(cal.rank());
    all_gather<0>(cal, out) = out(range(-2, _), _);
    EXPECT(same_bits(out, expected));
    Matrix left = zeros<double>({2 * cal.size(), 4});
    Matrix right = zeros<double>({2 * cal.size(), 5});
    all_gather<0>(cal, concat<1>(left, right)) = rows(cal.rank());
    EXPECT(same_bits(left, expected(_, range(0, 4))) && same_bits(right, expected(_, range(4, _))));
  });
}

BOOST_AUTO_TEST_CASE(broadcast_copies_the_roots_operand_to_every_peer) {
  in_every_cage(pattern::ring(vertices), [](Cage& cage) {
    for (const Index columns : {0, 3, 40}) {
      Matrix a = cage.hosts(4) ? part(4, 5, columns) : Matrix();
      broadcast(cage, 4, a) = a;
      EXPECT(same_bits(a, part(4, 5, columns)));
    }
    Matrix out;
    Event event = broadcast(cage, 2, out, nonblocking) = shard(cage, ragged_rows);
    event.wait();
    EXPECT(same_bits(out, ragged_rows(2)));
  });
}

BOOST_AUTO_TEST_CASE(scatter_cuts_evenly_or_as_the_root_says) {
  const Matrix wide = joined(1, vertices, ragged_columns);
  in_every_cage(pattern::ring(vertices), [&](Cage& cage) {
    const Matrix source = cage.hosts(3) ? wide : Matrix();
    std::vector<Index> extents;
    for (int v = 0; v < vertices && cage.hosts(3); ++v)
      extents.push_back(ragged_columns(v).shape()[1]);
    Sharded<double, 2> x(cage);
    scatter<1>(cage, 3, x, extents) = source;
    for (const Vertex v : cage.hosted()) EXPECT(same_bits(x[v], ragged_columns(v)));
    scatter<0>(cage, 3, x) = source;
    for (const Vertex v : cage.hosted()) {
      const int begin = v + std::min(v, 2);
      EXPECT(same_bits(x[v], wide(range(begin, begin + (v < 2 ? 2 : 1)), _)));
    }
  });
}

BOOST_AUTO_TEST_CASE(peers_scatter_and_gather_without_a_cage) {
  in_every_job([](Cal& cal) {
    const int last = cal.size() - 1;
    const Matrix whole = part(0, 700, 61);
    Matrix mine;
    Matrix back;
    scatter<0>(cal, last, mine) = whole;
    gather<0>(cal, 0, back) = mine;
    broadcast(cal, 0, back) = back;
    EXPECT(same_bits(back, whole));
  });
}

BOOST_AUTO_TEST_CASE(remapping_moves_every_sharded_along) {
  in_every_cage(pattern::ring(vertices), [](Cage& cage) {
    const Mapping::Hosts before = [&] {
      Mapping::Hosts hosts;
      for (Vertex v = 0; v < vertices; ++v) hosts.push_back(cage.host(v));
      return hosts;
    }();
    std::vector<Sharded<double, 2>> all;
    all.push_back(shard(cage, ragged_rows));
    all.push_back(shard(cage, ragged_columns));
    for (const Mapping& next : {mapping::random(3), Mapping([&](Vertex v) { return before[v]; })}) {
      cage.remap(next);
      const Mapping::Hosts hosts = next(cage.graph(), cage.cal().size());
      for (Vertex v = 0; v < vertices; ++v) {
        EXPECT(cage.host(v) == hosts[v]);
        if (cage.hosts(v))
          EXPECT(same_bits(all[0][v], ragged_rows(v)) && same_bits(all[1][v], ragged_columns(v)));
      }
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()
