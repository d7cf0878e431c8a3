// ScanToArrow and ScanCellsToArrow.

#include <memory>
#include <utility>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "features/arrow/batch_source.h"
#include "features/arrow/column_builder.h"
#include "features/arrow/record_builder.h"
#include "features/arrow/record_keys.h"
#include "widetable/arrow.h"

namespace widetable {
namespace internal {
namespace {

// As RecordBuilder, with a record for each cell.
class CellRecordBuilder {
 public:
  absl::Status Add(const Row& row) {
    for (const Cell& cell : row.cells()) {
      columns_[0].AddBytes(row.key());
      columns_[1].AddBytes(cell.family());
      columns_[2].AddBytes(cell.qualifier());
      columns_[3].AddInteger(cell.timestamp().time_since_epoch().count());
      cell.is_null() ? columns_[4].AddNull() : columns_[4].AddBytes(cell.value());
      bytes_ += row.key().size() + cell.family().size() + cell.qualifier().size() +
                cell.value().size() + columns_.size() * sizeof(std::int64_t);
    }
    return absl::OkStatus();
  }
  bool full() const { return bytes_ >= kArrowBatchBytes; }

  std::vector<OwnedSchema> Fields() const { return FieldsOf(columns_); }
  std::vector<OwnedArray> Finish() {
    bytes_ = 0;
    return FinishAll(columns_);
  }

 private:
  std::vector<ColumnBuilder> columns_ = {{std::string(kWholeKeyColumn), ValueType::kBytes},
                                         {"family", ValueType::kText},
                                         {"qualifier", ValueType::kBytes},
                                         {"timestamp", ValueType::kTime},
                                         {"value", ValueType::kBytes}};
  std::size_t bytes_ = 0;
};

template <class Builder>
class ScanSource final : public BatchSource {
 public:
  ScanSource(RowReader rows, Builder builder)
      : rows_(std::move(rows)), builder_(std::move(builder)) {}

  std::vector<OwnedSchema> Fields() const override { return builder_.Fields(); }

  absl::StatusOr<std::vector<OwnedArray>> Next() override {
    for (auto row = rows_.begin(); row != RowReader::end() && !builder_.full(); ++row) {
      if (!(*row).ok()) return (*row).status();
      WT_RETURN_IF_ERROR(builder_.Add(**row));
    }
    return builder_.Finish();
  }

 private:
  RowReader rows_;
  Builder builder_;
};

}  // namespace
}  // namespace internal

absl::StatusOr<ArrowStream> ScanToArrow(const Table& table, const RowSet& rows,
                                        const ArrowScanOptions& options) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<ArrowStream> {
    WT_RETURN_IF_ERROR(options.scan.filter.status());
    WT_ASSIGN_OR_RETURN(const TableSchema schema, table.GetSchema());
    WT_ASSIGN_OR_RETURN(
        internal::ColumnChoice choice,
        internal::ChooseColumns(table, schema,
                                {.names = options.columns, .rows = rows, .scan = options.scan}));
    internal::RecordBuilder builder(std::move(choice));
    ScanOptions scan = options.scan;
    scan.filter = Filter::Chain({scan.filter, builder.NeededCellsOfEveryRow()});
    scan.piece_bytes.reset();
    return internal::StreamOf(std::make_unique<internal::ScanSource<internal::RecordBuilder>>(
        table.ReadRows(rows, scan), std::move(builder)));
  });
}

absl::StatusOr<ArrowStream> ScanCellsToArrow(const Table& table, const RowSet& rows,
                                             const ScanOptions& options) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<ArrowStream> {
    WT_RETURN_IF_ERROR(options.filter.status());
    WT_RETURN_IF_ERROR(table.GetSchema().status());
    ScanOptions scan = options;
    // Each record repeats the key, so a piece of tiny cells can grow to 4,000 times this.
    scan.piece_bytes = std::size_t{4} << 10;
    return internal::StreamOf(std::make_unique<internal::ScanSource<internal::CellRecordBuilder>>(
        table.ReadRows(rows, scan), internal::CellRecordBuilder()));
  });
}

}  // namespace widetable
