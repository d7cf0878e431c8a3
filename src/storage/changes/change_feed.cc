#include "storage/changes/change_feed.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/time/time.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "storage/changes/records.h"
#include "storage/clock/clock_watch.h"
#include "storage/read/reads.h"
#include "storage/read/table_reading.h"
#include "storage/version/history.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

using Place = Access::Place;
using SteadyClock = std::chrono::steady_clock;

constexpr uint32_t kAllRecords = UINT32_MAX;

// A stream at one moment.
struct StreamReading {
  TableReading rows;
  Place end;         // After all that it holds.
  Timestamp oldest;  // It holds every record from this time on.
  Duration retention;
};

// Adds to the end of a stream what lets another cluster find that place.
absl::Status AddLineage(const StreamSource& source, StreamReading& reading) {
  const Membership* membership = reading.rows.view->membership();
  if (membership == nullptr || !membership->active() || membership->roster.several_primaries)
    return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(const std::unique_ptr<RowStream> rows,
                      ScanRows(source.versions, *source.meter, reading.rows, RowRange::All(),
                               {.filter = Filter::StripValue(), .reversed = true}));
  reading.end.last_record = std::max(reading.oldest - kTick, kFirstTime);
  if (Row row; rows->Next(row))
    reading.end.last_record = ParseStreamKey(row.key()).value_or(Moment()).time;
  reading.end.term = Number(membership->roster.leader());
  reading.end.lineage =
      Hash(Sprintf("%d %d %s", Number(membership->roster.group),
                   Number(membership->BirthOf(source.table.name)), source.table.name));
  return rows->status();
}

absl::StatusOr<StreamReading> ReadStream(const StreamSource& source) {
  Reading reading = source.frozen ? *source.frozen : source.versions->ReadNow();
  if (reading.view == nullptr || source.versions->closed()) return DatabaseClosed();
  const TableState* table = reading.view->Find(source.table.id);
  if (table == nullptr) return TableDropped(source.table.name);
  const std::optional<StreamLink>& link = table->definition.stream;
  const std::optional<ChangeStream>& settings = table->rules().schema().change_stream;
  const TableState* stream = link ? reading.view->Find(link->table) : nullptr;
  if (!link || !settings || stream == nullptr) {
    return FailedPrecondition(
        "table %s has no change stream; SchemaChange::SetChangeStream turns one on",
        Quote(source.table.name));
  }
  // Read at the trusted time, because compactions remove only the records that had expired by then.
  const Moment moment = {reading.moment.sequence, reading.trusted};
  const Watermark watermark = source.frozen_at.value_or(reading.watermark);
  const Place end = {.database = Number(source.database),
                     .stream = static_cast<uint32_t>(link->table),
                     .commit = Number(moment.sequence),
                     .records = kAllRecords,
                     .time = watermark.time,
                     .branch = Number(reading.view->history->BranchOf(moment.sequence)),
                     .doubt = watermark.time - watermark.certain};
  StreamReading result{.rows = {std::move(reading.view), stream, moment},
                       .end = end,
                       .oldest = std::max(link->complete_since, moment.time - settings->retention),
                       .retention = settings->retention};
  WT_RETURN_IF_ERROR(AddLineage(source, result));
  return result;
}

std::string TimeText(Timestamp time) {
  return absl::FormatTime(absl::FromUnixMicros(Micros(time)), absl::UTCTimeZone());
}

// Reads a change stream in passes. Each pass takes a consistent view of the stream, and scans the
// records that follow the reader's position.
class Feed final : public RecordStream {
 public:
  Feed(StreamSource source, ChangeOptions options)
      : source_(std::move(source)),
        options_(std::move(options)),
        listener_(*source_.signal, source_.table.id) {
    options_.follow &= !is_frozen();
  }

  absl::Status Start() {
    WT_ASSIGN_OR_RETURN(const StreamReading reading, Look());
    place_ = reading.end;
    if (const auto* token = std::get_if<ChangeToken>(&options_.start)) {
      WT_RETURN_IF_ERROR(Resume(reading, Access::PlaceOf(*token)));
    } else if (const auto* time = std::get_if<Timestamp>(&options_.start)) {
      StartAt(*time);
    } else if (std::get<ChangeStart>(options_.start) == ChangeStart::kOldest) {
      StartAt(reading.oldest);
    } else {
      return absl::OkStatus();
    }
    return StartPass(reading);
  }

  bool Next(ChangeRecord& record) override {
    if (ended_) return false;
    status_ = Advance(record);
    return status_.ok();
  }

  absl::Status status() const override { return status_; }

 private:
  bool is_frozen() const { return source_.frozen || source_.frozen_at; }

  absl::StatusOr<StreamReading> Look() {
    listener_.Reset();
    WT_ASSIGN_OR_RETURN(StreamReading reading, ReadStream(source_));
    end_ = reading.end;
    history_ = reading.rows.view->history;
    longest_idle_ = std::min<Duration>(reading.retention / 4, kLongestWait);
    return reading;
  }

  void MoveBefore(Moment commit) {
    place_.time = commit.time;
    place_.commit = Number(commit.sequence);
    place_.records = 0;
    place_.doubt = Duration::zero();
    place_.branch = Number(history_->BranchOf(commit.sequence));
    place_.lineage = end_.lineage;
    place_.term = end_.term;
    place_.last_record = end_.lineage != 0 ? commit.time : kFirstTime;
  }

  void StartAt(Timestamp time) {
    MoveBefore({Sequence{}, time});
    unread_ = RowRange::StartingAt(StreamKey({Sequence{}, std::max(time, kFirstTime)}));
  }

  absl::StatusOr<std::unique_ptr<RowStream>> Scan(const StreamReading& reading,
                                                  const RowRange& keys, ScanOptions options) const {
    options.piece_bytes = kMaxRowBytes / 4;
    return ScanRows(source_.versions, *source_.meter, reading.rows, keys, options);
  }

  // A time that no unread commit precedes, even if the place's own came from a wrong clock. After a
  // long pause a right clock is in doubt too, but then the commits' times show that pause.
  Timestamp EarliestUnread(const StreamReading& reading) const {
    if (place_.commit >= reading.end.commit) return place_.time;
    const Timestamp certain = place_.time - place_.doubt;
    if (certain >= reading.oldest) return certain;
    const std::optional<ClockRecord> clock = source_.clock->clock_record();
    return clock ? std::min(place_.time, clock->SkipGap(certain)) : certain;
  }

  absl::Status CheckRetained(const StreamReading& reading) const {
    if (place_.stream != reading.end.stream) {
      return absl::OutOfRangeError(
          Sprintf("the change stream of table %s has been turned off and on since; start "
                  "again from a snapshot",
                  Quote(source_.table.name)));
    }
    const Timestamp needed = EarliestUnread(reading);
    if (needed >= reading.oldest) return absl::OkStatus();
    return absl::OutOfRangeError(Sprintf(
        "the change stream of table %s has no records from before %s, and they are needed from %s "
        "on; start again from a snapshot, or keep a longer retention",
        Quote(source_.table.name), TimeText(reading.oldest), TimeText(needed)));
  }

  // For a token from another cluster, whose sequences mean nothing here.
  absl::Status Translate(const StreamReading& reading, const Place& token) {
    const Membership& membership = *reading.rows.view->membership();
    const std::vector<Term>& terms = membership.roster.terms;
    // No origin leads twice. A term that the leader does not know was a rival's, and has lost.
    const auto term = std::ranges::find(terms, Origin{token.term}, &Term::leader);
    const bool known = term != terms.end();
    const Timestamp cut = known && term + 1 != terms.end() ? term[1].cut : kLastTime;
    if (known ? token.last_record > cut : membership.leads()) {
      return absl::OutOfRangeError(
          Sprintf("the token follows a commit to table %s that was lost in a failover; start again "
                  "from a snapshot",
                  Quote(source_.table.name)));
    }
    if (!known || token.last_record > reading.end.time)
      return absl::UnavailableError(
          "the token is from another cluster, and this one has not come so far yet");
    const bool whole = token.records == kAllRecords;
    StartAt(whole ? token.last_record + kTick : token.last_record);
    // It had no record before this time.
    if (whole)
      place_.time =
          std::max(place_.time, std::min({token.time - token.doubt, cut, reading.end.time}));
    if (!whole) translated_ = token;
    return absl::OkStatus();
  }

  absl::Status Resume(const StreamReading& reading, const Place& token) {
    const Place& end = reading.end;
    if (token.lineage != 0 && token.lineage == end.lineage &&
        (token.database != end.database || token.stream != end.stream))
      return Translate(reading, token);
    const bool of_former_stream = token.stream > Number(source_.table.id) &&
                                  token.stream < end.stream &&
                                  reading.rows.view->Find(TableId{token.stream}) == nullptr;
    if (token.database != end.database || (token.stream != end.stream && !of_former_stream)) {
      return InvalidArgument("the token is not from the change stream of table %s",
                             Quote(source_.table.name));
    }
    place_ = token;
    if (of_former_stream) return absl::OkStatus();

    // A snapshot accepts a token from a later state of its database.
    const Reading latest = source_.versions->ReadNow();
    if (latest.view == nullptr) return DatabaseClosed();
    const Sequence commit{token.commit};
    if (commit > latest.moment.sequence ||
        !latest.view->history->Contains(BranchId{token.branch}, commit)) {
      WT_RETURN_IF_ERROR(CheckRetained(reading));
      return absl::OutOfRangeError(Sprintf(
          "the token follows a commit that table %s does not have: a crash or a restore has taken "
          "it back, or it was made in another copy of the database; start again from a snapshot",
          Quote(source_.table.name)));
    }
    // The token may come from another copy of the database, which was idle while this one made new
    // commits. Only the time at which the copies diverged is then sure to precede them.
    if (const std::optional<Timestamp> parted = latest.view->history->BranchedAfter(commit);
        parted && token.records == kAllRecords) {
      place_.doubt = token.time - std::min(token.time, *parted);
    }
    if (is_frozen() && token > end) end_ = token;
    return absl::OkStatus();
  }

  // Sets unread_ to the rows after the reader's position. They usually begin at that position's
  // key. But a commit can have an earlier time than a heartbeat that preceded it, if the heartbeat
  // came from a read-only open or the database's time has been set back since. So this scans
  // backwards to the last commit that the reader has read completely.
  absl::Status FindUnread(const StreamReading& reading) {
    const Sequence reached{place_.commit};
    const Sequence last_read = place_.records == kAllRecords ? reached : Before(reached);
    WT_ASSIGN_OR_RETURN(const std::unique_ptr<RowStream> earlier,
                        Scan(reading, RowRange::Before(StreamKey({After(reached), place_.time})),
                             {.filter = Filter::StripValue(), .reversed = true}));
    unread_ = RowRange::All();
    bool found_place = place_.commit >= reading.end.commit;
    for (Row row; earlier->Next(row);) {
      const std::optional<Moment> commit = ParseStreamKey(row.key());
      if (!commit) return Malformed();
      found_place |= commit->sequence <= reached;
      if (commit->sequence > last_read) continue;
      unread_ = RowRange::After(row.key());
      break;
    }
    WT_RETURN_IF_ERROR(earlier->status());
    // If the database's time has been set back since, the token's time cannot show that the records
    // after it are still retained. Only a record from before it can.
    const Timestamp later = std::min(reading.end.time, history_->EarliestAfter(reached));
    if (found_place || place_.time - place_.doubt - later <= kLeap) return absl::OkStatus();
    return absl::OutOfRangeError(
        Sprintf("the token for table %s was made before the clock was reset, and the records after "
                "it may have expired; start again from a snapshot",
                Quote(source_.table.name)));
  }

  absl::Status StartPass(const StreamReading& reading) {
    WT_RETURN_IF_ERROR(CheckRetained(reading));
    if (!unread_) WT_RETURN_IF_ERROR(FindUnread(reading));
    WT_ASSIGN_OR_RETURN(commits_, Scan(reading, *unread_, {}));
    return absl::OkStatus();
  }

  absl::Status Advance(ChangeRecord& record) {
    while (true) {
      if (options_.stop.stop_requested()) return ReaderStopped();
      if (!records_.empty()) {
        const bool wanted = ReadRecord(records_, place_.time, KeyRange::Of(options_.rows), record);
        if (!records_.ok()) return Malformed();
        if (++place_.records <= skip_ || !wanted) continue;
        SetPlace(record, !HasRecordFor(records_, KeyRange::Of(options_.rows)));
        heartbeat_due_ = SteadyClock::time_point::min();
        return absl::OkStatus();
      }
      if (commits_ != nullptr) {
        WT_RETURN_IF_ERROR(LoadCommit());
        continue;
      }
      place_ = end_;
      if (!std::exchange(pass_ended_, true) && SteadyClock::now() >= heartbeat_due_) {
        Heartbeat(record);
        return absl::OkStatus();
      }
      WT_RETURN_IF_ERROR(AwaitPass());
    }
  }

  // Takes the pass's next commit, or ends its scan if there is none.
  absl::Status LoadCommit() {
    ClearBuffer(commit_bytes_);
    do {
      if (!commits_->Next(row_)) {
        row_ = Row();
        return std::exchange(commits_, nullptr)->status();
      }
      for (const Cell& cell : row_.cells()) commit_bytes_.append(cell.value());
    } while (row_.continues());
    const std::optional<Moment> commit = ParseStreamKey(row_.key());
    if (!commit) return Malformed();
    skip_ = Number(commit->sequence) == place_.commit ? place_.records : 0;
    if (translated_ && translated_->last_record == commit->time) skip_ = translated_->records;
    translated_.reset();
    unread_ = RowRange::After(row_.key());
    MoveBefore(*commit);
    records_ = ByteReader(commit_bytes_);
    return absl::OkStatus();
  }

  void SetPlace(ChangeRecord& record, bool ends_commit) const {
    record.token = Access::MakeToken(place_);
    record.commit = place_.commit;
    record.ends_commit = ends_commit;
  }

  void Heartbeat(ChangeRecord& record) {
    ResetRecord(record, ChangeRecord::Kind::kHeartbeat, place_.time);
    SetPlace(record, /*ends_commit=*/true);
    heartbeat_due_ = SteadyClock::now() + std::min(options_.heartbeat_interval, kLongestWait);
    ended_ = !options_.follow;
  }

  absl::Status AwaitPass() {
    // Wake up periodically even if nothing is written, so that an idle reader's position advances
    // before it falls out of the retention period.
    const auto deadline = std::min(heartbeat_due_, SteadyClock::now() + longest_idle_);
    listener_.Wait(deadline, options_.stop);
    pass_ended_ = false;
    WT_ASSIGN_OR_RETURN(const StreamReading reading, Look());
    const bool idle = end_.commit == place_.commit && end_.stream == place_.stream;
    return idle ? absl::OkStatus() : StartPass(reading);
  }

  absl::Status Malformed() const {
    return absl::DataLossError(Sprintf("the change stream of table %s holds a malformed record",
                                       Quote(source_.table.name)));
  }

  // So that adding it to a time cannot overflow.
  static constexpr std::chrono::milliseconds kLongestWait = std::chrono::years(1);

  const StreamSource source_;
  ChangeOptions options_;
  ChangeSignal::Listener listener_;

  absl::Status status_;
  bool ended_ = false;

  Place place_;
  // The keys of the rows that are still to be read. Commit times never fall, so new rows land
  // there.
  std::optional<RowRange> unread_;
  std::optional<Place> translated_;  // Another cluster's token, from within the first commit.
  SteadyClock::time_point heartbeat_due_ = SteadyClock::time_point::min();
  Duration longest_idle_ = kLongestWait;

  // Of the current pass.
  Place end_;
  std::shared_ptr<const History> history_;
  std::unique_ptr<RowStream> commits_;
  bool pass_ended_ = false;
  // Of the current commit.
  Row row_;
  std::string commit_bytes_;
  ByteReader records_;
  uint32_t skip_ = 0;  // The records that came before the token.
};

}  // namespace

absl::StatusOr<ChangeToken> CurrentChangeToken(const StreamSource& source) {
  WT_ASSIGN_OR_RETURN(const StreamReading reading, ReadStream(source));
  return Access::MakeToken(reading.end);
}

absl::StatusOr<std::unique_ptr<RecordStream>> ReadChanges(StreamSource source,
                                                          const ChangeOptions& options) {
  WT_RETURN_IF_ERROR(options.rows.status());
  if (options.heartbeat_interval < std::chrono::milliseconds(1)) {
    return InvalidArgument("heartbeat_interval must be at least 1 ms, not %d ms",
                           options.heartbeat_interval.count());
  }
  auto feed = std::make_unique<Feed>(std::move(source), options);
  WT_RETURN_IF_ERROR(feed->Start());
  return feed;
}

}  // namespace widetable::internal
