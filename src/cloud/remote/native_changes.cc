#include <algorithm>
#include <utility>

#include "cloud/remote/changes.h"
#include "cloud/remote/responses.h"
#include "cloud/wire/native.h"
#include "common/base/status.h"

namespace widetable::remote {
namespace {

class NativeRecords final : public internal::RecordStream {
 public:
  NativeRecords(TableRef table, native::ChangesRequest request, const std::stop_token& stop)
      : table_(std::move(table)),
        request_(std::move(request)),
        stop_(stop),
        responses_(table_, table_.Native("ReadChanges").Until(stop),
                   2 * std::chrono::milliseconds(request_.heartbeat_millis())) {}

  bool Next(ChangeRecord& record) override {
    const absl::StatusOr<bool> found = Advance(record);
    status_ = found.status();
    return found.value_or(false);
  }
  absl::Status status() const override { return status_; }

 private:
  absl::StatusOr<bool> Advance(ChangeRecord& record) {
    if (ended_) return false;
    if (stop_.stop_requested()) return internal::ReaderStopped();
    for (; next_ == response_.changes_size(); next_ = 0) {
      WT_ASSIGN_OR_RETURN(const bool more,
                          responses_.Next([this] { return &request_; }, response_));
      if (!more) return false;
    }
    const native::Change& change = response_.changes(next_++);
    WT_ASSIGN_OR_RETURN(record, wire::FromWire(change));
    request_.set_token(change.token());
    ended_ = !request_.follow() && record.kind == ChangeRecord::Kind::kHeartbeat;
    return true;
  }

  const TableRef table_;
  native::ChangesRequest request_;  // For what follows the last record that was returned.
  const std::stop_token stop_;
  Responses responses_;
  native::Changes response_;
  int next_ = 0;
  bool ended_ = false;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<ChangeToken> CurrentChangeToken(const TableRef& table) {
  native::TableRequest request;
  request.set_table_name(table.name);
  WT_ASSIGN_OR_RETURN(
      const native::Change now,
      table.client->Ask<native::Change>(table.Native("GetChangeToken"), Effect::kRead, request));
  return ChangeToken::Parse(now.token());
}

absl::StatusOr<std::unique_ptr<internal::RecordStream>> ReadNativeChanges(const TableRef& table,
                                                                          ChangeOptions options) {
  // Now is the time of this call, and not that of the first record or of a retry.
  if (const auto* start = std::get_if<ChangeStart>(&options.start);
      start != nullptr && *start == ChangeStart::kNow) {
    WT_ASSIGN_OR_RETURN(options.start, CurrentChangeToken(table));
  }
  options.heartbeat_interval = std::min(options.heartbeat_interval, kForever);
  native::ChangesRequest request;
  request.set_table_name(table.name);
  WT_RETURN_IF_ERROR(wire::ToWire(options, request));
  return std::make_unique<NativeRecords>(table, std::move(request), options.stop);
}

}  // namespace widetable::remote
