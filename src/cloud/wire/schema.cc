#include "cloud/wire/schema.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/status.h"

namespace widetable::wire {
namespace {

using internal::InvalidArgument;
using internal::Quote;
using Aggregate = admin::Type::Aggregate;

void WriteDuration(std::chrono::microseconds duration, admin::Duration& out) {
  constexpr int64_t kMillion = 1'000'000;
  out.set_seconds(duration.count() / kMillion);
  out.set_nanos(static_cast<int32_t>(duration.count() % kMillion * 1000));
}

// Rounded down to a microsecond.
absl::StatusOr<std::chrono::microseconds> ReadDuration(const admin::Duration& duration) {
  constexpr int64_t kMaxSeconds = 315'576'000'000;
  if (duration.seconds() < 0 || duration.seconds() > kMaxSeconds || duration.nanos() < 0 ||
      duration.nanos() >= 1'000'000'000) {
    return InvalidArgument("%d s and %d ns is not a duration from 0 to 10,000 years",
                           duration.seconds(), duration.nanos());
  }
  return std::chrono::seconds(duration.seconds()) +
         std::chrono::microseconds(duration.nanos() / 1000);
}

absl::StatusOr<std::vector<GcRule>> ReadRules(const Repeated<admin::GcRule>& rules) {
  std::vector<GcRule> result;
  for (const admin::GcRule& rule : rules) {
    WT_ASSIGN_OR_RETURN(result.emplace_back(), FromWire(rule));
  }
  return result;
}

void WriteInt64(admin::Type& out) {
  out.mutable_int64_type()->mutable_encoding()->mutable_big_endian_bytes();
}

void WriteFamily(const Family& family, admin::ColumnFamily& out) {
  if (family.gc.kind() != GcRule::Kind::kNever) ToWire(family.gc, *out.mutable_gc_rule());
  if (family.aggregation == Aggregation::kNone) return;
  Aggregate& aggregate = *out.mutable_value_type()->mutable_aggregate_type();
  WriteInt64(*aggregate.mutable_input_type());
  // The protocol names no type for the state of a distinct count.
  if (family.aggregation == Aggregation::kDistinctCount) {
    aggregate.mutable_hllpp_unique_count();
    return;
  }
  WriteInt64(*aggregate.mutable_state_type());
  if (family.aggregation == Aggregation::kSum) aggregate.mutable_sum();
  if (family.aggregation == Aggregation::kMin) aggregate.mutable_min();
  if (family.aggregation == Aggregation::kMax) aggregate.mutable_max();
}

absl::StatusOr<Aggregation> ReadAggregation(const admin::Type& type) {
  if (type.ByteSizeLong() == 0) return Aggregation::kNone;
  const Aggregate& aggregate = type.aggregate_type();
  const admin::Type& input = aggregate.input_type();
  if (input.has_int64_type() && !input.int64_type().encoding().has_ordered_code_bytes()) {
    if (aggregate.has_sum()) return Aggregation::kSum;
    if (aggregate.has_min()) return Aggregation::kMin;
    if (aggregate.has_max()) return Aggregation::kMax;
    if (aggregate.has_hllpp_unique_count()) return Aggregation::kDistinctCount;
  }
  return absl::UnimplementedError(
      "the only value types that widetable has are the sum, min, max and HLL++ of big-endian "
      "int64");
}

absl::StatusOr<Family> ReadFamily(const std::string& name, const admin::ColumnFamily& family) {
  absl::StatusOr<GcRule> gc = FromWire(family.gc_rule());
  const absl::StatusOr<Aggregation> aggregation = ReadAggregation(family.value_type());
  if (!gc.ok() || !aggregation.ok()) {
    return internal::Explain("family " + Quote(name), gc.ok() ? aggregation.status() : gc.status());
  }
  return Family{.name = name, .gc = *std::move(gc), .aggregation = *aggregation};
}

absl::Status ReadModification(const Modification& modification, SchemaChange& out) {
  const std::string& name = modification.id();
  if (modification.has_create()) {
    WT_ASSIGN_OR_RETURN(Family family, ReadFamily(name, modification.create()));
    out.AddFamily(std::move(family));
  } else if (modification.has_update()) {
    for (const std::string& path : modification.update_mask().paths()) {
      if (path == "gc_rule") continue;
      return InvalidArgument("only the gc_rule of family %s can change, not %s", Quote(name),
                             Quote(path));
    }
    WT_ASSIGN_OR_RETURN(GcRule gc, FromWire(modification.update().gc_rule()));
    out.SetGcRule(name, std::move(gc));
  } else if (modification.drop()) {
    out.DropFamily(name);
  } else {
    return InvalidArgument("the modification of family %s must create, update or drop it",
                           Quote(name));
  }
  return absl::OkStatus();
}

}  // namespace

void ToWire(const GcRule& rule, admin::GcRule& out) {
  switch (rule.kind()) {
    case GcRule::Kind::kNever:
      break;
    case GcRule::Kind::kMaxVersions:
      out.set_max_num_versions(rule.max_versions());
      break;
    case GcRule::Kind::kMaxAge:
      WriteDuration(rule.max_age(), *out.mutable_max_age());
      break;
    case GcRule::Kind::kUnion:
    case GcRule::Kind::kIntersection: {
      Repeated<admin::GcRule>& parts = rule.kind() == GcRule::Kind::kUnion
                                           ? *out.mutable_union_()->mutable_rules()
                                           : *out.mutable_intersection()->mutable_rules();
      for (const GcRule& part : rule.rules()) ToWire(part, *parts.Add());
    }
  }
}

absl::StatusOr<GcRule> FromWire(const admin::GcRule& rule) {
  switch (rule.rule_case()) {
    case admin::GcRule::kMaxNumVersions:
      return GcRule::MaxVersions(rule.max_num_versions());
    case admin::GcRule::kMaxAge: {
      WT_ASSIGN_OR_RETURN(const std::chrono::microseconds age, ReadDuration(rule.max_age()));
      return GcRule::MaxAge(age);
    }
    case admin::GcRule::kUnion: {
      WT_ASSIGN_OR_RETURN(std::vector<GcRule> rules, ReadRules(rule.union_().rules()));
      return GcRule::Union(std::move(rules));
    }
    case admin::GcRule::kIntersection: {
      WT_ASSIGN_OR_RETURN(std::vector<GcRule> rules, ReadRules(rule.intersection().rules()));
      return GcRule::Intersection(std::move(rules));
    }
    case admin::GcRule::RULE_NOT_SET:
      break;
  }
  if (rule.ByteSizeLong() == 0) return GcRule::Never();
  return absl::UnimplementedError("the GC rule is of a kind that widetable does not know");
}

void ToWire(const TableSchema& schema, admin::Table& out) {
  for (const Family& family : schema.families) {
    admin::Table::ColumnFamiliesEntry& entry = *out.add_column_families();
    entry.set_key(family.name);
    WriteFamily(family, *entry.mutable_value());
  }
  if (schema.granularity == Granularity::kMilliseconds) out.set_granularity(admin::Table::MILLIS);
  if (schema.change_stream) {
    WriteDuration(schema.change_stream->retention,
                  *out.mutable_change_stream_config()->mutable_retention_period());
  }
}

absl::StatusOr<TableSchema> FromWire(const admin::Table& table) {
  if (!admin::Table::TimestampGranularity_IsValid(table.granularity())) {
    return absl::UnimplementedError("the table has a granularity that widetable does not know");
  }
  TableSchema schema{.granularity = Granularity::kMilliseconds};
  for (const admin::Table::ColumnFamiliesEntry& entry : table.column_families()) {
    WT_ASSIGN_OR_RETURN(schema.families.emplace_back(), ReadFamily(entry.key(), entry.value()));
  }
  std::ranges::sort(schema.families, {}, &Family::name);
  if (table.has_change_stream_config()) {
    WT_ASSIGN_OR_RETURN(schema.change_stream.emplace().retention,
                        ReadDuration(table.change_stream_config().retention_period()));
  }
  return schema;
}

void ToWire(const TableSchema& schema, admin::CreateTableRequest& out) {
  ToWire(schema, *out.mutable_table());
  for (const std::string& key : schema.split_keys) out.add_initial_splits()->set_key(key);
}

absl::StatusOr<TableSchema> FromWire(const admin::CreateTableRequest& request) {
  // To ignore these would be to promise a safety that is not there.
  if (request.table().deletion_protection() || request.table().has_automated_backup_policy()) {
    return absl::UnimplementedError("widetable has no deletion_protection or automated backups");
  }
  WT_ASSIGN_OR_RETURN(TableSchema schema, FromWire(request.table()));
  for (const auto& split : request.initial_splits()) schema.split_keys.push_back(split.key());
  return schema;
}

absl::Status ToWire(const SchemaChange& change, Repeated<Modification>& out) {
  using StepKind = SchemaChange::Step::Kind;
  for (const SchemaChange::Step& step : change.steps()) {
    Modification& modification = *out.Add();
    modification.set_id(step.family.name);
    switch (step.kind) {
      case StepKind::kAddFamily:
        WriteFamily(step.family, *modification.mutable_create());
        break;
      case StepKind::kDropFamily:
        modification.set_drop(true);
        break;
      case StepKind::kSetGcRule:
        ToWire(step.family.gc, *modification.mutable_update()->mutable_gc_rule());
        break;
      case StepKind::kSetStorage:
        return absl::UnimplementedError("Cloud Bigtable has no SchemaChange::SetStorage");
      case StepKind::kSetType:
      case StepKind::kClearType:
      case StepKind::kSetKeyFormat:
        return absl::UnimplementedError(
            "SchemaChange::SetType, ClearType and SetKeyFormat are not sent to Cloud Bigtable");
      case StepKind::kSetChangeStream:
        return absl::UnimplementedError(
            "SchemaChange::SetChangeStream is not sent to Cloud Bigtable");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<SchemaChange> FromWire(const Repeated<Modification>& modifications) {
  SchemaChange change;
  for (const Modification& modification : modifications) {
    WT_RETURN_IF_ERROR(ReadModification(modification, change));
  }
  return change;
}

absl::Status ToWire(const RowRange& range, admin::DropRowRangeRequest& out) {
  WT_RETURN_IF_ERROR(range.status());
  if (range == RowRange::All()) {
    out.set_delete_all_data_from_table(true);
  } else if (range == RowRange::Prefix(range.start())) {
    out.mutable_row_key_prefix()->assign(range.start());
  } else {
    return absl::UnimplementedError(
        "on Cloud Bigtable, DropRows takes only RowRange::Prefix or RowRange::All");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<RowRange>> FromWire(const admin::DropRowRangeRequest& request) {
  if (request.has_delete_all_data_from_table()) {
    return request.delete_all_data_from_table() ? std::optional(RowRange::All()) : std::nullopt;
  }
  if (request.row_key_prefix().empty()) {
    return InvalidArgument(
        "DropRowRange needs a row_key_prefix that is not empty, or delete_all_data_from_table");
  }
  return std::optional(RowRange::Prefix(request.row_key_prefix()));
}

}  // namespace widetable::wire
