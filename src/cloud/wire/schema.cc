#include "cloud/wire/schema.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cloud/wire/key_schema.h"
#include "cloud/wire/times.h"
#include "common/base/status.h"

namespace widetable::wire {
namespace {

using internal::InvalidArgument;
using internal::Quote;
using Aggregate = admin::Type::Aggregate;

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

// A family's cells are plain bytes whatever this says, so the type is only noted.
std::optional<ValueType> PlainTypeOf(const admin::Type& type) {
  if (type.has_string_type()) return ValueType::kText;
  if (type.has_bytes_type()) return ValueType::kBytes;
  if (type.has_int64_type() && !type.int64_type().encoding().has_ordered_code_bytes())
    return ValueType::kInt64;
  return std::nullopt;
}

void WritePlainType(ValueType type, admin::ColumnFamily& out) {
  if (type == ValueType::kText)
    out.mutable_value_type()->mutable_string_type()->mutable_encoding()->mutable_utf8_bytes();
  if (type == ValueType::kBytes) out.mutable_value_type()->mutable_bytes_type();
  if (type == ValueType::kInt64) WriteInt64(*out.mutable_value_type());
}

absl::StatusOr<Aggregation> ReadAggregation(const admin::Type& type) {
  if (type.ByteSizeLong() == 0 || PlainTypeOf(type)) return Aggregation::kNone;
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

// To ignore them would be to promise a safety that is not there.
absl::Status NoAutomatedBackups() {
  return absl::UnimplementedError(
      "widetable has no automated backups; call CreateBackup, or run \"widetable backup\"");
}

absl::Status ReadUpdate(const std::string& name, std::string_view path,
                        const admin::ColumnFamily& family, SchemaChange& out) {
  if (path == "gc_rule") {
    WT_ASSIGN_OR_RETURN(GcRule gc, FromWire(family.gc_rule()));
    out.SetGcRule(name, std::move(gc));
  } else if (path == "value_type") {
    const std::optional<ValueType> type = PlainTypeOf(family.value_type());
    if (!type)
      return InvalidArgument("the value_type of family %s can become only string, bytes or int64",
                             Quote(name));
    out.SetType({.family = name, .type = *type, .noted = true});
  } else {
    return InvalidArgument("only the gc_rule and the value_type of family %s can change, not %s",
                           Quote(name), Quote(path));
  }
  return absl::OkStatus();
}

absl::Status ReadModification(const Modification& modification, SchemaChange& out) {
  const std::string& name = modification.id();
  if (modification.has_create()) {
    WT_ASSIGN_OR_RETURN(Family family, ReadFamily(name, modification.create()));
    out.AddFamily(std::move(family));
    if (const std::optional<ValueType> type = PlainTypeOf(modification.create().value_type()))
      out.SetType({.family = name, .type = *type, .noted = true});
  } else if (modification.has_update()) {
    const auto& paths = modification.update_mask().paths();
    if (paths.empty()) return ReadUpdate(name, "gc_rule", modification.update(), out);
    for (const std::string& path : paths)
      WT_RETURN_IF_ERROR(ReadUpdate(name, path, modification.update(), out));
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
      ToWire(rule.max_age(), *out.mutable_max_age());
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
      return rule.max_num_versions() == 0 ? GcRule::Never()
                                          : GcRule::MaxVersions(rule.max_num_versions());
    case admin::GcRule::kMaxAge: {
      WT_ASSIGN_OR_RETURN(const std::chrono::microseconds age, FromWire(rule.max_age()));
      return GcRule::MaxAge(age);
    }
    case admin::GcRule::kUnion: {
      WT_ASSIGN_OR_RETURN(std::vector<GcRule> rules, ReadRules(rule.union_().rules()));
      return rules.empty() ? GcRule::Never() : GcRule::Union(std::move(rules));
    }
    case admin::GcRule::kIntersection: {
      WT_ASSIGN_OR_RETURN(std::vector<GcRule> rules, ReadRules(rule.intersection().rules()));
      return rules.empty() ? GcRule::Never() : GcRule::Intersection(std::move(rules));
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
    for (const ColumnType& type : schema.types) {
      if (type.family == family.name && !type.qualifier && family.aggregation == Aggregation::kNone)
        WritePlainType(type.type, *entry.mutable_value());
    }
  }
  out.set_granularity(schema.granularity == Granularity::kMilliseconds ? admin::Table::MILLIS
                                                                       : admin::Table::MICROS);
  out.set_deletion_protection(schema.deletion_protection);
  if (std::optional<admin::Type::Struct> key =
          schema.key_format ? KeySchemaOf(*schema.key_format) : std::nullopt) {
    // The service refuses a field that has the name of a family.
    const auto collides = [&schema](const admin::Type::Struct::Field& field) {
      return schema.FindFamily(field.field_name()) != nullptr;
    };
    if (std::ranges::none_of(key->fields(), collides))
      *out.mutable_row_key_schema() = *std::move(key);
  }
  if (schema.change_stream) {
    ToWire(schema.change_stream->retention,
           *out.mutable_change_stream_config()->mutable_retention_period());
  }
}

absl::StatusOr<TableSchema> FromWire(const admin::Table& table) {
  if (!admin::Table::TimestampGranularity_IsValid(table.granularity())) {
    return absl::UnimplementedError("the table has a granularity that widetable does not know");
  }
  TableSchema schema{.deletion_protection = table.deletion_protection()};
  if (table.granularity() != admin::Table::MICROS) schema.granularity = Granularity::kMilliseconds;
  schema.key_format = KeyFormatOf(table.row_key_schema()).value_or(std::nullopt);
  for (const admin::Table::ColumnFamiliesEntry& entry : table.column_families()) {
    WT_ASSIGN_OR_RETURN(schema.families.emplace_back(), ReadFamily(entry.key(), entry.value()));
    if (const std::optional<ValueType> type = PlainTypeOf(entry.value().value_type()))
      schema.types.push_back({.family = entry.key(), .type = *type, .noted = true});
  }
  std::ranges::sort(schema.types, {}, &ColumnType::family);
  std::ranges::sort(schema.families, {}, &Family::name);
  if (table.has_change_stream_config()) {
    WT_ASSIGN_OR_RETURN(schema.change_stream.emplace().retention,
                        FromWire(table.change_stream_config().retention_period()));
  }
  return schema;
}

void ToWire(const TableSchema& schema, admin::CreateTableRequest& out) {
  ToWire(schema, *out.mutable_table());
  for (const std::string& key : schema.split_keys) out.add_initial_splits()->set_key(key);
}

absl::StatusOr<TableSchema> FromWire(const admin::CreateTableRequest& request) {
  if (request.table().has_automated_backup_policy()) return NoAutomatedBackups();
  WT_RETURN_IF_ERROR(KeyFormatOf(request.table().row_key_schema()).status());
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
        return absl::UnimplementedError(
            "SchemaChange::SetType and ClearType are not sent to Cloud Bigtable");
      case StepKind::kSetKeyFormat:
      case StepKind::kSetChangeStream:
      case StepKind::kSetDeletionProtection:
        return absl::UnimplementedError(
            "Cloud Bigtable cannot change families and a table's own settings at once; use two "
            "calls of Alter");
    }
  }
  return absl::OkStatus();
}

bool UpdatesTable(const SchemaChange& change) {
  using StepKind = SchemaChange::Step::Kind;
  return std::ranges::all_of(change.steps(), [](const SchemaChange::Step& step) {
    return step.kind == StepKind::kSetKeyFormat || step.kind == StepKind::kSetChangeStream ||
           step.kind == StepKind::kSetDeletionProtection;
  });
}

absl::Status ToWire(const SchemaChange& change, admin::UpdateTableRequest& out) {
  admin::Table& table = *out.mutable_table();
  std::set<std::string> paths;
  for (const SchemaChange::Step& step : change.steps()) {
    if (step.kind == SchemaChange::Step::Kind::kSetDeletionProtection) {
      paths.insert("deletion_protection");
      table.set_deletion_protection(step.deletion_protection);
    } else if (step.kind == SchemaChange::Step::Kind::kSetChangeStream) {
      paths.insert("change_stream_config");
      table.clear_change_stream_config();
      if (step.change_stream)
        ToWire(step.change_stream->retention,
               *table.mutable_change_stream_config()->mutable_retention_period());
    } else {
      paths.insert("row_key_schema");
      table.clear_row_key_schema();
      out.set_ignore_warnings(!step.key_format);
      if (!step.key_format) continue;
      std::optional<admin::Type::Struct> key = KeySchemaOf(*step.key_format);
      if (!key)
        return absl::UnimplementedError(
            "on Cloud Bigtable, SchemaChange::SetKeyFormat takes only text fields with one "
            "delimiter");
      *table.mutable_row_key_schema() = *std::move(key);
    }
  }
  for (const std::string& path : paths) out.mutable_update_mask()->add_paths(path);
  return absl::OkStatus();
}

absl::StatusOr<SchemaChange> FromWire(const admin::UpdateTableRequest& request) {
  const admin::Table& table = request.table();
  if (request.update_mask().paths().empty())
    return InvalidArgument("UpdateTable needs an update_mask");
  SchemaChange change;
  for (const std::string& path : request.update_mask().paths()) {
    if (path == "deletion_protection") {
      change.SetDeletionProtection(table.deletion_protection());
    } else if (path == "change_stream_config" || path == "change_stream_config.retention_period") {
      WT_ASSIGN_OR_RETURN(const auto retention,
                          FromWire(table.change_stream_config().retention_period()));
      change.SetChangeStream(
          table.has_change_stream_config() ? std::optional(ChangeStream{retention}) : std::nullopt);
    } else if (path == "row_key_schema") {
      WT_ASSIGN_OR_RETURN(std::optional<std::string> format, KeyFormatOf(table.row_key_schema()));
      if (!format && !request.ignore_warnings())
        return InvalidArgument("removing the row_key_schema needs ignore_warnings");
      change.SetKeyFormat(std::move(format));
    } else if (path.starts_with("automated_backup_policy")) {
      if (table.has_automated_backup_policy()) return NoAutomatedBackups();
    } else {
      return absl::UnimplementedError("UpdateTable cannot change " + Quote(path));
    }
  }
  return change;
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
