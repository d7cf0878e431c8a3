#include "storage/read/row_assembler.h"

#include <string_view>

#include "common/base/status.h"
#include "common/model/entry.h"
#include "storage/read/row_fold.h"
#include "widetable/limits.h"
#include "widetable/row.h"

namespace widetable::internal {

const Selection* RowAssembler::ExactSelectionOf(const FilterNode* filter) {
  static const Selection& everything = *new Selection{.exact = true};
  if (filter == nullptr) return &everything;
  return filter->selection.is_exact_by_columns() && !filter->stop.stop_possible()
             ? &filter->selection
             : nullptr;
}

bool RowAssembler::Continue(Row& row) {
  builder_.Start(row, key_);
  bool more = true;
  while (more && builder_.cell_bytes() < piece_bytes_) {
    const EntryKey& cell = cells_->cell();
    const std::string_view value = cells_->value();
    if (builder_.cell_bytes() + cell.family.size() + cell.qualifier.size() + value.size() >
        kMaxRowBytes) {
      context_.Fail(FailedPrecondition(
          "row %s has more than %d bytes to return (kMaxRowBytes); read it with a filter, or in "
          "pieces with ScanOptions::piece_bytes",
          Quote(key_), kMaxRowBytes));
      return false;
    }
    if (!context_.ReserveValue(value.size())) return false;
    const Cached<LargeValue>* shared = cells_->label().empty() ? cells_->large_value() : nullptr;
    builder_.Add(cell, shared != nullptr ? "" : value, cells_->label());
    if (shared != nullptr) builder_.Share(row.cells().size() - 1, *shared);
    ++context_.stats.cells_returned;
    more = cells_->Next();
  }
  if (more) builder_.SetContinues();
  return context_.ok();
}

bool RowAssembler::Filter(RowFold& source, Row& row) {
  if (!context_.ok()) return false;
  if (!cells_) cells_.emplace(filter_, context_);
  key_ = source.key();
  cells_->Start(source);
  return cells_->Next() && Continue(row);
}

}  // namespace widetable::internal
