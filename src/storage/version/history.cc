#include "storage/version/history.h"

#include <algorithm>
#include <random>

namespace widetable::internal {

BranchId History::BranchOf(Sequence commit) const {
  const auto after = std::ranges::upper_bound(starts_, commit, {}, &Start::first);
  return after == starts_.begin() ? BranchId{} : std::prev(after)->branch;
}

bool History::Contains(BranchId branch, Sequence commit) const {
  return commit >= starts_.front().first && BranchOf(commit) == branch;
}

std::optional<Timestamp> History::BranchedAfter(Sequence commit) const {
  const auto found = std::ranges::find(starts_, After(commit), &Start::first);
  return found != starts_.end() ? std::optional(found->time) : std::nullopt;
}

Timestamp History::EarliestAfter(Sequence commit) const {
  Timestamp earliest = kLastTime;
  for (const Start& start : starts_) {
    if (start.first > commit) earliest = std::min(earliest, start.time);
  }
  return earliest;
}

void History::Branch(Sequence first, Timestamp now) {
  std::random_device random;
  const BranchId id{uint64_t{random()} << 32 | random() | 1};
  std::erase_if(starts_, [first](const Start& start) { return start.first >= first; });
  starts_.push_back({id, first, now});
}

void History::ForgetBefore(Timestamp time) {
  // A branch may start long before its first commit, so the one before it is known to have ended
  // only when a third has started.
  auto kept = starts_.begin();
  while (starts_.end() - kept > 2 && std::next(kept, 2)->time < time) ++kept;
  starts_.erase(starts_.begin(), kept);
}

void History::AppendTo(std::string& out) const {
  for (const Start& start : starts_) {
    AppendFixed(out, start.branch);
    AppendVarint(out, Number(start.first));
    AppendTime(out, start.time);
  }
}

History History::Read(ByteReader& in) {
  History history;
  history.starts_.clear();
  do {
    const Start start{in.Fixed<BranchId>(), Sequence{in.Varint()}, ReadTime(in)};
    if (!history.starts_.empty() && start.first <= history.starts_.back().first) in.Fail();
    history.starts_.push_back(start);
  } while (!in.empty());
  return history;
}

}  // namespace widetable::internal
