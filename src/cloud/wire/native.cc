#include "cloud/wire/native.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>
#include <variant>

#include "cloud/wire/data.h"
#include "cloud/wire/names.h"
#include "common/base/coding.h"
#include "common/base/status.h"
#include "common/model/key_range.h"
#include "common/model/schema.h"
#include "common/model/time.h"

namespace widetable::wire {
namespace {

constexpr std::uint64_t TableStatistics::* kTableFigures[] = {
    &TableStatistics::disk_bytes, &TableStatistics::files,    &TableStatistics::tablets,
    &TableStatistics::runs,       &TableStatistics::max_runs, &TableStatistics::change_stream_bytes,
    &TableStatistics::index_bytes};
constexpr std::uint64_t Statistics::* kFigures[] = {&Statistics::memtable_bytes,
                                                    &Statistics::cache_bytes,
                                                    &Statistics::pinned_memory_bytes,
                                                    &Statistics::pinned_disk_bytes,
                                                    &Statistics::cache_hits,
                                                    &Statistics::cache_misses,
                                                    &Statistics::bloom_checks,
                                                    &Statistics::bloom_negatives,
                                                    &Statistics::bloom_false_positives,
                                                    &Statistics::log_bytes_written,
                                                    &Statistics::flush_bytes_written,
                                                    &Statistics::compaction_bytes_written,
                                                    &Statistics::flushes,
                                                    &Statistics::compactions,
                                                    &Statistics::splits,
                                                    &Statistics::merges,
                                                    &Statistics::background_errors,
                                                    &Statistics::directory_bytes,
                                                    &Statistics::log_disk_bytes,
                                                    &Statistics::reserve_disk_bytes,
                                                    &Statistics::other_disk_bytes,
                                                    &Statistics::clock_leaps};
constexpr std::chrono::microseconds Statistics::* kDurations[] = {
    &Statistics::time_throttled, &Statistics::clock_ahead, &Statistics::clock_behind};

// Either side may know more figures than the other.
template <class Numbers, class Figure, class Owner, size_t kCount>
void ReadFigures(const Numbers& numbers, Figure Owner::* const (&figures)[kCount], Owner& owner) {
  for (int i = 0; i < std::min<int>(kCount, numbers.size()); ++i)
    owner.*figures[i] = Figure(numbers[i]);
}

}  // namespace

void ToWire(const ByteRange& range, native::Range& out) {
  out.mutable_start()->assign(range.start());
  if (range.end()) out.mutable_end()->assign(*range.end());
}

ByteRange FromWire(const native::Range& range) {
  if (!range.has_end()) return ByteRange::StartingAt(range.start());
  return range.start() < range.end() ? ByteRange::RightOpen(range.start(), range.end())
                                     : ByteRange::Before("");
}

std::string StepsToWire(const SchemaChange& change) {
  std::string steps;
  internal::AppendSteps(steps, change);
  return steps;
}

absl::StatusOr<SchemaChange> StepsFromWire(std::string_view steps) {
  internal::ByteReader in(steps);
  SchemaChange change = internal::ReadSteps(in);
  if (in.ok()) return change;
  return internal::InvalidArgument(
      "the change of schema is malformed, or is from a newer widetable");
}

void ToWire(const TableSchema& schema, native::Schema& out) {
  SchemaChange change;
  for (const Family& family : schema.families) change.AddFamily(family);
  for (const ColumnType& type : schema.types) change.SetType(type);
  change.SetKeyFormat(schema.key_format)
      .SetChangeStream(schema.change_stream)
      .SetDeletionProtection(schema.deletion_protection);
  out.set_steps(StepsToWire(change));
  out.set_in_milliseconds(schema.granularity == Granularity::kMilliseconds);
  for (const std::string& key : schema.split_keys) out.add_split_keys(key);
  if (schema.tablet_bytes) out.set_tablet_bytes(*schema.tablet_bytes);
  if (schema.tablet_rows_per_second) out.set_tablet_rows_per_second(*schema.tablet_rows_per_second);
}

absl::StatusOr<TableSchema> FromWire(const native::Schema& schema) {
  TableSchema bare = {.split_keys = {schema.split_keys().begin(), schema.split_keys().end()}};
  if (schema.in_milliseconds()) bare.granularity = Granularity::kMilliseconds;
  if (schema.has_tablet_bytes()) bare.tablet_bytes = schema.tablet_bytes();
  if (schema.has_tablet_rows_per_second())
    bare.tablet_rows_per_second = schema.tablet_rows_per_second();
  WT_ASSIGN_OR_RETURN(const SchemaChange change, StepsFromWire(schema.steps()));
  WT_ASSIGN_OR_RETURN(internal::AlteredSchema altered, internal::Alter(bare, change));
  return std::move(altered.after);
}

void ToWire(const TabletInfo& tablet, native::Load::Part& out) {
  ToWire(tablet.rows, *out.mutable_rows());
  out.set_disk_bytes(tablet.disk_bytes);
  out.set_runs(tablet.runs);
  out.set_reads_per_second(tablet.reads_per_second);
  out.set_writes_per_second(tablet.writes_per_second);
}

TabletInfo TabletFromWire(const native::Load::Part& part) {
  return {FromWire(part.rows()), part.disk_bytes(), part.runs(), part.reads_per_second(),
          part.writes_per_second()};
}

void ToWire(const HotRow& row, native::Load::Part& out) {
  out.mutable_rows()->set_start(row.key);
  out.set_hotspot(row.hotspot);
  out.set_reads_per_second(row.reads_per_second);
  out.set_writes_per_second(row.writes_per_second);
}

HotRow HotRowFromWire(const native::Load::Part& part) {
  return {part.rows().start(), part.reads_per_second(), part.writes_per_second(), part.hotspot()};
}

void ToWire(const Statistics& statistics, native::Statistics& out) {
  for (const TableStatistics& table : statistics.tables) {
    native::Statistics::Table& added = *out.add_tables();
    added.set_name(table.name);
    for (const auto figure : kTableFigures) added.add_figures(table.*figure);
  }
  for (const auto figure : kFigures) out.add_figures(statistics.*figure);
  for (const auto duration : kDurations) out.add_micros((statistics.*duration).count());
}

Statistics FromWire(const native::Statistics& statistics) {
  Statistics result;
  for (const native::Statistics::Table& table : statistics.tables())
    ReadFigures(table.figures(), kTableFigures,
                result.tables.emplace_back(TableStatistics{table.name()}));
  ReadFigures(statistics.figures(), kFigures, result);
  ReadFigures(statistics.micros(), kDurations, result);
  return result;
}

absl::Status ToWire(const ChangeOptions& options, native::ChangesRequest& out) {
  WT_RETURN_IF_ERROR(options.rows.status());
  if (const auto* token = std::get_if<ChangeToken>(&options.start)) {
    out.set_token(token->ToString());
  } else if (const auto* time = std::get_if<Timestamp>(&options.start)) {
    out.set_start_micros(internal::Micros(*time));
  } else {
    out.set_oldest(std::get<ChangeStart>(options.start) == ChangeStart::kOldest);
  }
  ToWire(options.rows, *out.mutable_rows());
  out.set_follow(options.follow);
  out.set_heartbeat_millis(options.heartbeat_interval.count());
  return absl::OkStatus();
}

absl::StatusOr<ChangeOptions> FromWire(const native::ChangesRequest& request) {
  ChangeOptions options = {
      .rows = FromWire(request.rows()),
      .follow = request.follow(),
      .heartbeat_interval = std::chrono::milliseconds(request.heartbeat_millis())};
  if (request.oldest()) options.start = ChangeStart::kOldest;
  if (request.has_start_micros()) options.start = internal::FromMicros(request.start_micros());
  if (request.has_token()) {
    WT_ASSIGN_OR_RETURN(options.start, ChangeToken::Parse(request.token()));
  }
  return options;
}

absl::Status ToWire(const ChangeRecord& record, native::Change& out) {
  out.set_micros(internal::Micros(record.time));
  out.set_token(record.token.ToString());
  out.set_commit(record.commit);
  out.set_ends_commit(record.ends_commit);
  if (record.kind == ChangeRecord::Kind::kDropRows) ToWire(record.rows, *out.mutable_dropped());
  if (record.kind == ChangeRecord::Kind::kSchemaChange)
    out.set_steps(StepsToWire(record.schema_change));
  if (record.kind != ChangeRecord::Kind::kMutation) return absl::OkStatus();
  out.mutable_row()->set_key(record.key);
  return ToWire(record.mutation, *out.mutable_row()->mutable_mutations());
}

absl::StatusOr<ChangeRecord> FromWire(const native::Change& change) {
  ChangeRecord record = {.time = internal::FromMicros(change.micros()),
                         .commit = change.commit(),
                         .ends_commit = change.ends_commit()};
  WT_ASSIGN_OR_RETURN(record.token, ChangeToken::Parse(change.token()));
  if (change.has_row()) {
    record.kind = ChangeRecord::Kind::kMutation;
    record.key = change.row().key();
    WT_ASSIGN_OR_RETURN(record.mutation, FromWire(change.row().mutations()));
  } else if (change.has_dropped()) {
    record.kind = ChangeRecord::Kind::kDropRows;
    record.rows = FromWire(change.dropped());
  } else if (change.has_steps()) {
    record.kind = ChangeRecord::Kind::kSchemaChange;
    WT_ASSIGN_OR_RETURN(record.schema_change, StepsFromWire(change.steps()));
  }
  return record;
}

void ToWire(const IndexSchema& index, native::Index& out) {
  out.set_table_name(TableName(InstanceName(kOwnId, kOwnId), index.table));
  out.set_name(index.name);
  out.set_family(index.family);
  out.set_qualifier(index.qualifier);
  out.set_unique(index.unique);
  out.set_asynchronous(index.asynchronous);
}

absl::StatusOr<IndexSchema> FromWire(const native::Index& index) {
  WT_ASSIGN_OR_RETURN(const TablePath path, ParseTableName(index.table_name()));
  if (path.instance.project != kOwnId || path.instance.instance != kOwnId)
    return internal::InvalidArgument("only the database's own tables can have indexes");
  return IndexSchema{std::string(path.table), index.name(),   index.family(),
                     index.qualifier(),       index.unique(), index.asynchronous()};
}

void ToWire(const ReplicationStatus& status, native::ReplicationStatus& out) {
  out.set_cluster(status.this_cluster);
  out.set_state(static_cast<std::uint32_t>(status.state));
  out.set_leader(status.leader);
  out.set_backlog_bytes(status.backlog_bytes);
  for (const ClusterStatus& cluster : status.clusters) {
    native::Cluster& added = *out.add_clusters();
    added.set_name(cluster.name);
    added.set_standby(cluster.standby);
    added.set_lag_micros(cluster.lag.count());
  }
}

ReplicationStatus FromWire(const native::ReplicationStatus& status) {
  using State = ReplicationStatus::State;
  ReplicationStatus out{.this_cluster = status.cluster(),
                        .state = static_cast<State>(
                            std::min(status.state(), static_cast<std::uint32_t>(State::kRemoved))),
                        .leader = status.leader(),
                        .backlog_bytes = status.backlog_bytes()};
  for (const native::Cluster& cluster : status.clusters())
    out.clusters.push_back(
        {cluster.name(), cluster.standby(), std::chrono::microseconds(cluster.lag_micros())});
  return out;
}

}  // namespace widetable::wire
