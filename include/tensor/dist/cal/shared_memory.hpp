#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <tensor/dist/cal/mpi_messages.hpp>

#include <cstdlib>
#include <memory>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

struct Unmap {
  std::size_t bytes;
  void operator()(std::byte* memory) const { munmap(memory, bytes); }
};
using SharedMemory = std::unique_ptr<std::byte, Unmap>;

/// Collective. One run of memory with a `share` for each rank of `node`, or null on all of them if
/// there is no room. `MPI_Win_allocate_shared` may instead fail on one rank while the others hang,
/// or give pages that raise SIGBUS when they are first touched.
inline SharedMemory share_memory(MPI_Comm node, int rank, int size, std::size_t share) {
  const std::size_t bytes = share * size;
  char path[] = "/dev/shm/weft-XXXXXX";
  int file = rank == 0 ? mkstemp(path) : -1;
  // Most of the room is left to MPI, whose own segments there grow as they are used.
  struct statvfs room {};
  const bool fits =
      rank != 0 || (fstatvfs(file, &room) == 0 && room.f_bavail * room.f_frsize / 4 >= bytes);
  check_mpi(MPI_Bcast(path, sizeof path, MPI_CHAR, 0, node), "MPI_Bcast");
  if (rank != 0) file = open(path, O_RDWR | O_NOFOLLOW);
  const auto on_all = [&](int works) {
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &works, 1, MPI_INT, MPI_MIN, node), "MPI_Allreduce");
    return works != 0;
  };
  const bool opened = on_all(fits && file >= 0);
  if (rank == 0 && file >= 0) unlink(path);
  // Writing a share reserves its pages, and puts them on the NUMA node of its rank.
  const std::vector<std::byte> zeros(opened ? share : 0);
  const bool reserved =
      opened && pwrite(file, zeros.data(), share, rank * share) == std::ssize(zeros);
  void* memory =
      reserved ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  if (file >= 0) close(file);
  SharedMemory mapped(memory == MAP_FAILED ? nullptr : static_cast<std::byte*>(memory), {bytes});
  if (!on_all(mapped != nullptr)) mapped.reset();
  return mapped;
}

}  // namespace weft::inline WEFT_TARGET::detail::dist
