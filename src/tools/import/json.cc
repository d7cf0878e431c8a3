#include "tools/import/json.h"

#include <algorithm>
#include <cstddef>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/escaping.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "tools/import/escaping.h"
#include "tools/import/file_limits.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

using Kind = JsonValue::Kind;

// Bounds the recursion of whatever walks a value. In an export's schema, each part of a GC rule may
// take two levels.
constexpr std::size_t kMaxDepth = 2 * kMaxGcRuleParts + 10;

class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  explicit TreeBuilder(JsonShape shape)
      : spells_arrays_(shape == JsonShape::kFields),
        max_values_(spells_arrays_ ? kMaxLineFields : kMaxExportJsonValues) {}

  bool null() override { return Add(Kind::kNull, ""); }
  bool boolean(bool value) override { return Add(Kind::kBoolean, value ? "true" : "false"); }
  // The library calls this only for a number with a minus sign, "-0" included.
  bool number_integer(std::int64_t value) override {
    return Add(Kind::kNumber, value == 0 ? "-0" : std::to_string(value));
  }
  bool number_unsigned(std::uint64_t value) override {
    return Add(Kind::kNumber, std::to_string(value));
  }
  bool number_float(double /*value*/, const std::string& spelling) override {
    return Add(Kind::kNumber, spelling);
  }
  bool string(std::string& value) override { return Add(Kind::kString, value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(std::string& name) override {
    name_ = name;
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return Open(Kind::kObject); }
  bool start_array(std::size_t /*size*/) override { return Open(Kind::kArray); }
  bool end_object() override { return Close('}'); }
  bool end_array() override { return Close(']'); }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    error_position_ = position;
    return false;
  }

  JsonValue TakeRoot() { return std::move(holder_.children.front()); }
  // Counted from 1. Absent if the value was only too deep or too large.
  std::optional<std::size_t> error_position() const { return error_position_; }
  std::size_t max_values() const { return max_values_; }
  // The root does not count.
  bool too_large() const { return values_ > max_values_ + 1; }

 private:
  bool Add(Kind kind, std::string text) {
    constexpr std::size_t kUsualMembers = 4;
    JsonValue value = {.kind = kind, .name = std::exchange(name_, {}), .text = std::move(text)};
    if (!spelled_.empty()) {
      AppendJson(value, StartSpelling(value.name));
      return true;
    }
    std::vector<JsonValue>& siblings = open_.back()->children;
    siblings.reserve(kUsualMembers);
    siblings.push_back(std::move(value));
    ++values_;
    return !too_large();
  }
  bool Open(Kind kind) {
    if (!spelled_.empty()) {
      StartSpelling(std::exchange(name_, {})) += kind == Kind::kArray ? '[' : '{';
      spelled_.push_back(kind);
    } else {
      const bool spell = spells_arrays_ && kind == Kind::kArray;
      if (!Add(kind, spell ? "[" : "")) return false;
      open_.push_back(&open_.back()->children.back());
      if (spell) spelled_.push_back(kind);
    }
    return open_.size() + std::max<std::size_t>(spelled_.size(), 1) - 1 <= kMaxDepth;
  }
  bool Close(char bracket) {
    if (!spelled_.empty()) {
      open_.back()->text += bracket;
      spelled_.pop_back();
    }
    if (spelled_.empty()) open_.pop_back();
    return true;
  }
  // The text of the array that is being spelled, ready for its next value.
  std::string& StartSpelling(std::string_view name) {
    std::string& json = open_.back()->text;
    if (json.back() != '[' && json.back() != '{') json += ',';
    if (spelled_.back() == Kind::kObject) {
      AppendJsonString(name, json);
      json += ':';
    }
    return json;
  }

  // As a tree, an array of digits would take fifty times the memory of its text.
  bool spells_arrays_;
  std::size_t max_values_;
  std::size_t values_ = 0;
  JsonValue holder_;
  // Only the last of these gains children, so the others do not move.
  std::vector<JsonValue*> open_ = {&holder_};
  // If the last of `open_` is an array that is being spelled: it, and what is open inside it.
  std::vector<Kind> spelled_;
  std::string name_;
  std::optional<std::size_t> error_position_;
};

absl::Status ExplainBadJson(std::string_view line, std::optional<std::size_t> position) {
  if (!position) {
    return absl::InvalidArgumentError(
        Sprintf("its JSON is nested more than %d deep", kMaxDepth - 1));
  }
  if (ClassifyText(line) == TextKind::kBinary) {
    return absl::InvalidArgumentError(
        "it is not UTF-8, as JSON must be; give the file's --encoding");
  }
  if (*position > line.size()) {
    return absl::InvalidArgumentError(
        "its JSON is incomplete; each object must be on one line, as `jq -c .` writes them");
  }
  return absl::InvalidArgumentError(Sprintf("it is not valid JSON at byte %d, %s", *position,
                                            Quoted(line.substr(*position - 1))));
}

}  // namespace

const JsonValue* JsonValue::Find(std::string_view member) const {
  const auto found = std::ranges::find(children, member, &JsonValue::name);
  return found == children.end() ? nullptr : &*found;
}

absl::StatusOr<JsonValue> ParseJsonObject(std::string_view text, JsonShape shape) {
  // The library would take a NUL for the end of the text.
  if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos) {
    return ExplainBadJson(text, nul + 1);
  }
  TreeBuilder builder(shape);
  if (!nlohmann::json::sax_parse(text, &builder)) {
    if (!builder.too_large()) return ExplainBadJson(text, builder.error_position());
    return absl::OutOfRangeError(Sprintf("it has more than the limit of %d %s",
                                         builder.max_values(),
                                         shape == JsonShape::kFields ? "fields" : "JSON values"));
  }
  JsonValue root = builder.TakeRoot();
  if (root.kind != Kind::kObject) return absl::InvalidArgumentError("it is not a JSON object");
  return root;
}

absl::StatusOr<bool> NextJsonLine(LineReader& lines, JsonShape shape) {
  while (true) {
    absl::StatusOr<bool> more =
        lines.Next(shape == JsonShape::kFields ? kMaxLineBytes : kMaxExportLineBytes);
    if (!more.value_or(false)) return more;
    lines.DropByteOrderMark();
    if (!TrimSpaces(lines.text()).empty()) return true;
    WT_RETURN_IF_ERROR(lines.PassOver());
  }
}

absl::StatusOr<std::optional<JsonValue>> ReadJsonLine(LineReader& lines, JsonShape shape) {
  WT_ASSIGN_OR_RETURN(const bool more, NextJsonLine(lines, shape));
  if (!more) return std::nullopt;
  absl::StatusOr<JsonValue> object = ParseJsonObject(lines.text(), shape);
  if (object.ok()) return std::optional(*std::move(object));
  // It ends the import, so nothing else will name the line.
  if (absl::IsOutOfRange(object.status())) {
    return Explain(Sprintf("line %d", lines.position().lines_before), object.status());
  }
  return object.status();
}

absl::StatusOr<std::string_view> ReadBytes(JsonValue& object, std::string_view name) {
  for (JsonValue& member : object.children) {
    if (!member.name.starts_with(name) || member.kind != Kind::kString) continue;
    const std::string_view suffix = std::string_view(member.name).substr(name.size());
    if (suffix.empty()) return member.text;
    if (suffix != "_base64") continue;
    std::string bytes;
    if (!absl::Base64Unescape(member.text, &bytes))
      return InvalidArgument("%s is not base64", Quoted(member.name));
    member.text = std::move(bytes);
    return member.text;
  }
  return InvalidArgument(R"(a string named "%s" or "%s_base64" is missing)", name, name);
}

void AppendJson(const JsonValue& value, std::string& json) {
  if (value.kind == Kind::kNull) {
    json += "null";
  } else if (value.kind == Kind::kString) {
    AppendJsonString(value.text, json);
  } else if (value.kind == Kind::kBoolean || value.kind == Kind::kNumber ||
             (value.kind == Kind::kArray && !value.text.empty())) {
    json += value.text;
  } else {
    const bool object = value.kind == Kind::kObject;
    json += object ? '{' : '[';
    for (const JsonValue& child : value.children) {
      if (&child != &value.children.front()) json += ',';
      if (object) {
        AppendJsonString(child.name, json);
        json += ':';
      }
      AppendJson(child, json);
    }
    json += object ? '}' : ']';
  }
}

void AppendJsonString(std::string_view text, std::string& json) {
  const bool printable = ClassifyText(text) == TextKind::kPrintable;
  if (printable && std::ranges::none_of(text, [](char c) { return c == '"' || c == '\\'; })) {
    json.append(1, '"').append(text).push_back('"');
    return;
  }
  // JSON itself would let the controls beyond ASCII through to a terminal.
  json += nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/!printable,
                                    nlohmann::json::error_handler_t::replace);
}

}  // namespace widetable::internal
