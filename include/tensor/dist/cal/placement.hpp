#pragma once

#include <expr/core/merge_tree.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace weft::inline WEFT_TARGET::detail::dist {

/// Folds `value` into a running hash.
constexpr std::uint64_t hash_step(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

/// The largest subtrees that lie whole on one peer, from left to right. If peer 0 hosts leaves 0 to
/// 2 and peer 1 leaves 3 to 5, they are {0, 1}, {2}, {3} and {4, 5}.
struct Forest {
  struct Tree {
    Subtree leaves;
    int host;
    int position;  // among the trees of its host
  };
  struct OwnTree {
    Subtree leaves;
    Subtree slots;  // the same leaves, by their slots on this peer
  };

  Index leaves = 0;
  std::vector<Tree> trees;
  std::vector<OwnTree> own;
  std::vector<int> trees_of_peer;
  int most_on_a_peer = 0;

  Forest() = default;
  Forest(const std::vector<int>& hosts, int peers, int rank)
      : leaves(std::ssize(hosts)), trees_of_peer(peers) {
    if (leaves > 0) grow({0, leaves}, hosts, rank);
  }

 private:
  void grow(Subtree node, const std::vector<int>& hosts, int rank) {
    const int host = hosts[node.first];
    const auto begin = hosts.begin() + node.first;
    if (!std::all_of(begin, begin + node.count, [&](int other) { return other == host; })) {
      grow(node.left(), hosts, rank);
      grow(node.right(), hosts, rank);
      return;
    }
    trees.push_back({node, host, trees_of_peer[host]++});
    most_on_a_peer = std::max(most_on_a_peer, trees_of_peer[host]);
    if (host != rank) return;
    const Index slot = own.empty() ? 0 : own.back().slots.first + own.back().slots.count;
    own.push_back({node, {slot, node.count}});
  }
};

/// Which peer holds each part of a collective, as one peer sees it. A part is a vertex of a cage,
/// or a peer. Its slot is its position among the parts of its host.
struct Placement {
  std::vector<int> hosts;
  std::vector<int> slots;
  std::vector<std::vector<int>> parts_of_peer;
  Forest by_part;
  Forest by_peer;  // a leaf for each peer that hosts anything

  Placement(std::vector<int> part_hosts, int peers, int rank)
      : hosts(std::move(part_hosts)), parts_of_peer(peers), by_part(hosts, peers, rank) {
    for (int part = 0; part < parts(); ++part) {
      std::vector<int>& fellows = parts_of_peer[hosts[part]];
      slots.push_back(static_cast<int>(fellows.size()));
      fellows.push_back(part);
    }
    std::vector<int> busy;
    for (int peer = 0; peer < peers; ++peer) {
      if (!parts_of_peer[peer].empty()) busy.push_back(peer);
    }
    by_peer = Forest(busy, peers, rank);
    for (auto& tree : by_peer.own) tree.slots.count = std::ssize(parts_of_peer[rank]);
  }

  static Placement one_part_per_peer(int peers, int rank) {
    std::vector<int> identity(peers);
    std::iota(identity.begin(), identity.end(), 0);
    return {std::move(identity), peers, rank};
  }

  int parts() const { return static_cast<int>(hosts.size()); }
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
