#include "widetable/filter.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/byte_regex.h"
#include "common/model/filter_node.h"
#include "widetable/limits.h"

namespace widetable {
namespace {

using internal::Access;
using internal::FilterNode;
using internal::InvalidArgument;
using internal::Quote;
using internal::Reach;
using Kind = FilterNode::Kind;

constexpr size_t kBytesPerFilter = 2;

absl::Status CheckLimits(const FilterNode& node) {
  if (node.depth > kMaxFilterDepth) {
    return InvalidArgument("a filter may be nested %d deep at most (kMaxFilterDepth)",
                           kMaxFilterDepth);
  }
  if (node.bytes > kMaxFilterBytes) {
    return InvalidArgument("a filter may hold %d bytes at most (kMaxFilterBytes)", kMaxFilterBytes);
  }
  if (node.copies > kMaxFilterCopies) {
    return InvalidArgument("a filter may make %d copies of a cell at most (kMaxFilterCopies)",
                           kMaxFilterCopies);
  }
  return absl::OkStatus();
}

Filter Invalid(absl::Status status) {
  return Access::MakeFilter(
      std::make_shared<FilterNode>(FilterNode{.kind = Kind::kBlock, .status = std::move(status)}));
}

Filter Finish(FilterNode node) {
  node.bytes += kBytesPerFilter + node.text.size();
  node.status.Update(CheckLimits(node));
  if (!node.status.ok()) return Invalid(node.status);
  node.selection = internal::Selection::Of(node);
  if (node.selection.exact) node.copies = 1;  // As for an interleave of distinct columns.
  return Access::MakeFilter(std::make_shared<FilterNode>(std::move(node)));
}

// The approximate size of the bounds that `range` was built from.
size_t BytesOf(const ByteRange& range) {
  return range.start().size() + range.end().value_or("").size();
}

Filter InFamily(std::string_view family, ByteRange qualifiers, size_t bytes) {
  absl::Status status = qualifiers.status();
  return Finish({.kind = Kind::kColumnRange,
                 .text = std::string(family),
                 .range = std::move(qualifiers),
                 .status = std::move(status),
                 .bytes = bytes,
                 .families = {std::string(family)}});
}

Filter WithValueIn(ByteRange values, size_t bytes) {
  absl::Status status = values.status();
  return Finish({.kind = Kind::kValueRange,
                 .range = std::move(values),
                 .status = std::move(status),
                 .bytes = bytes});
}

Filter Regex(Kind kind, std::string_view pattern) {
  FilterNode node{.kind = kind, .text = std::string(pattern)};
  if (pattern.size() > kMaxFilterBytes) return Finish(std::move(node));
  auto regex = internal::CompileByteRegex(pattern);
  if (!regex.ok()) return Invalid(regex.status());
  node.regex = *std::move(regex);
  return Finish(std::move(node));
}

Filter Counting(Kind kind, std::string_view name, int64_t count, int64_t least, Reach reach) {
  if (count < least) {
    return Invalid(InvalidArgument("Filter::%s needs at least %d, not %d", name, least, count));
  }
  return Finish({.kind = kind, .count = count, .least_safe_reach = reach});
}

Filter Composite(Kind kind, const std::vector<Filter>& filters) {
  FilterNode node{.kind = kind, .copies = kind == Kind::kChain ? size_t{1} : 0};
  node.conditions = kind == Kind::kCondition;
  for (const Filter& filter : filters) {
    std::shared_ptr<const FilterNode> member = Access::Node(filter);
    if (member == nullptr) member = Access::Node(Finish({.kind = Kind::kPass}));
    if (!member->status.ok()) return filter;
    if (kind == Kind::kChain && node.labels && member->labels) {
      return Invalid(InvalidArgument("only one member of a Chain may hold a Label"));
    }
    if (kind == Kind::kCondition && member->sinks) {
      return Invalid(InvalidArgument("a Condition may not hold a Sink"));
    }
    if (kind == Kind::kChain) node.copies *= member->copies;
    if (kind == Kind::kInterleave) node.copies += member->copies;
    if (kind == Kind::kCondition) node.copies = std::max(node.copies, member->copies);
    node.depth = std::max(node.depth, member->depth + 1);
    node.nodes += member->nodes;
    node.bytes += member->bytes;
    node.labels |= member->labels;
    node.sinks |= member->sinks;
    node.conditions |= member->conditions;
    node.least_safe_reach = std::max(node.least_safe_reach, member->least_safe_reach);
    node.families.insert(node.families.end(), member->families.begin(), member->families.end());
    node.members.push_back(std::move(member));
    if (absl::Status status = CheckLimits(node); !status.ok()) return Invalid(std::move(status));
  }
  std::ranges::sort(node.families);
  node.families.erase(std::ranges::unique(node.families).begin(), node.families.end());
  return Finish(std::move(node));
}

}  // namespace

Filter Filter::BlockAll() { return Finish({.kind = Kind::kBlock}); }

Filter Filter::Family(std::string_view family) { return InFamily(family, ByteRange::All(), 0); }

Filter Filter::Column(std::string_view family, std::string_view qualifier) {
  return InFamily(family, ByteRange::Closed(qualifier, qualifier), qualifier.size());
}

Filter Filter::Columns(std::vector<ColumnName> columns) {
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  std::vector<Filter> members;
  members.reserve(columns.size());
  for (const ColumnName& column : columns)
    members.push_back(Column(column.family, column.qualifier));
  return members.empty() ? BlockAll() : Interleave(std::move(members));
}

Filter Filter::ColumnRange(std::string_view family, ByteRange qualifiers) {
  const size_t bytes = BytesOf(qualifiers);
  return InFamily(family, std::move(qualifiers), bytes);
}

Filter Filter::TimestampRange(const TimeRange& range) {
  if (absl::Status status = internal::CheckTimeRange(range); !status.ok()) {
    return Invalid(std::move(status));
  }
  return Finish({.kind = Kind::kTimestampRange, .interval = internal::ToInterval(range)});
}

Filter Filter::Latest(std::int64_t versions) {
  return Counting(Kind::kLatest, "Latest", versions, 1, Reach::kColumn);
}

Filter Filter::AsOf(Timestamp time) {
  if (time < internal::kFirstTime) {
    return Invalid(InvalidArgument("Filter::AsOf has a negative time; timestamps count from 1970"));
  }
  return Finish({.kind = Kind::kAsOf,
                 .interval = {.newest = time},
                 .count = 1,
                 .least_safe_reach = Reach::kColumn});
}

Filter Filter::Value(std::string_view value) {
  return WithValueIn(ByteRange::Closed(value, value), value.size());
}

Filter Filter::ValueRange(ByteRange values) {
  const size_t bytes = BytesOf(values);
  return WithValueIn(std::move(values), bytes);
}

Filter Filter::ValueBitmask(std::string_view mask) {
  if (mask.empty()) return Invalid(InvalidArgument("Filter::ValueBitmask has an empty mask"));
  return Finish({.kind = Kind::kValueBitmask, .text = std::string(mask)});
}

Filter Filter::RowKeyRegex(std::string_view pattern) {
  if (pattern.empty()) return Invalid(InvalidArgument("Filter::RowKeyRegex has an empty pattern"));
  return Regex(Kind::kRowKeyRegex, pattern);
}

Filter Filter::FamilyRegex(std::string_view pattern) {
  if (pattern.find(':') != std::string_view::npos) {
    return Invalid(InvalidArgument("the family pattern %s may not hold \":\"", Quote(pattern)));
  }
  return Regex(Kind::kFamilyRegex, pattern);
}

Filter Filter::QualifierRegex(std::string_view pattern) {
  return Regex(Kind::kQualifierRegex, pattern);
}

Filter Filter::ValueRegex(std::string_view pattern) { return Regex(Kind::kValueRegex, pattern); }

Filter Filter::RowSample(double probability) {
  if (!(probability > 0 && probability < 1)) {
    return Invalid(InvalidArgument(
        "Filter::RowSample needs a probability above 0 and below 1, not %g", probability));
  }
  return Finish({.kind = Kind::kRowSample, .probability = probability});
}

Filter Filter::CellsPerRowLimit(std::int64_t cells) {
  return Counting(Kind::kRowLimit, "CellsPerRowLimit", cells, 1, Reach::kRow);
}

Filter Filter::CellsPerRowOffset(std::int64_t cells) {
  return Counting(Kind::kRowOffset, "CellsPerRowOffset", cells, 0, Reach::kRow);
}

Filter Filter::StripValue() { return Finish({.kind = Kind::kStripValue}); }

Filter Filter::Label(std::string_view label) {
  constexpr size_t kMaxLabelBytes = 15;
  const auto allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
  };
  if (label.empty() || label.size() > kMaxLabelBytes || !std::ranges::all_of(label, allowed)) {
    return Invalid(InvalidArgument("%s is not a label: use 1 to %d of the characters a-z 0-9 -",
                                   Quote(label), kMaxLabelBytes));
  }
  return Finish({.kind = Kind::kLabel, .text = std::string(label), .labels = true});
}

// NOLINTBEGIN(performance-unnecessary-value-param): by value, so that they may come to be moved.
Filter Filter::Chain(std::vector<Filter> filters) { return Composite(Kind::kChain, filters); }

Filter Filter::Interleave(std::vector<Filter> filters) {
  return Composite(Kind::kInterleave, filters);
}
// NOLINTEND(performance-unnecessary-value-param)

Filter Filter::Condition(Filter predicate, Filter if_true, Filter if_false) {
  return Composite(Kind::kCondition,
                   {std::move(predicate), std::move(if_true), std::move(if_false)});
}

Filter Filter::Sink() {
  return Finish({.kind = Kind::kSink, .sinks = true, .least_safe_reach = Reach::kUnreachable});
}

absl::Status Filter::status() const { return node_ == nullptr ? absl::OkStatus() : node_->status; }

}  // namespace widetable
