#ifndef WIDETABLE_COMMON_MODEL_ROW_BUILDER_H_
#define WIDETABLE_COMMON_MODEL_ROW_BUILDER_H_

#include <cstddef>
#include <string_view>

#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/key_range.h"
#include "widetable/row.h"

namespace widetable::internal {

// Fills Rows, reusing their memory.
class RowBuilder {
 public:
  // Makes `row` empty, and ready for the cells of `key`, which must last as long as this is used.
  void Start(Row& row, std::string_view key);
  // Cells come in order.
  void Add(const EntryKey& cell, std::string_view value, std::string_view label = {});
  // The size of the cells so far, as kMaxRowBytes counts it.
  size_t cell_bytes() const { return cell_bytes_; }
  void SetContinues() { row_->continues_ = true; }

  // Fills `row` with the cells of a plain fragment. Returns false if the fragment is malformed or
  // not really plain. If the previous call filled the same row from the same layout, the parsed
  // layout is reused, so the caller must not change `row` between calls.
  bool AssignPlain(Row& row, std::string_view key, const Fragment& fragment);

  // The same for the columns of one family in a range. `row` may then be empty.
  bool AssignPlain(Row& row, std::string_view key, const Fragment& fragment,
                   std::string_view family, const KeyRange& qualifiers);

  // Makes `to`, which is empty, a copy of `from`.
  static void Copy(const Row& from, Row& to);

 private:
  // Moves the contents of `from` to new memory of the given capacities, which `to` then owns.
  static void Relocate(const Row& from, Row& to, size_t cells, size_t bytes);
  static bool ReadLayout(Row& row, std::string_view layout);

  Row* row_ = nullptr;
  std::string_view key_;
  size_t cell_bytes_ = 0;
  // If not 0, row_ holds a layout of this size after its key, and its cells point into it.
  size_t layout_size_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_ROW_BUILDER_H_
