#include "tools/cli/table_text.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tools/cli/arguments.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "widetable/distinct_count.h"
#include "widetable/encoding.h"
#include "widetable/export.h"
#include "widetable/text.h"

namespace widetable::cli {
namespace {

// Without escapes.
std::string KeyValueText(const KeyValue& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) return std::to_string(*number);
  if (const auto* time = std::get_if<Timestamp>(&value)) return FormatTime(*time);
  return std::get<std::string>(value);
}

}  // namespace

std::string JsonString(std::string_view text) {
  return JsonMember("", text).substr(std::string_view(R"("":)").size());
}

absl::StatusOr<KeyValue> ParseKeyValue(KeyFormat::Type type, std::string_view text) {
  if (type == KeyFormat::Type::kInt) return AsInteger(text);
  if (type == KeyFormat::Type::kTime) return AsTimestamp(text);
  return AsBytes(text);
}

absl::StatusOr<TableText> TableText::Of(const Table& table) {
  TableText text;
  absl::StatusOr<TableSchema> schema = table.GetSchema();
  // Cloud Bigtable has families that a schema cannot describe, and their cells can still be read.
  if (absl::IsUnimplemented(schema.status())) return text;
  WT_CLI_ASSIGN(text.schema_, std::move(schema));
  if (text.schema_.key_format) {
    WT_CLI_ASSIGN(text.key_format_, KeyFormat::Compile(*text.schema_.key_format));
  }
  return text;
}

std::string TableText::FieldsOf(std::string_view key) const {
  const std::optional<KeyValues> values = Parse(key);
  if (!values) return "";
  std::vector<std::string> parts;
  for (const KeyFormat::Field& field : key_format_->fields())
    parts.push_back(EscapeBytes(field.name, " =") + '=' +
                    EscapeBytes(KeyValueText(values->at(field.name)), " "));
  return absl::StrJoin(parts, " ");
}

absl::StatusOr<std::string> TableText::KeyFrom(std::string_view argument) const {
  std::string bytes = UnescapeBytes(argument);
  if (!key_format_) return bytes;
  // Under "{id}", anything is a key. Then "id=7" is still the fields, since it names them all.
  const bool is_key = Parse(bytes).has_value();
  KeyValues values;
  for (const std::string& part :
       std::vector<std::string>(absl::StrSplit(std::string(argument), ' ', absl::SkipEmpty()))) {
    const std::size_t equals = part.find('=');
    const auto field = std::ranges::find(
        key_format_->fields(), UnescapeBytes(part.substr(0, equals)), &KeyFormat::Field::name);
    if (equals == std::string::npos || field == key_format_->fields().end() ||
        values.contains(field->name)) {
      if (values.empty() || is_key) return bytes;
      return BadUsage("%s is not FIELD=VALUE for another field of the key format %s",
                      InQuotes(part), InQuotes(key_format_->text()));
    }
    WT_CLI_ASSIGN(values[field->name], ParseKeyValue(field->type, part.substr(equals + 1)));
  }
  if (values.empty() || (is_key && values.size() < key_format_->fields().size())) return bytes;
  return key_format_->Build(values);
}

std::optional<std::string> TableText::Typed(std::string_view family, std::string_view qualifier,
                                            std::string_view bytes) const {
  if (bytes == kNullValue) return "(null)";
  if (CountsDistinct(family)) {
    // A change stream has the inputs too.
    const absl::StatusOr<std::int64_t> number =
        bytes.size() == sizeof(std::int64_t) ? DecodeInt64(bytes) : EstimateDistinctCount(bytes);
    return number.ok() ? std::optional(absl::StrCat(*number)) : std::nullopt;
  }
  const ValueType type = schema_.TypeOf(family, qualifier);
  return IsEncoded(type) ? FormatValue(type, bytes) : std::nullopt;
}

absl::StatusOr<std::string> TableText::ValueFrom(std::string_view family,
                                                 std::string_view qualifier,
                                                 std::string_view text) const {
  const ValueType type = schema_.TypeOf(family, qualifier);
  absl::StatusOr<std::string> bytes =
      type == ValueType::kTime && text == "now" ? EncodeTime(Now()) : ParseValue(type, text);
  if (bytes.ok()) return bytes;
  return BadUsage("%s:%s has the type %s, and %s", family, EscapeBytes(qualifier), NameOf(type),
                  bytes.status().message());
}

std::string TableText::ToJson(const Row& row) const {
  const auto is_typed = [this](const Cell& cell) {
    return cell.is_null() || CountsDistinct(cell.family());
  };
  if (!key_format_ && schema_.types.empty() && std::ranges::none_of(row.cells(), is_typed))
    return RowToJson(row);
  std::string json =
      absl::StrCat("{", JsonMember("key", row.key()), FieldsMember(row.key()), R"(,"cells":[)");
  for (const Cell& cell : row.cells()) {
    absl::StrAppendFormat(
        &json, R"(%s{%s,%s,"timestamp":%d,%s%s})", &cell == row.cells().data() ? "" : ",",
        JsonMember("family", cell.family()), JsonMember("qualifier", cell.qualifier()),
        cell.timestamp().time_since_epoch().count(), JsonMember("value", cell.value()),
        TypedMember(cell.family(), cell.qualifier(), cell.value()));
  }
  return json + (row.continues() ? "],\"continues\":true}\n" : "]}\n");
}

std::string TableText::FieldsMember(std::string_view key) const {
  const std::optional<KeyValues> values = Parse(key);
  if (!values) return "";
  std::vector<std::string> members;
  for (const KeyFormat::Field& field : key_format_->fields()) {
    std::string text = KeyValueText(values->at(field.name));
    if (!Fits(ValueType::kText, text)) text = EscapeBytes(text);
    members.push_back(absl::StrCat(JsonString(EscapeBytes(field.name)), ":",
                                   field.type == KeyFormat::Type::kInt ? text : JsonString(text)));
  }
  return absl::StrCat(R"(,"fields":{)", absl::StrJoin(members, ","), "}");
}

std::string TableText::TypedMember(std::string_view family, std::string_view qualifier,
                                   std::string_view bytes) const {
  if (bytes == kNullValue) return R"(,"typed":null)";
  if (CountsDistinct(family)) {
    const std::optional<std::string> number = Typed(family, qualifier, bytes);
    return number ? R"(,"typed":)" + *number : "";
  }
  const ValueType type = schema_.TypeOf(family, qualifier);
  if (schema_.types.empty() || (!IsEncoded(type) && type != ValueType::kNumber)) return "";
  const std::optional<std::string> text = FormatValue(type, bytes);
  if (!text) return "";
  // JSON has no "nan" or "inf".
  const bool is_json = type != ValueType::kTime && text->find('n') == std::string::npos;
  return R"(,"typed":)" + (is_json ? *text : JsonString(*text));
}

bool TableText::CountsDistinct(std::string_view family) const {
  const Family* found = schema_.FindFamily(family);
  return found != nullptr && found->aggregation == Aggregation::kDistinctCount;
}

std::optional<KeyValues> TableText::Parse(std::string_view key) const {
  if (!key_format_) return std::nullopt;
  absl::StatusOr<KeyValues> values = key_format_->Parse(key);
  return values.ok() ? std::optional(*std::move(values)) : std::nullopt;
}

}  // namespace widetable::cli
