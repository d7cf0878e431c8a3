#include "tools/import/field_picker.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "tools/import/escaping.h"
#include "tools/import/record.h"
#include "tools/import/time_parser.h"
#include "widetable/import.h"
#include "widetable/key_format.h"
#include "widetable/timestamp.h"

namespace widetable::internal {
namespace {

KeyValue BlankValue(KeyFormat::Type type) {
  if (type == KeyFormat::Type::kInt) return std::int64_t{0};
  if (type == KeyFormat::Type::kTime) return Timestamp();
  return std::string();
}

}  // namespace

std::string SpellName(std::string_view name, FieldNames spelling) {
  std::string spelled(TrimSpaces(name));
  if (spelling == FieldNames::kLower) {
    absl::RemoveExtraAsciiWhitespace(&spelled);
    for (char& c : spelled) c = absl::ascii_isspace(c) ? '_' : absl::ascii_tolower(c);
  }
  return spelled;
}

std::vector<std::string> WantedFields(const ImportOptions& options) {
  std::vector<std::string> wanted;
  for (const KeyFormat::Field& field : options.key_format->fields()) wanted.push_back(field.name);
  if (options.time_field) wanted.push_back(*options.time_field);
  wanted.insert(wanted.end(), options.fields.begin(), options.fields.end());
  return wanted;
}

std::optional<FieldNames> ChooseSpelling(std::span<const std::string_view> names,
                                         std::span<const std::string> wanted,
                                         const FileOptions& options) {
  for (const FieldNames spelling : {FieldNames::kKeep, FieldNames::kLower}) {
    if (options.names.value_or(spelling) != spelling) continue;
    const auto present = [&](const std::string& field) {
      // Unless the user chose, lower case is right only if that is how the user wrote the field.
      const std::string sought = SpellName(field, options.names.value_or(FieldNames::kKeep));
      return std::ranges::any_of(names,
                                 [&](auto name) { return SpellName(name, spelling) == sought; });
    };
    if (std::ranges::all_of(wanted, present)) return spelling;
  }
  return std::nullopt;
}

absl::Status CheckNameIsText(std::string_view name) {
  if (ClassifyText(name) != TextKind::kBinary) return absl::OkStatus();
  return InvalidArgument(
      "the name %s is not UTF-8; give the file's --encoding, such as windows-1252", Quoted(name));
}

std::string_view WithoutPointZero(std::string_view text) {
  return text.size() > 2 && text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
}

std::string ListNames(std::span<const std::string_view> names) {
  constexpr std::size_t kMaxListed = 20;
  std::string list;
  for (const std::string_view name : names.first(std::min(names.size(), kMaxListed))) {
    absl::StrAppend(&list, list.empty() ? "" : ", ", Quoted(name));
  }
  return names.size() > kMaxListed ? list + ", ..." : list;
}

FieldPicker::FieldPicker(const ImportOptions& options, FieldNames spelling, TimeParser times)
    : options_(options), spelling_(spelling), times_(std::move(times)) {
  for (const KeyFormat::Field& field : options.key_format->fields()) {
    key_values_.emplace(field.name, BlankValue(field.type));
  }
}

absl::Status FieldPicker::SetNames(std::span<const std::string_view> names) {
  names_.clear();
  for (const std::string_view name : names) names_.push_back(SpellName(name, spelling_));

  key_fields_.clear();
  text_key_fields_.clear();
  for (const auto& [name, value] : key_values_) {
    WT_ASSIGN_OR_RETURN(key_fields_.emplace_back(), Locate(name));
    if (std::holds_alternative<std::string>(value)) text_key_fields_.push_back(key_fields_.back());
  }
  if (options_.time_field) {
    WT_ASSIGN_OR_RETURN(time_field_, Locate(*options_.time_field));
  }

  stored_fields_.clear();
  for (std::size_t field = 0; field < names_.size(); ++field) {
    const auto picks = [&](const std::string& column) {
      return SpellName(column, spelling_) == names_[field];
    };
    if (options_.fields.empty() || std::ranges::any_of(options_.fields, picks)) {
      WT_RETURN_IF_ERROR(CheckNameIsText(names_[field]));
      stored_fields_.push_back(field);
    }
  }
  const auto name_of = [this](std::size_t field) -> const std::string& { return names_[field]; };
  std::ranges::sort(stored_fields_, {}, name_of);
  const auto same = [](const std::string& a, const std::string& b) { return a == b && !a.empty(); };
  if (const auto twice = std::ranges::adjacent_find(stored_fields_, same, name_of);
      twice != stored_fields_.end()) {
    return InvalidArgument("it has two fields named %s; rename one, or pick others with --columns",
                           Quoted(names_[*twice]));
  }
  return absl::OkStatus();
}

absl::Status FieldPicker::Pick(std::span<const std::string_view> values, Record& record) {
  const auto value_of = [values](std::size_t field) {
    return field < values.size() ? values[field] : std::string_view();
  };

  auto key_field = key_fields_.begin();
  for (auto& [name, value] : key_values_) {
    if (const absl::Status status = SetKeyValue(value_of(*key_field++), value); !status.ok()) {
      return Explain("the key field " + Quoted(name), status);
    }
  }
  WT_ASSIGN_OR_RETURN(record.key, options_.key_format->Build(key_values_));

  std::optional<Timestamp> timestamp;
  if (time_field_) {
    const absl::StatusOr<Timestamp> time = ReadTime(value_of(*time_field_));
    if (!time.ok()) return Explain("the time field " + Quoted(names_[*time_field_]), time.status());
    timestamp = *time;
  }

  for (const std::size_t field : stored_fields_) {
    const std::string_view value = value_of(field);
    if (value.empty()) continue;
    if (names_[field].empty()) {
      return InvalidArgument(
          "field %d holds %s but has no name; name it in the file or with --skip-lines and "
          "--header, or pick the others with --columns",
          field + 1, Quoted(value));
    }
    // In place: to copy a cell that has just been put together stalls the processor.
    RecordCell& cell = record.cells.emplace_back();
    cell.qualifier = names_[field];
    cell.value = value;
    if (timestamp) cell.timestamp = *timestamp;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::size_t> FieldPicker::Locate(std::string_view wanted) const {
  const std::string name = SpellName(wanted, spelling_);
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) {
    return InvalidArgument("it has no field %s, only %s", Quoted(wanted),
                           ListNames(std::vector<std::string_view>(names_.begin(), names_.end())));
  }
  if (std::find(found + 1, names_.end(), name) != names_.end()) {
    return InvalidArgument("it has two fields named %s; rename one", Quoted(name));
  }
  return found - names_.begin();
}

absl::Status FieldPicker::SetKeyValue(std::string_view text, KeyValue& value) {
  if (text.empty()) return InvalidArgument("it is empty");
  if (auto* number = std::get_if<std::int64_t>(&value)) {
    const std::string_view digits = WithoutPointZero(text);
    if (absl::SimpleAtoi({digits.data(), digits.size()}, number)) return absl::OkStatus();
    return InvalidArgument("%s is not a 64-bit integer in plain digits, as :int in --key needs",
                           Quoted(text));
  }
  if (auto* time = std::get_if<Timestamp>(&value)) {
    WT_ASSIGN_OR_RETURN(*time, ReadTime(text));
  } else {
    std::get<std::string>(value) = text;
  }
  return absl::OkStatus();
}

absl::StatusOr<Timestamp> FieldPicker::ReadTime(std::string_view text) {
  if (text.empty()) return InvalidArgument("it is empty");
  return times_.Parse(text);
}

}  // namespace widetable::internal
