#include "storage/read/fold.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/coding.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/accumulator.h"
#include "common/model/entry.h"
#include "common/model/retention.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "widetable/schema.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

void Fold::Start(std::span<EntryCursor* const> inputs, const TableRules& rules, const GcTime& time,
                 Tombstones tombstones, ReadContext* context, const ColumnSet* columns) {
  inputs_.clear();
  for (EntryCursor* cursor : inputs) inputs_.push_back({cursor});
  rules_ = &rules;
  time_ = time;
  tombstones_ = tombstones;
  context_ = context;
  columns_ = columns;
  family_ = nullptr;
  in_column_ = false;
  to_emit_.clear();
  valid_ = true;
  FindNextEntry();
}

void Fold::Next() {
  if (source_ != nullptr) {
    Step(*source_);
    ++rank_;
  }
  FindNextEntry();
}

void Fold::Seek(const EntryKey& target) {
  if (Compare(entry_.key, target) >= 0) return;
  if (target.kind != EntryKind::kCell) {
    for (Input& input : inputs_) {
      if (input.cursor->valid()) input.cursor->Seek(target);
    }
    in_column_ = false;
    return FindNextEntry();
  }
  // While the GC rule still distinguishes ranks, step through the versions one at a time to keep
  // rank_ exact. Beyond that it is safe to seek.
  const Timestamp time = target.time;
  while (rank_ + 1 < family_->retention.counted_versions()) {
    Next();
    if (Stopped()) valid_ = false;
    if (!valid_ || rank_ == 0 || entry_.key.time <= time) return;
  }
  SeekInColumn(Column().At(EntryKind::kCell, time));
  ++rank_;
  FindNextEntry();
}

// Finds the next entry of the output.
void Fold::FindNextEntry() {
  source_ = nullptr;
  while (true) {
    if (!to_emit_.empty()) {
      entry_ = {.key = Column().At(EntryKind::kDeleteVersions, to_emit_.back().newest),
                .oldest_deleted = to_emit_.back().oldest,
                .aggregation = family_->aggregation};
      return to_emit_.pop_back();
    }
    if (in_column_ && FindCell()) return;
    in_column_ = false;

    const EntryKey* least = nullptr;
    for (const Input& input : inputs_) {
      if (!input.cursor->valid()) continue;
      const EntryKey& key = input.cursor->entry().key;
      if (least == nullptr || Compare(key, *least) < 0) least = &key;
    }
    if (least == nullptr || Stopped()) {
      valid_ = false;
      return;
    }
    if (least->kind == EntryKind::kDeleteFamily) {
      if (EnterFamily(least->family) && tombstones_ == Tombstones::kKeep) {
        entry_ = {.key = EntryKey::FamilyStart(family_->name), .aggregation = family_->aggregation};
        return;
      }
      continue;
    }
    if (columns_ != nullptr && SeekPastUnwanted(*least)) continue;
    if (family_ == nullptr || CompareNames(family_->name, least->family) != 0) {
      family_ = rules_->Find(least->family);
    }
    if (family_ != nullptr) {
      EnterColumn(least->qualifier);
    } else {
      EnterFamily(least->family);
    }
  }
}

// If the column of `key` is not wanted, moves the inputs on to the next one that is, and returns
// true.
bool Fold::SeekPastUnwanted(const EntryKey& key) {
  const ColumnSet::Range* next = columns_->RangeFrom(key.family, key.qualifier);
  if (next == nullptr) {
    inputs_.clear();
    return true;
  }
  // In another family, a tombstone may come before the wanted columns.
  const bool same_family = CompareNames(next->family, key.family) == 0;
  if (same_family && CompareNames(next->start, key.qualifier) <= 0) return false;
  const EntryKey target = same_family ? EntryKey::ColumnStart(next->family, next->start)
                                      : EntryKey::FamilyStart(next->family);
  for (const Input& input : inputs_) {
    if (input.cursor->valid()) input.cursor->Seek(target);
  }
  return true;
}

// Skips the family in the inputs that are older than its tombstone, or in all inputs if the family
// was dropped from the table. Returns whether the table has the family.
bool Fold::EnterFamily(std::string_view name) {
  const std::string family(name);
  family_ = rules_->Find(family);
  bool hidden = family_ == nullptr;
  for (Input& input : inputs_) {
    EntryCursor& cursor = *input.cursor;
    if (!cursor.valid() || cursor.entry().key.family != family) continue;
    if (hidden) {
      cursor.Seek(EntryKey::FamilyEnd(family));
    } else if (cursor.entry().key.kind == EntryKind::kDeleteFamily) {
      hidden = true;
      cursor.Next();
    }
  }
  return family_ != nullptr;
}

// Collects the column's tombstones, which come before its cells.
void Fold::EnterColumn(std::string_view qualifier) {
  if (qualifier.size() > qualifier_bytes_.size()) {
    qualifier_bytes_.resize(std::max(qualifier.size(), qualifier_bytes_.capacity()));
  }
  StoreBytes(qualifier_bytes_.data(), qualifier);
  qualifier_ = {qualifier_bytes_.data(), qualifier.size()};
  in_column_ = true;
  rank_ = 0;
  deleted_.clear();
  for (Input& input : inputs_) {
    EntryCursor& cursor = *input.cursor;
    input.next_deleted = deleted_.size();
    while (cursor.valid() && cursor.entry().key.kind == EntryKind::kDeleteVersions &&
           cursor.entry().key.SameColumn(Column())) {
      deleted_.push_back(cursor.entry().deleted());
      cursor.Next();
    }
    input.end_deleted = deleted_.size();
    input.in_column = AtCell(cursor);
  }
  waste_ += deleted_.size();
  if (deleted_.empty() || tombstones_ == Tombstones::kDrop) return;
  IntervalSet all;
  for (const Interval& interval : deleted_) all.Add(interval);
  all.ForEach([this](Interval interval) { to_emit_.push_back(interval); });
  std::ranges::reverse(to_emit_);
}

// Makes the column's next visible cell the current entry, if there is one.
bool Fold::FindCell() {
  while (true) {
    Input* newest = nullptr;
    Timestamp time;
    for (Input& input : inputs_) {
      if (input.in_column && (newest == nullptr || input.cursor->entry().key.time > time)) {
        newest = &input;
        time = input.cursor->entry().key.time;
      }
    }
    if (newest == nullptr) return false;
    if (const Interval* tombstone = FindTombstone(*newest, time)) {
      if (Stopped()) return false;
      newest->cursor->Seek(Column().At(EntryKind::kCell, tombstone->oldest - kTick));
      newest->in_column = AtCell(*newest->cursor);
    } else if (family_->retention.Keeps(rank_, time, time_)) {
      if (expiry_.valid_until != nullptr && time >= expiry_.oldest_needed) [[unlikely]] {
        *expiry_.valid_until =
            std::min(*expiry_.valid_until, family_->retention.Expiry(rank_, time));
      }
      EmitCell(*newest);
      return true;
    } else {
      waste_ += rank_ == 0 ? 1 : 0;
      // The GC rule collects this version, so it also collects all older ones.
      SeekInColumn(Column().At(EntryKind::kColumnEnd));
      return false;
    }
  }
}

// The cell of `newest` replaces older inputs' cells of the same time, or is combined with them.
void Fold::EmitCell(Input& newest) {
  const Entry& cell = newest.cursor->entry();
  entry_.key = Column().At(EntryKind::kCell, cell.key.time);
  entry_.value = cell.value;
  entry_.large_value_in = cell.large_value_in;
  entry_.aggregation = family_->aggregation;
  entry_.rank = rank_;
  source_ = &newest;
  if (entry_.aggregation != Aggregation::kNone) CombineCells(newest);
  for (Input& older : std::span(&newest + 1, inputs_.end())) {
    if (older.in_column && older.cursor->entry().key.time == cell.key.time) Step(older);
  }
}

// A value with nothing to be combined with is left as it is.
void Fold::CombineCells(Input& newest) {
  bool started = false;
  const auto add = [&](const auto& values) {
    if (!std::exchange(started, true)) {
      total_.Start(entry_.aggregation);
      total_.Add(entry_.value);
    }
    total_.Add(values);
  };
  const Timestamp time = entry_.key.time;
  for (Input& input : std::span(&newest, inputs_.end())) {
    const Entry& cell = input.cursor->entry();
    if (!input.in_column || cell.key.time != time) continue;
    if (&input != &newest) {
      if (FindTombstone(input, time) != nullptr) break;
      add(cell.value);
    }
    if (cell.unmerged != nullptr) add(cell.unmerged);
  }
  if (!started) return;
  entry_.value = total_.Finish();
  if (!total_.ok() && context_ != nullptr) {
    context_->Fail(absl::DataLossError(Sprintf(
        "a stored sketch in the column %s:%s is malformed; `widetable verify` names the file",
        family_->name, Quote(qualifier_))));
  }
}

// The tombstone of a newer input that hides this time, or null. Times must not rise from one call
// to the next.
const Interval* Fold::FindTombstone(const Input& input, Timestamp time) {
  if (deleted_.empty()) return nullptr;
  for (Input* newer = inputs_.data(); newer != &input; ++newer) {
    size_t& next = newer->next_deleted;
    while (next < newer->end_deleted && deleted_[next].oldest > time) ++next;
    if (next < newer->end_deleted && deleted_[next].newest >= time) return &deleted_[next];
  }
  return nullptr;
}

void Fold::Step(Input& input) const {
  input.cursor->Next();
  input.in_column = AtCell(*input.cursor);
}

void Fold::SeekInColumn(const EntryKey& target) {
  for (Input& input : inputs_) {
    if (!input.in_column) continue;
    input.cursor->Seek(target);
    input.in_column = AtCell(*input.cursor);
  }
}

bool Fold::AtCell(const EntryCursor& cursor) const {
  const EntryKey& key = cursor.entry().key;
  return cursor.valid() && key.kind == EntryKind::kCell && key.SameColumn(Column());
}

}  // namespace widetable::internal
