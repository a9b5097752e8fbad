#include "peers.hpp"

#include <list>
#include <optional>
#include <random>

BOOST_AUTO_TEST_SUITE(dist_events)
using namespace peers;

/// The same seeded steps on every peer, on a ring with one vertex for each. Every output lies on
/// the heap and dies with its event, so that a sanitizer sees any late write.
class Program {
 public:
  Program(const Cage& ring, unsigned seed)
      : ring_(ring), side_(ring.cal(), ring.graph()), dice_(seed) {}

  /// `pause` is called where a program might throw: before the step, and in the midst of some.
  void step(
      int number, const std::function<void()>& pause = [] {}) {
    pause();
    Cal& cal = ring_.cal();
    const int peers = cal.size();
    const Index columns = dice_() % 2 == 0 ? 3 : 3000;
    const auto parts = [&](int id) { return part(id + number, 1, columns); };
    const Matrix own = parts(cal.rank());
    const unsigned kind = dice_() % 6;
    Open& open = open_.emplace_back();
    if (kind == 0) {
      open.wanted = joined(0, peers, parts);
      open.event = all_gather<0>(cal, open.out, nonblocking) = own;
    } else if (kind == 1) {
      open.wanted = parts((cal.rank() + peers - 1) % peers);
      spread(ring_, cal.rank()) = own;
      open.event = receive(ring_, ring_.in_edges(cal.rank())[0], open.out, nonblocking);
    } else if (kind == 2) {
      const auto add = [&open](double a, double b) { return (a + b) * open.one; };
      open.wanted = tree_fold(peers, parts, std::plus<>());
      open.event = all_reduce(cal, open.out, add, nonblocking) = own;
    } else {
      // Around a sum, an even peer sends to the next, which starts its sum only once that has come.
      const bool is_even = cal.rank() % 2 == 0;
      const bool talks = kind > 3 && (!is_even || cal.rank() + 1 < peers);
      if (talks && !is_even) receive(side_, side_.in_edges(cal.rank())[0], open.out);
      open.wanted = tree_fold(peers, parts, std::plus<>());
      open.event = all_reduce(cal, open.out, op::sum, nonblocking) = own;
      pause();
      if (talks && is_even) spread(side_, cal.rank()) = own;
    }
    // Peers wait at different points: each for its newest event, or for none.
    if ((dice_() >> cal.rank()) % 3 == 0) finish_newest();
  }

  void finish() {
    while (!open_.empty()) finish_newest();
  }

 private:
  struct Open {
    double one = 1;
    Matrix wanted;
    Matrix out;
    Event event;
  };

  void finish_newest() {
    open_.back().event.wait();
    EXPECT(same_bits(open_.back().out, open_.back().wanted));
    open_.pop_back();
  }

  Cage ring_;
  Cage side_;
  std::mt19937 dice_;
  std::list<Open> open_;
};

BOOST_AUTO_TEST_CASE(a_peer_may_leave_by_an_exception_at_any_point_with_events_open) {
  for (unsigned seed = 0; seed < (is_on_mpi() ? 32 : 160); ++seed) {
    in_failing_jobs("IoError: gone", [&](Cal& cal) {
      const bool throws_it = cal.rank() == static_cast<int>(seed / 8 % cal.size());
      unsigned pauses_left = seed % 8;
      const auto pause = [&] {
        if (throws_it && pauses_left-- == 0) throw IoError("gone");
      };
      Program program(Cage(cal, pattern::ring(cal.size())), seed);
      for (int step = 0; step < 8; ++step) program.step(step, pause);
      program.finish();
      barrier(cal);
      EXPECT(!"the barrier waits for a peer that has left");
    });
  }
}

BOOST_AUTO_TEST_CASE(peers_go_on_after_an_exception_has_abandoned_their_events) {
  in_every_job([](Cal& cal) {
    for (unsigned seed = 0; seed < 12 && cal.size() <= 8; ++seed) {
      try {
        Program program(Cage(cal, pattern::ring(cal.size())), seed);
        for (int step = 0; step < 5; ++step) {
          // Waiting for a reducer that another peer has abandoned is an error.
          const std::string thrown = thrown_by([&] { program.step(step); });
          EXPECT(thrown == "nothing" || thrown.ends_with("abandoned it by an exception"));
        }
        throw IoError("local");
      } catch (const IoError&) {
      }
      Program next(Cage(cal, pattern::ring(cal.size())), seed + 100);
      for (int step = 0; step < 3; ++step) next.step(step);
      next.finish();
    }
  });
}

BOOST_AUTO_TEST_CASE(unwinding_waits_for_no_collective_and_the_others_still_get_its_result) {
  in_every_job([](Cal& cal) {
    const Cage star(cal, pattern::out_star(cal.size()));
    Matrix out;
    if (cal.rank() == 0) {
      EXPECT(throws("IoError", [&] {
        const Event sum = all_reduce(cal, out, op::sum, nonblocking) = ones({1, 5000});
        throw IoError("local");
      }));
      spread(star, 0) = part(0, 1, 1);
    } else {
      receive(star, star.edge(0, cal.rank()), out);
      all_reduce(cal, out, op::sum) = ones({1, 5000});
      EXPECT(out(0, -1) == cal.size());
    }
    barrier(cal);
  });
}

BOOST_AUTO_TEST_CASE(an_abandoned_receive_leaves_its_message_to_the_next) {
  in_every_job([](Cal& cal) {
    const Cage ring(cal, pattern::ring(cal.size()));
    const Edge edge = ring.in_edges(cal.rank())[0];
    for (int early = 0; early <= 3; ++early) {
      Matrix out[3];
      Event later;
      for (int i = 0; i < early; ++i) spread(ring, cal.rank()) = part(i, 1, 2);
      barrier(cal);
      EXPECT(throws("IoError", [&] {
        const Event abandoned = receive(ring, edge, out[2], nonblocking);
        later = receive(ring, edge, out[0], nonblocking);
        throw IoError("local");
      }));
      for (int i = early; i < 3; ++i) spread(ring, cal.rank()) = part(i, 1, 2);
      for (int i = 1; i < 3; ++i) receive(ring, edge, out[i]);
      later.wait();
      for (int i = 0; i < 3; ++i) EXPECT(same_bits(out[i], part(i, 1, 2)));
    }
  });
}

BOOST_AUTO_TEST_CASE(an_abandoned_halo_exchange_leaves_no_old_borders_to_the_next) {
  in_every_cage(pattern::grid(1, 2), [](Cage& cage) {
    auto x = shard(cage, [](Vertex) { return zeros<double>({3, 3}); });
    EXPECT(throws("IoError", [&] {
      const Event abandoned = exchange_halos(cage, x, 1, nonblocking);
      throw IoError("local");
    }));
    for (const Vertex v : cage.hosted()) x[v](1, 1) = 7;
    exchange_halos(cage, x);
    for (const Vertex v : cage.hosted()) EXPECT(x[v](1, 2 - 2 * v) == 7);
    cage.remap(mapping::blocks());
  });
}

BOOST_AUTO_TEST_CASE(an_event_in_a_container_leaves_its_error_to_the_next_collective) {
  in_every_job([](Cal& cal) {
    if (cal.size() != 2) return;
    Matrix out;
    const auto start = [&] {
      return all_reduce(cal, out, op::sum, nonblocking) = part(0, 1, 1 + cal.rank());
    };
    const std::string cause = "ShapeError: all_reduce: shapes differ";
    EXPECT(throws(cause, [&] { const Event local = start(); }));
    std::vector<Event>().push_back(start());
    EXPECT(throws(cause, [&] { barrier(cal); }));
    barrier(cal);
  });
}

BOOST_AUTO_TEST_CASE(an_open_receive_stops_a_remap_and_cannot_wait_for_its_own_peer) {
  in_every_job([](Cal& cal) {
    Cage cage(cal, pattern::chain(2), [](Vertex) { return 0; });
    Matrix out;
    Event open = cal.rank() == 0 ? receive(cage, cage.edge(0, 1), out, nonblocking) : Event();
    EXPECT(throws("CommError: remap: peer 0 has a receive open",
                  [&] { cage.remap(mapping::blocks()); }));
    if (cal.rank() == 0)
      EXPECT(throws("CommError: receive: vertex 0 is on this peer", [&] { open.wait(); }));
    cage.remap(mapping::blocks());
  });
}

BOOST_AUTO_TEST_SUITE_END()
