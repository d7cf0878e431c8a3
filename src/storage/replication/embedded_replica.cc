#include "storage/replication/embedded_replica.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "storage/replication/consistency.h"
#include "storage/replication/roster_changes.h"
#include "storage/replication/seeding.h"
#include "storage/replication/shipper.h"
#include "storage/replication/unshipped.h"

namespace widetable::internal {
namespace {

absl::Status CheckSameGroup(const Roster& own, const Roster& heard) {
  if (own.group == GroupId{} || heard.group == GroupId{} || own.group == heard.group)
    return absl::OkStatus();
  return FailedPrecondition(
      "the two clusters are not copies of one database; all but the first must start from an empty "
      "directory, with --join");
}

// While the system clock shows a leap that is in doubt, a commit would take that time, and the
// peers would refuse it and all after it. Only a user's write is worth that.
bool ShouldHoldStill(const DatabaseParts& parts, const Membership& own) {
  return own.pace() == Pace::kRising &&
         parts.clock.ReadClock() - parts.clock.Peek().moment.time > kLeap;
}

}  // namespace

absl::Status EmbeddedReplica::Start(ReplicaOptions options) {
  const MutexLock lock(mutex_);
  options_ = std::move(options);
  answer_bytes_ = options_.answer_bytes;
  beats_ = 0;
  WT_RETURN_IF_ERROR(CommitterOf(parts_).status());
  const std::shared_ptr<const View> view = parts_->versions.Current();
  if (view == nullptr) return DatabaseClosed();
  const Membership* stored = view->membership();
  if (stored != nullptr && stored->self.name != options_.name)
    return FailedPrecondition("the database is cluster %s, and not %s", Quote(stored->self.name),
                              Quote(options_.name));
  if (stored == nullptr && !options_.join && !options_.standby) return Found();

  const Member self = {options_.name, Origin{NewId()}, options_.standby};
  const auto data = std::ranges::find_if(
      view->tables, [](const auto& table) { return IsPublic(table->definition.role); });
  // Such a group comes of a first start without `join`, which is easily forgotten.
  const bool unused = stored != nullptr && stored->leads() && stored->roster.terms.size() == 1 &&
                      stored->roster.members.size() == 1 && data == view->tables.end();
  if (stored == nullptr || (unused && options_.join)) {
    if (data == view->tables.end()) return Store({State::kSeeding, self});
    return FailedPrecondition("only an empty database can join, and this one has the table %s",
                              Quote((*data)->definition.name));
  }
  // A former member keeps its role, unless it is told to be a standby, as after a refusal.
  if ((stored->state == State::kRemoved && options_.join) ||
      (stored->state == State::kDeposed && self.standby && !stored->self.standby)) {
    return Store({State::kDeposed,
                  {self.name, self.origin, self.standby || stored->self.standby},
                  stored->roster,
                  stored->births});
  }
  if (stored->state == State::kRemoved) Tell(std::string(stored->CheckActive().message()));
  // It may have been refused in the other role.
  if (stored->state == State::kSeeding && stored->self.standby != self.standby &&
      stored->roster.group == GroupId{})
    return Store({State::kSeeding, self});
  return absl::OkStatus();
}

absl::Status EmbeddedReplica::Found() {
  const Member self = {options_.name, Origin{NewId()}};
  return Store({State::kActive,
                self,
                {.group = GroupId{NewId()}, .terms = {{self.origin}}, .members = {self}}});
}

absl::Status EmbeddedReplica::Store(const Membership& membership) {
  progress_.Forget();
  // A snapshot of a history that it no longer leads must not seed anyone.
  seeds_.ReleaseAll();
  return ChangeCatalogAsReplica(
      parts_, [&membership](const View& view) { return MembershipChange(view, membership); });
}

absl::Status EmbeddedReplica::StepDown(State state, const Roster& heard) {
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
  const Membership& own = journal.membership();
  if (!own.active()) return absl::OkStatus();
  Membership next = {state, own.self, IsLater(heard, own.roster) ? heard : own.roster, own.births};
  // It will ask for the role that it has, but a lone primary has been replaced.
  next.self.standby = !own.roster.several_primaries || own.is_standby();
  if (state == State::kDeposed) next.self.origin = Origin{NewId()};
  WT_RETURN_IF_ERROR(Store(next));
  if (state == State::kRemoved) {
    Tell(std::string(next.CheckActive().message()));
  } else if (next.roster.leader() == own.self.origin) {
    Tell(
        "this cluster takes no more writes, because its directory is older than what it has "
        "shipped; promote another cluster, and this one will follow it");
  } else {
    Tell(Sprintf(
        "this cluster takes no more writes, and will be seeded again by the leader, cluster %s",
        Quote(next.roster.LeaderName())));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> EmbeddedReplica::MakeRequest() {
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
  const Membership& membership = journal.membership();
  if (membership.state == State::kRemoved) return "";
  PeerRequest request{PeerRequest::Kind::kPull, membership.self, membership.roster, answer_bytes_};
  if (membership.active()) {
    WT_ASSIGN_OR_RETURN(request.positions, journal.ReadPositions());
    // With one primary, that has nothing to acknowledge, and a sync would only hold up its writers.
    if (!membership.leads() || membership.roster.several_primaries)
      WT_RETURN_IF_ERROR(SyncCommits(parts_));
    return request.Encode();
  }
  request.kind = PeerRequest::Kind::kSeed;
  request.was_member = membership.roster.group != GroupId{};
  request.time = parts_->clock.PeekCommitTime();
  if (membership.state == State::kSeeding) {
    WT_ASSIGN_OR_RETURN(request.cursor, ReadSeedCursor(journal));
  }
  const MutexLock lock(mutex_);
  if (IsLater(heard_, request.roster)) request.roster = heard_;
  return request.Encode();
}

absl::StatusOr<std::string> EmbeddedReplica::MakeProbe() {
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
  return PeerRequest{PeerRequest::Kind::kProbe, journal.membership().self,
                     journal.membership().roster}
      .Encode();
}

absl::Status EmbeddedReplica::Hear(const PeerRequest& request) {
  const auto judge = [&]() -> absl::StatusOr<State> {
    WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
    const Membership& own = journal.membership();
    WT_RETURN_IF_ERROR(CheckSameGroup(own.roster, request.roster));
    if (!own.active()) return State::kActive;
    WT_ASSIGN_OR_RETURN(const bool lost, HasLostOwnEntries(journal, request));
    if (lost) return State::kDeposed;
    if (!IsLater(request.roster, own.roster)) return State::kActive;
    WT_ASSIGN_OR_RETURN(const Positions positions, journal.ReadPositions());
    return Judge(own, positions, request.roster);
  };
  // Nearly always nothing changes, and then there is no need to wait for an Accept.
  WT_ASSIGN_OR_RETURN(State state, judge());
  if (state == State::kActive) return absl::OkStatus();
  const MutexLock lock(mutex_);
  WT_ASSIGN_OR_RETURN(state, judge());
  return state == State::kActive ? absl::OkStatus() : StepDown(state, request.roster);
}

absl::StatusOr<std::string> EmbeddedReplica::Answer(std::string_view message,
                                                    std::chrono::milliseconds patience,
                                                    const std::stop_token& stop) {
  WT_ASSIGN_OR_RETURN(const PeerRequest request, PeerRequest::Parse(message));
  WT_RETURN_IF_ERROR(Hear(request));
  if (request.kind == PeerRequest::Kind::kSeed) WT_RETURN_IF_ERROR(TakeSnapshotFor(request));
  PeerAnswer answer{.receiver = request.sender.origin};
  {
    WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
    const Membership& own = journal.membership();
    answer.sender = own.self.origin;
    answer.roster = own.roster;
    if (!own.active() || own.roster.Find(answer.receiver) == nullptr) return answer.Encode();
    if (request.kind == PeerRequest::Kind::kProbe) {
      answer.kind = PeerAnswer::Kind::kPositions;
      WT_ASSIGN_OR_RETURN(answer.positions, journal.ReadPositions());
      return answer.Encode();
    }
  }
  if (request.kind == PeerRequest::Kind::kSeed) {
    WT_RETURN_IF_ERROR(seeds_.Answer(request, answer));
    return answer.Encode();
  }
  seeds_.Release(answer.receiver);
  // One of an earlier epoch may have entries that this history lacks.
  if (request.roster.epoch() == answer.roster.epoch())
    progress_.NoteAcknowledged(answer.receiver, request.positions);
  // It is read first, so that it is not that of a later roster than the answer has.
  Positions floor = progress_.floor();
  WT_RETURN_IF_ERROR(ShipEntries(parts_, signal_, request, patience, stop, answer));
  if (answer.kind == PeerAnswer::Kind::kEntries) answer.positions = std::move(floor);
  return answer.Encode();
}

absl::Status EmbeddedReplica::TakeSnapshotFor(const PeerRequest& request) {
  const Origin joiner = request.sender.origin;
  if (seeds_.HasSnapshot(joiner)) return absl::OkStatus();
  const MutexLock lock(mutex_);
  WT_ASSIGN_OR_RETURN(const Journal before, Journal::Read(parts_));
  const Membership& own = before.membership();
  if (!own.leads() || seeds_.HasSnapshot(joiner)) return absl::OkStatus();
  WT_RETURN_IF_ERROR(CheckNotAhead(parts_->clock, request.time));
  const bool admitted = own.roster.Find(joiner) != nullptr;
  if (!admitted) {
    // It must ask again with the present roster. So a request that is repeated much later cannot
    // bring back a member that has been removed.
    if (IsLater(own.roster, request.roster)) return absl::OkStatus();
    WT_RETURN_IF_ERROR(CheckJoiner(own.roster, request));
    WT_RETURN_IF_ERROR(Admit(parts_, request.sender, request.time));
    Tell(Sprintf("cluster %s is joining", Quote(request.sender.name)));
  }
  if (request.was_member) {
    WT_ASSIGN_OR_RETURN(const bool must_wait, AwaitsOthers(request.sender));
    if (must_wait) return absl::OkStatus();
  }
  if (admitted) WT_RETURN_IF_ERROR(WriteHeartbeat(parts_, request.time + kTick));
  WT_ASSIGN_OR_RETURN(Journal snapshot, Journal::Read(parts_));
  WT_RETURN_IF_ERROR(SyncCommits(parts_));
  return seeds_.AddSnapshot(joiner, NewId(), std::move(snapshot));
}

// A former member saves the commits that its snapshot lacks. If another primary could still bring
// those, an import of the saved ones would count their inputs twice.
absl::StatusOr<bool> EmbeddedReplica::AwaitsOthers(const Member& joiner) {
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
  WT_ASSIGN_OR_RETURN(const Member* const silent, FindUnheard(journal));
  if (silent != nullptr && std::exchange(awaited_, silent->origin) != silent->origin) {
    Tell(Sprintf("cluster %s will be seeded once cluster %s has been heard from, or removed",
                 Quote(joiner.name), Quote(silent->name)));
  }
  return silent != nullptr;
}

absl::Status EmbeddedReplica::CheckJoiner(const Roster& roster, const PeerRequest& request) {
  const Member& joiner = request.sender;
  const auto namesake = std::ranges::find(roster.members, joiner.name, &Member::name);
  if (namesake != roster.members.end() && !request.was_member &&
      progress_.IsAlive(namesake->origin))
    return FailedPrecondition(
        "a cluster called %s is running already; choose another name, or stop that one",
        Quote(joiner.name));
  if (joiner.standby || !options_.peers || options_.peers->contains(joiner.name) ||
      joiner.name == options_.name)
    return absl::OkStatus();
  return FailedPrecondition(
      "the leader has no address for cluster %s, and so could not get its writes; restart the "
      "leader with --peer %s=HOST:PORT",
      Quote(joiner.name), joiner.name);
}

absl::StatusOr<bool> EmbeddedReplica::Accept(std::string_view message) {
  WT_ASSIGN_OR_RETURN(const PeerAnswer answer, PeerAnswer::Parse(message));
  const MutexLock lock(mutex_);
  State state = State::kRemoved;
  {
    WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
    const Membership& own = journal.membership();
    WT_RETURN_IF_ERROR(CheckSameGroup(own.roster, answer.roster));
    if (answer.receiver == own.self.origin && answer.roster.epoch() >= own.roster.epoch())
      state = own.state;
  }
  if (state == State::kRemoved) return false;
  return state == State::kActive ? AcceptAsMember(answer) : AcceptAsJoiner(answer);
}

absl::StatusOr<bool> EmbeddedReplica::AcceptAsMember(const PeerAnswer& answer) {
  {
    WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
    const Membership& own = journal.membership();
    WT_ASSIGN_OR_RETURN(const Positions positions, journal.ReadPositions());
    State state = Judge(own, positions, answer.roster);
    const bool from_member =
        own.roster.Find(answer.sender) != nullptr || IsLater(answer.roster, own.roster);
    // The answer may be to an old request, from which this cluster has moved on.
    const auto is_still_here = [&positions](const auto& gap) {
      return PositionOf(positions, gap.first) == gap.second;
    };
    if (state == State::kActive && from_member && answer.kind == PeerAnswer::Kind::kGap &&
        std::ranges::any_of(answer.positions, is_still_here))
      state = State::kDeposed;
    if (state != State::kActive) {
      WT_RETURN_IF_ERROR(StepDown(state, answer.roster));
      return true;
    }
    if (!from_member || answer.kind != PeerAnswer::Kind::kEntries) return false;
    // The floor of a later roster may leave out a member that this cluster could still follow.
    if (!IsLater(answer.roster, own.roster)) progress_.NoteFloor(answer.positions);
  }
  WT_ASSIGN_OR_RETURN(std::vector<JournalEntry> entries, answer.ReadEntries());
  WT_ASSIGN_OR_RETURN(const bool advanced, applier_.Apply(std::move(entries)));
  // Each answer costs a search of all later entries here, so after a long partition few are best.
  constexpr uint64_t kLargestAnswer = 32 << 20;
  if (advanced)
    answer_bytes_ =
        std::max(options_.answer_bytes, std::min(applier_.bytes_searched() / 8, kLargestAnswer));
  return advanced;
}

absl::StatusOr<bool> EmbeddedReplica::AcceptAsJoiner(const PeerAnswer& answer) {
  const bool is_news = IsLater(answer.roster, heard_);
  if (is_news) heard_ = answer.roster;
  if (answer.kind != PeerAnswer::Kind::kSeed || answer.roster.epoch() < heard_.epoch())
    return is_news;
  {
    WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
    const Membership& own = journal.membership();
    if (own.state == State::kDeposed) {
      WT_ASSIGN_OR_RETURN(const std::vector<std::string> paths,
                          SaveUnshipped(journal, answer.positions, directory_));
      for (const std::string& path : paths)
        Tell(Sprintf("saved what the leader lacks in %s", QuotePath(path)));
    }
    if (own.state == State::kDeposed || own.roster.epoch() != answer.roster.epoch())
      WT_RETURN_IF_ERROR(Store({State::kSeeding, own.self, answer.roster}));
  }
  WT_ASSIGN_OR_RETURN(const bool advanced, AcceptSeed(parts_, answer));
  if (CheckRole(Role::kMember).ok())
    Tell(Sprintf("joined the group of cluster %s", Quote(answer.roster.LeaderName())));
  return advanced;
}

bool EmbeddedReplica::IsFromLeader(std::string_view message) {
  const absl::StatusOr<PeerAnswer> answer = PeerAnswer::Parse(message);
  const absl::StatusOr<Journal> journal = Journal::Read(parts_);
  return answer.ok() && journal.ok() && answer->kind == PeerAnswer::Kind::kPositions &&
         answer->sender == journal->membership().roster.leader();
}

absl::Status EmbeddedReplica::Beat() {
  // After a start, the peers need a moment to say again how far they have come.
  constexpr uint64_t kBeatsOfGrace = 5;
  const MutexLock lock(mutex_);
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
  const Membership& own = journal.membership();
  seeds_.ReleaseIdle(own);
  progress_.NoteSecond();
  if (own.pace() != Pace::kRising || ShouldHoldStill(*parts_, own)) return absl::OkStatus();
  WT_RETURN_IF_ERROR(BoundJournal(journal));
  if (own.leads() && ++beats_ > kBeatsOfGrace) {
    WT_ASSIGN_OR_RETURN(const Member* const laggard,
                        progress_.FindLaggard(journal, options_.max_backlog_bytes));
    if (laggard != nullptr) {
      WT_RETURN_IF_ERROR(Expel(parts_, laggard->name));
      Tell(Sprintf(
          "removed cluster %s, since more than %d bytes were kept for it; it must join again",
          Quote(laggard->name), options_.max_backlog_bytes));
    }
  }
  return WriteHeartbeat(parts_);
}

// Only the leader can remove a cluster, so while it is away the others can only stop writing. Their
// bound is twice its own, so that a leader which is there acts first.
absl::Status EmbeddedReplica::BoundJournal(const Journal& journal) {
  const Membership& own = journal.membership();
  const bool full = !own.leads() && journal.DiskBytes() / 2 > options_.max_backlog_bytes;
  // What has been trimmed leaves the files only in a flush, which no write is going to cause.
  if (Positions floor = progress_.floor(); full && floor != floor_at_flush_) {
    WT_RETURN_IF_ERROR(progress_.Trim(parts_, journal));
    WT_RETURN_IF_ERROR(parts_->committer->Flush());
    floor_at_flush_ = std::move(floor);
  }
  if (full == own.journal_full) return absl::OkStatus();
  return ChangeCatalogAsReplica(parts_, [full](const View& view) {
    Membership membership = *view.membership();
    membership.journal_full = full;
    return MembershipChange(view, std::move(membership));
  });
}

absl::Status EmbeddedReplica::Trim() {
  const MutexLock lock(mutex_);
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
  const Membership& own = journal.membership();
  return own.active() && !ShouldHoldStill(*parts_, own) ? progress_.Trim(parts_, journal)
                                                        : absl::OkStatus();
}

absl::StatusOr<ReplicationStatus> EmbeddedReplica::GetStatus() {
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
  const Membership& own = journal.membership();
  ReplicationStatus status{.this_cluster = own.self.name,
                           .leader = own.roster.LeaderName(),
                           .backlog_bytes = journal.DiskBytes()};
  if (!own.active())
    status.state = own.state == State::kRemoved ? ReplicationStatus::State::kRemoved
                                                : ReplicationStatus::State::kJoining;
  for (const Member& member : own.roster.members) {
    ClusterStatus& cluster =
        status.clusters.emplace_back(ClusterStatus{member.name, member.standby});
    if (!own.active() || member.origin == own.self.origin) continue;
    WT_ASSIGN_OR_RETURN(const std::optional<Timestamp> oldest,
                        progress_.OldestMissing(journal, member.origin));
    if (oldest) cluster.lag = std::max(parts_->clock.ReadClock() - *oldest, kTick);
  }
  return status;
}

absl::Status EmbeddedReplica::Promote() {
  const MutexLock lock(mutex_);
  beats_ = 0;
  return TakeLead(parts_);
}

absl::Status EmbeddedReplica::Remove(std::string_view name) {
  const MutexLock lock(mutex_);
  WT_RETURN_IF_ERROR(Journal::Read(parts_).status());
  return Expel(parts_, name);
}

absl::Status EmbeddedReplica::Leave() {
  const MutexLock lock(mutex_);
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
  if (journal.membership().state == State::kSeeding) return journal.membership().CheckActive();
  seeds_.ReleaseAll();
  progress_.Forget();
  return ChangeCatalogAsReplica(
      parts_, [](const View& view) { return CatalogChange{{view.journal->id()}}; });
}

absl::StatusOr<std::string> EmbeddedReplica::MakeConsistencyToken(
    std::span<const std::string> answers) {
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
  return internal::MakeConsistencyToken(journal, answers);
}

absl::StatusOr<bool> EmbeddedReplica::IsConsistent(std::string_view token,
                                                   std::span<const std::string> answers) {
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
  return internal::IsConsistent(journal, token, answers);
}

absl::Status EmbeddedReplica::CheckRole(Role role) {
  const std::shared_ptr<const View> view = parts_->versions.Current();
  const Membership* own = view != nullptr ? view->membership() : nullptr;
  if (own == nullptr) return FailedPrecondition("the database is not replicated");
  if (role == Role::kMember) return own->CheckActive();
  return role == Role::kPrimary ? own->CheckPrimary() : own->CheckLeads("the calls of this client");
}

// Zero stands for none.
uint64_t EmbeddedReplica::NewId() {
  if (options_.random != nullptr) return options_.random() | 1;
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>(1)(device);
}

void EmbeddedReplica::Tell(const std::string& message) {
  if (options_.on_note != nullptr) options_.on_note(message);
}

}  // namespace widetable::internal
