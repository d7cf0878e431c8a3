#include "storage/replication/roster_changes.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "common/base/status.h"

namespace widetable::internal {
namespace {

// Whether all that `own` has is part of the history of `later`, which has a greater epoch.
bool CanFollow(const Roster& own, const Positions& positions, const Roster& later) {
  const size_t terms = own.terms.size();
  if (later.terms.size() == terms || later.terms[terms - 1].leader != own.leader()) return false;
  const Term& next = later.terms[terms];
  // Several primaries can still take each other's writes late, but not changes of schema.
  return own.version <= next.version &&
         (own.several_primaries || PositionOf(positions, own.leader()) <= next.cut);
}

// Returns whether there was such a member.
bool RemoveMember(Roster& roster, std::string_view name) {
  const size_t removed =
      std::erase_if(roster.members, [name](const Member& member) { return member.name == name; });
  if (roster.members.size() == 1) roster.several_primaries = false;
  return removed > 0;
}

absl::Status ChangeRoster(const SharedParts& parts, Timestamp least_time,
                          absl::FunctionRef<absl::Status(const View&, Roster&)> edit) {
  return ChangeCatalogAsReplica(parts, [&](const View& view) -> absl::StatusOr<CatalogChange> {
    Membership membership = *view.membership();
    WT_RETURN_IF_ERROR(edit(view, membership.roster));
    membership.roster.version = After(membership.roster.version);
    std::string entry = EntryHead{EntryHead::Kind::kRoster, membership.roster.version}.Encode();
    membership.roster.AppendTo(entry);
    CatalogChange change = MembershipChange(view, std::move(membership));
    change.entry = std::move(entry);
    change.least_time = least_time;
    return change;
  });
}

}  // namespace

Membership::State Judge(const Membership& own, const Positions& positions, const Roster& heard) {
  using State = Membership::State;
  if (!IsLater(heard, own.roster)) return State::kActive;
  // Either another has been promoted, or this directory is an old copy of the leader's.
  if (own.leads()) return State::kDeposed;
  if (heard.Find(own.self.origin) == nullptr) return State::kRemoved;
  return heard.epoch() == own.roster.epoch() || CanFollow(own.roster, positions, heard)
             ? State::kActive
             : State::kDeposed;
}

absl::Status Admit(const SharedParts& parts, const Member& joiner, Timestamp time) {
  return ChangeRoster(parts, SaturatingAdd(time, kTick),
                      [&joiner](const View& view, Roster& roster) -> absl::Status {
                        WT_RETURN_IF_ERROR(view.membership()->CheckLeads("clusters that join"));
                        if (joiner.name == view.membership()->self.name)
                          return FailedPrecondition(
                              "the leader is called %s too; choose another name",
                              Quote(joiner.name));
                        for (const TableState* index : view.indexes) {
                          if (joiner.standby || !index->definition.index->unique) continue;
                          return FailedPrecondition(
                              "a second primary cannot join, since two could not keep the index %s "
                              "of table %s unique; join as a standby",
                              Quote(index->definition.index->name),
                              Quote(view.Find(index->owner())->definition.name));
                        }
                        RemoveMember(roster, joiner.name);
                        roster.members.push_back(joiner);
                        roster.several_primaries |= !joiner.standby;
                        return absl::OkStatus();
                      });
}

absl::Status Expel(const SharedParts& parts, std::string_view name) {
  return ChangeRoster(parts, kFirstTime, [name](const View& view, Roster& roster) -> absl::Status {
    WT_RETURN_IF_ERROR(view.membership()->CheckLeads("removals of clusters"));
    if (name == view.membership()->self.name)
      return FailedPrecondition("cluster %s is the leader; promote another in its place",
                                Quote(name));
    return RemoveMember(roster, name) ? absl::OkStatus()
                                      : NotFound("there is no cluster %s", Quote(name));
  });
}

absl::Status TakeLead(const SharedParts& parts) {
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts));
  const Membership& membership = journal.membership();
  WT_RETURN_IF_ERROR(membership.CheckActive());
  if (membership.leads()) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(const Positions positions, journal.ReadPositions());
  return ChangeRoster(parts, parts->clock.PeekCommitTime() + kTick,
                      [&](const View& /*view*/, Roster& roster) {
                        const Timestamp cut = PositionOf(positions, roster.leader());
                        RemoveMember(roster, roster.LeaderName());
                        roster.terms.push_back({membership.self.origin, cut, roster.version});
                        for (Member& member : roster.members)
                          member.standby &= member.origin != membership.self.origin;
                        return absl::OkStatus();
                      });
}

absl::Status WriteHeartbeat(const SharedParts& parts, Timestamp least_time) {
  WT_ASSIGN_OR_RETURN(Committer* const committer, CommitterOf(parts));
  const auto builder = std::make_unique<BatchBuilder>();
  builder->set_least_time(least_time);
  return committer->Commit(*builder, {}, [&builder] {
    if (builder->view().pace() == Pace::kRising) builder->batch().AddHeartbeat();
    return absl::OkStatus();
  });
}

}  // namespace widetable::internal
