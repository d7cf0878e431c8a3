#include "support/argument_generator.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "support/fake_clock.h"
#include "support/operation.h"
#include "support/row_text.h"
#include "widetable/encoding.h"

namespace widetable::test {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

// Names that share prefixes of many lengths, begin one another, and hold the extreme bytes.
std::string AwkwardName(Random& random) {
  std::string name = random.Pick({"", "", "", "a", "prefix#", "prefix#8", "a-long-shared-prefix#"});
  if (random.OneIn(40)) name.append(random.Pick({120, 250, 300}), 'a');
  for (std::size_t i = random.Below(3); i < 3; ++i) {
    name += random.Pick({'\0', '\n', 'a', 'b', '\x7f', '\x80', '\xff'});
  }
  return name;
}

// A pattern, and what it means without a regex library.
struct Pattern {
  const char* text;
  bool (*matches)(std::string_view bytes);
};

bool Lacks(std::string_view bytes, char byte) { return bytes.find(byte) == std::string_view::npos; }

constexpr std::array<Pattern, 10> kPatterns = {{
    {"b", [](std::string_view s) { return s == "b"; }},
    {"a\\.b", [](std::string_view s) { return s == "a.b"; }},
    {"a", [](std::string_view s) { return s == "a"; }},
    {"a|b|cc", [](std::string_view s) { return s == "a" || s == "b" || s == "cc"; }},
    {".*", [](std::string_view s) { return Lacks(s, '\n'); }},
    {"a\\C*", [](std::string_view s) { return s.starts_with('a'); }},
    {"prefix#.*", [](std::string_view s) { return s.starts_with("prefix#") && Lacks(s, '\n'); }},
    {"\\C*\\xff", [](std::string_view s) { return s.ends_with('\xff'); }},
    {"[^b]*", [](std::string_view s) { return Lacks(s, 'b'); }},
    {"\\C{0,2}", [](std::string_view s) { return s.size() <= 2; }},
}};

ModelFilter Constant(Filter real, std::string text, bool passes) {
  return ModelFilter::Where(std::move(real), std::move(text),
                            [=](std::string_view, const ModelCell&) { return passes; });
}

ModelFilter TimeFilter(const TimeRange& range) {
  ModelFilter filter =
      ModelFilter::Where(Filter::TimestampRange(range), "TimestampRange" + Describe(range),
                         [=](std::string_view, const ModelCell& cell) {
                           return (!range.start || *range.start <= cell.timestamp) &&
                                  (!range.end || cell.timestamp < *range.end);
                         });
  return filter;
}

}  // namespace

ArgumentGenerator::ArgumentGenerator(std::uint64_t seed)
    : random_(seed), time_spread_ms_(random_.Pick({3, 10, 40})) {
  keys_.resize(random_.Pick({1, 3, 10, 40, 300}));
  for (std::string& key : keys_) key = AwkwardName(random_);
  qualifiers_.resize(random_.Pick({1, 2, 4, 12}));
  for (std::string& qualifier : qualifiers_) {
    if (!random_.OneIn(5)) qualifier = AwkwardName(random_);
  }
}

std::string ArgumentGenerator::Key() {
  // Half of the draws go to a few hot rows.
  const std::size_t hot = std::min<std::size_t>(keys_.size(), 3);
  return keys_[random_.Below(random_.OneIn(2) ? hot : keys_.size())];
}

std::string ArgumentGenerator::Qualifier() {
  return random_.OneIn(30) ? WideQualifier(random_.Below(200)) : random_.PickFrom(qualifiers_);
}

std::string ArgumentGenerator::WideQualifier(std::size_t number) {
  return absl::StrFormat("a%03d", number);
}

std::string ArgumentGenerator::Value() {
  const std::size_t kind = random_.Below(100);
  if (kind < 20) return random_.Pick({"", "a", "b", "cc", "\xff"});
  if (kind < 24) return std::string(kNullValue);
  if (kind < 45) return Number();
  if (kind < 90) return absl::StrCat("v", random_.Below(10'000));
  if (kind < 97) return random_.Bytes(random_.Below(260));
  if (kind < 99) return random_.Floats(32 + random_.Below(40));
  return std::string(random_.Between(2000, 2100), 'a') + random_.Pick({"b", "\xff"});
}

std::string ArgumentGenerator::Number() {
  using Limits = std::numeric_limits<std::int64_t>;
  return EncodeInt64(random_.OneIn(20) ? random_.Pick({Limits::min(), Limits::max()})
                                       : random_.Between(-100, 100));
}

RowRange ArgumentGenerator::KeyRange() {
  std::string first = random_.PickFrom(keys_);
  return RangeBetween(std::move(first), random_.PickFrom(keys_));
}

ByteRange ArgumentGenerator::RangeBetween(std::string a, std::string b) {
  if (random_.OneIn(4)) return ByteRange::Prefix(a.substr(0, 1 + random_.Below(a.size() + 1)));
  if (random_.OneIn(4)) {
    if (a.empty() || random_.OneIn(5)) return ByteRange::All();
    return random_.Pick(
        {&ByteRange::StartingAt, &ByteRange::After, &ByteRange::EndingAt, &ByteRange::Before})(a);
  }
  if (a == b) return ByteRange::Closed(a, b);
  if (b < a) std::swap(a, b);
  return random_.Pick(
      {&ByteRange::RightOpen, &ByteRange::LeftOpen, &ByteRange::Closed, &ByteRange::Open})(a, b);
}

Timestamp ArgumentGenerator::Time(Granularity granularity, Timestamp now) {
  Timestamp time = std::chrono::floor<milliseconds>(now);
  if (random_.OneIn(12)) time = At(0);
  if (random_.OneIn(200)) time = At(9'000'000'000'000'000'000);
  time += milliseconds(random_.Between(-time_spread_ms_, 3));
  if (granularity == Granularity::kMicroseconds && random_.OneIn(4)) {
    time += microseconds(random_.Pick({-1, 1, 500}));
  }
  return std::max(time, At(0));
}

TimeRange ArgumentGenerator::Times(Granularity granularity, Timestamp now) {
  Timestamp start = Time(granularity, now);
  Timestamp end = random_.OneIn(2) ? start : Time(granularity, now);
  if (end < start) std::swap(start, end);
  if (end == start) end += milliseconds(1);
  return random_.Pick<TimeRange>({{start, end}, {start, end}, {.start = start}, {.end = end}});
}

ModelFilter ArgumentGenerator::AnyFilter(const TableSchema& schema, Timestamp now) {
  return FilterAt({.schema = &schema, .now = now, .levels_below = random_.Pick({0, 1, 1, 2, 3})});
}

ModelFilter ArgumentGenerator::FilterAt(Place place) {
  if (place.levels_below-- == 0 || random_.OneIn(5)) return LeafFilter(place);
  if (random_.OneIn(5)) {
    place.may_sink = false;
    const std::array members = {FilterAt(place), FilterAt(place), FilterAt(place)};
    return ModelFilter::Condition(members[0], members[1], members[2]);
  }
  const bool chain = !random_.OneIn(3);
  std::vector<ModelFilter> members(random_.OneIn(15) ? random_.Below(2) : 2 + random_.Below(2));
  const std::size_t labeller = random_.Below(3);
  for (std::size_t i = 0; i < members.size(); ++i) {
    Place member = place;
    member.may_label = place.may_label && (!chain || i == labeller);
    members[i] = FilterAt(member);
  }
  return chain ? ModelFilter::Chain(members) : ModelFilter::Interleave(members);
}

ModelFilter ArgumentGenerator::LeafFilter(const Place& place) {
  const std::int64_t count = random_.Pick({1, 1, 2, 3, 5, 40});
  switch (random_.Below(16)) {
    case 0:
    case 1:
    case 2:
    case 3:
      return ColumnFilter(place);
    case 4:
      return TimeFilter(Times(place.schema->granularity, place.now));
    case 5:
    case 6:
      return ModelFilter::Latest(count);
    case 7:
      return ModelFilter::AsOf(Time(place.schema->granularity, place.now));
    case 8:
      return ValueFilter();
    case 9:
      return RegexFilter();
    case 10:
      return ModelFilter::CellsPerRowLimit(count);
    case 11:
      return ModelFilter::CellsPerRowOffset(random_.OneIn(6) ? 0 : count);
    case 12:
      return ModelFilter::StripValue();
    case 13:
      return place.may_label ? ModelFilter::Label(random_.Pick({"x", "label-2"})) : ModelFilter();
    case 14:
      return place.may_sink ? ModelFilter::Sink() : ModelFilter();
    default:
      // A sample this lopsided is as good as certain.
      return random_.Pick({ModelFilter(), Constant(Filter::BlockAll(), "BlockAll", false),
                           Constant(Filter::RowSample(1e-15), "RowSample(~0)", false),
                           Constant(Filter::RowSample(1 - 1e-15), "RowSample(~1)", true)});
  }
}

ModelFilter ArgumentGenerator::ColumnFilter(const Place& place) {
  const std::string family = random_.PickFrom(place.schema->families).name;
  const std::string qualifier = Qualifier();
  const auto within = [&](Filter real, const char* name, const ByteRange& range) {
    ModelFilter filter =
        ModelFilter::Where(std::move(real), absl::StrCat(name, " ", family, Describe(range)),
                           [=](std::string_view, const ModelCell& cell) {
                             return cell.family == family && range.Contains(cell.qualifier);
                           });
    filter.families = {family};
    return filter;
  };
  if (random_.OneIn(4)) {
    std::vector<ColumnName> columns(random_.Pick({0, 2, 3, 8}));
    std::string text = "Columns";
    std::vector<std::string> families;
    for (ColumnName& column : columns) {
      column = {families.emplace_back(random_.PickFrom(place.schema->families).name), Qualifier()};
      absl::StrAppend(&text, " ", column.family, ":", Escape(column.qualifier));
    }
    ModelFilter filter = ModelFilter::Where(
        Filter::Columns(columns), text, [=](std::string_view, const ModelCell& cell) {
          return std::ranges::count(columns, ColumnName{cell.family, cell.qualifier}) > 0;
        });
    filter.families = std::move(families);
    return filter;
  }
  if (random_.OneIn(3)) return within(Filter::Family(family), "Family", ByteRange::All());
  if (random_.OneIn(2)) {
    return within(Filter::Column(family, qualifier), "Column",
                  ByteRange::Closed(qualifier, qualifier));
  }
  const ByteRange range = RangeBetween(qualifier, Qualifier());
  return within(Filter::ColumnRange(family, range), "ColumnRange", range);
}

ModelFilter ArgumentGenerator::ValueFilter() {
  const std::string value = random_.Pick({"", "a", "cc", "v5"});
  if (random_.OneIn(3)) {
    return ModelFilter::Where(
        Filter::Value(value), "Value(" + value + ")",
        [=](std::string_view, const ModelCell& cell) { return cell.value == value; });
  }
  if (random_.OneIn(2)) {
    const ByteRange range = RangeBetween(value, Value());
    return ModelFilter::Where(Filter::ValueRange(range), "ValueRange" + Describe(range),
                              [=](std::string_view, const ModelCell& cell) {
                                return cell.value != kNullValue && range.Contains(cell.value);
                              });
  }
  const auto mask = random_.Pick<std::string>({"\x01", "b", EncodeInt64(5)});
  return ModelFilter::Where(Filter::ValueBitmask(mask), "ValueBitmask(" + Escape(mask) + ")",
                            [=](std::string_view, const ModelCell& cell) {
                              return std::ranges::equal(cell.value, mask, [](char byte, char bits) {
                                return (byte & bits) == bits;
                              });
                            });
}

ModelFilter ArgumentGenerator::RegexFilter() {
  const Pattern pattern = random_.PickFrom(kPatterns);
  const auto on = [&](Filter real, const char* name, std::string ModelCell::* field) {
    return ModelFilter::Where(std::move(real), absl::StrCat(name, "(", pattern.text, ")"),
                              [=](std::string_view key, const ModelCell& cell) {
                                if (field == &ModelCell::value && cell.value == kNullValue)
                                  return false;
                                return pattern.matches(field == nullptr ? key : cell.*field);
                              });
  };
  switch (random_.Below(4)) {
    case 0:
      return on(Filter::RowKeyRegex(pattern.text), "RowKeyRegex", nullptr);
    case 1:
      return on(Filter::FamilyRegex(pattern.text), "FamilyRegex", &ModelCell::family);
    case 2:
      return on(Filter::QualifierRegex(pattern.text), "QualifierRegex", &ModelCell::qualifier);
    default:
      return on(Filter::ValueRegex(pattern.text), "ValueRegex", &ModelCell::value);
  }
}

}  // namespace widetable::test
