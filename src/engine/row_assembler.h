#ifndef WIDETABLE_ENGINE_ROW_ASSEMBLER_H_
#define WIDETABLE_ENGINE_ROW_ASSEMBLER_H_

#include <cstddef>
#include <optional>
#include <string_view>

#include "model/entry.h"
#include "model/filter_node.h"
#include "model/filtered_row.h"
#include "model/fragment.h"
#include "model/row_builder.h"
#include "tablet/row_fold.h"
#include "widetable/row.h"

namespace widetable::internal {

// Runs a filter over folded rows, and makes Rows of the output.
class RowAssembler {
 public:
  // `filter` may be null. See ScanOptions::piece_bytes.
  RowAssembler(const FilterNode* filter, std::optional<size_t> piece_bytes, ReadContext& context)
      : filter_(filter),
        piece_bytes_(piece_bytes.value_or(SIZE_MAX)),
        copies_plain_rows_(!piece_bytes && (filter == nullptr || filter->PassesSingleVersions())),
        context_(context) {}

  // Makes `row` the output for `source`, or its first piece. False if there is none, or the context
  // has failed.
  bool Assemble(RowFold& source, Row& row) {
    const Fragment* plain = copies_plain_rows_ ? source.Plain() : nullptr;
    if (plain == nullptr || !builder_.AssignPlain(row, source.key(), *plain)) {
      return Filter(source, row);
    }
    context_.stats.cells_seen += row.cells().size();
    context_.stats.cells_returned += row.cells().size();
    return true;
  }

  // Makes the next piece, after one that continues.
  bool Continue(Row& row);

 private:
  bool Filter(RowFold& source, Row& row);

  const FilterNode* const filter_;
  const size_t piece_bytes_;
  const bool copies_plain_rows_;
  ReadContext& context_;
  std::string_view key_;
  std::optional<FilteredRow> cells_;
  RowBuilder builder_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_ROW_ASSEMBLER_H_
