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
#include "storage/read/row_fold.h"
#include "widetable/row.h"

namespace widetable::internal {

// Runs a filter over folded rows, and makes Rows of the output.
class RowAssembler {
 public:
  // `filter` may be null. See ScanOptions::piece_bytes.
  RowAssembler(const FilterNode* filter, std::optional<size_t> piece_bytes, ReadContext& context)
      : filter_(filter),
        piece_bytes_(piece_bytes.value_or(SIZE_MAX)),
        columns_(filter != nullptr ? filter->ColumnsOfSingleVersions() : nullptr),
        copies_plain_rows_(!piece_bytes && (filter == nullptr || filter->PassesSingleVersions() ||
                                            columns_ != nullptr)),
        context_(context) {}

  // Makes `row` the output for `source`, or its first piece. False if there is none, or the context
  // has failed.
  bool Assemble(RowFold& source, Row& row) {
    const Fragment* plain = copies_plain_rows_ ? source.Plain() : nullptr;
    if (plain == nullptr || !CopyPlain(source.key(), *plain, row)) return Filter(source, row);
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
    builder_ = RowBuilder();
    row = Row();
  }

 private:
  bool CopyPlain(std::string_view key, const Fragment& plain, Row& row) {
    return columns_ == nullptr ? builder_.AssignPlain(row, key, plain)
                               : builder_.AssignPlain(row, key, plain, columns_->text,
                                                      KeyRange::Of(columns_->range));
  }
  bool Filter(RowFold& source, Row& row);

  const FilterNode* const filter_;
  const size_t piece_bytes_;
  const FilterNode* const columns_;  // If the filter only picks columns from a plain row.
  const bool copies_plain_rows_;
  ReadContext& context_;
  std::string_view key_;
  std::optional<FilteredRow> cells_;
  RowBuilder builder_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_ROW_ASSEMBLER_H_
