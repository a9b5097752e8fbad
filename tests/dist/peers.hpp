#pragma once

#include <boost/test/unit_test.hpp>
#include <tensor/dist.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

/// A check that any peer may make. Boost.Test's own are not safe on several threads.
#define EXPECT(...) \
  ::peers::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

namespace peers {

using namespace weft;
using Matrix = Tensor<double, 2>;
using Body = std::function<void(Cal&)>;

void expect(bool holds, const char* text, const char* file, int line);

/// Fails the test case if an `EXPECT` has failed.
void report();

/// Runs `body` as each peer of every job under test: 1, 2, 3, 8 and 64 threads, or the ranks that
/// `mpirun` started, under several options.
void in_every_job(const Body& body);

/// Runs `body` on cages of `graph` under every mapping, with large chunks and with tiny ones.
void in_every_cage(const Graph& graph, const std::function<void(Cage&)>& body);

/// Runs `body` as each peer of small jobs that an exception may end. `cause` is what ends them.
void in_failing_jobs(const std::string& cause, const Body& body);

bool is_on_mpi();

/// A part that any peer can work out. Magnitudes vary widely, so the order of a sum shows.
Matrix part(int id, Index rows, Index columns);

/// `merge` over `parts(0)` to `parts(count - 1)` in the documented order, by plain loops.
Matrix tree_fold(int count, const std::function<Matrix(int)>& parts,
                 const std::function<double(double, double)>& merge);

/// The parts side by side along `axis`, by plain loops.
Matrix joined(int axis, int count, const std::function<Matrix(int)>& parts);

Sharded<double, 2> shard(const Cage& cage, const std::function<Matrix(int)>& parts);

bool same_bits(const Matrix& a, const Matrix& b);

/// The class and text of what `action` throws, as in "ShapeError: ...", or "nothing".
std::string thrown_by(const std::function<void()>& action);

inline bool throws(const std::string& start, const std::function<void()>& action) {
  const std::string thrown = thrown_by(action);
  expect(thrown.starts_with(start), ("wanted " + start + ", got " + thrown).c_str(), "", 0);
  return thrown.starts_with(start);
}

}  // namespace peers
