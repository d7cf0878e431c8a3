#include "storage/replication/shipper.h"

#include <optional>

#include "common/base/status.h"

namespace widetable::internal {
namespace {

// Leaves the answer's kind alone if the two clusters' histories do not fit together.
absl::Status CollectEntries(const Journal& journal, const PeerRequest& pull, PeerAnswer& answer) {
  answer.roster = journal.membership().roster;
  if (!journal.membership().active() || answer.roster.epoch() < pull.roster.epoch())
    return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(Positions starts, journal.StartsFor(pull.positions));
  // It has made more of its own since it asked.
  starts.erase(pull.sender.origin);
  for (const auto& [origin, start] : starts) {
    WT_ASSIGN_OR_RETURN(const Timestamp kept, journal.FirstKept(origin));
    if (start < kept) {
      answer.kind = PeerAnswer::Kind::kGap;
      answer.positions = {{origin, start}};
      return absl::OkStatus();
    }
    WT_ASSIGN_OR_RETURN(const Timestamp last, journal.LastUpTo({start, origin}));
    if (last != start) return absl::OkStatus();
  }
  answer.kind = PeerAnswer::Kind::kEntries;
  return journal.ForEachEntry(starts, [&](const JournalEntry& entry) {
    answer.AddEntry(entry);
    return answer.data.size() < pull.answer_bytes;
  });
}

}  // namespace

absl::StatusOr<bool> HasLostOwnEntries(const Journal& journal, const PeerRequest& pull) {
  const Origin self = journal.membership().self.origin;
  const Timestamp theirs = PositionOf(pull.positions, self);
  WT_ASSIGN_OR_RETURN(const Timestamp kept, journal.FirstKept(self));
  if (theirs <= kept) return false;
  WT_ASSIGN_OR_RETURN(const Timestamp last, journal.LastUpTo({theirs, self}));
  return last != theirs;
}

absl::Status ShipEntries(const SharedParts& parts, ChangeSignal& signal, const PeerRequest& pull,
                         std::chrono::milliseconds patience, const std::stop_token& stop,
                         PeerAnswer& answer) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  // Commits pay for waking a listener, so there is one only after a first look has found nothing.
  for (std::optional<ChangeSignal::Listener> listener;;) {
    if (listener) listener->Reset();
    TableId table{};
    {
      WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts));
      table = journal.view().journal->id();
      answer.kind = PeerAnswer::Kind::kRoster;
      WT_RETURN_IF_ERROR(CollectEntries(journal, pull, answer));
    }
    if (answer.kind != PeerAnswer::Kind::kEntries || !answer.data.empty()) break;
    if (stop.stop_requested() || std::chrono::steady_clock::now() >= deadline)
      return absl::OkStatus();
    if (listener) {
      listener->Wait(deadline, stop);
    } else {
      listener.emplace(signal, table);
    }
  }
  return answer.data.empty() ? absl::OkStatus() : SyncCommits(parts);
}

}  // namespace widetable::internal
