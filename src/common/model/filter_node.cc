#include "common/model/filter_node.h"

#include <re2/re2.h>

#include <algorithm>

namespace widetable::internal {
namespace {

using Kind = FilterNode::Kind;

// What a filter may do with a family's cells.
struct Use {
  bool outputs = false;
  bool observes = false;  // The cells may affect which other cells are output, or may reach a sink.
};

Use UseOf(const FilterNode& node, std::string_view family) {
  Use use{.outputs = node.kind != Kind::kInterleave && node.kind != Kind::kCondition};
  switch (node.kind) {
    case Kind::kBlock:
      return {};
    case Kind::kColumnRange:
      return {.outputs = node.text == family};
    case Kind::kFamilyRegex:
      return {.outputs = node.Matches(family)};
    case Kind::kRowLimit:
    case Kind::kRowOffset:
    case Kind::kSink:
      return {.outputs = true, .observes = true};
    case Kind::kChain:
      for (size_t i = 0; i < node.members.size() && use.outputs; ++i) {
        const Use member = UseOf(*node.members[i], family);
        use = {member.outputs, use.observes || member.observes};
      }
      return use;
    default:
      for (size_t i = 0; i < node.members.size(); ++i) {
        const Use member = UseOf(*node.members[i], family);
        const bool predicate = node.kind == Kind::kCondition && i == 0;
        (predicate ? use.observes : use.outputs) |= member.outputs;
        use.observes |= member.observes;
      }
      return use;
  }
}

// Whether a cell can affect the result, even if a later filter in the chain rejects it together
// with the older versions of its column.
bool LooksAcrossColumns(const FilterNode& node) {
  return node.sinks || node.conditions || node.kind == Kind::kRowLimit ||
         node.kind == Kind::kRowOffset || std::ranges::any_of(node.members, [](const auto& member) {
           return LooksAcrossColumns(*member);
         });
}

}  // namespace

bool FilterNode::Matches(std::string_view bytes_to_match) const {
  return RE2::FullMatch(bytes_to_match, *regex);
}

bool FilterNode::Needs(std::string_view family) const {
  if (selection.exact && selection.columns != nullptr) return selection.columns->HasFamily(family);
  const Use use = UseOf(*this, family);
  return use.outputs || use.observes;
}

Timestamp FilterNode::OldestNeeded() const {
  if (kind == Kind::kTimestampRange) return interval.oldest;
  Timestamp oldest = kFirstTime;
  if (kind != Kind::kChain) return oldest;
  for (const std::shared_ptr<const FilterNode>& member : members) {
    oldest = std::max(oldest, member->OldestNeeded());
    if (LooksAcrossColumns(*member)) break;
  }
  return oldest;
}

absl::Status FilterNode::CheckAgainst(const TableRules& table) const {
  if (!status.ok()) return status;
  for (const std::string& family : families) {
    if (table.Find(family) == nullptr) return table.NoSuchFamily(family);
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
