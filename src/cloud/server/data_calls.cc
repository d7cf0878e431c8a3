#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cloud/server/calls.h"
#include "cloud/server/clock.h"
#include "cloud/wire/chunk_writer.h"
#include "cloud/wire/data.h"
#include "cloud/wire/entry_memory.h"
#include "cloud/wire/names.h"
#include "cloud/wire/status.h"
#include "common/api/backend.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/filtered_row.h"
#include "widetable/limits.h"

namespace widetable::server {
namespace {

using internal::InvalidArgument;

// Small enough for the client to work on one response while we make the next.
constexpr size_t kResponseBytes = size_t{64} << 10;
// So a scan holds little more than its largest value, however large the row.
constexpr size_t kRowPieceBytes = kResponseBytes;
// How long rows wait for their response to fill, when a filter passes few.
constexpr std::chrono::milliseconds kPatience(50);
// With the longest messages, a response stays below the 4 MiB that clients take by default.
constexpr int kEntriesPerResponse = 1000;

absl::Status CallStopped() { return absl::CancelledError("the call was stopped"); }

void ReportStats(const ReadStats& stats, Clock::duration elapsed, v2::FullReadStatsView& out) {
  wire::ToWire(stats, *out.mutable_read_iteration_stats());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(elapsed);
  v2::Duration& latency = *out.mutable_request_latency_stats()->mutable_frontend_server_latency();
  latency.set_seconds(seconds.count());
  latency.set_nanos(static_cast<int32_t>(std::chrono::nanoseconds(elapsed - seconds).count()));
}

// Whether `mutation` is what is left of merges of NULL, which succeed and change nothing.
bool IsOnlyNulls(const Mutation& mutation, const wire::Repeated<v2::Mutation>& sent) {
  return mutation.empty() && !sent.empty();
}

// `Write` is a MutateRow request or an entry of MutateRows. The server does not remember
// idempotency tokens, and a client that sends one will retry in the belief that it does. The token
// matters only to aggregates, so only a write to one is refused.
template <class Write>
absl::StatusOr<Mutation> MutationOfWrite(const Write& write) {
  const auto aggregates = [](const v2::Mutation& each) {
    return each.has_add_to_cell() || each.has_merge_to_cell();
  };
  if (!write.idempotency().token().empty() && std::ranges::any_of(write.mutations(), aggregates)) {
    return absl::UnimplementedError(
        "this server cannot honour an idempotency token, so a retry would count twice; send "
        "AddToCell and MergeToCell without one, and do not retry them");
  }
  return wire::FromWire(write.mutations());
}

// A status for each of the entries, or an error if none was applied.
absl::StatusOr<std::vector<absl::Status>> ApplyEntries(const Table& table,
                                                       const wire::Repeated<std::string>& unparsed,
                                                       const WriteOptions& options) {
  std::vector<absl::Status> statuses;
  std::vector<RowMutation> entries;
  std::vector<size_t> indexes;  // Of those entries, among the statuses.
  size_t operations = 0;
  wire::EntryMemory memory;
  for (const std::string& bytes : unparsed) {
    v2::MutateRowsRequest::Entry& entry = memory.NewEntry();
    if (!entry.ParseFromString(bytes))
      return InvalidArgument("entry %d is malformed", statuses.size());
    operations += std::max(entry.mutations_size(), 1);
    if (operations > kMaxOperations) {
      return InvalidArgument(
          "the entries may have %d mutations in all at most (kMaxOperations); send fewer at a time",
          kMaxOperations);
    }
    absl::StatusOr<Mutation> mutation = MutationOfWrite(entry);
    statuses.push_back(mutation.status());
    if (!mutation.ok() || IsOnlyNulls(*mutation, entry.mutations())) continue;
    entries.push_back({std::move(*entry.mutable_row_key()), *std::move(mutation)});
    indexes.push_back(statuses.size() - 1);
  }
  std::vector<absl::Status> applied = table.BulkApply(entries, options);
  for (size_t i = 0; i < applied.size(); ++i) statuses[indexes[i]] = std::move(applied[i]);
  return statuses;
}

}  // namespace

absl::StatusOr<Table> Served::OpenTable(std::string_view name) const {
  if (name.empty()) {
    return InvalidArgument("the request names no table; views are not served");
  }
  WT_ASSIGN_OR_RETURN(const wire::TablePath path, wire::ParseTableName(name));
  return instances.OpenTable(path);
}

absl::Status Answer(const Served& served, const v2::ReadRowsRequest& request,
                    Stream<v2::ReadRowsResponse>& stream) {
  const Clock::time_point start = Clock::now();
  WT_ASSIGN_OR_RETURN(const Table table, served.OpenTable(request.table_name()));
  WT_ASSIGN_OR_RETURN(const RowSet rows, wire::FromWire(request.rows()));
  ScanOptions options{
      .reversed = request.reversed(), .piece_bytes = kRowPieceBytes, .stop = served.stop};
  WT_ASSIGN_OR_RETURN(options.filter, wire::FromWire(request.filter()));
  if (request.rows_limit() < 0) {
    return InvalidArgument("rows_limit may not be negative, and is %d", request.rows_limit());
  }
  if (request.rows_limit() > 0) options.limit = request.rows_limit();

  wire::ChunkWriter writer(kResponseBytes);
  Clock::time_point last_sent = start;
  const auto send = [&](const v2::ReadRowsResponse& response) {
    const bool sent = stream.Send(response);
    last_sent = Clock::now();
    return sent;
  };
  WT_ASSIGN_OR_RETURN(const std::unique_ptr<internal::RowStream> scan,
                      internal::Access::BackendOf(table).ReadRows(rows, options));
  scan->LimitValues(served.value_memory);
  for (Row row; scan->Next(row);) {
    if (!writer.Add(row, send)) return CallStopped();
    // The end of a large value goes out now, while the scan still has memory reserved for it.
    const bool due =
        writer.pending_bytes() >= 2 * kResponseBytes || Clock::now() - last_sent > kPatience;
    if (due && !writer.Flush(send)) return CallStopped();
  }

  absl::Status status = scan->status();
  v2::ReadRowsResponse& last = writer.pending();
  if (status.ok() && request.request_stats_view() == v2::ReadRowsRequest::REQUEST_STATS_FULL) {
    ReportStats(scan->stats(), Clock::now() - start,
                *last.mutable_request_stats()->mutable_full_read_stats_view());
  }
  if (!last.chunks().empty() || last.has_request_stats()) stream.SendLast(last);
  return status;
}

absl::Status Answer(const Served& served, const v2::SampleRowKeysRequest& request,
                    Stream<v2::SampleRowKeysResponse>& stream) {
  WT_ASSIGN_OR_RETURN(const Table table, served.OpenTable(request.table_name()));
  if (request.row_range().ByteSizeLong() > 0) {
    return absl::UnimplementedError(
        "SampleRowKeys takes no row_range here; sample the whole table");
  }
  WT_ASSIGN_OR_RETURN(const std::vector<KeySample> samples, table.SampleRowKeys());
  for (const KeySample& sample : samples) {
    v2::SampleRowKeysResponse response;
    wire::ToWire(sample, response);
    if (!stream.Send(response)) return CallStopped();
  }
  return absl::OkStatus();
}

absl::Status Answer(const Served& served, const v2::MutateRowRequest& request,
                    v2::MutateRowResponse& /*response*/) {
  WT_ASSIGN_OR_RETURN(const Table table, served.OpenTable(request.table_name()));
  WT_ASSIGN_OR_RETURN(const Mutation mutation, MutationOfWrite(request));
  if (IsOnlyNulls(mutation, request.mutations())) return absl::OkStatus();
  return table.Apply(request.row_key(), mutation, served.write);
}

absl::Status Answer(const Served& served, const v2::UnparsedMutateRowsRequest& request,
                    Stream<v2::MutateRowsResponse>& stream) {
  WT_ASSIGN_OR_RETURN(const Table table, served.OpenTable(request.table_name()));
  if (request.entries().empty()) return InvalidArgument("MutateRows needs at least one entry");
  WT_ASSIGN_OR_RETURN(const std::vector<absl::Status> statuses,
                      ApplyEntries(table, request.entries(), served.write));

  v2::MutateRowsResponse response;
  int64_t index = 0;
  for (const absl::Status& status : statuses) {
    if (response.entries_size() == kEntriesPerResponse) {
      if (!stream.Send(response)) return CallStopped();
      response.Clear();
    }
    v2::MutateRowsResponse::Entry& entry = *response.add_entries();
    entry.set_index(index++);
    wire::ToWire(status, *entry.mutable_status());
  }
  stream.SendLast(response);
  return absl::OkStatus();
}

absl::Status Answer(const Served& served, const v2::CheckAndMutateRowRequest& request,
                    v2::CheckAndMutateRowResponse& response) {
  WT_ASSIGN_OR_RETURN(const Table table, served.OpenTable(request.table_name()));
  WT_ASSIGN_OR_RETURN(Filter predicate, wire::FromWire(request.predicate_filter()));
  predicate = internal::StoppableFilter(predicate, served.stop);
  Branches branches;
  WT_ASSIGN_OR_RETURN(branches.if_true, wire::FromWire(request.true_mutations()));
  WT_ASSIGN_OR_RETURN(branches.if_false, wire::FromWire(request.false_mutations()));
  WT_ASSIGN_OR_RETURN(const bool matched,
                      table.CheckAndMutate(request.row_key(), predicate, branches, served.write));
  response.set_predicate_matched(matched);
  return absl::OkStatus();
}

absl::Status Answer(const Served& served, const v2::ReadModifyWriteRowRequest& request,
                    v2::ReadModifyWriteRowResponse& response) {
  WT_ASSIGN_OR_RETURN(const Table table, served.OpenTable(request.table_name()));
  WT_ASSIGN_OR_RETURN(const RowUpdate update, wire::FromWire(request.rules()));
  WT_ASSIGN_OR_RETURN(const Row row,
                      table.ReadModifyWrite(request.row_key(), update, served.write));
  wire::ToWire(row, *response.mutable_row());
  return absl::OkStatus();
}

absl::Status Answer(const Served& served, const v2::PingAndWarmRequest& request,
                    v2::PingAndWarmResponse& /*response*/) {
  WT_ASSIGN_OR_RETURN(const wire::InstancePath instance, wire::ParseInstanceName(request.name()));
  return served.instances.Touch(instance);
}

}  // namespace widetable::server
