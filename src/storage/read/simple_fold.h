#ifndef WIDETABLE_STORAGE_READ_SIMPLE_FOLD_H_
#define WIDETABLE_STORAGE_READ_SIMPLE_FOLD_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "common/base/coding.h"
#include "common/model/column_set.h"
#include "common/model/row_builder.h"
#include "common/model/selection.h"
#include "storage/memtable/entry_tree.h"
#include "storage/read/row_fold.h"
#include "storage/sstable/row_cursor.h"
#include "widetable/row.h"

namespace widetable::internal {

// A shortcut for the common rows that need little of a Fold: those without tombstones, without an
// expired column, and without aggregates to combine. It merges their sources straight into a Row.
// Each fragment is copied whole, and the cells point into the copy.
//
// It gives up as soon as it meets anything else, and the row then goes through the Fold.
class SimpleFold {
 public:
  // `selection` must be exact, and by columns. The references must outlast this.
  SimpleFold(const Selection& selection, RowBuilder& builder, ReadContext& context)
      : selection_(selection), builder_(builder), context_(context) {}

  // Makes `row` the selected cells of `source`, which has a part. False if it has given up.
  bool Run(const RowFold& source, Row& row);

 private:
  using Place = RowBuilder::Place;

  // One part of the row, at its current cell.
  struct Input {
    explicit Input(const ColumnSet* columns) : wanted(columns) {}

    ColumnSet::Walker wanted;
    const FamilyRules* family = nullptr;
    std::string_view family_name;
    std::string_view qualifier;
    Timestamp time;
    std::string_view value;
    bool large = false;
    // Whether the cell is certainly in another column than this input's cell before.
    bool new_column = false;

    // It reads either a tree or a fragment. A fragment may be one piece of a wide row.
    TreeCursor* tree = nullptr;
    PieceCursor* pieces = nullptr;
    const EntryFile* file = nullptr;
    Fragment fragment;
    ByteReader layout;
    ByteReader data;
    ByteReader list;
    size_t layout_offset = 0;  // Of the copies in the row.
    size_t data_offset = 0;
  };
  // A cell whose value is still the reference to a large one.
  struct LargeCell {
    size_t position;
    const EntryFile* file;
  };

  bool Open(const RowFold& source);
  bool Merge(const GcTime& time, const Row& row);
  static bool Precedes(const Input& a, const Input& b);
  void Emit(const Input& input, const Row& row);
  bool LoadLargeValues(const Row& row);

  // These return whether the input is at a cell.
  bool Advance(Input& input);
  bool ReadColumn(Input& input);
  bool ReadListed(Input& input);
  bool ReadTree(Input& input);
  bool EnterFragment(Input& input, const Fragment& fragment);
  bool EnterFamily(Input& input, std::string_view name);
  bool MakeRoom(size_t cells, size_t bytes);
  bool GiveUp() {
    gave_up_ = true;
    return false;
  }

  const Selection& selection_;
  RowBuilder& builder_;
  ReadContext& context_;

  const TableRules* rules_ = nullptr;
  absl::InlinedVector<Input, 3> inputs_;
  absl::InlinedVector<Input*, 8> active_;  // Those that are at a cell, newest first.
  absl::InlinedVector<TreeCursor, 1> trees_;
  absl::InlinedVector<PieceCursor, 1> pieces_;
  absl::InlinedVector<LargeCell, 4> large_cells_;
  size_t stored_bytes_ = 0;
  size_t most_stored_bytes_ = 0;    // Beyond this, the Fold and its seeks are quicker.
  size_t repeated_name_bytes_ = 0;  // The qualifiers of all but the newest versions.
  size_t skipped_tree_cells_ = 0;
  bool gave_up_ = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_SIMPLE_FOLD_H_
