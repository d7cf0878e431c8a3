#include "cloud/remote/reads.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "cloud/remote/attempts.h"
#include "cloud/remote/chunk_merger.h"
#include "cloud/wire/data.h"
#include "cloud/wire/messages.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/key_range.h"
#include "widetable/limits.h"

namespace widetable::remote {
namespace {

using internal::KeyRange;
namespace v2 = wire::v2;

// The service takes a request of 512 KB, filter included. More keys take several, one after
// another.
constexpr size_t kRequestKeyBytes = 400'000;
constexpr size_t kBytesAroundKey = 12;

// Rows from as many calls as it takes. Each asks for what lies beyond the last row that came whole,
// so that no row is missed or repeated.
class Scan final : public internal::RowStream {
 public:
  // A lookup has one deadline. A scan has a new one whenever it gets further.
  enum class Kind : uint8_t { kLookup, kScan };

  static absl::StatusOr<std::unique_ptr<Scan>> Plan(const TableRef& table, const RowSet& rows,
                                                    const ScanOptions& options, Kind kind) {
    WT_RETURN_IF_ERROR(table.CheckOpen());
    auto scan = std::make_unique<Scan>(table, options, kind);
    if (internal::Access::Node(options.filter) != nullptr) {
      WT_RETURN_IF_ERROR(wire::ToWire(options.filter, *scan->request_.mutable_filter()));
    }
    WT_ASSIGN_OR_RETURN(scan->ranges_, internal::PlanRanges(rows, options));
    if (kind == Kind::kLookup) scan->rpc_.home = table.client->router().HomeOf(rows.keys().front());
    // A transaction's reader must not see the writes that follow this call.
    if (table.session != nullptr && scan->PrepareRequest()) {
      WT_RETURN_IF_ERROR(table.Noted(scan->Send()));
      WT_RETURN_IF_ERROR(table.Noted(scan->Receive()));
    }
    return scan;
  }

  Scan(TableRef table, const ScanOptions& options, Kind kind)
      : table_(std::move(table)),
        timeout_(table_.client->options().timeout),
        limit_(options.limit),
        rpc_(table_.Data("ReadRows")),
        revision_(table_.session != nullptr ? table_.session->revision() : 0),
        request_(table_.NewRequest<v2::ReadRowsRequest>()),
        merger_(options.reversed, options.piece_bytes) {
    rpc_.stop = options.stop;
    request_.set_reversed(options.reversed);
    if (kind == Kind::kLookup) {
      deadline_ = attempts_.emplace(timeout_).deadline();
    } else {
      request_.set_request_stats_view(v2::ReadRowsRequest::REQUEST_STATS_FULL);
    }
  }

  bool Next(Row& row) override {
    while (MayGoOn() && !merger_.has_row()) {
      if (next_chunk_ < response_.chunks_size()) {
        status_ = merger_.Add(response_.chunks(next_chunk_++));
      } else if (call_ != nullptr) {
        status_ = Receive();
      } else if (PrepareRequest()) {
        status_ = Send();
      } else {
        return false;
      }
    }
    if (!status_.ok() || stats_.rows_returned == limit_) return false;
    merger_.TakeRow(row);
    stats_.cells_returned += row.cells().size();
    if (!row.continues()) ++stats_.rows_returned;
    NoteProgress();
    return true;
  }

  absl::Status status() const override { return table_.Noted(status_); }

  // The server tells what it saw only at the end of a call.
  ReadStats stats() const override {
    ReadStats stats = stats_;
    stats.rows_seen = std::max(stats.rows_seen, stats.rows_returned);
    stats.cells_seen = std::max(stats.cells_seen, stats.cells_returned);
    return stats;
  }

 private:
  bool MayGoOn() {
    status_.Update(table_.CheckOpen());
    if (rpc_.stop.stop_requested()) status_.Update(internal::ReaderStopped());
    return status_.ok();
  }

  // Asks for the next of the rows that are left. Returns false if there are none, since a request
  // without rows or without a limit would mean all of them.
  bool PrepareRequest() {
    if (stats_.rows_returned == limit_) return false;
    if (limit_) {
      request_.set_rows_limit(
          static_cast<int64_t>(std::min<uint64_t>(*limit_ - stats_.rows_returned, INT64_MAX)));
    }
    for (; next_range_ < ranges_.size(); next_range_ = end_of_request_) {
      absl::StatusOr<std::optional<v2::RowSet>> rows = wire::ToWire(TakeRanges());
      status_ = rows.status();
      if (!rows.ok()) return false;
      if (!rows->has_value()) continue;
      *request_.mutable_rows() = **std::move(rows);
      return true;
    }
    return false;
  }

  // What is left of the ranges from next_range_ on, as far as they fit in a request.
  RowSet TakeRanges() {
    RowRange ahead = RowRange::All();
    if (const std::optional<std::string>& key = merger_.position()) {
      ahead = request_.reversed() ? RowRange::Before(*key) : RowRange::After(*key);
    }
    RowSet rows;
    size_t bytes = 0;
    // A transaction's scan cannot send another request once the transaction has written.
    const size_t most = table_.session != nullptr ? SIZE_MAX : kRequestKeyBytes;
    for (end_of_request_ = next_range_; end_of_request_ < ranges_.size() && bytes < most;
         ++end_of_request_) {
      const KeyRange range = KeyRange::Of(ranges_[end_of_request_]).Intersect(KeyRange::Of(ahead));
      if (range.empty()) continue;
      rows.AddRange(range.ToOwned());
      bytes += kBytesAroundKey + range.start.size() + range.end.value_or("").size();
    }
    return rows;
  }

  absl::Status Send() {
    const Deadline connect_by = attempts_ ? attempts_->deadline() : Clock::now() + timeout_;
    if (table_.session != nullptr && table_.session->revision() != revision_)
      return absl::AbortedError(
          "a scan of the transaction was cut off, and cannot resume after its later writes");
    WT_ASSIGN_OR_RETURN(call_,
                        table_.client->Start(rpc_, request_, cookies_, connect_by, deadline_));
    return absl::OkStatus();
  }

  // Reads the next response, or deals with the end of the call.
  absl::Status Receive() {
    if (merger_.SkipTo(response_.last_scanned_row_key())) NoteProgress();
    const Deadline deadline = deadline_.value_or(Clock::now() + timeout_);
    next_chunk_ = 0;
    if (ReadResponse(deadline)) {
      const ReadStats seen =
          wire::FromWire(response_.request_stats().full_read_stats_view().read_iteration_stats());
      stats_.rows_seen += seen.rows_seen;
      stats_.cells_seen += seen.cells_seen;
      return absl::OkStatus();
    }
    response_.Clear();
    if (!call_->status().ok()) call_->TakeCookies(cookies_);
    absl::Status status = std::exchange(call_, nullptr)->status();
    if (status.ok()) {
      next_range_ = end_of_request_;
      NoteProgress();
      return merger_.CheckEnd();
    }
    merger_.DropRow();
    if (stats_.rows_returned == limit_ || rpc_.stop.stop_requested()) return absl::OkStatus();
    if (!rpc_.MayRetryAfter(status) || Clock::now() >= deadline) return status;
    if (!attempts_) attempts_.emplace(timeout_);
    return attempts_->AwaitNext(status, rpc_.stop) ? absl::OkStatus() : status;
  }

  bool ReadResponse(Deadline deadline) {
    const std::stop_callback cancel(rpc_.stop, [this] { call_->Cancel(); });
    return call_->Read(response_, deadline);
  }

  void NoteProgress() {
    if (!deadline_) attempts_.reset();
  }

  const TableRef table_;
  const std::chrono::milliseconds timeout_;
  const std::optional<uint64_t> limit_;
  Rpc rpc_;
  const std::uint64_t revision_;
  Cookies cookies_;
  std::optional<Deadline> deadline_;  // Of a lookup.
  std::optional<Attempts> attempts_;  // Since the last progress.

  std::vector<RowRange> ranges_;  // Disjoint, and in the scan's direction.
  size_t next_range_ = 0;         // Those before it are done.
  size_t end_of_request_ = 0;
  v2::ReadRowsRequest request_;

  std::unique_ptr<Call> call_;
  v2::ReadRowsResponse response_;
  int next_chunk_ = 0;
  ChunkMerger merger_;
  ReadStats stats_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Row> ReadRow(const TableRef& table, std::string_view key, const Filter& filter) {
  WT_ASSIGN_OR_RETURN(
      const std::unique_ptr<Scan> scan,
      Scan::Plan(table, RowSet().AddKey(key), {.filter = filter, .limit = 1}, Scan::Kind::kLookup));
  // Reading on to the end spares the server a cancellation. With the limit reached, `row` stays.
  Row row;
  while (scan->Next(row)) {
  }
  WT_RETURN_IF_ERROR(scan->status());
  return row;
}

absl::StatusOr<std::vector<Row>> ReadMany(const TableRef& table,
                                          std::span<const std::string_view> keys,
                                          const Filter& filter) {
  RowSet wanted;
  std::multimap<std::string_view, size_t> positions;
  for (size_t i = 0; i < keys.size(); ++i) {
    wanted.AddKey(keys[i]);
    positions.emplace(keys[i], i);
  }
  WT_ASSIGN_OR_RETURN(const std::unique_ptr<Scan> scan,
                      Scan::Plan(table, wanted, {.filter = filter}, Scan::Kind::kScan));
  std::vector<Row> rows(keys.size());
  for (Row row; scan->Next(row);) {
    for (auto [at, end] = positions.equal_range(row.key()); at != end; ++at) rows[at->second] = row;
  }
  WT_RETURN_IF_ERROR(scan->status());
  return rows;
}

absl::StatusOr<std::unique_ptr<internal::RowStream>> ReadRows(const TableRef& table,
                                                              const RowSet& rows,
                                                              const ScanOptions& options) {
  if (options.piece_bytes &&
      (*options.piece_bytes < 1 || *options.piece_bytes > kMaxRowBytes / 2)) {
    return internal::InvalidArgument(
        "piece_bytes must be from 1 to %d (half of kMaxRowBytes), not %d", kMaxRowBytes / 2,
        *options.piece_bytes);
  }
  return Scan::Plan(table, rows, options, Scan::Kind::kScan);
}

absl::StatusOr<std::vector<KeySample>> SampleRowKeys(const TableRef& table,
                                                     const SampleOptions& options) {
  if (options.spacing_bytes == 0) {
    return internal::InvalidArgument("spacing_bytes must be at least 1");
  }
  // The service chooses its own spacing, which can only be widened, and may leave out the end.
  std::vector<KeySample> samples;
  const auto read = [&](Call& call, Deadline deadline) {
    samples.clear();
    KeySample kept;
    uint64_t table_bytes = 0;
    for (v2::SampleRowKeysResponse response; call.Read(response, deadline);) {
      KeySample sample = wire::FromWire(response);
      table_bytes = sample.offset_bytes = std::max(sample.offset_bytes, table_bytes);
      if (sample.key > kept.key && table_bytes - kept.offset_bytes >= options.spacing_bytes) {
        kept = samples.emplace_back(std::move(sample));
      }
    }
    samples.push_back({std::nullopt, table_bytes});
    return call.status();
  };
  WT_RETURN_IF_ERROR(table.client->Stream(table.Data("SampleRowKeys"), Effect::kRead,
                                          table.NewRequest<v2::SampleRowKeysRequest>(), read));
  return samples;
}

}  // namespace widetable::remote
