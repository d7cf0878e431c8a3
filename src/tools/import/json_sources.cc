#include "tools/import/json_sources.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "tools/import/escaping.h"
#include "tools/import/field_picker.h"
#include "tools/import/json.h"
#include "tools/import/line_reader.h"
#include "tools/import/record.h"
#include "tools/import/schema_json.h"
#include "tools/import/time_parser.h"
#include "widetable/import.h"
#include "widetable/timestamp.h"

namespace widetable::internal {
namespace {

using Kind = JsonValue::Kind;

std::vector<std::string_view> MemberNames(const JsonValue& object) {
  std::vector<std::string_view> names;
  names.reserve(object.children.size());
  for (const JsonValue& member : object.children) names.push_back(member.name);
  return names;
}

class JsonSource : public RecordSource {
 public:
  explicit JsonSource(LineReader& lines) : lines_(lines) {}

  absl::StatusOr<bool> Next(Record& record) final {
    WT_ASSIGN_OR_RETURN(object_, ReadJsonLine(lines_));
    if (!object_) return false;
    WT_RETURN_IF_ERROR(Convert(*object_, record));
    return true;
  }

  std::uint64_t line() const final { return lines_.position().lines_before; }

 private:
  // It may rewrite `object`, which lasts until the next call, to hold the record's bytes.
  virtual absl::Status Convert(JsonValue& object, Record& record) = 0;

  LineReader& lines_;
  std::optional<JsonValue> object_;
};

// Each member is a field.
class JsonFields final : public JsonSource {
 public:
  JsonFields(LineReader& lines, const ImportOptions& options, FieldNames spelling, TimeParser times)
      : JsonSource(lines), picker_(options, spelling, std::move(times)) {}

  FamilyNeeds family_needs() const override { return {.default_family = true}; }

 private:
  absl::Status Convert(JsonValue& object, Record& record) override {
    // Most lines have the members of the line before.
    if (!names_ || !std::ranges::equal(object.children, *names_, {}, &JsonValue::name)) {
      const std::vector<std::string_view> names = MemberNames(object);
      names_.reset();
      WT_RETURN_IF_ERROR(picker_.SetNames(names));
      names_.emplace(names.begin(), names.end());
    }
    values_.clear();
    for (JsonValue& member : object.children) {
      if (member.kind == Kind::kArray || member.kind == Kind::kObject)
        AppendJson(member, member.text);
      values_.push_back(member.text);
    }
    return picker_.Pick(values_, record);
  }

  FieldPicker picker_;
  // What the picker was last given, if it took them.
  std::optional<std::vector<std::string>> names_;
  std::vector<std::string_view> values_;
};

absl::StatusOr<RecordCell> ReadCell(JsonValue& object) {
  RecordCell cell;
  WT_ASSIGN_OR_RETURN(cell.family, ReadBytes(object, "family"));
  WT_ASSIGN_OR_RETURN(cell.qualifier, ReadBytes(object, "qualifier"));
  WT_ASSIGN_OR_RETURN(cell.value, ReadBytes(object, "value"));
  if (const JsonValue* timestamp = object.Find("timestamp");
      timestamp != nullptr && timestamp->kind != Kind::kNull) {
    std::int64_t micros = 0;
    if (!absl::SimpleAtoi(timestamp->text, &micros)) {
      return InvalidArgument("the timestamp %s is not a whole number of microseconds",
                             Quoted(timestamp->text));
    }
    cell.timestamp = Timestamp(std::chrono::microseconds(micros));
  }
  return cell;
}

absl::StatusOr<std::optional<TableSchema>> SchemaInLine(const JsonValue& object) {
  const JsonValue* member = object.Find(kSchemaField);
  if (member == nullptr || member->kind == Kind::kNull) return std::nullopt;
  WT_ASSIGN_OR_RETURN(TableSchema schema, SchemaFromJson(*member));
  return schema;
}

// The lines of an Exporter, or of RowToJson.
class JsonExport final : public JsonSource {
 public:
  JsonExport(LineReader& lines, std::optional<TableSchema> schema)
      : JsonSource(lines), schema_(std::move(schema)) {}

  FamilyNeeds family_needs() const override { return {}; }
  std::optional<TableSchema> schema() const override { return schema_; }

 private:
  absl::Status Convert(JsonValue& object, Record& record) override {
    WT_ASSIGN_OR_RETURN(record.schema, SchemaInLine(object));
    const auto cells = std::ranges::find(object.children, "cells", &JsonValue::name);
    if (cells == object.children.end() || cells->kind != Kind::kArray) {
      return InvalidArgument("an array named \"cells\" is missing");
    }
    if (record.schema && cells->children.empty()) {
      record.key.clear();
      return absl::OkStatus();
    }
    WT_ASSIGN_OR_RETURN(record.key, ReadBytes(object, "key"));
    for (JsonValue& cell : cells->children) {
      WT_ASSIGN_OR_RETURN(record.cells.emplace_back(), ReadCell(cell));
    }
    record.continuation = unfinished_key_ == record.key;
    const JsonValue* continues = object.Find("continues");
    unfinished_key_ = continues != nullptr && continues->text == "true" ? record.key : "";
    return absl::OkStatus();
  }

  std::optional<TableSchema> schema_;
  // Empty, as no key is, after a whole row.
  std::string unfinished_key_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RecordSource>> OpenJsonLines(LineReader& lines,
                                                            const ImportOptions& options,
                                                            TimeParser times) {
  // If the first line is bad, that is reported in its turn.
  const LineReader::Position top = lines.position();
  const std::optional<JsonValue> first = ReadJsonLine(lines).value_or(std::nullopt);
  const std::uint64_t first_line = lines.position().lines_before;
  lines.Rewind(top);

  if (!options.key_format) {
    if (first && first->Find("cells") == nullptr) {
      return InvalidArgument(
          "the file is not an export, so --key must say which fields make the row key, as in --key "
          "'{id}'; its first line has %s",
          ListNames(MemberNames(*first)));
    }
    absl::StatusOr<std::optional<TableSchema>> schema =
        first ? SchemaInLine(*first) : std::optional<TableSchema>();
    if (!schema.ok()) return Explain(absl::StrCat("line ", first_line), schema.status());
    return std::make_unique<JsonExport>(lines, *std::move(schema));
  }

  // A line need not have all of ImportOptions::fields, so they have no say.
  const std::vector<std::string> wanted =
      WantedFields({.key_format = options.key_format, .time_field = options.time_field});
  const FieldNames usual = options.file.names.value_or(FieldNames::kKeep);
  const FieldNames spelling =
      first ? ChooseSpelling(MemberNames(*first), wanted, options.file).value_or(usual) : usual;
  if (spelling != usual && options.file.on_note) {
    options.file.on_note("the fields' names were put in lower case, with _ for a space (--names)");
  }
  return std::make_unique<JsonFields>(lines, options, spelling, std::move(times));
}

}  // namespace widetable::internal
