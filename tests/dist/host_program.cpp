// Weft inside an MPI program that is not its own. host_program.py runs each scenario.
#include <sys/resource.h>
#include <tensor/mpi.hpp>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using namespace weft;

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// The program's own messages, on the tags that Weft uses, stay in flight across Weft's work.
void guest() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  const int inner = 1 - rank / 2;
  const std::vector<int> sent(1 << 18, rank);
  std::vector<int> got(sent.size());
  int late = -1;
  MPI_Request requests[2];
  MPI_Isend(sent.data(), 1 << 18, MPI_INT, 1 - inner, 0, half, &requests[0]);
  // This may need the other rank to move MPI on while it waits inside Weft.
  const auto take = [&] {
    MPI_Recv(got.data(), 1 << 18, MPI_INT, 1 - inner, 0, half, MPI_STATUS_IGNORE);
  };
  for (int round = 0; round < 2; ++round) {
    cal::Mpi cal(half);
    require(cal.size() == 2 && cal.rank() == inner, "not the given communicator");
    if (round == inner) take();
    if (round == 1) MPI_Irecv(&late, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &requests[1]);
    int total = 0;
    all_reduce(cal, total, op::sum) = rank;
    require(total == 2 + 2 * (rank % 2), "wrong sum");
  }
  MPI_Send(&rank, 1, MPI_INT, 1 - inner, 1, half);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  require(got.back() == (rank ^ 2) && late == (rank ^ 2), "lost one of the program's messages");
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 3 - rank % 2, 9, &both);
  try {
    const cal::Mpi cal(both);
    require(false, "took an intercommunicator");
  } catch (const CommError& error) {
    require(std::string_view(error.what()).ends_with("merge them first"), error.what());
  }
  MPI_Comm_free(&both);
  MPI_Comm_free(&half);
}

/// A limit on the size of files stands in for a small /dev/shm, on each rank in turn.
void no_room() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  for (int starved = 0; starved < 2; ++starved) {
    limit.rlim_cur = rank == starved ? 1 << 20 : limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
    cal::Mpi cal;
    Tensor<double, 1> total;
    all_reduce(cal, total, op::sum) = ones({100'000});
    require(total(-1) == 2, "wrong sum");
  }
}

/// The sender calls no MPI until the receiver has tested, which each tells the other by a file.
void idle_sender() {
  cal::Mpi cal;
  const Cage cage(cal, pattern::chain(2));
  const auto signal = [](const char* name) { std::ofstream{name}; };
  const auto await = [](const char* name) {
    while (!std::filesystem::remove(name)) std::this_thread::yield();
  };
  if (cal.rank() == 0) {
    spread(cage, 0) = ones({1 << 20});
    signal("sent");
    await("tested");
    return;
  }
  Tensor<double, 1> out;
  await("sent");
  Event event = receive(cage, cage.edge(0, 1), out, nonblocking);
  for (int i = 0; i < 100; ++i) event.test();
  signal("tested");
  event.wait();
  require(out(-1) == 1, "wrong message");
}

void leave(std::string_view how) {
  cal::Mpi cal;
  if (cal.rank() == 1 && how == "return") return;
  if (cal.rank() == 1) throw std::runtime_error("rank 1 gave up");
  if (how == "busy") std::this_thread::sleep_for(std::chrono::minutes(5));
  barrier(cal);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view scenario = argc > 1 ? argv[1] : "";
  const bool owns_mpi =
      scenario == "guest" || scenario == "throw_as_guest" || scenario == "no_room";
  if (owns_mpi) MPI_Init(&argc, &argv);
  int status = 0;
  try {
    scenario == "guest"         ? guest()
    : scenario == "no_room"     ? no_room()
    : scenario == "idle_sender" ? idle_sender()
                                : leave(scenario);
  } catch (const std::exception& error) {
    // The rank with the cause may be the slower to report it.
    if (dynamic_cast<const CommError*>(&error) == nullptr) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  }
  if (owns_mpi) MPI_Finalize();
  return status;
}
