#include "common/model/filtered_row.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "common/base/hash.h"
#include "common/model/access.h"
#include "common/model/key_range.h"
#include "widetable/encoding.h"

namespace widetable::internal {
namespace {

using Kind = FilterNode::Kind;

// Differs from read to read, and from process to process.
uint64_t FreshSeed() {
  static std::atomic<uint64_t> draws = 0;
  const uint64_t parts[] = {++draws, static_cast<uint64_t>(Micros(Now()))};
  return Hash({reinterpret_cast<const char*>(parts), sizeof(parts)});
}

}  // namespace

Filter StoppableFilter(const Filter& filter, std::stop_token stop) {
  const std::shared_ptr<const FilterNode>& node = Access::Node(filter);
  auto root =
      node != nullptr ? std::make_shared<FilterNode>(*node) : std::make_shared<FilterNode>();
  root->stop = std::move(stop);
  return Access::MakeFilter(std::move(root));
}

bool FilteredRow::Skip::ShorterThan(const Skip& other) const {
  if (reach != other.reach) return reach < other.reach;
  if (reach == Reach::kVersions) return time > other.time;
  return reach == Reach::kQualifiers && qualifier < other.qualifier;
}

FilteredRow::FilteredRow(const FilterNode* filter, ReadContext& context)
    : filter_(filter), context_(context), states_(filter != nullptr ? filter->nodes : 0) {
  if (filter != nullptr && filter->stop.stop_possible()) context.stop = &filter->stop;
}

void FilteredRow::Start(RowCells& row) {
  row_ = &row;
  for (State& state : states_) state.verdict.reset();
  if (filter_ != nullptr && filter_->conditions) DecideConditions();
  Rewind();
}

bool FilteredRow::Next() {
  while (next_output_ == output_.size()) {
    Advance();
    if (cursor_ == nullptr) return false;
    FilterCell();
  }
  ++next_output_;
  return true;
}

void FilteredRow::Rewind() {
  for (State& state : states_) state.count = 0;
  cursor_ = &row_->Open();
  started_ = false;
  output_.clear();
  next_output_ = 0;
}

// Gives a verdict to each Condition that the row reaches.
void FilteredRow::DecideConditions() {
  while (PlanPass(*filter_, 0)) {
    Rewind();
    while (undecided_ > 0 && (Advance(), cursor_ != nullptr)) FilterCell();
    for (State& state : states_) {
      if (state.deciding) state.verdict = state.verdict.value_or(false);
      state.deciding = state.pending = false;
    }
    undecided_ = 0;
  }
}

// Marks the conditions in `node` that the next pass can decide, which are those whose input and
// predicate depend on no missing verdict. Returns whether the node is pending.
bool FilteredRow::PlanPass(const FilterNode& node, size_t number) {
  if (!node.conditions) return false;
  State& state = states_[number++];
  if (node.kind != Kind::kCondition) {
    for (const auto& member : node.members) {
      state.pending |= PlanPass(*member, number);
      if (state.pending && node.kind == Kind::kChain) break;
      number += member->nodes;
    }
    return state.pending;
  }
  if (state.verdict) {
    number += node.members[0]->nodes + (*state.verdict ? 0 : node.members[1]->nodes);
    return state.pending = PlanPass(*node.members[*state.verdict ? 1 : 2], number);
  }
  state.deciding = !PlanPass(*node.members[0], number);
  undecided_ += state.deciding ? 1 : 0;
  return state.pending = true;
}

// Leaves cursor_ null at the end of the row.
void FilteredRow::Advance() {
  if (cursor_ == nullptr) return;
  if (std::exchange(started_, true)) {
    const EntryKey& key = cursor_->entry().key;
    if (skip_.last_column && skip_.reach >= Reach::kColumn) skip_.reach = Reach::kRow;
    switch (skip_.reach) {
      case Reach::kNothing:
        cursor_->Next();
        break;
      case Reach::kVersions:
        cursor_->Seek(key.At(EntryKind::kCell, skip_.time));
        break;
      case Reach::kColumn:
        cursor_->Seek(key.At(EntryKind::kColumnEnd));
        break;
      case Reach::kQualifiers:
        cursor_->Seek(EntryKey::ColumnStart(key.family, skip_.qualifier));
        break;
      case Reach::kFamily:
        cursor_->Seek(EntryKey::FamilyEnd(key.family));
        break;
      default:
        cursor_ = nullptr;
        return;
    }
  }
  if (!cursor_->valid() || !context_.ok() || context_.Stopped()) cursor_ = nullptr;
}

void FilteredRow::FilterCell() {
  ++context_.stats.cells_seen;
  value_.reset();
  next_output_ = 0;
  output_.clear();
  output_.emplace_back();
  if (filter_ == nullptr) return;
  if (cursor_->entry().rank == 0) ++column_;
  skip_ = Apply(*filter_, 0, output_);
  if (!sunk_.empty()) {
    output_.insert(output_.begin(), sunk_.begin(), sunk_.end());
    sunk_.clear();
  }
}

// Turns a node's input for the current cell, which is not empty, into its output.
FilteredRow::Skip FilteredRow::Apply(const FilterNode& node, size_t number, Copies& copies) {
  const auto reject = [&copies](Reach reach) {
    copies.clear();
    return Skip{reach};
  };
  State& state = states_[number];
  switch (node.kind) {
    case Kind::kPass:
      break;
    case Kind::kBlock:
      return reject(Reach::kRow);
    case Kind::kColumnRange:
      return ApplyColumns(*node.selection.columns, copies);
    case Kind::kTimestampRange:
      return ApplyInterval(node, copies);
    case Kind::kAsOf:
      if (!node.interval.Contains(cell().time)) return ApplyInterval(node, copies);
      return ApplyCount(node, state, copies);
    case Kind::kLatest:
    case Kind::kRowLimit:
    case Kind::kRowOffset:
      return ApplyCount(node, state, copies);
    case Kind::kValueRange:
    case Kind::kValueBitmask:
    case Kind::kValueRegex:
      copies.erase(
          std::ranges::remove_if(copies, [&](Copy copy) { return !PassesValue(node, copy); })
              .begin(),
          copies.end());
      break;
    case Kind::kRowKeyRegex:
    case Kind::kRowSample:
      if (!state.verdict) state.verdict = PassesRow(node);
      return *state.verdict ? Skip{} : reject(Reach::kRow);
    case Kind::kFamilyRegex:
    case Kind::kQualifierRegex:
      if (state.column != column_) {
        const bool family = node.kind == Kind::kFamilyRegex;
        if (!node.Matches(family ? cell().family : cell().qualifier)) {
          return reject(family ? Reach::kFamily : Reach::kColumn);
        }
        state.column = column_;
      }
      break;
    case Kind::kStripValue:
      for (Copy& copy : copies) copy.stripped = true;
      break;
    case Kind::kLabel:
      for (Copy& copy : copies) copy.label = &node;
      break;
    case Kind::kChain:
      return ApplyChain(node, number, copies);
    case Kind::kInterleave:
      if (const Selection& selection = node.selection;
          selection.is_exact_by_columns() && selection.versions == Selection::kAllVersions) {
        return ApplyColumns(*selection.columns, copies);
      }
      return ApplyInterleave(node, number, copies);
    case Kind::kCondition:
      return ApplyCondition(node, number, copies);
    case Kind::kSink:
      sunk_.insert(sunk_.end(), copies.begin(), copies.end());
      return reject(Reach::kNothing);
  }
  return {};
}

FilteredRow::Skip FilteredRow::ApplyChain(const FilterNode& node, size_t number, Copies& copies) {
  Skip longest;
  bool last_column = false;
  Reach least_safe = Reach::kNothing;
  ++number;
  for (const auto& member : node.members) {
    if (copies.empty()) break;
    const Skip skip = Apply(*member, number, copies);
    if (skip.reach >= least_safe && longest.ShorterThan(skip)) longest = skip;
    last_column |= skip.last_column && least_safe <= Reach::kRow;
    least_safe = std::max(least_safe, member->least_safe_reach);
    // The input of the rest of the chain is not known yet, and its skips could drop cells that a
    // predicate needs to see.
    if (states_[number].pending) copies.clear();
    number += member->nodes;
  }
  longest.last_column = last_column;
  return longest;
}

FilteredRow::Skip FilteredRow::ApplyInterleave(const FilterNode& node, size_t number,
                                               Copies& copies) {
  Skip shortest{Reach::kRow};
  bool last_column = true;
  const Copies input = copies;
  copies.clear();
  const bool pending = states_[number++].pending;
  for (const auto& member : node.members) {
    const size_t member_number = std::exchange(number, number + member->nodes);
    if (pending && !states_[member_number].pending) continue;
    Copies branch = input;
    const Skip skip = Apply(*member, member_number, branch);
    copies.insert(copies.end(), branch.begin(), branch.end());
    if (skip.ShorterThan(shortest)) shortest = skip;
    last_column &= skip.last_column || skip.reach == Reach::kRow;
  }
  shortest.last_column = last_column;
  return shortest;
}

FilteredRow::Skip FilteredRow::ApplyCondition(const FilterNode& node, size_t number,
                                              Copies& copies) {
  const FilterNode& predicate = *node.members[0];
  const FilterNode& if_true = *node.members[1];
  State& state = states_[number];
  std::optional<bool>& verdict = state.verdict;
  const size_t branches = number + 1 + predicate.nodes;
  if (verdict && !state.deciding) {
    return *verdict ? Apply(if_true, branches, copies)
                    : Apply(*node.members[2], branches + if_true.nodes, copies);
  }
  // The predicate runs to decide either this condition or one inside it.
  Skip skip{Reach::kRow};
  if (!verdict) {
    skip = Apply(predicate, number + 1, copies);
    if (state.deciding && !copies.empty()) {
      verdict = true;
      --undecided_;
    }
  }
  copies.clear();
  return skip;
}

FilteredRow::Skip FilteredRow::ApplyColumns(const ColumnSet& columns, Copies& copies) const {
  const ColumnSet::Range* range = columns.RangeFrom(cell().family, cell().qualifier);
  if (range == nullptr || CompareNames(range->family, cell().family) != 0) {
    copies.clear();
    return {range != nullptr ? Reach::kFamily : Reach::kRow};
  }
  if (CompareNames(cell().qualifier, range->start) < 0) {
    copies.clear();
    return {.reach = Reach::kQualifiers, .qualifier = range->start};
  }
  return {.last_column = range->single && range == &columns.ranges().back()};
}

FilteredRow::Skip FilteredRow::ApplyInterval(const FilterNode& node, Copies& copies) const {
  const Timestamp time = cell().time;
  if (!node.interval.Contains(time)) copies.clear();
  if (time > node.interval.newest) return {.reach = Reach::kVersions, .time = node.interval.newest};
  return {time <= node.interval.oldest ? Reach::kColumn : Reach::kNothing};
}

FilteredRow::Skip FilteredRow::ApplyCount(const FilterNode& node, State& state,
                                          Copies& copies) const {
  const bool per_column = node.kind == Kind::kLatest || node.kind == Kind::kAsOf;
  if (per_column && std::exchange(state.column, column_) != column_) state.count = 0;
  const int64_t counted = std::min<int64_t>(copies.size(), node.count - state.count);
  state.count += counted;
  if (node.kind == Kind::kRowOffset) {
    copies.erase(copies.begin(), copies.begin() + counted);
    return {};
  }
  copies.resize(counted);
  if (state.count < node.count) return {};
  return {per_column ? Reach::kColumn : Reach::kRow};
}

bool FilteredRow::PassesRow(const FilterNode& node) {
  if (node.kind == Kind::kRowKeyRegex) return node.Matches(row_->key());
  if (random_ == 0) random_ = FreshSeed();
  return static_cast<double>(Hash(row_->key(), ++random_)) < node.probability * 0x1p64;
}

bool FilteredRow::PassesValue(const FilterNode& node, Copy copy) {
  // One cell can take long by itself, when many filters each look at a large value.
  if (context_.Stopped()) return false;
  const std::string_view bytes = Value(copy);
  if (bytes == kNullValue) return false;
  if (node.kind == Kind::kValueRange) return node.range.Contains(bytes);
  if (node.kind == Kind::kValueRegex) return node.Matches(bytes);
  return std::ranges::equal(bytes, node.text,
                            [](char byte, char mask) { return (byte & mask) == mask; });
}

std::string_view FilteredRow::Value(Copy copy) {
  if (copy.stripped) return {};
  if (!value_) value_ = cursor_->entry().Value(context_, large_value_);
  return *value_;
}

}  // namespace widetable::internal
