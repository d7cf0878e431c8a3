#include "tools/import/json_sources.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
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

// The fields of a line: its members, and those of its nested objects that the options name by a
// path such as "user.id". A member whose own name is the path comes before a nested one.
class JsonFieldList {
 public:
  JsonFieldList(std::span<const std::string> wanted, FieldNames spelling) : spelling_(spelling) {
    for (const std::string& field : wanted) {
      if (absl::StrContains(field, '.')) paths_.insert(SpellName(field, spelling));
    }
  }

  // The names and the values last until the next call, and no longer than `object`.
  void Read(JsonValue& object) {
    names_.clear();
    values_.clear();
    for (JsonValue& member : object.children) Add(member.name, member);
    for (const std::string& path : paths_) {
      const auto is_path = [&](const JsonValue& member) { return Spelled(member) == path; };
      if (std::ranges::none_of(object.children, is_path)) AddNested(object, path, path);
    }
  }

  const std::vector<std::string_view>& names() const { return names_; }
  const std::vector<std::string_view>& values() const { return values_; }

 private:
  std::string Spelled(const JsonValue& member) const { return SpellName(member.name, spelling_); }

  void Add(std::string_view name, JsonValue& value) {
    if (value.kind == Kind::kObject && value.text.empty()) AppendJson(value, value.text);
    names_.push_back(name);
    values_.push_back(value.text);
  }

  // Adds every match, so that the picker refuses a path that has two.
  void AddNested(JsonValue& object, std::string_view rest, std::string_view path) {
    for (JsonValue& member : object.children) {
      const std::string name = Spelled(member);
      if (rest == name) {
        Add(path, member);
      } else if (rest.starts_with(name) && rest[name.size()] == '.') {
        AddNested(member, rest.substr(name.size() + 1), path);
      }
    }
  }

  FieldNames spelling_;
  std::set<std::string> paths_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> values_;
};

class JsonSource : public RecordSource {
 public:
  JsonSource(LineReader& lines, JsonShape shape) : lines_(lines), shape_(shape) {}

  absl::StatusOr<bool> Next(Record& record) final {
    object_.reset();
    WT_ASSIGN_OR_RETURN(object_, ReadJsonLine(lines_, shape_));
    if (!object_) return false;
    WT_RETURN_IF_ERROR(Convert(*object_, record));
    return true;
  }

  std::uint64_t line() const final { return lines_.position().lines_before; }

 private:
  // It may rewrite `object`, which lasts until the next call, to hold the record's bytes.
  virtual absl::Status Convert(JsonValue& object, Record& record) = 0;

  LineReader& lines_;
  JsonShape shape_;
  std::optional<JsonValue> object_;
};

class JsonFields final : public JsonSource {
 public:
  JsonFields(LineReader& lines, const ImportOptions& options, FieldNames spelling, TimeParser times,
             std::span<const std::string> paths)
      : JsonSource(lines, JsonShape::kFields),
        spelling_(spelling),
        fields_(paths, spelling),
        picker_(options, spelling, std::move(times)) {
    for (const std::string& field : options.fields) unseen_.insert(SpellName(field, spelling));
  }

  FamilyNeeds family_needs() const override { return {.default_family = true}; }

  absl::Status Finish() const override {
    if (unseen_.empty() || first_names_.empty()) return absl::OkStatus();
    return NotFound("no line has the field %s; check --columns, for the first line has %s",
                    Quoted(*unseen_.begin()), first_names_);
  }

 private:
  absl::Status Convert(JsonValue& object, Record& record) override {
    fields_.Read(object);
    // Most lines have the members of the line before.
    if (const auto& names = fields_.names(); !names_ || !std::ranges::equal(names, *names_)) {
      if (first_names_.empty()) first_names_ = ListNames(names);
      for (std::size_t i = 0; i < names.size() && !unseen_.empty(); ++i) {
        unseen_.erase(SpellName(names[i], spelling_));
      }
      names_.reset();
      WT_RETURN_IF_ERROR(picker_.SetNames(names));
      names_.emplace(names.begin(), names.end());
    }
    return picker_.Pick(fields_.values(), record);
  }

  FieldNames spelling_;
  JsonFieldList fields_;
  FieldPicker picker_;
  // What the picker was last given, if it took them.
  std::optional<std::vector<std::string>> names_;
  // Those of ImportOptions::fields that no line has had, and what to show in their place.
  std::set<std::string> unseen_;
  std::string first_names_;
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
  const JsonValue* input = object.Find("input");
  cell.is_input = input != nullptr && input->text == "true";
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
      : JsonSource(lines, JsonShape::kExport), schema_(std::move(schema)) {}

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

bool JsonHoldsKeys(LineReader& lines) {
  const absl::StatusOr<bool> more = NextJsonLine(lines, JsonShape::kExport);
  if (!more.value_or(false)) return more.ok();
  // This shape builds no tree for an array, which could be long in a file of either kind.
  const absl::StatusOr<JsonValue> first = ParseJsonObject(lines.text(), JsonShape::kFields);
  if (!first.ok()) return false;
  const auto has = [&](std::string_view name) { return first->Find(name) != nullptr; };
  return has("cells") && (has("key") || has("key_base64") || has(kSchemaField));
}

absl::StatusOr<std::unique_ptr<RecordSource>> OpenJsonLines(
    LineReader& lines, const ImportOptions& options, TimeParser times,
    std::span<const std::string> more_paths) {
  // If the first line is bad, that is reported in its turn.
  const LineReader::Position top = lines.position();
  const JsonShape shape = options.key_format ? JsonShape::kFields : JsonShape::kExport;
  absl::StatusOr<std::optional<JsonValue>> read = ReadJsonLine(lines, shape);
  if (!read.ok() && !absl::IsInvalidArgument(read.status())) return read.status();
  std::optional<JsonValue> first = std::move(read).value_or(std::nullopt);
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
  FieldNames spelling = usual;
  if (first) {
    for (const FieldNames tried : {usual, options.file.names.value_or(FieldNames::kLower)}) {
      JsonFieldList fields(wanted, tried);
      fields.Read(*first);
      if (const auto chosen = ChooseSpelling(fields.names(), wanted, options.file)) {
        spelling = tried == usual ? *chosen : tried;
        break;
      }
    }
  }
  if (spelling != usual && options.file.on_note) {
    options.file.on_note("the fields' names were put in lower case, with _ for a space (--names)");
  }
  std::vector<std::string> paths = WantedFields(options);
  paths.insert(paths.end(), more_paths.begin(), more_paths.end());
  return std::make_unique<JsonFields>(lines, options, spelling, std::move(times), paths);
}

}  // namespace widetable::internal
