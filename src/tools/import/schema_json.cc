#include "tools/import/schema_json.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/schema.h"
#include "tools/import/escaping.h"
#include "tools/import/field_picker.h"
#include "widetable/export.h"

namespace widetable::internal {
namespace {

// Each is in the order of its enumerators, of which the first is the default.
constexpr std::array<std::string_view, 5> kTypeWords = {"bytes", "intsum", "intmin", "intmax",
                                                        "inthll"};
constexpr std::array<std::string_view, 2> kCompressionWords = {"zstd", "none"};
constexpr std::array<std::string_view, 2> kGranularityWords = {"microseconds", "milliseconds"};

template <class Items, class ToJson>
std::string ArrayToJson(const Items& items, ToJson to_json) {
  const auto append = [&](std::string* json, const auto& item) { *json += to_json(item); };
  return absl::StrCat("[", absl::StrJoin(items, ",", append), "]");
}

// A tree and not GcRule::ToString, which spells some unequal rules alike.
std::string RuleToJson(const GcRule& rule) {
  switch (rule.kind()) {
    case GcRule::Kind::kMaxVersions:
      return Sprintf(R"({"max_versions":%d})", rule.max_versions());
    case GcRule::Kind::kMaxAge:
      return Sprintf(R"({"max_age_micros":%d})", rule.max_age().count());
    case GcRule::Kind::kUnion:
      return Sprintf(R"({"union":%s})", ArrayToJson(rule.rules(), RuleToJson));
    case GcRule::Kind::kIntersection:
      return Sprintf(R"({"intersection":%s})", ArrayToJson(rule.rules(), RuleToJson));
    case GcRule::Kind::kNever:
      break;
  }
  return "{}";
}

template <class Enum>
std::string_view WordFor(Enum value, std::span<const std::string_view> words) {
  const auto index = static_cast<std::size_t>(value);
  return index < words.size() ? words[index] : "invalid";
}

std::string FamilyToJson(const Family& family) {
  return Sprintf(R"({%s,"gc_rule":%s,"type":"%s","compression":"%s",%s})",
                 JsonMember("name", family.name), RuleToJson(family.gc),
                 WordFor(family.aggregation, kTypeWords),
                 WordFor(family.storage.compression, kCompressionWords),
                 JsonMember("locality_group", family.storage.locality_group));
}

std::string TypeToJson(const ColumnType& type) {
  return Sprintf(R"({%s%s,"type":"%s"%s})", JsonMember("family", type.family),
                 type.qualifier ? ',' + JsonMember("qualifier", *type.qualifier) : "",
                 NameOf(type.type), type.noted ? R"(,"noted":true)" : "");
}

absl::Status Misspelt(const JsonValue& value, std::string_view expected) {
  std::string json;
  AppendJson(value, json);
  return InvalidArgument("expected %s at %s", expected, Quoted(json));
}

template <class Integer>
absl::StatusOr<Integer> IntegerFromJson(const JsonValue& value) {
  Integer number = 0;
  if (!absl::SimpleAtoi(value.text, &number)) return Misspelt(value, "a whole number in range");
  return number;
}

template <class Enum>
absl::StatusOr<Enum> WordFromJson(const JsonValue* value, std::span<const std::string_view> words) {
  if (value == nullptr) return Enum{};
  const auto found = std::ranges::find(words, value->text);
  if (found == words.end()) return Misspelt(*value, "one of " + ListNames(words));
  return static_cast<Enum>(found - words.begin());
}

// A member that is absent is an empty array.
template <class T>
absl::StatusOr<std::vector<T>> ArrayFromJson(const JsonValue* value,
                                             absl::StatusOr<T> (*from_json)(const JsonValue&)) {
  std::vector<T> items;
  if (value == nullptr) return items;
  if (value->kind != JsonValue::Kind::kArray) return Misspelt(*value, "an array");
  for (const JsonValue& item : value->children) {
    WT_ASSIGN_OR_RETURN(items.emplace_back(), from_json(item));
  }
  return items;
}

absl::StatusOr<GcRule> RuleFromJson(const JsonValue& value) {
  if (value.kind != JsonValue::Kind::kObject || value.children.size() > 1) {
    return Misspelt(value, "one GC rule");
  }
  if (value.children.empty()) return GcRule::Never();
  const JsonValue& member = value.children.front();
  if (member.name == "max_versions") {
    WT_ASSIGN_OR_RETURN(const int versions, IntegerFromJson<int>(member));
    return GcRule::MaxVersions(versions);
  }
  if (member.name == "max_age_micros") {
    WT_ASSIGN_OR_RETURN(const std::int64_t micros, IntegerFromJson<std::int64_t>(member));
    return GcRule::MaxAge(std::chrono::microseconds(micros));
  }
  if (member.name != "union" && member.name != "intersection") {
    return Misspelt(value, "a GC rule that this version knows");
  }
  WT_ASSIGN_OR_RETURN(std::vector<GcRule> rules, ArrayFromJson(&member, RuleFromJson));
  return member.name == "union" ? GcRule::Union(std::move(rules))
                                : GcRule::Intersection(std::move(rules));
}

absl::StatusOr<Family> FamilyFromJson(const JsonValue& value) {
  const JsonValue* name = value.Find("name");
  if (name == nullptr) return Misspelt(value, "a family with a name");
  Family family = {.name = name->text};
  if (const JsonValue* rule = value.Find("gc_rule")) {
    WT_ASSIGN_OR_RETURN(family.gc, RuleFromJson(*rule));
  }
  WT_ASSIGN_OR_RETURN(family.aggregation,
                      WordFromJson<Aggregation>(value.Find("type"), kTypeWords));
  WT_ASSIGN_OR_RETURN(family.storage.compression,
                      WordFromJson<Compression>(value.Find("compression"), kCompressionWords));
  if (const JsonValue* group = value.Find("locality_group")) {
    family.storage.locality_group = group->text;
  }
  return family;
}

absl::StatusOr<std::string> SplitKeyFromJson(const JsonValue& value) {
  JsonValue decoded = value;
  WT_ASSIGN_OR_RETURN(const std::string_view key, ReadBytes(decoded, "key"));
  return std::string(key);
}

// The bytes of a member that JsonMember wrote, if there is one.
absl::StatusOr<std::optional<std::string>> BytesFromJson(const JsonValue& object,
                                                         const std::string& name) {
  const JsonValue* member = object.Find(name);
  if (member == nullptr) member = object.Find(name + "_base64");
  if (member == nullptr) return std::nullopt;
  JsonValue decoded = object;
  WT_ASSIGN_OR_RETURN(const std::string_view bytes, ReadBytes(decoded, name));
  return std::string(bytes);
}

absl::StatusOr<ColumnType> TypeFromJson(const JsonValue& value) {
  const JsonValue* family = value.Find("family");
  const JsonValue* name = value.Find("type");
  const std::optional<ValueType> type = name != nullptr ? ValueTypeNamed(name->text) : std::nullopt;
  if (family == nullptr || !type)
    return Misspelt(value, "a family and a type that this version knows");
  const JsonValue* noted = value.Find("noted");
  WT_ASSIGN_OR_RETURN(std::optional<std::string> qualifier, BytesFromJson(value, "qualifier"));
  return ColumnType{family->text, std::move(qualifier), *type,
                    noted != nullptr && noted->text == "true"};
}

absl::StatusOr<TableSchema> TableFromJson(const JsonValue& value) {
  const JsonValue* families = value.Find("families");
  if (families == nullptr) return Misspelt(value, R"(an object with "families")");
  TableSchema schema;
  WT_ASSIGN_OR_RETURN(schema.families, ArrayFromJson(families, FamilyFromJson));
  WT_ASSIGN_OR_RETURN(schema.granularity,
                      WordFromJson<Granularity>(value.Find("granularity"), kGranularityWords));
  WT_ASSIGN_OR_RETURN(schema.split_keys, ArrayFromJson(value.Find("split_keys"), SplitKeyFromJson));
  if (const JsonValue* retention = value.Find("change_stream_retention_micros")) {
    WT_ASSIGN_OR_RETURN(const std::int64_t micros, IntegerFromJson<std::int64_t>(*retention));
    schema.change_stream = ChangeStream{.retention = std::chrono::microseconds(micros)};
  }
  if (const JsonValue* bytes = value.Find("tablet_bytes")) {
    WT_ASSIGN_OR_RETURN(schema.tablet_bytes, IntegerFromJson<std::uint64_t>(*bytes));
  }
  if (const JsonValue* rate = value.Find("tablet_rows_per_second")) {
    WT_ASSIGN_OR_RETURN(schema.tablet_rows_per_second, IntegerFromJson<std::uint64_t>(*rate));
  }
  WT_ASSIGN_OR_RETURN(schema.key_format, BytesFromJson(value, "key_format"));
  WT_ASSIGN_OR_RETURN(schema.types, ArrayFromJson(value.Find("types"), TypeFromJson));
  return CheckedSchema(schema);
}

}  // namespace

std::string SchemaToJson(const TableSchema& schema) {
  std::string json = absl::StrCat(R"({"families":)", ArrayToJson(schema.families, FamilyToJson));
  if (schema.granularity != Granularity::kMicroseconds) {
    AppendSprintf(&json, R"(,"granularity":"%s")", WordFor(schema.granularity, kGranularityWords));
  }
  if (!schema.split_keys.empty()) {
    const auto key_to_json = [](const std::string& key) {
      return absl::StrCat("{", JsonMember("key", key), "}");
    };
    absl::StrAppend(&json, R"(,"split_keys":)", ArrayToJson(schema.split_keys, key_to_json));
  }
  if (schema.change_stream) {
    absl::StrAppend(&json, R"(,"change_stream_retention_micros":)",
                    schema.change_stream->retention.count());
  }
  if (schema.tablet_bytes) absl::StrAppend(&json, R"(,"tablet_bytes":)", *schema.tablet_bytes);
  if (schema.tablet_rows_per_second) {
    absl::StrAppend(&json, R"(,"tablet_rows_per_second":)", *schema.tablet_rows_per_second);
  }
  if (schema.key_format) absl::StrAppend(&json, ",", JsonMember("key_format", *schema.key_format));
  if (!schema.types.empty())
    absl::StrAppend(&json, R"(,"types":)", ArrayToJson(schema.types, TypeToJson));
  return json + '}';
}

absl::StatusOr<TableSchema> SchemaFromJson(const JsonValue& json) {
  absl::StatusOr<TableSchema> schema = TableFromJson(json);
  if (!schema.ok()) return Explain("its schema", schema.status());
  return schema;
}

absl::StatusOr<TableSchema> SchemaFromJson(std::string_view text) {
  const absl::StatusOr<JsonValue> json = ParseJsonObject(text);
  if (!json.ok()) return Explain("its schema", json.status());
  return SchemaFromJson(*json);
}

}  // namespace widetable::internal
