#include "peers.hpp"

#include <atomic>
#include <cstdlib>
#include <set>
#include <thread>

#ifdef WEFT_TEST_METIS
#include <tensor/metis.hpp>
#endif

BOOST_AUTO_TEST_SUITE(dist_graphs)
using namespace peers;
using Ids = std::vector<int>;

std::string edges_of(const Graph& graph) {
  std::string text;
  for (const Edge& edge : graph.edges()) text += detail::message(edge.source, edge.target, " ");
  return text;
}

BOOST_AUTO_TEST_CASE(patterns_have_these_edges) {
  BOOST_TEST(edges_of(pattern::edgeless(3)) == "");
  BOOST_TEST(edges_of(pattern::chain(3)) == "01 12 ");
  BOOST_TEST(edges_of(pattern::ring(3)) == "01 12 20 ");
  BOOST_TEST(edges_of(pattern::in_star(3)) == "10 20 ");
  BOOST_TEST(edges_of(pattern::out_star(3)) == "01 02 ");
  BOOST_TEST(edges_of(pattern::two_way_star(3)) == "01 10 02 20 ");
  BOOST_TEST(edges_of(pattern::fully_connected(3)) == "01 02 10 12 20 21 ");
  BOOST_TEST(edges_of(pattern::hypercube(2)) == "01 02 10 13 23 20 32 31 ");
  BOOST_TEST(edges_of(pattern::grid(2, 2)) == "01 02 10 13 20 23 31 32 ");
  BOOST_TEST(pattern::grid(3, 4, {.diagonals = true}).neighbours(1) == (Ids{0, 2, 4, 5, 6}));
  BOOST_TEST(pattern::grid(3, 4, {.periodic = true}).neighbours(0) == (Ids{1, 3, 4, 8}));
}

BOOST_AUTO_TEST_CASE(a_random_pattern_follows_its_seed_and_repeats_no_target) {
  const Graph graph = pattern::random(20, 5, 1);
  BOOST_TEST(edges_of(graph) == edges_of(pattern::random(20, 5, 1)));
  BOOST_TEST(edges_of(graph) != edges_of(pattern::random(20, 5, 2)));
  for (Vertex v = 0; v < 20; ++v) {
    std::set<Vertex> seen{v};
    for (const Edge& edge : graph.out_edges(v)) seen.insert(edge.target);
    BOOST_TEST(seen.size() == 6U);
  }
}

BOOST_AUTO_TEST_CASE(an_edge_list_keeps_parallel_edges_and_loops) {
  const Graph graph = pattern::edge_list(4, {{2, 1}, {0, 1}, {2, 1}, {1, 1}, {1, 3}});
  Ids ids;
  for (const Edge& edge : graph.in_edges(1)) ids.push_back(static_cast<int>(edge.id));
  BOOST_TEST(ids == (Ids{0, 1, 2, 3}));
  BOOST_TEST(graph.neighbours(1) == (Ids{0, 1, 2, 3}));
  BOOST_TEST(graph.edge(1, 3).id == 4);
  BOOST_CHECK_THROW(graph.edge(3, 1), IndexError);
}

BOOST_AUTO_TEST_CASE(impossible_graphs_are_refused) {
  BOOST_CHECK_THROW(pattern::edge_list(2, {{0, 2}}), IndexError);
  BOOST_CHECK_THROW(pattern::ring(0), Error);
  BOOST_CHECK_THROW(pattern::grid(1 << 16, 1 << 16), Error);
  BOOST_CHECK_THROW(pattern::hypercube(-1), Error);
  BOOST_CHECK_THROW(pattern::random(3, 3, 0), Error);
}

BOOST_AUTO_TEST_CASE(mappings_give_these_hosts) {
  const Graph graph = pattern::edgeless(7);
  BOOST_TEST(mapping::blocks()(graph, 3) == (Ids{0, 0, 0, 1, 1, 2, 2}));
  BOOST_TEST(mapping::round_robin()(graph, 3) == (Ids{0, 1, 2, 0, 1, 2, 0}));
  Ids shuffled = mapping::random(1)(graph, 3);
  BOOST_TEST(shuffled != mapping::random(2)(graph, 3));
  std::sort(shuffled.begin(), shuffled.end());
  BOOST_TEST(shuffled == (Ids{0, 0, 0, 1, 1, 2, 2}));
}

#ifdef WEFT_TEST_METIS
BOOST_AUTO_TEST_CASE(metis_finds_two_interleaved_rings) {
  Graph::EdgeList edges;
  for (Vertex v = 0; v < 20; ++v) edges.emplace_back(v, (v + 2) % 20);
  const Ids hosts = mapping::metis()(pattern::edge_list(20, edges), 2);
  for (Vertex v = 1; v < 20; ++v) BOOST_TEST(hosts[v] != hosts[v - 1]);
}

BOOST_AUTO_TEST_CASE(metis_and_the_programs_rand_leave_each_other_alone) {
  const Graph graph = pattern::random(2000, 3, 1);
  std::srand(5);
  const int first = std::rand();
  std::srand(5);
  const Ids alone = mapping::metis()(graph, 4);
  BOOST_TEST(std::rand() == first);
  std::atomic<bool> done = false;
  std::thread other([&] {
    while (!done) std::rand();
  });
  for (int i = 0; i < 5; ++i) BOOST_TEST(mapping::metis()(graph, 4) == alone);
  done = true;
  other.join();
}
#endif

BOOST_AUTO_TEST_CASE(a_cage_knows_every_host_and_a_sharded_only_its_own_vertices) {
  in_every_job([](Cal& cal) {
    const Cage cage(cal, pattern::ring(5), mapping::round_robin());
    Sharded<double, 2> x(cage);
    for (Vertex v = 0; v < 5; ++v) {
      EXPECT(cage.host(v) == v % cal.size());
      EXPECT(cage.vertices_of(v % cal.size())[v / cal.size()] == v);
      EXPECT(throws(cage.hosts(v) ? "nothing" : "IndexError: Sharded: vertex", [&] { x[v] = 0; }));
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()
