#include "storage/commit/conflicts.h"

#include "storage/commit/commit_record.h"

namespace widetable::internal {
namespace {

bool WritesTo(std::string_view payload, const KeySet& keys) {
  bool found = false;
  ForEachWrite(
      payload, [&](TableId table, std::string_view key) { found |= keys.Contains(table, key); },
      [&](TableId table, const KeyRange& range) { found |= keys.Overlaps(table, range); });
  return found;
}

}  // namespace

void Conflicts::BreakAllLocks() {
  for (const std::shared_ptr<RangeLock>& lock : locks_) lock->End();
  locks_.clear();
}

std::shared_ptr<RangeLock> Conflicts::FindBlocker(std::string_view payload, SteadyTime age,
                                                  const RangeLock* own) {
  ForgetEndedLocks();
  for (const std::shared_ptr<RangeLock>& lock : locks_) {
    if (lock.get() != own && WritesTo(payload, lock->keys()) && lock->Blocks(age)) return lock;
  }
  return nullptr;
}

void Conflicts::Record(Sequence commit, std::string_view payload, const RangeLock* own) noexcept {
  if (history_.recording()) {
    ForEachWrite(
        payload, [&](TableId table, std::string_view key) { history_.Add(commit, table, key); },
        [&](TableId table, const KeyRange& range) { history_.Add(commit, table, range); });
  }
  for (const std::shared_ptr<RangeLock>& lock : locks_) {
    if (lock.get() != own && WritesTo(payload, lock->keys())) lock->Break();
  }
}

void Conflicts::Record(Sequence commit, TableId table, const KeyRange& range,
                       const RangeLock* own) noexcept {
  if (history_.recording()) history_.Add(commit, table, range);
  for (const std::shared_ptr<RangeLock>& lock : locks_) {
    if (lock.get() != own && lock->keys().Overlaps(table, range)) lock->Break();
  }
}

void Conflicts::Trim() {
  history_.Trim();
  ForgetEndedLocks();
}

void Conflicts::ForgetEndedLocks() {
  std::erase_if(locks_, [](const std::shared_ptr<RangeLock>& lock) { return !lock->held(); });
}

}  // namespace widetable::internal
