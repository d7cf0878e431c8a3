#ifndef WIDETABLE_STORAGE_READ_ROW_ASSEMBLER_H_
#define WIDETABLE_STORAGE_READ_ROW_ASSEMBLER_H_

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

#include "common/model/entry.h"
#include "common/model/filter_node.h"
#include "common/model/filtered_row.h"
#include "common/model/fragment.h"
#include "common/model/key_range.h"
#include "common/model/row_builder.h"
#include "common/model/selection.h"
#include "storage/read/row_fold.h"
#include "storage/read/simple_fold.h"
#include "widetable/row.h"

namespace widetable::internal {

// Runs a filter over folded rows, and makes Rows of the output.
class RowAssembler {
 public:
  // `filter` may be null. See ScanOptions::piece_bytes.
  RowAssembler(const FilterNode* filter, std::optional<size_t> piece_bytes, ReadContext& context)
      : filter_(filter),
        piece_bytes_(piece_bytes.value_or(SIZE_MAX)),
        selection_(piece_bytes ? nullptr : ExactSelectionOf(filter)),
        context_(context) {}

  // Makes `row` the output for `source`, or its first piece. False if there is none, or the context
  // has failed.
  bool Assemble(RowFold& source, Row& row) {
    if (source.parts().empty()) return false;
    if (selection_ == nullptr || !TakeShortcut(source, row)) return Filter(source, row);
    // A row with none of the wanted columns counts as one cell seen, as it would if it had gone
    // through FilteredRow.
    context_.stats.cells_seen += std::max<size_t>(row.cells().size(), 1);
    context_.stats.cells_returned += row.cells().size();
    return !row.empty();
  }

  // Makes the next piece, after one that continues.
  bool Continue(Row& row);

  // Between rows: frees the buffers that the last row's values needed, those of `row` included.
  void FreeBuffers(Row& row) {
    cells_.reset();
    simple_fold_.reset();
    builder_.Forget();
    row = Row();
  }

 private:
  // Null unless the filter only selects columns and versions.
  static const Selection* ExactSelectionOf(const FilterNode* filter);

  bool TakeShortcut(const RowFold& source, Row& row) {
    // Copying all of a fragment pays only while it is small, or all of it is wanted.
    constexpr size_t kMostBytesToSelectFrom = 8 << 10;
    if (const Fragment* plain = source.Plain()) {
      const ColumnSet* columns = selection_->columns.get();
      return (columns == nullptr || plain->size() <= kMostBytesToSelectFrom) &&
             builder_.AssignPlain(row, source.key(), *plain, columns);
    }
    if (!simple_fold_) simple_fold_.emplace(*selection_, builder_, context_);
    return simple_fold_->Run(source, row);
  }
  bool Filter(RowFold& source, Row& row);

  const FilterNode* const filter_;
  const size_t piece_bytes_;
  const Selection* const selection_;  // If the filter need not be run.
  ReadContext& context_;
  std::string_view key_;
  std::optional<FilteredRow> cells_;
  RowBuilder builder_;
  std::optional<SimpleFold> simple_fold_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_ROW_ASSEMBLER_H_
