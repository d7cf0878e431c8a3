#include "storage/read/row_fold.h"

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/retention.h"
#include "storage/memtable/entry_tree.h"
#include "storage/read/fold.h"
#include "storage/sstable/row_cursor.h"
#include "storage/version/table_definition.h"

namespace widetable::internal {

EntryCursor& RowFold::Open() {
  cursors_.clear();
  cursors_.reserve(parts_.size());
  if (Plain() != nullptr) return *OpenPart(parts_[0]);
  absl::InlinedVector<EntryCursor*, 8> inputs;
  for (const Part& part : parts_) inputs.push_back(OpenPart(part));

  // Retired rules apply to the oldest sources, which are at the end of `inputs`. Those are folded
  // under the retired rules first, and that fold then replaces them as a single input.
  retired_folds_.resize(rules_.retired.size());
  size_t unbound = parts_.size();
  for (size_t i = 0; i < rules_.retired.size(); ++i) {
    const RetiredRules& retired = rules_.retired[i];
    while (unbound > 0 && retired.Binds(parts_[unbound - 1].epoch)) --unbound;
    if (unbound == inputs.size()) continue;
    retired_folds_[i].Start(std::span(inputs).subspan(unbound), *retired.rules,
                            GcTime::At(retired.change.time), Tombstones::kDrop, &context_,
                            rules_.columns);
    inputs.resize(unbound);
    inputs.push_back(&retired_folds_[i]);
  }
  fold_.Watch(rules_.expiry);
  fold_.Start(inputs, *rules_.rules, rules_.time, rules_.tombstones, &context_, rules_.columns);
  return fold_;
}

EntryCursor* RowFold::OpenPart(const Part& part) {
  const StoredRow& row = part.row;
  if (part.tree != nullptr) {
    cursors_.emplace_back(std::in_place_type<TreeCursor>, part.tree);
  } else if (row.continues()) {
    cursors_.emplace_back(std::in_place_type<WideRowCursor>, key_, row, context_);
  } else {
    cursors_.emplace_back(std::in_place_type<FragmentCursor>, row.fragment,
                          row.section != nullptr ? row.section->file : nullptr, context_);
  }
  return std::visit([](EntryCursor& cursor) { return &cursor; }, cursors_.back());
}

bool SeekColumn(EntryCursor& fold, std::string_view family, std::string_view qualifier) {
  while (fold.valid() && fold.entry().key.family < family) {
    fold.Seek(EntryKey::FamilyEnd(fold.entry().key.family));
  }
  const EntryKey column = EntryKey::ColumnStart(family, qualifier);
  if (fold.valid()) fold.Seek(column);
  return fold.valid() && fold.entry().key.SameColumn(column);
}

}  // namespace widetable::internal
