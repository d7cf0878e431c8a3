#include "tools/cli/change_output.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/output.h"
#include "widetable/changes.h"
#include "widetable/export.h"
#include "widetable/mutation.h"
#include "widetable/schema.h"
#include "widetable/text.h"
#include "widetable/timestamp.h"

namespace widetable::cli {
namespace {

// A part of a record, with only the fields that its kind has.
struct Operation {
  std::string_view kind;
  std::optional<std::string_view> family = std::nullopt;
  std::optional<std::string_view> qualifier = std::nullopt;
  std::optional<Timestamp> timestamp = std::nullopt;
  TimeRange range = {};
  // Such as {"value", "hello"}.
  std::vector<std::pair<std::string_view, std::string>> details = {};
};

Operation Describe(const RowOperation& operation) {
  using Kind = RowOperation::Kind;
  if (operation.kind == Kind::kDeleteRow) return {"delete_row"};
  if (operation.kind == Kind::kDeleteFamily) return {"delete_family", operation.family};
  if (operation.kind == Kind::kDeleteColumn)
    return {"delete_column", operation.family, operation.qualifier, std::nullopt, operation.range};
  // A record has increments and appends as the cells that they set. Only a sketch can be told from
  // an input.
  const char* fold =
      operation.value.size() == sizeof(std::int64_t) ? "add_to_cell" : "merge_to_cell";
  return {.kind = operation.kind == Kind::kAddToCell ? fold : "set",
          .family = operation.family,
          .qualifier = operation.qualifier,
          .timestamp = operation.timestamp,
          .details = {{"value", std::string(operation.value)}}};
}

Operation Describe(const SchemaChange::Step& step) {
  using Kind = SchemaChange::Step::Kind;
  const Family& family = step.family;
  if (step.kind == Kind::kSetKeyFormat)
    return {.kind = "set_key_format", .details = {{"key_format", step.key_format.value_or("")}}};
  if (step.kind == Kind::kClearType) return {"clear_type", family.name, step.type.qualifier};
  if (step.kind == Kind::kSetType) {
    return {.kind = step.type.noted ? "note_type" : "set_type",
            .family = family.name,
            .qualifier = step.type.qualifier,
            .details = {{"value_type", std::string(NameOf(step.type.type))}}};
  }
  const bool adds = step.kind == Kind::kAddFamily;
  Operation operation = {adds ? "add_family" : "drop_family", family.name};
  if (step.kind == Kind::kSetGcRule) operation.kind = "set_gc_policy";
  if (step.kind == Kind::kSetStorage) operation.kind = "set_storage";
  if (adds || step.kind == Kind::kSetGcRule)
    operation.details.emplace_back("gc_policy", family.gc.ToString());
  if (adds) operation.details.emplace_back("type", TypeName(family.aggregation));
  if (adds || step.kind == Kind::kSetStorage) {
    operation.details.emplace_back("compression", CompressionName(family.storage.compression));
    if (!family.storage.locality_group.empty())
      operation.details.emplace_back("locality_group", family.storage.locality_group);
  }
  return operation;
}

std::vector<Operation> OperationsOf(const ChangeRecord& record) {
  std::vector<Operation> operations;
  for (const RowOperation& operation : record.mutation.operations())
    operations.push_back(Describe(operation));
  for (const SchemaChange::Step& step : record.schema_change.steps())
    operations.push_back(Describe(step));
  if (record.kind == ChangeRecord::Kind::kDropRows) {
    Operation drop = {"drop_rows"};
    drop.details.emplace_back("start", record.rows.start());
    if (record.rows.end()) drop.details.emplace_back("end", *record.rows.end());
    operations.push_back(std::move(drop));
  }
  return operations;
}

std::string TimeMember(std::string_view name, Timestamp time) {
  return absl::StrFormat("\"%s\":%d", name, time.time_since_epoch().count());
}

std::string ToJson(const Operation& operation, const TableText& text) {
  std::vector<std::string> members = {JsonMember("kind", operation.kind)};
  if (operation.family) members.push_back(JsonMember("family", *operation.family));
  if (operation.qualifier) members.push_back(JsonMember("qualifier", *operation.qualifier));
  if (operation.timestamp) members.push_back(TimeMember("timestamp", *operation.timestamp));
  if (operation.range.start) members.push_back(TimeMember("since", *operation.range.start));
  if (operation.range.end) members.push_back(TimeMember("before", *operation.range.end));
  for (const auto& [name, bytes] : operation.details) {
    members.push_back(JsonMember(name, bytes));
    if (name == "value")
      members.back() += text.TypedMember(*operation.family, *operation.qualifier, bytes);
  }
  return absl::StrCat("{", absl::StrJoin(members, ","), "}");
}

std::string ToJson(const ChangeRecord& record, const TableText& text) {
  std::vector<std::string> operations;
  for (const Operation& operation : OperationsOf(record))
    operations.push_back(ToJson(operation, text));
  return absl::StrFormat(
      "{%s,%s,%s,\"operations\":[%s],\"commit\":%d,\"ends_commit\":%s}\n",
      record.key.empty() ? "\"key\":null"
                         : JsonMember("key", record.key) + text.FieldsMember(record.key),
      TimeMember("time", record.time), JsonMember("token", record.token.ToString()),
      absl::StrJoin(operations, ","), record.commit, record.ends_commit ? "true" : "false");
}

// A range is "SINCE..BEFORE".
std::string TimesText(const Operation& operation) {
  const auto text = [](std::optional<Timestamp> time) { return time ? FormatTime(*time) : ""; };
  const TimeRange& range = operation.range;
  if (!range.start && !range.end) return text(operation.timestamp);
  return absl::StrCat(text(range.start), "..", text(range.end));
}

// A cell's value is itself, as `text` shows it, and anything else is "NAME=TEXT NAME=TEXT".
std::string DetailsText(const Operation& operation, const TableText& text) {
  std::vector<std::string> parts;
  parts.reserve(operation.details.size());
  for (const auto& [name, bytes] : operation.details)
    parts.push_back(name == "value"
                        ? text.Typed(*operation.family, *operation.qualifier, bytes).value_or(bytes)
                        : absl::StrFormat("%s=%s", name, bytes));
  return absl::StrJoin(parts, " ");
}

}  // namespace

ChangePrinter::ChangePrinter(OutputFormat format)
    : format_(format),
      listing_(format,
               {"time", "key", "kind", "family", "qualifier", "timestamp", "value", "token"}) {}

absl::Status ChangePrinter::Add(const ChangeRecord& record, const TableText& text) {
  if (format_ == OutputFormat::kJsonLines) return Print(ToJson(record, text));
  const std::string time = FormatTime(record.time);
  const std::string token = record.token.ToString();
  for (const Operation& operation : OperationsOf(record)) {
    WT_CLI_CHECK(listing_.Add(
        {time, Listing::Key{record.key}, operation.kind, operation.family.value_or(""),
         operation.qualifier.value_or(""), TimesText(operation),
         DetailsText(operation, format_ == OutputFormat::kTable ? text : TableText()), token}));
  }
  return absl::OkStatus();
}

absl::Status ChangePrinter::Flush() {
  WT_CLI_CHECK(listing_.Finish());
  return FlushOutput();
}

}  // namespace widetable::cli
