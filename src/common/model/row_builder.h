#ifndef WIDETABLE_COMMON_MODEL_ROW_BUILDER_H_
#define WIDETABLE_COMMON_MODEL_ROW_BUILDER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "common/base/cache.h"
#include "common/model/column_set.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/large_value.h"
#include "widetable/row.h"

namespace widetable::internal {

// Fills Rows, reusing their memory.
class RowBuilder {
 public:
  // Makes `row` empty, and ready for the cells of `key`, which must last as long as this is used.
  void Start(Row& row, std::string_view key);

  // Cells come in order.
  void Add(const EntryKey& cell, std::string_view value, std::string_view label = {});
  // Gives the cell at `position`, which has no label, a value that the row shares and does not
  // copy.
  void Share(size_t position, Cached<LargeValue> value);

  // The size of the cells so far, as kMaxRowBytes counts it.
  size_t cell_bytes() const { return cell_bytes_; }
  void SetContinues() { row_->continues_ = true; }

  // A quicker way than Add, for cells that come from fragments: whole fragments are copied with
  // Store, and the cells then point into the copies. Offsets stay valid when the row grows.
  // cell_bytes() does not count these cells.
  struct Place {
    size_t offset = 0;
    size_t size = 0;
  };
  // Makes room for this much more.
  void Reserve(size_t cells, size_t bytes);
  // Needs room. Returns the offset of the copy.
  size_t Store(std::string_view bytes) {
    Row& row = *row_;
    StoreBytes(row.bytes_ + row.byte_count_, bytes);
    return std::exchange(row.byte_count_, row.byte_count_ + bytes.size());
  }
  void AddStored(Place family, Place qualifier, Timestamp time, Place value) {
    Row& row = *row_;
    if (row.cell_count_ == row.cell_capacity_) [[unlikely]]
      Reserve(1, 0);
    Cell& cell = *new (row.cells_ + row.cell_count_++) Cell;
    cell.family_ = row.bytes_ + family.offset;
    cell.qualifier_ = row.bytes_ + qualifier.offset;
    cell.value_ = row.bytes_ + value.offset;
    cell.timestamp_ = time;
    cell.value_size_ = static_cast<uint32_t>(value.size);
    cell.qualifier_size_ = static_cast<uint16_t>(qualifier.size);
    cell.family_size_ = static_cast<uint8_t>(family.size);
  }

  // Fills `row` with the cells of a plain fragment that are in `columns`, or with all if that is
  // null. Returns false if the fragment is malformed or not really plain. If the previous call
  // filled the same row from the same layout, the parsed layout is reused. So between calls, the
  // caller must change neither `row` nor `columns`.
  bool AssignPlain(Row& row, std::string_view key, const Fragment& fragment,
                   const ColumnSet* columns = nullptr);

  // Lets the caller change the row that was filled last.
  void Forget() { layout_size_ = 0; }

  // Makes `to`, which is empty, a copy of `from`.
  static void Copy(const Row& from, Row& to);
  // Gives up the row's shares of large values. Its cells must not be used afterwards.
  static void ReleaseValues(Row& row);

 private:
  // Copies the contents of `from` to new memory of the given capacities, which `to` then owns.
  static void Relocate(const Row& from, Row& to, size_t cells, size_t bytes);
  static bool IsShared(const Row& row, const Cell& cell);
  bool ReadLayout(Row& row, std::string_view layout, const ColumnSet* columns);
  void UseMatch(Row& row, const char* layout, const LayoutMatch& match);
  std::unique_ptr<LayoutMatch> MatchOf(const Row& row, std::string_view layout) const;

  Row* row_ = nullptr;
  std::string_view key_;
  size_t cell_bytes_ = 0;
  // If not 0, row_ holds a layout of this size after its key, and its cells point into it.
  size_t layout_size_ = 0;
  // If only some of that layout's columns are wanted: how many to pass before each of those.
  absl::InlinedVector<uint32_t, 64> gaps_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_ROW_BUILDER_H_
