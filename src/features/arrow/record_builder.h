// Turns rows into records with typed columns.
#ifndef WIDETABLE_FEATURES_ARROW_RECORD_BUILDER_H_
#define WIDETABLE_FEATURES_ARROW_RECORD_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "features/arrow/column_builder.h"
#include "features/arrow/column_choice.h"
#include "widetable/filter.h"
#include "widetable/row.h"

namespace widetable::internal {

class RecordBuilder {
 public:
  explicit RecordBuilder(ColumnChoice choice);

  // Passes at least the cells that Add needs.
  Filter NeededCells() const;
  // The same, and also a cell of each row that has none of those, whose record is all null.
  Filter NeededCellsOfEveryRow() const;

  // An empty row is a record of nulls. After an error the builder is of no more use.
  absl::Status Add(const Row& row);
  bool full() const;

  std::vector<OwnedSchema> Fields() const { return FieldsOf(builders_); }
  std::vector<OwnedArray> Finish();

 private:
  // A column of the table, and its newest cell in the current row.
  struct Source {
    ColumnName name;
    const Cell* cell = nullptr;
  };

  std::optional<Filter> ChosenColumnsFilter() const;
  Source* FindSource(std::string_view family, std::string_view qualifier);
  absl::Status FindCells(const Row& row);
  // Whether the value fits.
  bool AddField(const KeyValue& value, ColumnBuilder& builder);

  ColumnChoice choice_;
  std::vector<Source> sources_;          // Sorted, as a row's cells are.
  std::vector<std::size_t> source_of_;   // For each chosen column that has one.
  std::vector<ColumnBuilder> builders_;  // For each chosen column.
  std::vector<KeyValue> fields_;         // Empty if no column needs them.
  std::int64_t records_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_ARROW_RECORD_BUILDER_H_
