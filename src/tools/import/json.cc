#include "tools/import/json.h"

#include <algorithm>
#include <cstddef>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/escaping.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "tools/import/escaping.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

using Kind = JsonValue::Kind;

// Bounds the recursion of whatever walks a value. In an export's schema, each part of a GC rule may
// take two levels.
constexpr std::size_t kMaxDepth = 2 * kMaxGcRuleParts + 10;

class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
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
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    error_position_ = position;
    return false;
  }

  JsonValue TakeRoot() { return std::move(holder_.children.front()); }
  // Counted from 1. Absent if the value was only too deep.
  std::optional<std::size_t> error_position() const { return error_position_; }

 private:
  bool Add(Kind kind, std::string text) {
    open_.back()->children.push_back(
        {.kind = kind, .name = std::exchange(name_, {}), .text = std::move(text)});
    return true;
  }
  bool Open(Kind kind) {
    constexpr std::size_t kUsualMembers = 4;
    Add(kind, "");
    open_.push_back(&open_.back()->children.back());
    open_.back()->children.reserve(kUsualMembers);
    return open_.size() <= kMaxDepth;
  }
  bool Close() {
    open_.pop_back();
    return true;
  }

  JsonValue holder_;
  // Only the last of these gains children, so the others do not move.
  std::vector<JsonValue*> open_ = {&holder_};
  std::string name_;
  std::optional<std::size_t> error_position_;
};

absl::Status ExplainBadJson(std::string_view line, std::optional<std::size_t> position) {
  if (!position) {
    return absl::InvalidArgumentError(
        Sprintf("its JSON is nested more than %d deep", kMaxDepth - 1));
  }
  if (ClassifyText(line) == TextKind::kBinary) {
    return absl::InvalidArgumentError("it is not UTF-8, as JSON must be; `iconv` converts a file");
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

absl::StatusOr<JsonValue> ParseJsonObject(std::string_view text) {
  // The library would take a NUL for the end of the text.
  if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos) {
    return ExplainBadJson(text, nul + 1);
  }
  TreeBuilder builder;
  if (!nlohmann::json::sax_parse(text, &builder))
    return ExplainBadJson(text, builder.error_position());
  JsonValue root = builder.TakeRoot();
  if (root.kind != Kind::kObject) return absl::InvalidArgumentError("it is not a JSON object");
  return root;
}

absl::StatusOr<std::optional<JsonValue>> ReadJsonLine(LineReader& lines) {
  do {
    const absl::StatusOr<bool> more = lines.Next();
    if (!more.ok()) return more.status();
    if (!*more) return std::nullopt;
  } while (TrimSpaces(lines.text()).empty());
  WT_ASSIGN_OR_RETURN(JsonValue object, ParseJsonObject(lines.text()));
  return object;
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
  } else if (value.kind == Kind::kBoolean || value.kind == Kind::kNumber) {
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
