#include <malloc.h>
#include <unistd.h>

#include "peers.hpp"

#include <atomic>
#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <stdexcept>

// These need peers in one process, so they are left out under mpirun.
BOOST_AUTO_TEST_SUITE(dist_threads)
using namespace peers;

BOOST_AUTO_TEST_CASE(
    traffic_at_256_peers_is_logarithmic_when_small_and_twice_the_payload_when_large) {
  cal::run_threads(256, [](Cal& cal) {
    const Cage cage(cal, pattern::edgeless(256));
    for (const Index size : {8, 16'384}) {
      const auto x = shard(cage, [&](Vertex v) { return full({1, size}, 1.0 * v); });
      Matrix out;
      const Traffic before = cal.traffic();
      all_reduce(cage, out, op::sum) = x;
      const Traffic& after = cal.traffic();
      EXPECT(out(0, 0) == 255 * 128 && out(0, -1) == 255 * 128);
      if (size == 8) {
        EXPECT(after.messages_sent - before.messages_sent == 8);
      } else {
        EXPECT(after.bytes_sent - before.bytes_sent <= 2 * size * 8);
        EXPECT(after.bytes_received - before.bytes_received <= 2 * size * 8);
      }
    }
  });
  report();
}

#if defined(__GLIBC__) && !defined(WEFT_TEST_THREAD_SANITIZER)
BOOST_AUTO_TEST_CASE(a_reduction_of_64_mib_needs_only_a_few_for_scratch) {
  const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const Tensor<double, 1> ramp = arange<double>(1 << 23);
  Tensor<double, 1> out = ramp;
  const std::size_t before = in_use();
  std::atomic<int> samples = 0;
  cal::run_threads(2, [&](Cal& cal) {
    const Cage cage(cal, pattern::ring(6), mapping::round_robin());
    const auto watch = [&](double value) {
      if (static_cast<int>(value) % (1 << 18) == 0)
        EXPECT(++samples > 0 && in_use() < before + (16 << 20));
      return value;
    };
    reduce_to(cage, 0, out, op::sum) = per_vertex([&](Vertex) { return map(watch, ramp); });
  });
  BOOST_TEST(samples == 6 * 32);
  BOOST_TEST(out(-1) == 6 * ramp(-1));
  report();
}

BOOST_AUTO_TEST_CASE(a_sink_computes_a_cache_once_and_a_band_of_rows_at_a_time) {
  const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const Matrix start = part(0, 1001, 1003);
  std::atomic<Index> calls = 0;
  std::atomic<bool> has_had_help = false;
  std::size_t most = SIZE_MAX;
  const auto watch = [&](double value) {
    if (calls++ % 10'000 == 0) EXPECT(in_use() < most);
#ifdef _OPENMP
    if (omp_get_thread_num() == 1) has_had_help = true;
#endif
    return value;
  };
  const auto formula = [&](const Matrix& x) {
    const auto rows = cache(map(watch, x));
    return rows - sum(rows, 1, keepdims);
  };
  const Matrix wanted = formula(start), twice = wanted * 2;
  for (const int team : {1, 2}) {
    Matrix own[] = {start, start}, columns[] = {zeros({1001, 502}), zeros({1001, 501})};
    calls = 0;
    has_had_help = false;
    // The two peers' caches alone would take 15 MiB.
    most = in_use() + team * (6 << 20);
    cal::run_threads(2, [&](Cal& cal) {
#ifdef _OPENMP
      omp_set_num_threads(team);
#endif
      Matrix& x = own[cal.rank()];
      cal.set_chunk_bytes(50'000);
      scatter<1>(cal, 0, columns[cal.rank()]) = formula(x);
      all_reduce(cal, x, op::sum) = formula(x);
    });
    BOOST_TEST(calls == 3 * start.size());
    BOOST_TEST((same_bits(own[0], twice) && same_bits(own[1], twice)));
    BOOST_TEST(same_bits(joined(1, 2, [&](int i) { return columns[i]; }), wanted));
#ifdef _OPENMP
    BOOST_TEST(has_had_help == (team == 2));
#endif
  }
  // Here the first rows to be written are the last to be read.
  most = SIZE_MAX;
  cal::run_threads(2, [&](Cal& cal) {
    Matrix x = start;
    all_reduce(cal, flip(x, 0), op::sum) = formula(x);
    EXPECT(same_bits(flip(x, 0), twice));
  });
  report();
}

BOOST_AUTO_TEST_CASE(messages_that_nobody_received_end_with_their_cage) {
  const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const std::size_t before = in_use();
  cal::run_threads(2, [&](Cal& cal) {
    Matrix out;
    for (int round = 0; round < 100; ++round) {
      const Cage cage(cal, pattern::ring(2));
      for (int i = 0; i < 2; ++i) spread(cage, cal.rank()) = ones({1, 50'000});
      if (round < 50) receive(cage, cage.in_edges(cal.rank())[0], out);
    }
    barrier(cal);
    EXPECT(in_use() < before + (16 << 20));
  });
  report();
}

// Testing each block against each part for overlap would take longer than the suite is allowed.
BOOST_AUTO_TEST_CASE(a_cage_of_200000_vertices_takes_a_reduce_scatter) {
  cal::run_threads(1, [](Cal& cal) {
    Cage cage(cal, pattern::edgeless(200'000));
    const Matrix row = {{1}};
    auto x = shard(cage, [&](Vertex) { return row; });
    Sharded<double, 2> blocks(cage);
    reduce_scatter<0>(cage, blocks, op::sum) = x;
    EXPECT(same_bits(blocks[0], {{200'000}}) && blocks[1].size() == 0);
  });
  report();
}
#endif

BOOST_AUTO_TEST_CASE(a_peer_that_leaves_by_an_exception_ends_the_job_with_its_message) {
  for (const int peers : {2, 5, 64}) {
    const auto job = [](Cal& cal) {
      const Cage cage(cal, pattern::out_star(cal.size()));
      if (cal.rank() == 0) throw IoError("gone");
      Matrix out;
      EXPECT(throws("CommError: peer 0 left by an exception while others were waiting for it: gone",
                    [&] { receive_any(cage, cal.rank(), out); }));
      EXPECT(throws("CommError", [&] { barrier(cal); }));
    };
    BOOST_TEST(thrown_by([&] { cal::run_threads(peers, job); }) == "IoError: gone");
  }
  report();
}

BOOST_AUTO_TEST_CASE(waiting_for_a_peer_that_has_returned_or_in_a_circle_is_an_error) {
  EXPECT(throws("CommError: peer 1 has finished", [] {
    cal::run_threads(2, [](Cal& cal) { cal.rank() == 0 ? barrier(cal) : void(); });
  }));
  EXPECT(throws("CommError: deadlock", [] {
    cal::run_threads(3, [](Cal& cal) {
      const Cage cage(cal, pattern::ring(3));
      Matrix out;
      receive(cage, cage.in_edges(cal.rank())[0], out);
    });
  }));
  report();
}

#ifdef _OPENMP
#ifndef WEFT_TEST_THREAD_SANITIZER
BOOST_AUTO_TEST_CASE(the_whole_team_computes_a_large_operand_however_cheap) {
  const Matrix x = part(0, 1031, 1009), twice = x * 2;
  cal::run_threads(2, [&](Cal& cal) {
    // The peers agree on the chunks although their teams differ.
    const int team = 2 + cal.rank();
    omp_set_num_threads(team);
    std::atomic<int> members = 0;
    const auto noted = [&](auto values) {
      const int own = 1 << omp_get_thread_num();
      if ((members & own) == 0) members |= own;
      return values;
    };
    Matrix out;
    all_reduce(cal, out, op::sum) = map(noted, x);
    EXPECT(members.exchange(0) == (1 << team) - 1 && same_bits(out, twice));
    // Only one peer's output is dense, which needs no closing check.
    all_reduce(cal, cal.rank() == 0 ? flip(out, 0) : out(_, _), op::sum) = x;
    EXPECT(same_bits(cal.rank() == 0 ? flip(out, 0) : out(_, _), twice));
    all_gather<0>(cal, out) = map(noted, x);
    EXPECT(members == (1 << team) - 1);
    EXPECT(same_bits(out, joined(0, 2, [&](int) { return x; })));

    // States of several planes, from several subtrees. Vertex (2 - i) mod 3 has the largest.
    const Cage cage(cal, pattern::ring(3), mapping::round_robin());
    const auto parts = shard(cage, [&](Vertex v) {
      Matrix values = empty<double>(x.shape());
      for (Index i = 0; i < x.size(); ++i) values.data()[i] = static_cast<double>((v + i) % 3);
      return values;
    });
    Tensor<Index, 2> winners;
    all_reduce(cage, winners, op::argmax) = parts;
    Index wrong = 0;
    for (Index i = 0; i < x.size(); ++i) wrong += winners.data()[i] != 2 - i % 3;
    EXPECT(wrong == 0);
  });
  report();
}
#endif

BOOST_AUTO_TEST_CASE(peers_divide_the_cores_among_their_teams) {
  const int cores = omp_get_num_procs();
  cal::run_threads(2, [&](Cal&) { EXPECT(omp_get_max_threads() <= std::max(1, cores / 2)); });
  report();
}

#ifndef WEFT_TEST_THREAD_SANITIZER
BOOST_AUTO_TEST_CASE(an_error_on_a_worker_thread_counts_as_its_peers) {
  cal::run_threads(2, [](Cal& cal) {
    omp_set_num_threads(2);
    Tensor<Index, 1> indices = zeros<Index>({1 << 20});
    indices(-1) = cal.rank();
    const Tensor<double, 1> table = {1};
    EXPECT(throws(cal.rank() == 0 ? "nothing" : "IndexError", [&] { eval(table(indices)); }));
    EXPECT(throws("CommError: peers may be out of step", [&] { barrier(cal); }));
  });
  report();
}
#endif
#endif

BOOST_AUTO_TEST_CASE(the_least_quota_of_a_cgroup_and_those_above_it_counts) {
  const auto quota_of = [](std::initializer_list<std::pair<const char*, const char*>> files) {
    const std::filesystem::path root = "cgroup_root";
    std::filesystem::remove_all(root);
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories((root / name).parent_path());
      std::ofstream(root / name) << text;
    }
    return detail::dist::read_core_quota(root);
  };
  BOOST_TEST(quota_of({{"proc/self/cgroup", "0::/a/b\n"},
                       {"sys/fs/cgroup/a/cpu.max", "250000 100000\n"},
                       {"sys/fs/cgroup/a/b/cpu.max", "max 100000\n"}}) == 3);
  BOOST_TEST(quota_of({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1\n"},
                       {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n"},
                       {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}) == 2);
  BOOST_TEST(quota_of({{"proc/self/cgroup", "0::/\n"}}) == INT_MAX);
}

#ifdef __linux__
// CMakeLists.txt runs this under OMP_PROC_BIND too. Its parent is bound to no place.
BOOST_AUTO_TEST_CASE(peers_may_run_on_every_core_of_the_process) {
  cpu_set_t parent;
  sched_getaffinity(getppid(), sizeof parent, &parent);
  BOOST_TEST(std::cmp_equal(detail::dist::allowed_cores().count(), CPU_COUNT(&parent)));
  cal::run_threads(2, [&](Cal&) {
    EXPECT(sum(ones({1 << 22})).item() == 1 << 22);
    cpu_set_t own;
    sched_getaffinity(0, sizeof own, &own);
    EXPECT(CPU_EQUAL(&own, &parent));
  });
  report();
}

BOOST_AUTO_TEST_CASE(testing_an_event_lets_the_other_peers_of_a_core_run) {
  std::atomic<Index> tests = 0;
  const int core = sched_getcpu();
  cal::run_threads(cal::core_count() + 2, [&](Cal& cal) {
    cpu_set_t one{};
    CPU_SET(core, &one);
    sched_setaffinity(0, sizeof one, &one);
    Index own = 0;
    for (int round = 0; round < 10; ++round) {
      for (Event event = barrier(cal, nonblocking); !event.test();) ++own;
    }
    tests += own / cal.size();
  });
  // Spinning through one time slice alone would take some 100,000.
  BOOST_TEST(tests < 20'000);
}
#endif

/// The least that a user's transport can be.
class Pipes final : public Cal {
 public:
  struct Shared {
    std::mutex mutex;
    std::deque<std::string> pipes[3][3][2];
  };

  Pipes(Shared& shared, int rank) : Cal(rank, 3), shared_(shared) {}

  Index takes = 0;

 private:
  void put(int peer, Channel channel, const Message& message) override {
    const std::lock_guard lock(shared_.mutex);
    shared_.pipes[rank()][peer][static_cast<int>(channel)].emplace_back(
        reinterpret_cast<const char*>(message.data()), message.size());
  }

  Message take(int peer, Channel channel) override {
    ++takes;
    const std::lock_guard lock(shared_.mutex);
    auto& pipe = shared_.pipes[peer][rank()][static_cast<int>(channel)];
    if (pipe.empty()) return {};
    Message message(pipe.front().size());
    std::memcpy(message.data(), pipe.front().data(), message.size());
    pipe.pop_front();
    return message;
  }

  Shared& shared_;
};

BOOST_AUTO_TEST_CASE(a_users_transport_needs_two_functions) {
  Pipes::Shared shared;
  const auto parts = [](int id) { return part(id, 50, 100); };
  cal::run_threads(3, [&](Cal& threads) {
    Pipes cal(shared, threads.rank());
    Matrix out;
    all_reduce(cal, out, op::sum) = parts(cal.rank());
    EXPECT(same_bits(out, tree_fold(3, parts, std::plus<>())));
  });
  report();
}

BOOST_AUTO_TEST_CASE(receives_ask_the_transport_in_proportion_to_their_number) {
  constexpr int count = 900;
  Pipes::Shared shared;
  cal::run_threads(3, [&](Cal& threads) {
    Pipes cal(shared, threads.rank());
    const Cage ring(cal, pattern::ring(count), mapping::round_robin());
    const Cage star(cal, pattern::in_star(count), mapping::round_robin());
    const Index before = cal.takes;
    Sharded<double, 2> x(ring);
    std::vector<Event> events;
    for (const Vertex v : ring.hosted())
      events.push_back(receive(ring, ring.in_edges(v)[0], x[v], nonblocking));
    barrier(threads);
    for (const Vertex v : ring.hosted()) spread(ring, v) = part(v, 1, 1);
    for (const Vertex v : star.hosted()) spread(star, v) = part(v, 1, 1);
    barrier(threads);
    for (Event& event : events) event.wait();
    Matrix out;
    for (int i = 1; i < count && star.hosts(0); ++i) receive_any(star, 0, out);
    EXPECT(cal.takes - before <= 4 * count);
  });
  report();
}

BOOST_AUTO_TEST_SUITE_END()
