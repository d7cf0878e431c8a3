#ifndef WIDETABLE_TOOLS_KEYLAB_CLUSTER_H_
#define WIDETABLE_TOOLS_KEYLAB_CLUSTER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <queue>
#include <span>
#include <vector>

namespace widetable::internal {

// A simulation of nodes that serve tablets. A node does one write a tick. Clients send writes in
// their order of arrival, and have a few for each node under way at once.
//
// That bound is what exposes a hotspot that moves: totals, even of a short window, can look even
// while at each moment all writes wait for the same node.
class Cluster {
 public:
  // Enough to keep nine tenths of the nodes busy when writes fall at random.
  static constexpr std::size_t kWritesInFlightPerNode = 8;

  explicit Cluster(int nodes) : free_at_(nodes) {}

  // Runs a window, given the tablet of each write and the writes of each tablet. The tablets are
  // first dealt out to the nodes as by a balancer that foresaw that load.
  void Run(std::span<const std::size_t> writes, std::span<const std::uint64_t> tablet_loads);

  // Over one node. There must have been a write.
  double Speedup() const;

 private:
  using Tick = std::uint64_t;

  std::vector<Tick> free_at_;
  // When each write that is under way will be done.
  std::priority_queue<Tick, std::vector<Tick>, std::greater<>> in_flight_;
  Tick now_ = 0;
  std::uint64_t writes_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_KEYLAB_CLUSTER_H_
