// Weft's collectives beside plain MPI. Run it under a launcher, or through
// scripts/bench_collectives. The ranks must agree on every repetition, so this keeps its own time.
#include <tensor/mpi.hpp>
#include <tensor/nn.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <functional>
#include <string_view>
#include <vector>

namespace {

using namespace weft;
using Vector = Tensor<float, 1>;
using Matrix = Tensor<float, 2>;
using Work = std::function<void()>;

constexpr Index sizes[] = {8, 32 << 10, 128 << 10, 1 << 20, 16 << 20};

/// The slowest rank's seconds for one call.
double time_of(const Work& work, int calls) {
  work();
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int call = 0; call < calls; ++call) work();
  double seconds = (MPI_Wtime() - start) / calls;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

/// Checks that the two agree, times them in turns, prints the medians and returns their ratio.
template <class T>
double compare(const Cal& cal, const char* name, Index size, const Work& ours, const Work& theirs,
               const T& our_result, const T& their_result) {
  ours();
  theirs();
  if (cal.rank() == 0 && (our_result.size() != their_result.size() ||
                          !std::equal(our_result.data(), our_result.data() + our_result.size(),
                                      their_result.data()))) {
    throw Error(std::string(name) + ": the results differ");
  }
  const int calls = static_cast<int>(std::ceil(0.004 / time_of(theirs, 2)));
  const int turns = calls > 1 ? 11 : 5;
  std::vector<double> times[2];
  for (int turn = 0; turn < 2 * turns; ++turn)
    times[turn % 2].push_back(time_of(turn % 2 == 0 ? ours : theirs, calls));
  for (auto& list : times) std::sort(list.begin(), list.end());
  const double weft_time = times[0][turns / 2];
  const double mpi_time = times[1][turns / 2];
  if (cal.rank() == 0) {
    std::printf("%-44s %9lld %11.2f %11.2f %7.2f\n", name, static_cast<long long>(size),
                weft_time * 1e6, mpi_time * 1e6, mpi_time / weft_time);
  }
  return mpi_time / weft_time;
}

/// Small whole numbers, whose sums are exact in any order.
Vector numbers(Index size, int seed) {
  Vector values = empty<float>({size});
  for (Index i = 0; i < size; ++i) values.data()[i] = static_cast<float>((i + seed) % 13);
  return values;
}

void sum_in_place(Vector& out) {
  MPI_Allreduce(MPI_IN_PLACE, out.data(), static_cast<int>(out.size()), MPI_FLOAT, MPI_SUM,
                MPI_COMM_WORLD);
}

void fused_all_reduce(Cal& cal, const char* name) {
  double logs = 0;
  for (const Index size : sizes) {
    const Vector a = numbers(size, cal.rank());
    const Vector b = numbers(size, 5);
    Vector ours = empty<float>({size});
    Vector theirs = empty<float>({size});
    const auto by_hand = [&] {
      float* __restrict out = theirs.data();
      const float* x = a.data();
      const float* y = b.data();
      for (Index i = 0; i < size; ++i) out[i] = x[i] * y[i] + 1;
      sum_in_place(theirs);
    };
    logs += std::log(compare(
        cal, name, size, [&] { all_reduce(cal, ours, op::sum) = a * b + 1; }, by_hand, ours,
        theirs));
  }
  if (cal.rank() == 0)
    std::printf("%-78s %7.2f\n", "  geometric mean", std::exp(logs / std::size(sizes)));
}

/// 16 vertices on each rank, against a local sum and one `MPI_Allreduce`.
template <class... Options>
void many_vertices(Cal& cal, const char* name, const Mapping& mapping, Options... options) {
  const Cage cage(cal, pattern::edgeless(16 * cal.size()), mapping);
  for (const Index size : {8, 32 << 10, 1 << 20}) {
    Sharded<float, 1> x(cage);
    for (const Vertex v : cage.hosted()) x[v] = numbers(size, v);
    Vector ours;
    Vector theirs = empty<float>({size});
    const auto by_hand = [&] {
      float* __restrict out = theirs.data();
      std::fill_n(out, size, 0);
      for (const Vertex v : cage.hosted())
        std::transform(out, out + size, x[v].data(), out, std::plus<>());
      sum_in_place(theirs);
    };
    compare(
        cal, name, size, [&] { all_reduce(cage, ours, op::sum, options...) = x; }, by_hand, ours,
        theirs);
  }
}

/// Four vertices on each rank, against packing, `MPI_Gatherv` and putting the parts in order.
template <int Axis>
void gathering(Cal& cal, const char* name) {
  const int vertices = 4 * cal.size();
  const Cage cage(cal, pattern::edgeless(vertices), mapping::round_robin());
  for (const Index side : {2, 64, 128, 182, 1024}) {
    const Index size = side * side;
    Sharded<float, 2> x(cage);
    for (const Vertex v : cage.hosted()) x[v] = view(numbers(size, v).data(), {side, side});
    const std::vector<int> counts(cal.size(), static_cast<int>(4 * size));
    std::vector<int> starts;
    for (int rank = 0; rank < cal.size(); ++rank) starts.push_back(rank * counts[0]);
    Vector packed = empty<float>({vertices * size});
    Matrix ours;
    Matrix theirs = empty<float>({vertices * side, side});
    const auto by_hand = [&] {
      for (const Vertex v : cage.hosted())
        std::copy_n(x[v].data(), size, packed.data() + v / cal.size() * size);
      MPI_Gatherv(cal.rank() == 0 ? MPI_IN_PLACE : packed.data(), counts[0], MPI_FLOAT,
                  packed.data(), counts.data(), starts.data(), MPI_FLOAT, 0, MPI_COMM_WORLD);
      for (Vertex v = 0; v < vertices && cal.rank() == 0; ++v) {
        const float* part = packed.data() + starts[v % cal.size()] + v / cal.size() * size;
        if (Axis == 0) std::copy_n(part, size, theirs.data() + v * size);
        for (Index row = 0; row < side && Axis == 1; ++row) {
          std::copy_n(part + row * side, side, theirs.data() + (row * vertices + v) * side);
        }
      }
    };
    compare(
        cal, name, size, [&] { gather<Axis>(cage, 0, ours) = x; }, by_hand, ours, theirs);
  }
}

void exchanging(Cal& cal) {
  for (const Index size : {8, 30'000, 1'000'000}) {
    const Vector x = numbers(size * cal.size(), cal.rank());
    Vector ours;
    Vector theirs = empty<float>(x.shape());
    const auto by_hand = [&] {
      MPI_Alltoall(x.data(), static_cast<int>(size), MPI_FLOAT, theirs.data(),
                   static_cast<int>(size), MPI_FLOAT, MPI_COMM_WORLD);
    };
    compare(
        cal, "all_to_all", size, [&] { all_to_all(cal, ours) = x; }, by_hand, ours, theirs);
  }
}

/// An operand with row stages and a `cache`, against assigning it and then reducing that. Their
/// maximum is the same in any order.
void staged_all_reduce(Cal& cal) {
  for (const Index rows : {3, 300, 10'000}) {
    const Matrix x = view(numbers(rows * 1000, cal.rank()).data(), {rows, 1000});
    Matrix ours, theirs;
    const auto by_hand = [&] {
      theirs = softmax(x);
      MPI_Allreduce(MPI_IN_PLACE, theirs.data(), static_cast<int>(x.size()), MPI_FLOAT, MPI_MAX,
                    MPI_COMM_WORLD);
    };
    compare(
        cal, "all_reduce of a softmax", x.size(),
        [&] { all_reduce(cal, ours, op::max) = softmax(x); }, by_hand, ours, theirs);
  }
}

/// Sinks over two vertices on each rank, on the whole team against one thread.
void teams(Cal& cal) {
  const Cage cage(cal, pattern::edgeless(2 * cal.size()), mapping::blocks());
  const int team = detail::dist::team_size();
  for (const Index rows : {256, 1024, 16384}) {
    const Matrix a = view(numbers(rows * 1024, 0).data(), {rows, 1024}), b = a + 1;
    Matrix ours, theirs;
    const auto add_row = [&](const char* name, const auto& sink) {
      const auto on = [&](int threads, Matrix& out) {
        detail::dist::set_team_size(threads);
        sink(out);
      };
      compare(
          cal, name, a.size(), [&] { on(team, ours); }, [&] { on(1, theirs); }, ours, theirs);
    };
    const auto add_rows = [&](const std::string& name, const auto& formula) {
      const auto parts = per_vertex([&](Vertex) { return formula; });
      add_row(("team: all_reduce of " + name).c_str(),
              [&](Matrix& out) { all_reduce(cage, out, op::sum) = parts; });
      add_row(("team: gather of " + name).c_str(),
              [&](Matrix& out) { gather<0>(cage, 0, out) = parts; });
    };
    add_rows("a * b + 1", a * b + 1);
    add_rows("exp(a) * log(b)", exp(a) * log(b));
    add_rows("a - mean of rows", a - mean(a, 1, keepdims));
  }
}

}  // namespace

/// The first argument picks a group of rows: fused, messages, vertices, gather, all_to_all or
/// teams. The last has one thread in the place of MPI. The second argument sets the bytes in a
/// chunk, for the rows without the window.
int main(int argc, char** argv) {
  const auto wanted = [&](std::string_view group) { return argc < 2 || group == argv[1]; };
  cal::Mpi cal;
  cal::Mpi messages({.shared_window = false});
  if (cal.rank() == 0) {
    std::printf("%d ranks %46s %11s %11s %7s\n", cal.size(), "floats", "Weft, us", "MPI, us",
                "ratio");
  }
  if (wanted("fused")) {
    fused_all_reduce(cal, "all_reduce of a * b + 1");
    staged_all_reduce(cal);
  }
  if (wanted("all_to_all")) exchanging(cal);
  if (argc > 2) messages.set_chunk_bytes(std::stoll(argv[2]));
  if (wanted("messages")) {
    fused_all_reduce(messages, "the same without the shared window");
    gathering<0>(messages, "gather<0> without the shared window");
  }
  if (wanted("vertices")) {
    many_vertices(cal, "16 vertices a rank, blocks", mapping::blocks());
    many_vertices(cal, "16 vertices a rank, round robin", mapping::round_robin());
    many_vertices(cal, "16 vertices a rank, round robin, unordered", mapping::round_robin(),
                  unordered);
  }
  if (wanted("teams") && detail::dist::team_size() > 1) teams(cal);
  if (wanted("gather")) {
    gathering<0>(cal, "gather<0>, 4 vertices a rank, round robin");
    gathering<1>(cal, "gather<1>, 4 vertices a rank, round robin");
  }
}
