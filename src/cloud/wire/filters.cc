#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "cloud/wire/data.h"
#include "cloud/wire/ranges.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/filter_node.h"
#include "common/model/key_range.h"
#include "common/model/time.h"
#include "widetable/limits.h"

namespace widetable::wire {
namespace {

using internal::FilterNode;
using internal::InvalidArgument;
using Kind = FilterNode::Kind;

// No row has as many cells as the protocol can count.
int32_t CountOf(const FilterNode& node) {
  return static_cast<int32_t>(std::min<int64_t>(node.count, std::numeric_limits<int32_t>::max()));
}

void WriteColumns(const FilterNode& node, v2::ColumnRange& out) {
  out.set_family_name(node.text);
  const auto [start, end] = BoundsOf(node.range);
  if (start) {
    (start->closed ? out.mutable_start_qualifier_closed() : out.mutable_start_qualifier_open())
        ->assign(start->bytes);
  }
  if (end) {
    (end->closed ? out.mutable_end_qualifier_closed() : out.mutable_end_qualifier_open())
        ->assign(end->bytes);
  }
}

void WriteValues(const ByteRange& values, v2::ValueRange& out) {
  const auto [start, end] = BoundsOf(values);
  if (start) {
    (start->closed ? out.mutable_start_value_closed() : out.mutable_start_value_open())
        ->assign(start->bytes);
  }
  if (end) {
    (end->closed ? out.mutable_end_value_closed() : out.mutable_end_value_open())
        ->assign(end->bytes);
  }
}

// The first time after the node's interval, if there is one.
std::optional<Timestamp> EndOf(const FilterNode& node) {
  if (node.interval.newest == internal::kLastTime) return std::nullopt;
  return node.interval.newest + internal::kTick;
}

absl::Status Write(const FilterNode& node, v2::RowFilter& out);

absl::Status WriteMembers(const FilterNode& node, Repeated<v2::RowFilter>& out) {
  for (const auto& member : node.members) WT_RETURN_IF_ERROR(Write(*member, *out.Add()));
  return absl::OkStatus();
}

// The service wants two members or more in a chain or an interleave.
absl::Status WriteGroup(const FilterNode& node, v2::RowFilter& out) {
  const bool chain = node.kind == Kind::kChain;
  if (node.members.empty()) return Write({.kind = chain ? Kind::kPass : Kind::kBlock}, out);
  if (node.members.size() == 1) return Write(*node.members.front(), out);
  return WriteMembers(node, chain ? *out.mutable_chain()->mutable_filters()
                                  : *out.mutable_interleave()->mutable_filters());
}

absl::Status Write(const FilterNode& node, v2::RowFilter& out) {
  // A range that holds nothing is an error in the protocol.
  const Kind kind = internal::KeyRange::Of(node.range).empty() ? Kind::kBlock : node.kind;
  switch (kind) {
    case Kind::kPass:
      out.set_pass_all_filter(true);
      break;
    case Kind::kBlock:
      out.set_block_all_filter(true);
      break;
    case Kind::kColumnRange:
      WriteColumns(node, *out.mutable_column_range_filter());
      break;
    case Kind::kTimestampRange:
      return ToWire(TimeRange{node.interval.oldest, EndOf(node)},
                    *out.mutable_timestamp_range_filter());
    case Kind::kLatest:
      out.set_cells_per_column_limit_filter(CountOf(node));
      break;
    case Kind::kAsOf: {
      v2::RowFilter::Chain& chain = *out.mutable_chain();
      WT_RETURN_IF_ERROR(ToWire(TimeRange{.end = EndOf(node)},
                                *chain.add_filters()->mutable_timestamp_range_filter()));
      chain.add_filters()->set_cells_per_column_limit_filter(1);
      break;
    }
    case Kind::kValueRange:
      WriteValues(node.range, *out.mutable_value_range_filter());
      break;
    case Kind::kValueBitmask:
      out.mutable_value_bitmask_filter()->set_mask(node.text);
      break;
    case Kind::kRowKeyRegex:
      out.set_row_key_regex_filter(node.text);
      break;
    case Kind::kFamilyRegex:
      out.set_family_name_regex_filter(node.text);
      break;
    case Kind::kQualifierRegex:
      out.set_column_qualifier_regex_filter(node.text);
      break;
    case Kind::kValueRegex:
      out.set_value_regex_filter(node.text);
      break;
    case Kind::kRowSample:
      out.set_row_sample_filter(node.probability);
      break;
    case Kind::kRowLimit:
      out.set_cells_per_row_limit_filter(CountOf(node));
      break;
    case Kind::kRowOffset:
      out.set_cells_per_row_offset_filter(CountOf(node));
      break;
    case Kind::kStripValue:
      out.set_strip_value_transformer(true);
      break;
    case Kind::kLabel:
      out.set_apply_label_transformer(node.text);
      break;
    case Kind::kChain:
    case Kind::kInterleave:
      return WriteGroup(node, out);
    case Kind::kCondition: {
      v2::RowFilter::Condition& condition = *out.mutable_condition();
      WT_RETURN_IF_ERROR(Write(*node.members[0], *condition.mutable_predicate_filter()));
      WT_RETURN_IF_ERROR(Write(*node.members[1], *condition.mutable_true_filter()));
      return Write(*node.members[2], *condition.mutable_false_filter());
    }
    case Kind::kSink:
      out.set_sink(true);
      break;
  }
  return absl::OkStatus();
}

Filter ReadColumns(const v2::ColumnRange& range) {
  Bounds bounds;
  if (range.has_start_qualifier_closed())
    bounds.start = Bound{range.start_qualifier_closed(), true};
  if (range.has_start_qualifier_open()) bounds.start = Bound{range.start_qualifier_open(), false};
  if (range.has_end_qualifier_closed()) bounds.end = Bound{range.end_qualifier_closed(), true};
  if (range.has_end_qualifier_open()) bounds.end = Bound{range.end_qualifier_open(), false};
  const ByteRange qualifiers = RangeOf(bounds);
  // Filter::Column counts the qualifier once against kMaxFilterBytes.
  if (internal::KeyRange::Of(qualifiers).IsSingleKey()) {
    return Filter::Column(range.family_name(), qualifiers.start());
  }
  return Filter::ColumnRange(range.family_name(), qualifiers);
}

Filter ReadValues(const v2::ValueRange& range) {
  Bounds bounds;
  if (range.has_start_value_closed()) bounds.start = Bound{range.start_value_closed(), true};
  if (range.has_start_value_open()) bounds.start = Bound{range.start_value_open(), false};
  if (range.has_end_value_closed()) bounds.end = Bound{range.end_value_closed(), true};
  if (range.has_end_value_open()) bounds.end = Bound{range.end_value_open(), false};
  const ByteRange values = RangeOf(bounds);
  if (internal::KeyRange::Of(values).IsSingleKey()) return Filter::Value(values.start());
  return Filter::ValueRange(values);
}

absl::StatusOr<Filter> IfTrue(bool value, std::string_view field, Filter filter) {
  if (!value) return InvalidArgument("a filter's %s may only be set to true", field);
  return filter;
}

absl::StatusOr<std::vector<Filter>> ReadMembers(const Repeated<v2::RowFilter>& members) {
  std::vector<Filter> filters;
  size_t bytes = 0;
  for (const v2::RowFilter& member : members) {
    // Enough to be past the limit, so the rest need not be compiled.
    if (bytes > kMaxFilterBytes) break;
    WT_ASSIGN_OR_RETURN(Filter filter, FromWire(member));
    const auto& node = internal::Access::Node(filter);
    bytes += node == nullptr ? 1 : node->bytes;
    filters.push_back(std::move(filter));
  }
  return filters;
}

absl::StatusOr<Filter> ReadCondition(const v2::RowFilter::Condition& condition) {
  const auto branch = [](bool present, const v2::RowFilter& filter) {
    return present ? FromWire(filter) : absl::StatusOr<Filter>(Filter::BlockAll());
  };
  WT_ASSIGN_OR_RETURN(Filter predicate, FromWire(condition.predicate_filter()));
  WT_ASSIGN_OR_RETURN(Filter if_true, branch(condition.has_true_filter(), condition.true_filter()));
  WT_ASSIGN_OR_RETURN(Filter if_false,
                      branch(condition.has_false_filter(), condition.false_filter()));
  return Filter::Condition(std::move(predicate), std::move(if_true), std::move(if_false));
}

absl::StatusOr<Filter> Read(const v2::RowFilter& filter) {
  switch (filter.filter_case()) {
    case v2::RowFilter::kChain: {
      WT_ASSIGN_OR_RETURN(std::vector<Filter> members, ReadMembers(filter.chain().filters()));
      return Filter::Chain(std::move(members));
    }
    case v2::RowFilter::kInterleave: {
      WT_ASSIGN_OR_RETURN(std::vector<Filter> members, ReadMembers(filter.interleave().filters()));
      return Filter::Interleave(std::move(members));
    }
    case v2::RowFilter::kCondition:
      return ReadCondition(filter.condition());
    case v2::RowFilter::kRowKeyRegexFilter:
      return Filter::RowKeyRegex(filter.row_key_regex_filter());
    case v2::RowFilter::kFamilyNameRegexFilter:
      return Filter::FamilyRegex(filter.family_name_regex_filter());
    case v2::RowFilter::kColumnQualifierRegexFilter:
      return Filter::QualifierRegex(filter.column_qualifier_regex_filter());
    case v2::RowFilter::kColumnRangeFilter:
      return ReadColumns(filter.column_range_filter());
    case v2::RowFilter::kTimestampRangeFilter:
      return Filter::TimestampRange(FromWire(filter.timestamp_range_filter()));
    case v2::RowFilter::kValueRegexFilter:
      return Filter::ValueRegex(filter.value_regex_filter());
    case v2::RowFilter::kCellsPerRowOffsetFilter:
      return Filter::CellsPerRowOffset(filter.cells_per_row_offset_filter());
    case v2::RowFilter::kCellsPerRowLimitFilter:
      return Filter::CellsPerRowLimit(filter.cells_per_row_limit_filter());
    case v2::RowFilter::kCellsPerColumnLimitFilter:
      return Filter::Latest(filter.cells_per_column_limit_filter());
    case v2::RowFilter::kStripValueTransformer:
      return IfTrue(filter.strip_value_transformer(), "strip_value_transformer",
                    Filter::StripValue());
    case v2::RowFilter::kRowSampleFilter:
      return Filter::RowSample(filter.row_sample_filter());
    case v2::RowFilter::kValueRangeFilter:
      return ReadValues(filter.value_range_filter());
    case v2::RowFilter::kSink:
      return IfTrue(filter.sink(), "sink", Filter::Sink());
    case v2::RowFilter::kPassAllFilter:
      return IfTrue(filter.pass_all_filter(), "pass_all_filter", Filter::PassAll());
    case v2::RowFilter::kBlockAllFilter:
      return IfTrue(filter.block_all_filter(), "block_all_filter", Filter::BlockAll());
    case v2::RowFilter::kApplyLabelTransformer:
      return Filter::Label(filter.apply_label_transformer());
    case v2::RowFilter::kValueBitmaskFilter:
      return Filter::ValueBitmask(filter.value_bitmask_filter().mask());
    case v2::RowFilter::FILTER_NOT_SET:
      break;
  }
  // An empty filter passes everything, and one of a newer kind must not be taken for that.
  if (filter.ByteSizeLong() == 0) return Filter::PassAll();
  return absl::UnimplementedError("the filter is of a kind that widetable does not know");
}

}  // namespace

absl::Status ToWire(const Filter& filter, v2::RowFilter& out) {
  WT_RETURN_IF_ERROR(filter.status());
  const std::shared_ptr<const FilterNode>& node = internal::Access::Node(filter);
  return node == nullptr ? Write({}, out) : Write(*node, out);
}

absl::StatusOr<Filter> FromWire(const v2::RowFilter& filter) {
  WT_ASSIGN_OR_RETURN(Filter result, Read(filter));
  WT_RETURN_IF_ERROR(result.status());
  return result;
}

}  // namespace widetable::wire
