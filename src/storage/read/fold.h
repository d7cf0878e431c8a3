#ifndef WIDETABLE_STORAGE_READ_FOLD_H_
#define WIDETABLE_STORAGE_READ_FOLD_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "common/model/accumulator.h"
#include "common/model/column_set.h"
#include "common/model/entry.h"
#include "common/model/retention.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

enum class Tombstones : uint8_t {
  kDrop,  // Nothing older than the inputs exists.
  kKeep,
};

// Merges the entries that several sources have of one row, as a stream. It applies tombstones,
// combines aggregates, and leaves out what the GC rules collect. Reads, flushes and compactions all
// use it, which is why they agree.
//
// Each source is sorted by family and qualifier. In a column its tombstones come first, and then
// its cells, newest first. The fold goes through the columns in that order, and is in one of these
// states:
//
//   Between columns  It finds the least key among the sources. A family tombstone, or a family
//                    that the table no longer has, makes it seek past what that hides.
//   At tombstones    It has collected the column's tombstones from all sources. With
//                    Tombstones::kKeep, it emits their union.
//   At cells         It emits the column's visible cells, newest first, and counts their rank. The
//                    first cell that the rule collects ends the column.
//
// Invariants:
//   - A tombstone hides cells of older sources only. Within one source, the cells that it hid are
//     gone already, so what is left was written after it.
//   - Of the cells with one column and timestamp, the newest source's wins. In an aggregate family
//     they are all combined.
//   - Only visible cells have a rank, and a rule that collects one rank collects all later ones.
//   - The output has the order and the meaning of a source, so it can be folded again.
//
// For example, this is one column under MaxVersions(2):
//
//   newest source   delete [20, 30]   @25=d
//   older source    @30=c   @20=b   @10=a
//   oldest source   @10=z   @5=y
//
// The tombstone hides c and b, but not d, which is in its own source. The cell a replaces z. So the
// output is @25=d with rank 0 and @10=a with rank 1. The cell y would have rank 2, and is
// collected.
class Fold final : public EntryCursor {
 public:
  // `inputs` are newest first. They and `rules` must last while it is used. If `context` is given,
  // a stop request ends the fold and fails the context. If `columns` is given, the fold seeks past
  // all others, and so need not step over the deleted ones among them.
  void Start(std::span<EntryCursor* const> inputs, const TableRules& rules, const GcTime& time,
             Tombstones tombstones, ReadContext* context = nullptr,
             const ColumnSet* columns = nullptr);

  // Call it before Start.
  void Watch(const ExpiryWatch& expiry) { expiry_ = expiry; }

  void Next() override;
  // Requires Tombstones::kDrop, and a `target` that is not past the end of the current family.
  // Unlike with other cursors, `target` may point into this cursor's current entry.
  void Seek(const EntryKey& target) override;

  // The tombstones and expired columns that it has gone through since the last call.
  uint64_t TakeWaste() { return std::exchange(waste_, 0); }

 private:
  struct Input {
    EntryCursor* cursor = nullptr;
    bool in_column = false;  // Whether it is at a cell of the current column.
    // The range of deleted_ that holds this input's tombstones for the column, without those that
    // the fold has already passed.
    size_t next_deleted = 0;
    size_t end_deleted = 0;
  };

  void FindNextEntry();
  bool SeekPastUnwanted(const EntryKey& key);
  bool EnterFamily(std::string_view name);
  void EnterColumn(std::string_view qualifier);
  bool FindCell();
  void EmitCell(Input& newest);
  void CombineCells(Input& newest);
  const Interval* FindTombstone(const Input& input, Timestamp time);
  void Step(Input& input) const;
  void SeekInColumn(const EntryKey& target);
  bool AtCell(const EntryCursor& cursor) const;
  bool Stopped() const { return context_ != nullptr && context_->Stopped(); }
  EntryKey Column() const { return {family_->name, qualifier_}; }

  absl::InlinedVector<Input, 4> inputs_;
  const TableRules* rules_ = nullptr;
  GcTime time_ = {};
  Tombstones tombstones_ = Tombstones::kDrop;
  ReadContext* context_ = nullptr;
  const ColumnSet* columns_ = nullptr;
  ExpiryWatch expiry_;

  const FamilyRules* family_ = nullptr;
  std::string_view qualifier_;
  absl::InlinedVector<char, 64> qualifier_bytes_;  // It only grows.
  bool in_column_ = false;
  int64_t rank_ = 0;
  absl::InlinedVector<Interval, 2> deleted_;  // For each input, newest first.
  std::vector<Interval> to_emit_;             // Their union, oldest first.
  Input* source_ = nullptr;                   // Of the current cell.
  Accumulator total_;
  uint64_t waste_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_FOLD_H_
