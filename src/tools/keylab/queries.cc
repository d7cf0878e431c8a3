#include "tools/keylab/queries.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/key_templates/field_coding.h"
#include "common/key_templates/key_template.h"
#include "features/keys/cover.h"
#include "tools/import/escaping.h"
#include "widetable/key_format.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/text.h"

namespace widetable::internal {
namespace {

using Kind = Query::Kind;

constexpr std::size_t kMaxRuns = 32;

// Whether the parts from `first` on, scanned newest first, give the order of the tie-breakers.
bool BreaksTies(const Experiment& experiment, const KeyTemplate& layout, const Query& query,
                std::size_t first, bool reversed) {
  auto tie = experiment.tie_breakers.begin();
  for (const KeyPart& part : std::span(layout.parts).subspan(first)) {
    if (!part.field) return false;
    const KeyFormat::Field& field = layout.fields[*part.field];
    if (query.Fixes(field.name)) continue;
    while (tie != experiment.tie_breakers.end() && query.Fixes(tie->field.name)) ++tie;
    // Text that is followed by punctuation does not sort quite as its value does.
    const bool sorts_by_value =
        part.coding.kind == FieldCoding::Kind::kInt ||
        (part.coding.kind == FieldCoding::Kind::kText && !part.coding.terminator);
    if (tie == experiment.tie_breakers.end() || (tie++)->field != field || !sorts_by_value ||
        part.coding.descending != reversed) {
      return false;
    }
  }
  return true;
}

// The newest `count` of `lines`, in the order of an answer.
std::vector<Line> Latest(const Experiment& experiment, const Dataset& data, std::vector<Line> lines,
                         std::size_t count) {
  if (lines.size() > count) {
    const auto last = lines.begin() + (count - 1);
    std::ranges::nth_element(lines, last, std::greater(),
                             [&](Line line) { return data.times[line]; });
    const Timestamp oldest = data.times[*last];
    std::erase_if(lines, [&](Line line) { return data.times[line] < oldest; });
  }

  std::vector<std::tuple<Timestamp::duration, std::vector<KeyValue>, Line>> ranked;
  ranked.reserve(lines.size());
  for (const Line line : lines) {
    std::vector<KeyValue> ties;
    KeyValues parsed;
    for (const auto& [field, design] : experiment.tie_breakers) {
      if (ties.empty() || design != experiment.tie_breakers[ties.size() - 1].design) {
        parsed = *experiment.designs[design].format.Parse(data.keys[design].of_line[line]);
      }
      ties.push_back(parsed[field.name]);
    }
    ranked.emplace_back(-data.times[line].time_since_epoch(), std::move(ties), line);
  }
  std::ranges::sort(ranked);
  lines.resize(std::min(count, lines.size()));
  for (std::size_t i = 0; i < lines.size(); ++i) lines[i] = std::get<Line>(ranked[i]);
  return lines;
}

// Up to `count` of `items`, evenly spaced from the first to the last; if only one, the middle one.
template <class T>
std::vector<T> Spread(const std::vector<T>& items, std::size_t count) {
  if (items.size() <= count) return items;
  if (count == 1) return {items[items.size() / 2]};
  std::vector<T> chosen;
  chosen.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    chosen.push_back(items[i * (items.size() - 1) / (count - 1)]);
  return chosen;
}

bool Holds(const TimeRange& window, Timestamp time) {
  return *window.start <= time && time < *window.end;
}

std::string Describe(const Query& query, const Question& question) {
  std::string text;
  for (std::size_t i = 0; i < query.fields.size(); ++i) {
    absl::StrAppend(&text, i > 0 ? ", " : "", EscapeBytes(query.fields[i]), " ",
                    Quoted(question.values[i]));
  }
  if (question.window.start) {
    absl::StrAppend(&text, text.empty() ? "the window from " : " from ",
                    FormatTime(*question.window.start));
  }
  return text.empty() ? "the whole table" : text;
}

// Runs one query against one design's table.
class Client {
 public:
  Client(const Table& table, const Experiment& experiment, const Design& design, const Query& query)
      : table_(table),
        format_(design.format),
        layout_(design.layout),
        query_(query),
        plan_(QueryPlan::For(experiment, design, query)),
        time_qualifier_(experiment.Qualifier(experiment.time_field.value_or(""))),
        newest_first_(query.kind == Kind::kLatest && !plan_.time_parts.empty()) {
    for (const std::string& field : query.fields)
      qualifiers_.push_back(experiment.Qualifier(field));
  }

  // What a client would be sent for a question.
  struct Reading {
    // Every row of the answer, and perhaps older ones that match too.
    std::vector<std::string> keys;
    std::size_t ranges = 0;
    std::uint64_t rows_seen = 0;
  };

  // `example` holds the question's values as the key types them.
  absl::StatusOr<Reading> Read(const Question& question, const KeyValues& example) const {
    FieldRange range;
    for (const std::string& field : plan_.leading) range.leading.insert(*example.find(field));
    const bool by_time = query_.kind != Kind::kAll && !plan_.time_parts.empty();
    if (by_time && query_.kind == Kind::kWindow) {
      range.start = *question.window.start;
      if (FitsInKey(*question.window.end)) range.end = *question.window.end;
    }
    WT_ASSIGN_OR_RETURN(const Cover cover,
                        CoverOf(layout_, range, by_time ? NextSalt::kSplit : NextSalt::kSpan));
    const RowSet& rows = cover.rows;
    Reading reading = {.keys = {}, .ranges = rows.ranges().size()};
    const ScanOptions options = {.reversed = newest_first_ && !plan_.time_parts.front().descending};
    RowReader reader = newest_first_ && reading.ranges > 1
                           ? format_.ReadRows(table_, range, options)
                           : table_.ReadRows(rows, options);

    // Once there are enough rows, only those whose keys have the time of the last can displace it.
    std::optional<std::string> last_time;
    for (const absl::StatusOr<Row>& row : reader) {
      WT_RETURN_IF_ERROR(row.status());
      if (last_time && *last_time != SpellTime(*row)) break;
      if (!Matches(*row, question)) continue;
      reading.keys.emplace_back(row->key());
      if (!newest_first_ || reading.keys.size() != query_.count) continue;
      if (plan_.breaks_ties) break;
      last_time = SpellTime(*row);
    }
    reading.rows_seen = reader.stats().rows_seen;
    return reading;
  }

 private:
  Timestamp TimeOf(const Row& row) const {
    return row.Versions(kLabFamily, time_qualifier_).front().timestamp();
  }

  std::string SpellTime(const Row& row) const {
    std::string spelled;
    for (const FieldCoding& coding : plan_.time_parts) AppendField(coding, TimeOf(row), spelled);
    return spelled;
  }

  bool Matches(const Row& row, const Question& question) const {
    for (std::size_t i = 0; i < qualifiers_.size(); ++i) {
      if (row.Find(kLabFamily, qualifiers_[i]) != question.values[i]) return false;
    }
    return query_.kind != Kind::kWindow || Holds(question.window, TimeOf(row));
  }

  const Table& table_;
  const KeyFormat& format_;
  const KeyTemplate& layout_;
  const Query& query_;
  const QueryPlan plan_;
  const std::string time_qualifier_;
  const bool newest_first_;
  std::vector<std::string> qualifiers_;
};

}  // namespace

QueryPlan QueryPlan::For(const Experiment& experiment, const Design& design, const Query& query) {
  const KeyTemplate& layout = design.layout;
  const auto fixed = [&](std::size_t field) { return query.Fixes(layout.fields[field].name); };
  QueryPlan plan;
  std::size_t next = 0;
  for (; next < layout.parts.size(); ++next) {
    if (const std::optional<std::size_t> field = layout.parts[next].field) {
      if (!fixed(*field)) break;
      plan.leading.push_back(layout.fields[*field].name);
    } else if (std::ranges::all_of(layout.salt->fields, fixed)) {
      for (const std::size_t salted : layout.salt->fields) {
        plan.leading.push_back(layout.fields[salted].name);
      }
    }
  }
  if (!experiment.IsTime(design, next)) return plan;

  const std::size_t end = layout.EndOfOrder(next);
  for (; next < end; ++next) plan.time_parts.push_back(layout.parts[next].coding);
  const FieldCoding& finest = plan.time_parts.back();
  plan.breaks_ties = finest.kind == FieldCoding::Kind::kTime &&
                     BreaksTies(experiment, layout, query, end, !finest.descending);
  return plan;
}

std::vector<Question> ChooseQuestions(const Experiment& experiment, const Dataset& data,
                                      std::size_t query) {
  const Query& asked = experiment.queries[query];
  std::vector<const Groups::value_type*> groups;
  for (const auto& group : data.groups[query]) groups.push_back(&group);
  std::ranges::sort(groups, [](const auto* a, const auto* b) {
    return a->second.size() != b->second.size() ? a->second.size() < b->second.size()
                                                : a->first < b->first;
  });
  groups = Spread(groups, kMaxRuns);

  std::vector<Question> questions;
  for (const auto* group : groups) {
    const auto& [values, lines] = *group;
    if (asked.kind != Kind::kWindow) {
      questions.push_back(
          {values, lines.front(), TimeRange(),
           asked.kind == Kind::kAll ? lines : Latest(experiment, data, lines, asked.count)});
      continue;
    }
    // Windows lie around lines, so that none is empty.
    std::optional<Timestamp> previous;
    for (const Line line : Spread(lines, kMaxRuns / groups.size())) {
      const Timestamp start = data.times[line] - data.times[line].time_since_epoch() % asked.span;
      if (std::exchange(previous, start) == start) continue;
      Question question = {values, line, {start, start + asked.span}, lines};
      std::erase_if(question.answer,
                    [&](Line other) { return !Holds(question.window, data.times[other]); });
      question.answer.shrink_to_fit();
      questions.push_back(std::move(question));
    }
  }
  return questions;
}

absl::StatusOr<QueryReport> Ask(const Table& table, const Experiment& experiment,
                                const Dataset& data, std::size_t design, const Query& query,
                                const std::vector<Question>& questions) {
  const LineKeys& keys = data.keys[design];
  const Client client(table, experiment, experiment.designs[design], query);
  QueryReport report = {.query = query.text, .runs = questions.size()};
  for (const Question& question : questions) {
    WT_ASSIGN_OR_RETURN(const KeyValues example,
                        experiment.designs[design].format.Parse(keys.of_line[question.example]));
    const auto started = std::chrono::steady_clock::now();
    WT_ASSIGN_OR_RETURN(const Client::Reading reading, client.Read(question, example));
    report.time += std::chrono::steady_clock::now() - started;

    std::vector<Line> answer;
    for (const std::string& key : reading.keys) {
      const std::optional<Line> line = keys.Find(key);
      if (!line) return absl::InternalError("no line has the key " + Quoted(key));
      answer.push_back(*line);
    }
    if (query.kind == Kind::kLatest) {
      answer = Latest(experiment, data, std::move(answer), query.count);
    } else {
      std::ranges::sort(answer);
    }

    report.ranges += reading.ranges;
    report.rows_seen += reading.rows_seen;
    report.rows_returned += answer.size();
    if (answer != question.answer) ++report.wrong_answers;
    if (reading.rows_seen > report.worst_rows_seen) {
      report.worst_rows_seen = reading.rows_seen;
      report.worst_run = Describe(query, question);
    }
  }
  return report;
}

}  // namespace widetable::internal
