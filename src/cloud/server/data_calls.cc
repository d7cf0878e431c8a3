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
#include "cloud/server/row_sender.h"
#include "cloud/server/served_table.h"
#include "cloud/wire/data.h"
#include "cloud/wire/entry_memory.h"
#include "cloud/wire/names.h"
#include "cloud/wire/native.h"
#include "cloud/wire/status.h"
#include "cloud/wire/times.h"
#include "common/base/status.h"
#include "common/model/key_range.h"
#include "widetable/limits.h"

namespace widetable::server {
namespace {

using internal::InvalidArgument;

// With the longest messages, a response stays below the 4 MiB that clients take by default.
constexpr int kEntriesPerResponse = 1000;

// Reads the mutations of one request.
class MutationReader {
 public:
  explicit MutationReader(const ServedTable& table) : table_(table) {}

  absl::StatusOr<Mutation> Read(const wire::Repeated<v2::Mutation>& mutations) {
    if (!looked_ && wire::DependOnGranularity(mutations)) {
      WT_ASSIGN_OR_RETURN(const TableSchema schema, table_.GetSchema());
      granularity_ = schema.granularity;
      looked_ = true;
    }
    return wire::FromWire(mutations, granularity_);
  }

  // For a MutateRow request or an entry of MutateRows. The result is empty if there are only merges
  // of NULL, which succeed and change nothing.
  template <class Write>
  absl::StatusOr<Mutation> ReadWrite(const Write& write) {
    WT_RETURN_IF_ERROR(CheckKeyIsGiven(write.row_key()));
    // Google's own tests look for these words.
    if (write.mutations().empty()) return InvalidArgument("No mutations provided");
    return Read(write.mutations());
  }

  static absl::Status CheckKeyIsGiven(std::string_view key) {
    return key.empty() ? InvalidArgument("Row keys must be non-empty") : absl::OkStatus();
  }

 private:
  const ServedTable& table_;
  Granularity granularity_ = Granularity::kMicroseconds;
  bool looked_ = false;  // Whether that is the table's.
};

// A status for each of the entries, or an error if none was applied.
absl::StatusOr<std::vector<absl::Status>> ApplyEntries(
    const ServedTable& table, const wire::Repeated<std::string>& unparsed) {
  std::vector<absl::Status> statuses;
  std::vector<ServedTable::Write> writes;
  std::vector<size_t> indexes;  // Of those writes, among the statuses.
  size_t operations = 0;
  wire::EntryMemory memory;
  MutationReader reader(table);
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
    absl::StatusOr<Mutation> mutation = reader.ReadWrite(entry);
    statuses.push_back(mutation.status());
    if (!mutation.ok() || mutation->empty()) continue;
    writes.push_back(
        {{std::move(*entry.mutable_row_key()), *std::move(mutation)}, entry.idempotency()});
    indexes.push_back(statuses.size() - 1);
  }
  WT_ASSIGN_OR_RETURN(std::vector<absl::Status> applied, table.BulkApply(std::move(writes)));
  for (size_t i = 0; i < applied.size(); ++i) statuses[indexes[i]] = std::move(applied[i]);
  return statuses;
}

}  // namespace

absl::Status ReadRows(const Served& served, const v2::ReadRowsRequest& request,
                      Stream<v2::ReadRowsResponse>& stream) {
  const Clock::time_point start = Clock::now();
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  for (const std::string& key : request.rows().row_keys())
    WT_RETURN_IF_ERROR(MutationReader::CheckKeyIsGiven(key));
  WT_ASSIGN_OR_RETURN(const RowSet rows, wire::FromWire(request.rows()));
  ScanOptions options{
      .reversed = request.reversed(), .piece_bytes = RowSender::kPieceBytes, .stop = served.stop};
  WT_ASSIGN_OR_RETURN(options.filter, wire::FromWire(request.filter()));
  if (request.rows_limit() < 0) {
    return InvalidArgument("rows_limit may not be negative, and is %d", request.rows_limit());
  }
  if (request.rows_limit() > 0) options.limit = request.rows_limit();

  WT_ASSIGN_OR_RETURN(const std::unique_ptr<internal::RowStream> scan,
                      table.ReadRows(rows, std::move(options)));
  // The key of a row that has only hidden families must stay hidden too.
  RowSender sender(served, stream, /*may_name_skipped_rows=*/table.reads_all_families());
  const absl::Status status = sender.Send(*scan);
  if (status.ok() && request.request_stats_view() == v2::ReadRowsRequest::REQUEST_STATS_FULL) {
    ReadStats stats = scan->stats();
    if (!table.reads_all_families()) {
      stats.rows_seen = stats.rows_returned;
      stats.cells_seen = stats.cells_returned;
    }
    v2::FullReadStatsView& view =
        *sender.last().mutable_request_stats()->mutable_full_read_stats_view();
    wire::ToWire(stats, *view.mutable_read_iteration_stats());
    wire::ToWire(std::chrono::ceil<std::chrono::microseconds>(Clock::now() - start),
                 *view.mutable_request_latency_stats()->mutable_frontend_server_latency());
  }
  sender.Finish();
  return table.Redacted(status);
}

absl::Status QueryIndex(const Served& served, const native::IndexQuery& request,
                        Stream<v2::ReadRowsResponse>& stream) {
  WT_ASSIGN_OR_RETURN(const ServedTable table,
                      ServedTable::Open(served, request.index().table_name()));
  IndexQueryOptions options = {.rows = wire::FromWire(request.rows()),
                               .piece_bytes = RowSender::kPieceBytes,
                               .stop = served.stop};
  WT_ASSIGN_OR_RETURN(options.filter, wire::FromWire(request.filter()));
  if (request.has_limit()) options.limit = request.limit();
  WT_ASSIGN_OR_RETURN(
      const std::unique_ptr<internal::RowStream> rows,
      table.Query(request.index().name(), wire::FromWire(request.values()), std::move(options)));
  RowSender sender(served, stream, /*may_name_skipped_rows=*/false);
  absl::Status status = sender.Send(*rows);
  sender.Finish();
  return status;
}

absl::Status SampleRowKeys(const Served& served, const v2::SampleRowKeysRequest& request,
                           Stream<v2::SampleRowKeysResponse>& stream) {
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  WT_ASSIGN_OR_RETURN(const RowRange range, wire::FromWire(request.row_range()));
  WT_ASSIGN_OR_RETURN(const std::vector<KeySample> samples, table.SampleRowKeys());
  // The offsets count from the start of the range, and the last sample is its end as it was given.
  const std::string& end = request.row_range().has_end_key_closed()
                               ? request.row_range().end_key_closed()
                               : request.row_range().end_key_open();
  std::uint64_t before = 0;
  for (const KeySample& sample : samples) {
    if (sample.key && *sample.key <= range.start()) {
      before = sample.offset_bytes;
      continue;
    }
    const bool last = !sample.key || (!end.empty() && *sample.key >= end);
    v2::SampleRowKeysResponse response;
    wire::ToWire(KeySample{last ? end : sample.key, sample.offset_bytes - before}, response);
    if (!stream.Send(response)) return CallStopped();
    if (last) break;
  }
  return absl::OkStatus();
}

absl::Status MutateRow(const Served& served, const v2::MutateRowRequest& request,
                       v2::MutateRowResponse& /*response*/) {
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  WT_ASSIGN_OR_RETURN(const Mutation mutation, MutationReader(table).ReadWrite(request));
  return mutation.empty() ? absl::OkStatus()
                          : table.Apply(request.row_key(), mutation, request.idempotency());
}

absl::Status MutateRows(const Served& served, const v2::UnparsedMutateRowsRequest& request,
                        Stream<v2::MutateRowsResponse>& stream) {
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  if (request.entries().empty()) return InvalidArgument("No mutations provided");
  WT_ASSIGN_OR_RETURN(const std::vector<absl::Status> statuses,
                      ApplyEntries(table, request.entries()));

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

absl::Status CheckAndMutateRow(const Served& served, const v2::CheckAndMutateRowRequest& request,
                               v2::CheckAndMutateRowResponse& response) {
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  WT_RETURN_IF_ERROR(MutationReader::CheckKeyIsGiven(request.row_key()));
  if (request.true_mutations().empty() && request.false_mutations().empty())
    return InvalidArgument("No mutations provided");
  WT_ASSIGN_OR_RETURN(const Filter predicate, wire::FromWire(request.predicate_filter()));
  MutationReader reader(table);
  Branches branches;
  WT_ASSIGN_OR_RETURN(branches.if_true, reader.Read(request.true_mutations()));
  WT_ASSIGN_OR_RETURN(branches.if_false, reader.Read(request.false_mutations()));
  WT_ASSIGN_OR_RETURN(const bool matched,
                      table.CheckAndMutate(request.row_key(), predicate, branches));
  response.set_predicate_matched(matched);
  return absl::OkStatus();
}

absl::Status ReadModifyWriteRow(const Served& served, const v2::ReadModifyWriteRowRequest& request,
                                v2::ReadModifyWriteRowResponse& response) {
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  WT_RETURN_IF_ERROR(MutationReader::CheckKeyIsGiven(request.row_key()));
  WT_ASSIGN_OR_RETURN(const RowUpdate update, wire::FromWire(request.rules()));
  WT_ASSIGN_OR_RETURN(const Row row, table.ReadModifyWrite(request.row_key(), update));
  wire::ToWire(row, *response.mutable_row());
  return absl::OkStatus();
}

absl::Status PingAndWarm(const Served& served, const v2::PingAndWarmRequest& request,
                         v2::PingAndWarmResponse& /*response*/) {
  WT_ASSIGN_OR_RETURN(const wire::InstancePath instance, wire::ParseInstanceName(request.name()));
  return served.instances().PrefixOf(instance).status();
}

}  // namespace widetable::server
