#include "peers.hpp"

#include <cstdlib>
#include <mutex>
#include <set>

#ifdef WEFT_TEST_METIS
#include <tensor/metis.hpp>
#endif
#ifdef WEFT_TEST_MPI
#include <tensor/mpi.hpp>
#endif

namespace peers {
namespace {

std::mutex failures_mutex;
std::set<std::string> failures;
thread_local std::string situation;

#ifdef WEFT_TEST_MPI
/// Starts and ends MPI around the suite.
struct World {
  World() {
    if (is_on_mpi()) all.emplace(cal::MpiOptions{.shared_window = false});
  }
  std::optional<cal::Mpi> all;
};
BOOST_TEST_GLOBAL_FIXTURE(World);

void on_mpi(const Body& body) {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::pair<const char*, cal::MpiOptions> setups[] = {
      {"window", {}},
      {"messages in pieces", {.shared_window = false, .max_message_bytes = 1000}},
      {"two nodes", {.ranks_per_node = (ranks + 1) / 2}}};
  for (const auto& [name, options] : setups) {
    cal::Mpi cal(options);
    situation = detail::message(name, ", rank ", cal.rank());
    body(cal);
  }
}
#endif

std::vector<Mapping> every_mapping(int peers) {
  return {mapping::blocks(), mapping::round_robin(), mapping::random(7),
#ifdef WEFT_TEST_METIS
          mapping::metis(),
#endif
          [peers](Vertex v) { return peers - 1 - v / 3 % std::max(1, peers - 1); }};
}

}  // namespace

bool is_on_mpi() { return std::getenv("WEFT_TEST_ON_MPI") != nullptr; }

void expect(bool holds, const char* text, const char* file, int line) {
  if (holds) return;
  const std::lock_guard lock(failures_mutex);
  if (failures.size() < 8)
    failures.insert(detail::message(file, ":", line, ": ", text, " [", situation, "]"));
}

void report() {
  std::string text;
  for (const std::string& failure : std::exchange(failures, {})) text += "\n" + failure;
  BOOST_CHECK_MESSAGE(text.empty(), text);
}

void in_every_job(const Body& body) {
#ifdef WEFT_TEST_MPI
  if (is_on_mpi()) return on_mpi(body), report();
#endif
  for (const int peers : {1, 2, 3, 8, 64}) {
    cal::run_threads(peers, [&](Cal& cal) {
      situation = detail::message("thread ", cal.rank(), " of ", peers);
      body(cal);
    });
  }
  report();
}

void in_failing_jobs(const std::string& cause, const Body& body) {
#ifdef WEFT_TEST_MPI
  for (int window = 0; window < 2 && is_on_mpi(); ++window) {
    const std::string thrown = thrown_by([&] {
      cal::Mpi cal({.shared_window = window == 1});
      body(cal);
    });
    EXPECT(thrown == cause || thrown == "nothing" || thrown.starts_with("CommError: peer "));
  }
#endif
  for (int peers = 2; peers < 5 && !is_on_mpi(); ++peers)
    EXPECT(thrown_by([&] { cal::run_threads(peers, body); }) == cause);
  report();
}

void in_every_cage(const Graph& graph, const std::function<void(Cage&)>& body) {
  in_every_job([&](Cal& cal) {
    const std::string job = situation;
    int number = 0;
    for (const Mapping& mapping : every_mapping(cal.size())) {
      Cage cage(cal, graph, mapping);
      for (const Index chunk : {Cal::default_chunk_bytes, Index{64}}) {
        // Many peers send a great many tiny chunks, so they do that under one mapping only.
        if (chunk == 64 && cal.size() > 8 && number != 1) continue;
        situation = detail::message(job, ", mapping ", number, ", chunks of ", chunk);
        cal.set_chunk_bytes(chunk);
        body(cage);
      }
      ++number;
    }
  });
}

Matrix part(int id, Index rows, Index columns) {
  Matrix values = empty<double>({rows, columns});
  for (Index i = 0; i < values.size(); ++i) {
    const Index seed = (id + 1) * Index{7919} + i * 104729;
    values.data()[i] =
        std::ldexp(static_cast<double>(seed % 2001 - 1000) / 3, static_cast<int>(seed % 31));
  }
  return values;
}

Matrix tree_fold(int count, const std::function<Matrix(int)>& parts,
                 const std::function<double(double, double)>& merge) {
  std::vector<Matrix> level;
  for (int id = 0; id < count; ++id) level.push_back(parts(id));
  for (int gap = 1; gap < count; gap *= 2) {
    for (int id = 0; id + gap < count; id += 2 * gap) {
      double* left = level[id].data();
      std::transform(left, left + level[id].size(), level[id + gap].data(), left, merge);
    }
  }
  return level[0];
}

Matrix joined(int axis, int count, const std::function<Matrix(int)>& parts) {
  Shape<2> shape = parts(0).shape();
  for (int id = 1; id < count; ++id) shape[axis] += parts(id).shape()[axis];
  Matrix whole = empty<double>(shape);
  Index offset[2] = {0, 0};
  for (int id = 0; id < count; ++id) {
    const Matrix piece = parts(id);
    for (Index row = 0; row < piece.shape()[0]; ++row) {
      std::copy_n(piece.data() + row * piece.shape()[1], piece.shape()[1],
                  whole.data() + (offset[0] + row) * shape[1] + offset[1]);
    }
    offset[axis] += piece.shape()[axis];
  }
  return whole;
}

Sharded<double, 2> shard(const Cage& cage, const std::function<Matrix(int)>& parts) {
  Sharded<double, 2> sharded(cage);
  for (const Vertex v : cage.hosted()) sharded[v] = parts(v);
  return sharded;
}

bool same_bits(const Matrix& a, const Matrix& b) {
  return a.shape() == b.shape() &&
         (a.size() == 0 || std::memcmp(a.data(), b.data(), a.size() * sizeof(double)) == 0);
}

std::string thrown_by(const std::function<void()>& action) {
  try {
    action();
  } catch (const ShapeError& error) {
    return std::string("ShapeError: ") + error.what();
  } catch (const IndexError& error) {
    return std::string("IndexError: ") + error.what();
  } catch (const IoError& error) {
    return std::string("IoError: ") + error.what();
  } catch (const CommError& error) {
    return std::string("CommError: ") + error.what();
  } catch (const Error& error) {
    return std::string("Error: ") + error.what();
  }
  return "nothing";
}

}  // namespace peers
