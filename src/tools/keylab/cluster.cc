#include "tools/keylab/cluster.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace widetable::internal {
namespace {

// The node of each tablet: from the busiest down, each goes to the node that has least to do.
// Of equally busy tablets, the first goes first.
std::vector<std::size_t> Balance(std::span<const std::uint64_t> tablet_loads, std::size_t nodes) {
  std::vector<std::size_t> order(tablet_loads.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(),
                    [&](std::size_t i) { return std::pair(tablet_loads[i], ~i); });

  std::vector<std::uint64_t> node_loads(nodes);
  std::vector<std::size_t> node_of(tablet_loads.size());
  for (const std::size_t tablet : order) {
    const auto idlest = std::ranges::min_element(node_loads);
    *idlest += tablet_loads[tablet];
    node_of[tablet] = idlest - node_loads.begin();
  }
  return node_of;
}

}  // namespace

void Cluster::Run(std::span<const std::size_t> writes,
                  std::span<const std::uint64_t> tablet_loads) {
  const std::vector<std::size_t> node_of = Balance(tablet_loads, free_at_.size());
  for (const std::size_t tablet : writes) {
    if (in_flight_.size() == kWritesInFlightPerNode * free_at_.size()) {
      now_ = in_flight_.top();
      in_flight_.pop();
    }
    Tick& free_at = free_at_[node_of[tablet]];
    free_at = std::max(free_at, now_) + 1;
    in_flight_.push(free_at);
  }
  writes_ += writes.size();
}

double Cluster::Speedup() const {
  return static_cast<double>(writes_) / static_cast<double>(std::ranges::max(free_at_));
}

}  // namespace widetable::internal
