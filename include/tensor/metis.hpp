#pragma once

#include <dlfcn.h>
#include <metis.h>
#include <tensor/dist/graph/mappings.hpp>

#include <csignal>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <utility>
#include <vector>

namespace weft::any_target {
inline std::mutex metis_turn;
}

namespace weft::inline WEFT_TARGET::detail::dist {

using Partitioner = decltype(&METIS_PartGraphRecursive);

/// METIS seeds and draws from the C library's `rand()`. This loads a second METIS with a C library
/// of its own, whose generator nobody else can touch. Null unless METIS is a shared library on
/// glibc.
inline Partitioner isolated_metis() {
#ifdef __GLIBC__
  const char* const name = "METIS_PartGraphRecursive";
  Dl_info linked{};
  if (dladdr(dlsym(RTLD_DEFAULT, name), &linked) == 0) return nullptr;
  if (void* library = dlmopen(LM_ID_NEWLM, linked.dli_fname, RTLD_NOW))
    return reinterpret_cast<Partitioner>(dlsym(library, name));
#endif
  return nullptr;
}

/// Partitions by recursive bisection, which keeps small graphs balanced where the k-way method can
/// leave peers empty. Puts back the generator and the two signal handlers that METIS replaces.
inline std::vector<idx_t> partition(std::vector<idx_t> starts, std::vector<idx_t> adjacent,
                                    idx_t parts) {
  const std::lock_guard lock(metis_turn);
  static const Partitioner isolated = isolated_metis();
  auto vertices = static_cast<idx_t>(starts.size() - 1);
  idx_t constraints = 1;
  idx_t cut = 0;
  std::vector<idx_t> hosts(vertices);
  const auto call = [&](auto... arguments) {
    if (isolated != nullptr) return isolated(arguments...);
    alignas(8) static char own_generator[128];
    char* const former = initstate(1, own_generator, sizeof own_generator);
    const int status = METIS_PartGraphRecursive(arguments...);
    setstate(former);
    return status;
  };
  struct sigaction on_abort {};
  struct sigaction on_terminate {};
  sigaction(SIGABRT, nullptr, &on_abort);
  sigaction(SIGTERM, nullptr, &on_terminate);
  const int status = call(&vertices, &constraints, starts.data(), adjacent.data(), nullptr, nullptr,
                          nullptr, &parts, nullptr, nullptr, nullptr, &cut, hosts.data());
  sigaction(SIGABRT, &on_abort, nullptr);
  sigaction(SIGTERM, &on_terminate, nullptr);
  if (status != METIS_OK) fail<Error>("metis: partitioning failed with status ", status);
  return hosts;
}

}  // namespace weft::inline WEFT_TARGET::detail::dist

namespace weft::inline WEFT_TARGET::mapping {

/// Partitions the graph with METIS: even loads, and few pairs of neighbours on different peers.
inline Mapping metis() {
  return [](const Graph& graph, int peers) {
    if (peers == 1 || graph.size() <= peers || graph.edges().empty()) return blocks()(graph, peers);
    if (graph.edges().size() > std::numeric_limits<idx_t>::max() / 2) {
      detail::fail<Error>("metis: ", graph.edges().size(), " edges are more than METIS can index");
    }
    std::vector<idx_t> starts{0};
    std::vector<idx_t> adjacent;
    for (Vertex v = 0; v < graph.size(); ++v) {
      for (const Vertex other : graph.neighbours(v)) {
        if (other != v) adjacent.push_back(other);
      }
      starts.push_back(static_cast<idx_t>(adjacent.size()));
    }
    const auto hosts = detail::dist::partition(std::move(starts), std::move(adjacent), peers);
    return Mapping::Hosts(hosts.begin(), hosts.end());
  };
}

}  // namespace weft::inline WEFT_TARGET::mapping
