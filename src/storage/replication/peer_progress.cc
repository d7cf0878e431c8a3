#include "storage/replication/peer_progress.h"

#include <algorithm>
#include <memory>
#include <string>

#include "common/base/status.h"

namespace widetable::internal {
namespace {

// Whether `last`, a member's last entry, was made under the present roster.
//
// A member passes on the entries of a former member, which it took until it heard of the removal.
// It sends those before any later entry of its own. So if this is true, it has no more of them.
absl::StatusOr<bool> IsOfPresentVersion(const Journal& journal, EntryId last) {
  GroupVersion version{};
  WT_RETURN_IF_ERROR(journal.ForEachEntry({{last.origin, last.time - kTick}},
                                          [&version](const JournalEntry& entry) {
                                            version = entry.head().version;
                                            return false;
                                          }));
  return version == journal.membership().roster.version;
}

// With several primaries: a time such that no earlier entry can still arrive, and so none of those
// will have to be repeated. A member's entries come in order, so its last one bounds its own.
absl::StatusOr<Timestamp> StableTime(const Journal& journal, const Positions& positions) {
  const Roster& roster = journal.membership().roster;
  Timestamp stable = kLastTime;
  for (const Member& member : roster.members) {
    if (!roster.several_primaries) break;
    const EntryId last = {PositionOf(positions, member.origin), member.origin};
    if (last.time == kFirstTime) return kFirstTime;
    WT_ASSIGN_OR_RETURN(const bool present, IsOfPresentVersion(journal, last));
    stable = std::min(stable, present ? last.time : kFirstTime);
  }
  return stable;
}

}  // namespace

absl::StatusOr<const Member*> FindUnheard(const Journal& journal) {
  const Membership& own = journal.membership();
  if (!own.roster.several_primaries) return nullptr;
  WT_ASSIGN_OR_RETURN(const Positions positions, journal.ReadPositions());
  for (const Member& member : own.roster.members) {
    const EntryId last = {PositionOf(positions, member.origin), member.origin};
    // One without entries is still being seeded.
    if (member.origin == own.self.origin || last.time == kFirstTime) continue;
    WT_ASSIGN_OR_RETURN(const bool present, IsOfPresentVersion(journal, last));
    if (!present) return &member;
  }
  return nullptr;
}

void PeerProgress::NoteAcknowledged(Origin member, const Positions& positions) {
  const MutexLock lock(mutex_);
  Advance(acknowledged_[member], positions);
  silent_seconds_[member] = 0;
}

void PeerProgress::NoteSecond() {
  const MutexLock lock(mutex_);
  for (auto& [member, seconds] : silent_seconds_) ++seconds;
  std::erase_if(silent_seconds_, [](const auto& silent) { return silent.second > 3; });
}

bool PeerProgress::IsAlive(Origin member) const {
  const MutexLock lock(mutex_);
  return silent_seconds_.contains(member);
}

void PeerProgress::NoteFloor(const Positions& floor) {
  const MutexLock lock(mutex_);
  Advance(floor_, floor);
}

Positions PeerProgress::floor() const {
  const MutexLock lock(mutex_);
  return floor_;
}

void PeerProgress::Forget() {
  const MutexLock lock(mutex_);
  acknowledged_.clear();
  floor_.clear();
}

Positions PeerProgress::Acknowledged(Origin member) const {
  const MutexLock lock(mutex_);
  Positions positions = floor_;
  if (const auto found = acknowledged_.find(member); found != acknowledged_.end())
    Advance(positions, found->second);
  return positions;
}

absl::Status PeerProgress::Trim(const SharedParts& parts, const Journal& journal) {
  const Membership& membership = journal.membership();
  WT_ASSIGN_OR_RETURN(const Positions positions, journal.ReadPositions());
  if (membership.leads()) {
    Positions common = positions;
    for (const Member& member : membership.roster.members) {
      if (member.origin == membership.self.origin) continue;
      const Positions theirs = Acknowledged(member.origin);
      for (auto& [origin, time] : common) time = std::min(time, PositionOf(theirs, origin));
    }
    // The leader's own copy of another's entries counts only once it is durable.
    if (membership.roster.several_primaries && common != floor())
      WT_RETURN_IF_ERROR(SyncCommits(parts));
    NoteFloor(common);
  }

  WT_ASSIGN_OR_RETURN(const Timestamp stable, StableTime(journal, positions));
  Positions cuts;
  for (const auto& [origin, time] : floor()) {
    WT_ASSIGN_OR_RETURN(const Timestamp kept, journal.FirstKept(origin));
    if (std::min(time, stable) <= kept) continue;
    WT_ASSIGN_OR_RETURN(const Timestamp cut, journal.LastUpTo({std::min(time, stable), origin}));
    if (cut > kept) cuts[origin] = cut;
  }
  if (cuts.empty()) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(Committer* const committer, CommitterOf(parts));
  const auto builder = std::make_unique<BatchBuilder>();
  return committer->Commit(*builder, {}, [&] {
    for (const auto& [origin, cut] : cuts) {
      builder->batch().DropRows(
          builder->view().journal->definition,
          {JournalKey({kFirstTime + kTick, origin}), JournalKey({cut, origin})});
      std::string note;
      AppendTime(note, cut);
      WriteNote(*builder, {kFirstTime, origin}, note);
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::optional<Timestamp>> PeerProgress::OldestMissing(const Journal& journal,
                                                                     Origin member) const {
  WT_ASSIGN_OR_RETURN(Positions starts, journal.StartsFor(Acknowledged(member)));
  starts.erase(member);
  std::optional<Timestamp> oldest;
  for (auto& [origin, start] : starts) {
    WT_ASSIGN_OR_RETURN(const Timestamp kept, journal.FirstKept(origin));
    start = std::max(start, kept);
  }
  WT_RETURN_IF_ERROR(journal.ForEachEntry(starts, [&oldest](const JournalEntry& entry) {
    oldest = entry.id.time;
    return false;
  }));
  return oldest;
}

absl::StatusOr<const Member*> PeerProgress::FindLaggard(const Journal& journal,
                                                        uint64_t bytes) const {
  // The files may still hold entries that have been trimmed, so this is only the cheap first test.
  if (journal.DiskBytes() <= bytes) return nullptr;
  const Membership& membership = journal.membership();
  WT_ASSIGN_OR_RETURN(const Positions positions, journal.ReadPositions());
  for (const Member& member : membership.roster.members) {
    if (member.origin == membership.self.origin) continue;
    Positions released = Acknowledged(member.origin);
    if (membership.roster.several_primaries) {
      for (auto& [origin, time] : released)
        time = std::min(time, PositionOf(positions, member.origin));
    }
    WT_ASSIGN_OR_RETURN(const Positions starts, journal.StartsFor(released));
    uint64_t kept = 0;
    WT_RETURN_IF_ERROR(journal.ForEachEntry(starts, [&](const JournalEntry& entry) {
      kept += entry.bytes.size();
      return kept <= bytes;
    }));
    if (kept > bytes) return &member;
  }
  return nullptr;
}

}  // namespace widetable::internal
