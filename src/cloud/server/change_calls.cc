#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "cloud/server/calls.h"
#include "cloud/server/served_table.h"
#include "cloud/wire/data.h"
#include "cloud/wire/native.h"
#include "cloud/wire/status.h"
#include "cloud/wire/times.h"
#include "common/base/status.h"

namespace widetable::server {
namespace {

using StreamResponse = v2::ReadChangeStreamResponse;

absl::StatusOr<ChangeOptions> OptionsOf(const v2::ReadChangeStreamRequest& request) {
  ChangeOptions options;
  WT_ASSIGN_OR_RETURN(options.rows, wire::FromWire(request.partition().row_range()));
  if (request.has_heartbeat_duration()) {
    WT_ASSIGN_OR_RETURN(const auto interval, wire::FromWire(request.heartbeat_duration()));
    options.heartbeat_interval = std::chrono::ceil<std::chrono::milliseconds>(interval);
  }
  if (request.has_start_time()) {
    WT_ASSIGN_OR_RETURN(const Timestamp start, wire::FromWire(request.start_time()));
    if (start > Now()) return internal::InvalidArgument("start_time may not be in the future");
    options.start = start;
  }
  if (!request.has_continuation_tokens()) return options;
  // The server never splits or merges a partition, so it has one token.
  const auto& tokens = request.continuation_tokens().tokens();
  if (tokens.size() != 1 ||
      wire::FromWire(tokens[0].partition().row_range()) != absl::StatusOr<RowRange>(options.rows))
    return internal::InvalidArgument(
        "the continuation tokens must be one, for exactly the partition");
  WT_ASSIGN_OR_RETURN(options.start, ChangeToken::Parse(tokens[0].token()));
  return options;
}

absl::Status WriteDataChange(const ServedTable& table, const ChangeRecord& record,
                             StreamResponse::DataChange& out) {
  out.set_type(StreamResponse::DataChange::USER);
  out.set_row_key(record.key);
  wire::ToWire(record.time, *out.mutable_commit_timestamp());
  wire::ToWire(record.time, *out.mutable_estimated_low_watermark());
  out.set_token(record.token.ToString());
  out.set_done(true);
  wire::Repeated<v2::Mutation> mutations;
  WT_RETURN_IF_ERROR(wire::ToWire(record.mutation, mutations));
  for (v2::Mutation& mutation : mutations) {
    if (!mutation.has_delete_from_row()) {
      *out.add_chunks()->mutable_mutation() = std::move(mutation);
      continue;
    }
    // Clients know the delete of a row only as those of its families.
    WT_ASSIGN_OR_RETURN(const TableSchema schema, table.GetSchema());
    for (const Family& family : schema.families)
      out.add_chunks()->mutable_mutation()->mutable_delete_from_family()->set_family_name(
          family.name);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status GenerateInitialChangeStreamPartitions(
    const Served& served, const v2::GenerateInitialChangeStreamPartitionsRequest& request,
    Stream<v2::GenerateInitialChangeStreamPartitionsResponse>& stream) {
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  WT_RETURN_IF_ERROR(table.CurrentChangeToken().status());
  v2::GenerateInitialChangeStreamPartitionsResponse response;
  wire::ToWire(RowRange::All(), *response.mutable_partition()->mutable_row_range());
  stream.SendLast(response);
  return absl::OkStatus();
}

absl::Status ReadChangeStream(const Served& served, const v2::ReadChangeStreamRequest& request,
                              Stream<v2::ReadChangeStreamResponse>& stream) {
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  WT_ASSIGN_OR_RETURN(ChangeOptions options, OptionsOf(request));
  WT_ASSIGN_OR_RETURN(const Timestamp end, request.has_end_time()
                                               ? wire::FromWire(request.end_time())
                                               : Timestamp::max());
  options.stop = served.stop;
  const std::string cluster = served.Clusters().this_cluster;
  WT_ASSIGN_OR_RETURN(const std::unique_ptr<internal::RecordStream> records,
                      table.ReadChanges(options));
  for (ChangeRecord record; records->Next(record);) {
    StreamResponse response;
    if (record.time > end) {
      response.mutable_close_stream()->mutable_status();
      stream.SendLast(response);
      return absl::OkStatus();
    }
    if (record.kind == ChangeRecord::Kind::kDropRows) {
      return internal::FailedPrecondition(
          "the program that has the database open has dropped the rows from %s on with DropRows, "
          "which this "
          "protocol cannot express; read the stream at a widetable:// address, or go on after it "
          "with the token %s",
          internal::Quote(record.rows.start()), record.token.ToString());
    }
    if (record.kind == ChangeRecord::Kind::kSchemaChange) continue;
    if (record.kind == ChangeRecord::Kind::kMutation) {
      response.mutable_data_change()->set_source_cluster_id(cluster);
      WT_RETURN_IF_ERROR(WriteDataChange(table, record, *response.mutable_data_change()));
    } else {
      StreamResponse::Heartbeat& heartbeat = *response.mutable_heartbeat();
      wire::ToWire(
          options.rows,
          *heartbeat.mutable_continuation_token()->mutable_partition()->mutable_row_range());
      heartbeat.mutable_continuation_token()->set_token(record.token.ToString());
      wire::ToWire(record.time, *heartbeat.mutable_estimated_low_watermark());
    }
    if (!stream.Send(response)) return CallStopped();
  }
  return records->status();
}

absl::Status ReadChanges(const Served& served, const native::ChangesRequest& request,
                         Stream<native::Changes>& stream) {
  constexpr size_t kFullResponseBytes = size_t{64} << 10;
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  WT_ASSIGN_OR_RETURN(ChangeOptions options, wire::FromWire(request));
  options.stop = served.stop;
  WT_ASSIGN_OR_RETURN(const std::unique_ptr<internal::RecordStream> records,
                      table.ReadChanges(options));
  native::Changes response;
  size_t bytes = 0;
  for (ChangeRecord record; records->Next(record);) {
    native::Change& change = *response.add_changes();
    WT_RETURN_IF_ERROR(wire::ToWire(record, change));
    bytes += change.ByteSizeLong();
    // A heartbeat comes before each wait, so no record waits for its response to fill.
    if (record.kind != ChangeRecord::Kind::kHeartbeat && bytes < kFullResponseBytes) continue;
    if (!stream.Send(response)) return CallStopped();
    response.Clear();
    bytes = 0;
  }
  if (bytes > 0) stream.SendLast(response);
  return records->status();
}

absl::Status GetChangeToken(const Served& served, const native::TableRequest& request,
                            native::Change& response) {
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  WT_ASSIGN_OR_RETURN(const ChangeToken token, table.CurrentChangeToken());
  response.set_token(token.ToString());
  return absl::OkStatus();
}

}  // namespace widetable::server
