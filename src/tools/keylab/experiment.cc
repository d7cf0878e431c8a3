#include "tools/keylab/experiment.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "common/base/status.h"
#include "tools/import/escaping.h"
#include "tools/import/field_picker.h"
#include "widetable/import.h"
#include "widetable/text.h"

namespace widetable::internal {
namespace {

constexpr std::size_t kMaxDesigns = 16;
constexpr int kMaxNodes = 64;

// Takes what comes before `separator` off the front of `text`.
std::string_view TakeUntil(char separator, std::string_view& text) {
  const std::string_view front = text.substr(0, text.find(separator));
  text = TrimSpaces(text.substr(std::min(front.size() + 1, text.size())));
  return TrimSpaces(front);
}

// From 1 to a million.
std::optional<std::uint32_t> ParseCount(std::string_view text) {
  std::uint32_t count = 0;
  const bool valid = absl::SimpleAtoi({text.data(), text.size()}, &count);
  return valid && count >= 1 && count <= 1'000'000 ? std::optional(count) : std::nullopt;
}

std::optional<std::chrono::seconds> ParseSpan(std::string_view text) {
  constexpr std::pair<char, std::int64_t> kUnits[] = {
      {'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}};
  for (const auto& [letter, seconds] : kUnits) {
    if (!text.ends_with(letter)) continue;
    if (const auto count = ParseCount(text.substr(0, text.size() - 1))) {
      return std::chrono::seconds(*count * seconds);
    }
  }
  return std::nullopt;
}

std::optional<Query> ParseQuery(std::string_view text) {
  Query query = {.text = std::string(text)};
  text = TrimSpaces(text);
  const std::string_view verb = TakeUntil(' ', text);
  if (verb == "latest") {
    query.kind = Query::Kind::kLatest;
    query.count = ParseCount(TakeUntil(' ', text)).value_or(0);
    if (query.count == 0) return std::nullopt;
  } else if (verb == "window") {
    query.kind = Query::Kind::kWindow;
    const std::optional<std::chrono::seconds> span = ParseSpan(TakeUntil(' ', text));
    if (!span) return std::nullopt;
    query.span = *span;
  } else if (verb != "all" || text.empty()) {
    return std::nullopt;
  }
  if (text.empty()) return query;

  if (TakeUntil(' ', text) != "by" || text.ends_with(',')) return std::nullopt;
  do {
    std::string field = UnescapeBytes(TakeUntil(',', text));
    if (field.empty() || query.Fixes(field)) return std::nullopt;
    query.fields.push_back(std::move(field));
  } while (!text.empty());
  return query;
}

}  // namespace

bool Query::Fixes(std::string_view field) const {
  return std::ranges::find(fields, field) != fields.end();
}

absl::StatusOr<Experiment> Experiment::From(const KeyLabOptions& options) {
  if (options.key_templates.empty() || options.key_templates.size() > kMaxDesigns) {
    return InvalidArgument("give --key 1 to %d times, once for each design", kMaxDesigns);
  }
  if (options.nodes < 1 || options.nodes > kMaxNodes) {
    return InvalidArgument("--nodes must be from 1 to %d", kMaxNodes);
  }
  if (options.max_lines < 1) return InvalidArgument("--max-lines must be at least 1");
  WT_ASSIGN_OR_RETURN(const KeyFormat first, KeyFormat::Compile(options.key_templates.front()));
  WT_RETURN_IF_ERROR(
      ImportOptions{.key_format = first, .file = options.file, .times = options.times}.status());

  Experiment experiment;
  experiment.time_field = options.time_field;
  experiment.nodes = options.nodes;
  experiment.spelling = options.file.names.value_or(FieldNames::kKeep);
  for (const std::string& text : options.key_templates) {
    WT_ASSIGN_OR_RETURN(const KeyFormat format, KeyFormat::Compile(text));
    WT_ASSIGN_OR_RETURN(KeyTemplate layout, KeyTemplate::Parse(text));
    for (const KeyFormat::Field& field : format.fields()) {
      const auto same = [&field](const TieBreaker& tie) { return tie.field.name == field.name; };
      if (field.name == options.time_field || std::ranges::any_of(experiment.tie_breakers, same)) {
        continue;
      }
      experiment.tie_breakers.push_back({.field = field, .design = experiment.designs.size()});
    }
    experiment.designs.push_back({text, format, std::move(layout)});
  }

  for (const std::string& text : options.queries) {
    std::optional<Query> query = ParseQuery(text);
    if (!query) {
      return InvalidArgument(
          "%s is not a query; write one like \"latest 10 by device\", \"window 1h\", \"window 7d "
          "by device\" or \"all by device,sensor\", with numbers from 1 to 1000000",
          Quoted(text));
    }
    if (query->kind != Query::Kind::kAll && !options.time_field) {
      return InvalidArgument("the query %s needs --time, to name the field that holds the time",
                             Quoted(text));
    }
    experiment.queries.push_back(*std::move(query));
  }
  return experiment;
}

std::string Experiment::Qualifier(std::string_view field) const {
  return SpellName(field, spelling);
}

bool Experiment::IsTime(const Design& design, std::size_t part) const {
  if (part >= design.layout.parts.size() || !design.layout.parts[part].field) return false;
  const KeyFormat::Field& field = design.layout.fields[*design.layout.parts[part].field];
  return field.name == time_field && field.type == KeyFormat::Type::kTime;
}

}  // namespace widetable::internal
