#include "common/model/selection.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/model/filter_node.h"

namespace widetable::internal {
namespace {

using Ranges = std::vector<ColumnSet::Range>;

std::shared_ptr<const ColumnSet> SetOf(Ranges ranges) {
  return std::make_shared<const ColumnSet>(std::move(ranges));
}

// The only text that `pattern` matches, if it is written as RE2::QuoteMeta would write one.
// Bigtable's clients name a family or a qualifier in that way.
std::optional<std::string> LiteralOf(std::string_view pattern) {
  constexpr std::string_view kSpecial = R"(\^$.|?*+()[]{})";
  std::string text;
  for (; !pattern.empty(); pattern.remove_prefix(1)) {
    if (pattern.size() > 1 && pattern[0] == '\\' && absl::ascii_ispunct(pattern[1])) {
      pattern.remove_prefix(1);
    } else if (kSpecial.find(pattern[0]) != std::string_view::npos) {
      return std::nullopt;
    }
    text.push_back(pattern[0]);
  }
  return text;
}

Selection OfPattern(const FilterNode& node) {
  const std::optional<std::string> text = LiteralOf(node.text);
  if (!text) return {};
  if (node.kind == FilterNode::Kind::kFamilyRegex) {
    return {.columns = SetOf({ColumnSet::Range::Of(*text, {})}), .exact = true};
  }
  return {.qualifiers = SetOf({ColumnSet::Range::Of("", {*text, Successor(*text)})}),
          .exact = true};
}

// Null if the result would be much larger than the filter that it comes from.
std::shared_ptr<const ColumnSet> WithQualifiers(const ColumnSet& columns,
                                                const ColumnSet& qualifiers) {
  constexpr size_t kMostRanges = 8192;
  if (columns.ranges().size() * qualifiers.ranges().size() > kMostRanges) return nullptr;
  Ranges ranges;
  for (const ColumnSet::Range& column : columns.ranges()) {
    for (const ColumnSet::Range& qualifier : qualifiers.ranges()) {
      ranges.push_back(ColumnSet::Range::Of(column.family,
                                            column.qualifiers().Intersect(qualifier.qualifiers())));
    }
  }
  return SetOf(std::move(ranges));
}

void Narrow(std::shared_ptr<const ColumnSet>& set, const std::shared_ptr<const ColumnSet>& other) {
  if (other == nullptr) return;
  set = set == nullptr ? other : std::make_shared<const ColumnSet>(set->Intersect(*other));
}

Selection OfChain(const FilterNode& node) {
  Selection chain{.exact = true};
  for (const std::shared_ptr<const FilterNode>& member : node.members) {
    const Selection& own = member->selection;
    Narrow(chain.columns, own.columns);
    Narrow(chain.qualifiers, own.qualifiers);
    chain.exact &= own.exact;
    chain.versions = std::min(chain.versions, own.versions);
    // What this member does with one column may depend on others. So it must also see the columns
    // that later members reject.
    if (member->least_safe_reach > Reach::kColumn || member->conditions) break;
  }
  if (chain.columns != nullptr && chain.qualifiers != nullptr) {
    const auto both = WithQualifiers(*chain.columns, *std::exchange(chain.qualifiers, nullptr));
    chain.exact &= both != nullptr;
    if (both != nullptr) chain.columns = both;
  }
  return chain;
}

Selection OfInterleave(const FilterNode& node) {
  if (node.members.empty()) return {};
  const Selection& first = node.members.front()->selection;
  const auto set = first.columns != nullptr ? &Selection::columns : &Selection::qualifiers;
  Selection all{.exact = true, .versions = first.versions};
  Ranges ranges;
  for (const std::shared_ptr<const FilterNode>& member : node.members) {
    const Selection& own = member->selection;
    if (own.*set == nullptr) return {};
    ranges.insert(ranges.end(), (own.*set)->ranges().begin(), (own.*set)->ranges().end());
    all.exact &= own.exact && own.versions == all.versions;
  }
  all.*set = SetOf(std::move(ranges));
  // A cell that two members pass comes out twice.
  all.exact &= !(all.*set)->had_overlaps();
  return all;
}

}  // namespace

Selection Selection::Of(const FilterNode& node) {
  switch (node.kind) {
    case FilterNode::Kind::kPass:
      return {.exact = true};
    case FilterNode::Kind::kLatest:
      return {.exact = true, .versions = node.count};
    case FilterNode::Kind::kColumnRange:
      return {.columns = SetOf({ColumnSet::Range::Of(node.text, KeyRange::Of(node.range))}),
              .exact = true};
    case FilterNode::Kind::kFamilyRegex:
    case FilterNode::Kind::kQualifierRegex:
      return OfPattern(node);
    case FilterNode::Kind::kChain:
      return OfChain(node);
    case FilterNode::Kind::kInterleave:
      return OfInterleave(node);
    default:
      return {};
  }
}

}  // namespace widetable::internal
