#include "tools/sql/key_search.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>
#include <variant>

#include "common/base/status.h"
#include "common/key_templates/field_coding.h"
#include "common/key_templates/key_coding.h"
#include "features/keys/cover.h"
#include "tools/sql/values.h"
#include "widetable/limits.h"

namespace widetable::internal::vtab {
namespace {

// The least value after `value`, if there is one.
std::optional<KeyValue> Following(KeyValue value) {
  if (auto* text = std::get_if<std::string>(&value)) text->push_back('\0');
  if (auto* time = std::get_if<Timestamp>(&value)) *time += std::chrono::microseconds(1);
  if (auto* number = std::get_if<std::int64_t>(&value)) {
    if (*number == std::numeric_limits<std::int64_t>::max()) return std::nullopt;
    ++*number;
  }
  return value;
}

// Narrows [start, end) by a bound.
void Narrow(const Term& term, const KeyValue& value, std::optional<KeyValue>& start,
            std::optional<KeyValue>& end) {
  const bool after = term.op == SQLITE_INDEX_CONSTRAINT_GT || term.op == SQLITE_INDEX_CONSTRAINT_LE;
  const std::optional<KeyValue> bound = after ? Following(value) : value;
  if (!bound) return;
  if (term.is_lower_bound()) {
    start = std::max(start.value_or(*bound), *bound);
  } else {
    end = std::min(end.value_or(*bound), *bound);
  }
}

bool IsNull(sqlite3_value* value) { return sqlite3_value_type(value) == SQLITE_NULL; }

RowSet OneKey(std::string_view key) {
  return key.empty() || key.size() > kMaxRowKeyBytes ? RowSet() : RowSet().AddKey(key);
}

// Whether it, and the value that follows it, can be spelled in a key.
bool CanSpell(const KeyValue& value) {
  const auto* time = std::get_if<Timestamp>(&value);
  return time == nullptr || (FitsInKey(*time) && FitsInKey(*time + std::chrono::microseconds(1)));
}

}  // namespace

RowSet RowsByKey(std::span<const Term> terms, Arguments arguments) {
  if (std::ranges::any_of(arguments, IsNull)) return {};
  std::optional<KeyValue> start;
  std::optional<KeyValue> end;
  for (size_t i = 0; i < terms.size(); ++i) {
    const std::optional<KeyValue> key = FieldOf(KeyFormat::Type::kText, arguments[i]);
    if (!key) continue;
    if (terms[i].op == SQLITE_INDEX_CONSTRAINT_EQ) return OneKey(std::get<std::string>(*key));
    Narrow(terms[i], *key, start, end);
  }
  const std::string first = std::get<std::string>(start.value_or(std::string()));
  if (!end) return RowRange::StartingAt(first);
  const std::string& limit = std::get<std::string>(*end);
  return first < limit ? RowSet(RowRange::RightOpen(first, limit)) : RowSet();
}

absl::Status FieldSearch::Start(std::span<const Term> terms, Arguments arguments) {
  impossible_ = false;
  intervals_.clear();
  leading_.clear();
  start_.reset();
  end_.reset();
  for (size_t i = 0; i < terms.size(); ++i) {
    if (IsNull(arguments[i])) {
      impossible_ = true;
    } else if (shape_.columns[terms[i].column].type != ValueType::kText) {
      WT_RETURN_IF_ERROR(AddNumericTerm(terms[i], arguments[i]));
    } else if (sqlite3_value_type(arguments[i]) == SQLITE_TEXT) {
      NarrowKeys(terms[i], std::string(BytesOf(arguments[i])));
    }
  }
  if (start_ && end_ && *start_ >= *end_) impossible_ = true;
  return absl::OkStatus();
}

absl::Status FieldSearch::AddNumericTerm(const Term& term, sqlite3_value* operand) {
  const SqlColumn& column = shape_.columns[term.column];
  if (column.type == ValueType::kTime) {
    const std::optional<Timestamp> time = TimeOf(operand);
    if (!time) return CheckTime(column.name, operand);
    if (term.binary && !IsShownAs(*time, operand)) impossible_ = true;
    Confine(term, time->time_since_epoch().count());
    NarrowKeys(term, *time);
    return absl::OkStatus();
  }
  if (const std::optional<std::int64_t> number = IntegerOf(operand)) {
    Confine(term, *number);
    NarrowKeys(term, *number);
    return absl::OkStatus();
  }
  // It lies between two integers or beyond all of them. To SQLite, text is above every number.
  constexpr double kLimit = 0x1p63;
  const double real = RealOf(operand).value_or(kLimit);
  if (real >= kLimit || real < -kLimit) {
    if (!(real > 0 ? term.is_upper_bound() : term.is_lower_bound())) impossible_ = true;
    Confine({term.column, SQLITE_INDEX_CONSTRAINT_GE}, INT64_MIN);
    return absl::OkStatus();
  }
  if (term.op == SQLITE_INDEX_CONSTRAINT_EQ) impossible_ = true;
  using Op = decltype(term.op);
  const Term bound = {term.column, term.is_lower_bound() ? Op{SQLITE_INDEX_CONSTRAINT_GT}
                                                         : Op{SQLITE_INDEX_CONSTRAINT_LE}};
  const auto below = static_cast<std::int64_t>(std::floor(real));
  Confine(bound, below);
  NarrowKeys(bound, below);
  return absl::OkStatus();
}

void FieldSearch::Confine(const Term& term, std::int64_t operand) {
  if (intervals_.empty() || intervals_.back().field != term.column - 1)
    intervals_.push_back({term.column - 1});
  Interval& interval = intervals_.back();
  if (term.op == SQLITE_INDEX_CONSTRAINT_GT && __builtin_add_overflow(operand, 1, &operand))
    impossible_ = true;
  if (term.op == SQLITE_INDEX_CONSTRAINT_LT && __builtin_sub_overflow(operand, 1, &operand))
    impossible_ = true;
  if (!term.is_upper_bound()) interval.least = std::max(interval.least, operand);
  if (!term.is_lower_bound()) interval.most = std::min(interval.most, operand);
}

void FieldSearch::NarrowKeys(const Term& term, KeyValue value) {
  if (term.column != leading_.size() + 1 || !CanSpell(value)) return;
  if (term.op == SQLITE_INDEX_CONSTRAINT_EQ) {
    leading_.push_back(std::move(value));
  } else {
    Narrow(term, value, start_, end_);
  }
}

BoundValues FieldSearch::Leading() const {
  BoundValues values(shape_.fields(), nullptr);
  for (size_t i = 0; i < leading_.size(); ++i) values[i] = &leading_[i];
  return values;
}

std::optional<std::string> FieldSearch::WholeKey() const {
  if (impossible_ || leading_.size() < shape_.fields()) return std::nullopt;
  const KeyTemplate& format = *shape_.key;
  const BoundValues values = Leading();
  std::string key =
      SpellKey(format, values, format.parts.size(), SaltBucket(format, values).value_or(0));
  if (key.empty() || key.size() > kMaxRowKeyBytes) return std::nullopt;
  return key;
}

RowSet FieldSearch::Rows(NextSalt next_salt) const {
  if (impossible_ || leading_.size() == shape_.fields()) return {};
  FieldRange range = {.start = start_, .end = end_};
  for (size_t i = 0; i < leading_.size(); ++i)
    range.leading.emplace(shape_.key->fields[i].name, leading_[i]);
  absl::StatusOr<Cover> cover = CoverOf(*shape_.key, range, next_salt);
  return cover.ok() ? std::move(cover->rows) : RowRange::All();
}

absl::StatusOr<FieldSearch::Buckets> FieldSearch::SplitBySalt() const {
  const KeyTemplate& format = *shape_.key;
  const RowSet rows = Rows(NextSalt::kSplit);
  Buckets buckets = {.ranges = {rows.ranges().begin(), rows.ranges().end()}};
  if (buckets.ranges.empty()) return buckets;
  for (const KeyPart& part : std::span(format.parts).first(format.salt->part)) {
    if (part.field < leading_.size()) continue;
    return InvalidArgument(
        "%s precedes the salt, so here it must be compared with a value of its own type",
        Quote(format.fields[*part.field].name));
  }
  buckets.end_of_salt =
      SpellKey(format, Leading(), format.salt->part, 0).size() + format.salt->width;
  return buckets;
}

bool FieldSearch::Accepts(std::span<const KeyValue> fields) const {
  return std::ranges::all_of(intervals_, [fields](const Interval& interval) {
    const KeyValue& value = fields[interval.field];
    const auto* time = std::get_if<Timestamp>(&value);
    const std::int64_t number =
        time != nullptr ? time->time_since_epoch().count() : std::get<std::int64_t>(value);
    return interval.least <= number && number <= interval.most;
  });
}

}  // namespace widetable::internal::vtab
