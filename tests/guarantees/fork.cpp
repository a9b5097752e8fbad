// A program of its own, since Weft must not have started a team before the fork.
#include <tensor/tensor.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

int main() {
  std::atomic<int> members = 0;
#ifdef _OPENMP
  omp_set_num_threads(2);
#pragma omp parallel
#endif
  ++members;
  if (fork() == 0) {
    alarm(20);
    _exit(sum(weft::ones<float>({3'000'000})).item() == 3e6 ? 0 : 1);
  }
  int status = -1;
  wait(&status);
  return status == 0 && members > 0 ? 0 : 1;
}
