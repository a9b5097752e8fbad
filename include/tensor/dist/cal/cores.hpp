#pragma once

#include <expr/core/target.hpp>

#include <algorithm>
#include <bitset>
#include <climits>
#include <cstddef>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif
#ifdef _OPENMP
#include <omp.h>
#endif

namespace weft::inline WEFT_TARGET::detail::dist {

using CoreSet = std::bitset<1024>;

/// The cores of all of OpenMP's places. There are none unless `OMP_PROC_BIND` or `OMP_PLACES` is
/// set.
inline CoreSet cores_of_places() {
  CoreSet cores;
#ifdef _OPENMP
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) cores[id % cores.size()] = true;
  }
#endif
  return cores;
}

/// The cores that this process may run on, after any launcher's binding or container's limit.
inline CoreSet allowed_cores() {
  // With places, OpenMP has pinned this thread to the first, so its own mask would say too little.
  CoreSet cores = cores_of_places();
  if (cores.any()) return cores;
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) {
    for (std::size_t core = 0; core < cores.size(); ++core) cores[core] = CPU_ISSET(core, &mask);
    return cores;
  }
#endif
  const std::size_t count = std::max(1U, std::thread::hardware_concurrency());
  return ~cores >> (cores.size() - std::min(count, cores.size()));
}

/// How many cores' worth of time this process's cgroup and those above it allow, rounded up.
/// Version 2 keeps a quota and its period in one file, and version 1 in two.
inline int read_core_quota(const std::string& root) {
  long long cores = INT_MAX;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "0::/a/b" in version 2, "4:cpu,cpuacct:/a/b" in version 1.
    const bool unified = line.starts_with("0::");
    if (!unified && line.find("cpu,") == line.npos && line.find("cpu:") == line.npos) continue;
    const std::string top = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    std::string folder = top + line.substr(std::min(line.find('/'), line.size()));
    for (; folder.size() >= top.size(); folder.erase(folder.rfind('/'))) {
      long long quota = 0;
      long long period = 0;
      std::ifstream(folder + (unified ? "/cpu.max" : "/cpu.cfs_quota_us")) >> quota >> period;
      if (!unified) std::ifstream(folder + "/cpu.cfs_period_us") >> period;
      if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
    }
  }
  return static_cast<int>(cores);
}

/// How many of `cores` can be kept busy.
inline int usable(const CoreSet& cores) {
  static const int quota = read_core_quota("");
  return std::min(static_cast<int>(cores.count()), quota);
}

/// How many threads an OpenMP region that this thread opens would have.
inline int team_size() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 1;
#endif
}

/// This thread's number in its team.
inline int team_member() {
#ifdef _OPENMP
  return omp_get_thread_num();
#else
  return 0;
#endif
}

inline void set_team_size([[maybe_unused]] int threads) {
#ifdef _OPENMP
  omp_set_num_threads(threads);
#endif
}

/// Lets this thread and its team run on every place. OpenMP would pin each peer to the first.
inline void unpin_team() {
#if defined(_OPENMP) && defined(__linux__)
  const CoreSet cores = cores_of_places();
  if (cores.none()) return;
  cpu_set_t mask{};
  for (std::size_t core = 0; core < cores.size(); ++core) {
    if (cores[core]) CPU_SET(core, &mask);
  }
#pragma omp parallel
  sched_setaffinity(0, sizeof mask, &mask);
#endif
}

/// The team of one among `peers` who share `cores`, where `wanted` would be used alone.
inline int fair_team_size(int wanted, int cores, int peers) {
  return peers == 1 ? wanted : std::clamp(cores / peers, 1, wanted);
}

}  // namespace weft::inline WEFT_TARGET::detail::dist

namespace weft::inline WEFT_TARGET::cal {

/// How many cores this process can keep busy, given its binding and its cgroup's quota.
inline int core_count() { return detail::dist::usable(detail::dist::allowed_cores()); }

}  // namespace weft::inline WEFT_TARGET::cal
