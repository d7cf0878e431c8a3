#ifndef WIDETABLE_STORAGE_READ_ROW_FOLD_H_
#define WIDETABLE_STORAGE_READ_ROW_FOLD_H_

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "common/base/cache.h"
#include "common/base/ids.h"
#include "common/model/entry.h"
#include "common/model/filtered_row.h"
#include "common/model/fragment.h"
#include "common/model/retention.h"
#include "common/model/table_rules.h"
#include "storage/memtable/entry_tree.h"
#include "storage/memtable/memtable.h"
#include "storage/read/fold.h"
#include "storage/sstable/row_cursor.h"
#include "storage/version/table_definition.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// How the sources of rows are to be folded.
struct FoldRules {
  // Each of these is applied in turn to the sources that are older than its change. Then `rules`
  // are applied to all sources.
  std::span<const RetiredRules> retired = {};
  const TableRules* rules = nullptr;
  GcTime time = {};
  Tombstones tombstones = Tombstones::kDrop;
  // Whether `rules` are themselves retired, and so may lack families that the sources have.
  bool outdated = false;
  // If it is set, the fold may leave out all other columns.
  const ColumnSet* columns = nullptr;
  // Only the Fold tells it of cells, so if it is set, the shortcuts are not taken.
  ExpiryWatch expiry = {};

  static FoldRules ForReading(const TableDefinition& table, Timestamp now) {
    return {table.retired, table.rules.get(), GcTime::At(now)};
  }
};

// Collects what memtables and runs have of one row, and folds it.
class RowFold final : public RowCells {
 public:
  struct Part {
    // With this, a part is built in place. Copying one that was just written stalls the processor.
    Part(const StoredRow& stored, const TreeNode* root, Sequence source_epoch)
        : row(stored), tree(root), epoch(source_epoch) {}

    StoredRow row;  // Used if `tree` is null. Its section is null if it comes from a memtable.
    const TreeNode* tree;
    Sequence epoch;
  };

  RowFold(const FoldRules& rules, ReadContext& context) : rules_(rules), context_(context) {}

  // Starts a row. `key` must last as long as the row is used.
  void Reset(std::string_view key) {
    key_ = key;
    parts_.clear();
    owners_.clear();
    deletes_row_ = false;
  }

  // Sources come newest first, and none after one that deletes the row. The sections of a file are
  // one source. `epoch` is as in Run.
  void Add(const RowVersion& version, Sequence epoch) {
    if (version.tree != nullptr) parts_.emplace_back(StoredRow{}, version.tree, epoch);
    if (version.packed != nullptr) parts_.emplace_back(StoredRow{*version.packed}, nullptr, epoch);
    deletes_row_ |= version.deletes_row;
  }
  void Add(const StoredRow& row, Sequence epoch) {
    if (!row.fragment.empty()) parts_.emplace_back(row, nullptr, epoch);
    deletes_row_ |= row.deletes_row();
  }
  // Puts a mutation on top of the sources, as if it had been applied. It must outlast the row.
  void AddNewest(const PackedMutation& mutation) {
    if (mutation.deletes_row) parts_.clear();
    if (mutation.fragment.empty()) return;
    parts_.emplace(parts_.begin(), StoredRow{mutation.fragment}, nullptr, kLastSequence);
  }
  // Keeps memory that a source lives in, until the next Reset.
  void Keep(Cached<Cache::Item> owner) {
    if (owner) owners_.push_back(std::move(owner));
  }

  // Lets the fold leave out all other columns.
  void LimitTo(const ColumnSet& columns) { rules_.columns = &columns; }
  bool deletes_row() const { return deletes_row_; }
  std::span<const Part> parts() const { return parts_; }
  const FoldRules& rules() const { return rules_; }
  // Whether any part is subject to rules that have been retired.
  bool has_retired_rules() const {
    return rules_.outdated ||
           (!rules_.retired.empty() && rules_.retired.back().Binds(parts_.back().epoch));
  }
  uint64_t TakeWaste() { return fold_.TakeWaste(); }

  // Returns the row's fragment if the row consists of a single plain fragment from which no rule
  // removes anything, so that no fold is needed. Otherwise returns null.
  const Fragment* Plain() const {
    if (parts_.size() != 1 || rules_.expiry.valid_until != nullptr) return nullptr;
    const Part& part = parts_[0];
    const Fragment& fragment = part.row.fragment;
    const bool plain = fragment.plain && !part.row.continues() && !has_retired_rules() &&
                       rules_.rules->KeepsEverywhere(fragment.base, rules_.time.now);
    return plain ? &fragment : nullptr;
  }

  std::string_view key() const override { return key_; }
  EntryCursor& Open() override;

 private:
  using Cursor = std::variant<FragmentCursor, TreeCursor, WideRowCursor>;

  EntryCursor* OpenPart(const Part& part);

  FoldRules rules_;
  ReadContext& context_;
  std::string_view key_;
  bool deletes_row_ = false;
  absl::InlinedVector<Part, 4> parts_;
  absl::InlinedVector<Cached<Cache::Item>, 4> owners_;
  absl::InlinedVector<Cursor, 4> cursors_;
  std::vector<Fold> retired_folds_;
  Fold fold_;
};

// Moves a fold to the newest cell of a column, and returns whether there is one. It must not be
// past that cell.
bool SeekColumn(EntryCursor& fold, std::string_view family, std::string_view qualifier);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_ROW_FOLD_H_
