#include "common/key_templates/key_template.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::internal {
namespace {

using Kind = FieldCoding::Kind;

constexpr std::uint32_t kMaxSaltBuckets = 10'000;
constexpr std::string_view kSaltOpening = "salt(";

constexpr std::pair<std::string_view, Kind> kKindNames[] = {
    {"text", Kind::kText},     {"domain", Kind::kDomain}, {"int", Kind::kInt},
    {"time", Kind::kTime},     {"year", Kind::kYear},     {"month", Kind::kMonth},
    {"week", Kind::kWeek},     {"day", Kind::kDay},       {"hour", Kind::kHour},
    {"minute", Kind::kMinute}, {"second", Kind::kSecond},
};

std::vector<std::string> SplitAndTrim(std::string_view text, char separator) {
  std::vector<std::string> words = absl::StrSplit(std::string(text), separator);
  for (std::string& word : words) absl::StripAsciiWhitespace(&word);
  return words;
}

// Its error messages give only the cause. KeyTemplate::Parse adds the template.
class TemplateParser {
 public:
  absl::StatusOr<KeyTemplate> Parse(std::string_view text) && {
    result_.source = text;
    while (!text.empty()) {
      if (absl::Status status = ConsumeToken(text); !status.ok()) return status;
    }
    if (absl::Status status = ResolveSalt(); !status.ok()) return status;
    if (result_.fields.empty()) {
      return absl::InvalidArgumentError("it has no field; write a field's name in braces, as {id}");
    }
    if (absl::Status status = CheckWeeks(); !status.ok()) return status;
    if (absl::Status status = SetTerminators(); !status.ok()) return status;
    return std::move(result_);
  }

 private:
  absl::Status ConsumeToken(std::string_view& text) {
    const bool doubled_brace = text.starts_with("{{") || text.starts_with("}}");
    if (doubled_brace || (text.front() != '{' && text.front() != '}')) {
      (result_.parts.empty() ? result_.prefix : result_.parts.back().suffix) += text.front();
      text.remove_prefix(doubled_brace ? 2 : 1);
      return absl::OkStatus();
    }
    const std::size_t close = text.find_first_of("{}", 1);
    if (text.front() == '}' || close == std::string_view::npos || text[close] == '{') {
      return absl::InvalidArgumentError(
          Sprintf("a \"%c\" has no partner; for a brace itself, write two", text.front()));
    }
    const std::string_view inside = text.substr(1, close - 1);
    text.remove_prefix(close + 1);
    return inside.starts_with(kSaltOpening) ? AddSalt(inside.substr(kSaltOpening.size()))
                                            : AddField(inside);
  }

  absl::Status AddField(std::string_view inside) {
    std::vector<std::string> words = SplitAndTrim(inside, ':');
    const std::string name = words.front();
    if (name.empty()) return absl::InvalidArgumentError("a field has no name");

    FieldCoding coding;
    coding.descending = words.size() > 1 && words.back() == "desc";
    if (coding.descending) words.pop_back();
    if (words.size() > 1) {
      const auto* known =
          std::ranges::find(kKindNames, words[1], &std::pair<std::string_view, Kind>::first);
      if (words.size() > 2 || known == std::end(kKindNames)) {
        return absl::InvalidArgumentError(Sprintf(
            "%s is not a type; write one of text, domain, int, time, year, month, week, day, hour, "
            "minute and second, and then :desc if the order is to be reversed",
            Quote(inside.substr(inside.find(':') + 1))));
      }
      coding.kind = known->second;
    }

    const std::size_t field = result_.FindField(name).value_or(result_.fields.size());
    if (field == result_.fields.size()) {
      result_.fields.push_back({.name = name, .type = coding.type()});
      result_.finest_part.push_back(result_.parts.size());
    } else if (absl::Status status = RepeatField(field, coding); !status.ok()) {
      return status;
    }
    result_.parts.push_back({.field = field, .coding = coding});
    return absl::OkStatus();
  }

  absl::Status RepeatField(std::size_t field, const FieldCoding& coding) {
    const std::string name = Quote(result_.fields[field].name);
    if (result_.fields[field].type != coding.type()) {
      return absl::InvalidArgumentError(Sprintf("the field %s has two types", name));
    }
    if (coding.kind > result_.parts[result_.finest_part[field]].coding.kind) {
      result_.finest_part[field] = result_.parts.size();
    }
    return absl::OkStatus();
  }

  // A week is stored as its Monday, which may lie in the previous month or year. So a key with a
  // week and a month or year of the same field could not be rebuilt from its parsed value.
  absl::Status CheckWeeks() const {
    for (const KeyPart& part : result_.parts) {
      if (part.field && part.coding.kind < Kind::kWeek &&
          result_.parts[result_.finest_part[*part.field]].coding.kind == Kind::kWeek) {
        return absl::InvalidArgumentError("a week does not lie within one month or year");
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddSalt(std::string_view arguments) {
    if (result_.salt) return absl::InvalidArgumentError("it has more than one salt");
    const std::vector<std::string> words =
        SplitAndTrim(arguments.substr(0, arguments.size() - 1), ',');
    std::uint32_t buckets = 0;
    if (!arguments.ends_with(')') || words.size() < 2 || !absl::SimpleAtoi(words[0], &buckets) ||
        buckets < 1 || buckets > kMaxSaltBuckets) {
      return absl::InvalidArgumentError(Sprintf(
          "a salt is written {salt(BUCKETS,FIELD,...)}, with 1 to %d buckets", kMaxSaltBuckets));
    }
    result_.salt = KeySalt{.part = result_.parts.size(),
                           .buckets = buckets,
                           .width = std::to_string(buckets - 1).size()};
    salted_names_.assign(words.begin() + 1, words.end());
    result_.parts.emplace_back();
    return absl::OkStatus();
  }

  // A salt of anything but the key's own fields could put one logical key in two buckets.
  absl::Status ResolveSalt() {
    for (const std::string& name : salted_names_) {
      const std::optional<std::size_t> field = result_.FindField(name);
      if (!field) {
        return absl::InvalidArgumentError(
            Sprintf("the salt uses %s, which must also be a field of the key", Quote(name)));
      }
      result_.salt->fields.push_back(*field);
    }
    return absl::OkStatus();
  }

  absl::Status SetTerminators() {
    for (KeyPart& part : result_.parts) {
      if (!part.field || !part.coding.open_ended()) continue;
      if (part.suffix.empty() && &part == &result_.parts.back()) continue;
      if (part.suffix.empty() || part.suffix.front() == kKeyEscape ||
          absl::ascii_isalnum(part.suffix.front()) || !absl::ascii_isascii(part.suffix.front())) {
        return absl::InvalidArgumentError(Sprintf(
            "nothing marks the end of the text field %s; follow it with punctuation such as \"#\" "
            "(but not \"%c\")",
            Quote(result_.fields[*part.field].name), kKeyEscape));
      }
      part.coding.terminator = part.suffix.front();
    }
    return absl::OkStatus();
  }

  KeyTemplate result_;
  std::vector<std::string> salted_names_;
};

}  // namespace

absl::StatusOr<KeyTemplate> KeyTemplate::Parse(std::string_view text) {
  absl::StatusOr<KeyTemplate> parsed = TemplateParser().Parse(text);
  if (parsed.ok()) return parsed;
  return absl::InvalidArgumentError(
      Sprintf("the key template %s is malformed: %s", Quote(text), parsed.status().message()));
}

std::optional<std::size_t> KeyTemplate::FindField(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &KeyFormat::Field::name);
  if (found == fields.end()) return std::nullopt;
  return found - fields.begin();
}

std::size_t KeyTemplate::EndOfOrder(std::size_t first) const {
  std::size_t end = first + 1;
  while (end < parts.size() && parts[end].field == parts[first].field &&
         parts[end].coding.descending == parts[first].coding.descending) {
    ++end;
  }
  return end;
}

}  // namespace widetable::internal
