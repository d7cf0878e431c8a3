// An hourly roll-up that counts each event exactly once, however often its consumer is interrupted.
//
// The consumer follows the events' change stream. It saves its token in the same transaction as the
// sums that it adds, so a crash keeps either both or neither.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>

#include "example.h"
#include "widetable/widetable.h"

namespace {

namespace wt = widetable;
using example::Must;
using std::chrono::hours;

// It is ahead of every device's row, so a scan of the sums can leave it out.
constexpr std::string_view kPlaceRow = "#place";

// Adds the bytes of one event to its device's sum for that hour.
absl::Status Count(const wt::ChangeRecord& record, wt::Transaction& txn, const wt::Table& sums) {
  const std::string device = record.key.substr(0, record.key.find('#'));
  absl::Status status;
  for (const wt::RowOperation& operation : record.mutation.operations()) {
    if (operation.kind != wt::RowOperation::Kind::kSet || operation.qualifier != "bytes") continue;
    const wt::Timestamp hour = std::chrono::floor<hours>(*operation.timestamp);
    status.Update(
        txn.Apply(sums, device, wt::Mutation().MergeToCell("sum", "bytes", operation.value, hour)));
  }
  return status;
}

// Rolls up the next records, and sets `caught_up` if there are no more. Since it reads the saved
// token in the transaction, even two consumers at once count nothing twice.
absl::Status RollUpSome(const wt::Table& events, const wt::Table& sums, wt::Transaction& txn,
                        bool& caught_up) {
  constexpr std::size_t kRecordsAtOnce = 100;
  const absl::StatusOr<wt::Row> place = txn.ReadRow(sums, kPlaceRow);
  if (!place.ok()) return place.status();
  wt::ChangeOptions options = {.start = wt::ChangeStart::kOldest, .follow = false};
  if (const std::optional<std::string_view> saved = place->Find("state", "token"))
    options.start = Must(wt::ChangeToken::Parse(*saved));

  wt::ChangeToken token;
  std::size_t count = 0;
  for (const absl::StatusOr<wt::ChangeRecord>& record : events.ReadChanges(options)) {
    if (!record.ok()) return record.status();
    if (absl::Status counted = Count(*record, txn, sums); !counted.ok()) return counted;
    token = record->token;
    caught_up = record->kind == wt::ChangeRecord::Kind::kHeartbeat;
    // Stopping only at the end of a commit means that the sums never show half of one.
    if (++count >= kRecordsAtOnce && record->ends_commit) break;
  }
  return txn.Apply(sums, kPlaceRow, wt::Mutation().Set("state", "token", token.ToString()));
}

}  // namespace

int main() {
  const wt::Database db = Must(wt::Database::Open(example::ScratchDirectory()));
  const wt::Table events = Must(
      db.EnsureTable("events", {.families = {{.name = "e"}}, .change_stream = wt::ChangeStream()}));
  const wt::Table sums = Must(db.EnsureTable(
      "hourly", {.families = {{.name = "state", .gc = wt::GcRule::MaxVersions(1)},
                              {.name = "sum", .aggregation = wt::Aggregation::kSum}}}));

  // For three hours, one device sends 10 bytes a minute and another sends 25.
  const wt::Timestamp midnight = std::chrono::sys_days(std::chrono::year(2026) / 3 / 1);
  for (int minute = 0; minute < 180; ++minute) {
    const wt::Timestamp time = midnight + std::chrono::minutes(minute);
    const std::string suffix = "#" + std::to_string(minute);
    Must(events.Apply("dev-1" + suffix,
                      wt::Mutation().Set("e", "bytes", wt::EncodeInt64(10), time)));
    Must(events.Apply("dev-2" + suffix,
                      wt::Mutation().Set("e", "bytes", wt::EncodeInt64(25), time)));
  }

  int interruptions = 0;
  for (bool caught_up = false; !caught_up; ++interruptions) {
    // This attempt does all its work and never commits, as if the process had died.
    wt::Transaction doomed = Must(db.BeginTransaction());
    Must(RollUpSome(events, sums, doomed, caught_up));
    doomed.Rollback();

    Must(db.RunTransaction(
        [&](wt::Transaction& txn) { return RollUpSome(events, sums, txn, caught_up); }));
  }

  std::cout << "Bytes in each hour, newest first, after " << interruptions << " interruptions:\n";
  for (const absl::StatusOr<wt::Row>& row : sums.ReadRows(wt::RowRange::After(kPlaceRow))) {
    Must(row.status());
    std::cout << "  " << row->key() << ':';
    for (const wt::Cell& hour : row->cells())
      std::cout << ' ' << Must(wt::DecodeInt64(hour.value()));
    std::cout << '\n';
  }
  Must(db.Close());
}
