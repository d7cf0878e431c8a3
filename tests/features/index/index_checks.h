// What the tests of indexes hold them to.
#ifndef WIDETABLE_TESTS_FEATURES_INDEX_INDEX_CHECKS_H_
#define WIDETABLE_TESTS_FEATURES_INDEX_INDEX_CHECKS_H_

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "common/api/backend.h"
#include "common/model/access.h"
#include "features/index/storage.h"
#include "gtest/gtest.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "widetable/widetable.h"

namespace widetable::test {

inline Table StoreOf(const Database& database, const Index& index) {
  return Must(internal::Access::BackendOf(database).OpenTable(
      {Must(internal::StoreName(index.schema().table, index.schema().name)),
       internal::TableRole::kIndex}));
}

inline IndexSchema Asynchronous(IndexSchema schema) {
  schema.asynchronous = true;
  return schema;
}

inline absl::Status FirstStatus(RowReader rows) {
  return rows.begin() == RowReader::end() ? absl::OkStatus() : rows.begin()->status();
}

inline std::size_t CountCells(const Table& table, std::string_view family) {
  std::size_t cells = 0;
  for (const absl::StatusOr<Row>& row :
       table.ReadRows(RowRange::All(), {.filter = Filter::Family(family)})) {
    Must(row.status());
    cells += row->cells().size();
  }
  return cells;
}

// Each row as text, sorted.
inline std::vector<std::string> SortedRows(RowReader rows) {
  std::vector<std::string> texts;
  for (const absl::StatusOr<Row>& row : rows) {
    Must(row.status());
    texts.push_back(Escape(row->key()) + " " + CellsText(row));
  }
  std::ranges::sort(texts);
  return texts;
}

// What a query should return, by a filtered full scan.
inline std::vector<std::string> Scanned(const Database& database, const IndexSchema& schema,
                                        const ByteRange& values,
                                        const RowRange& rows = RowRange::All()) {
  const Filter matches = Filter::Chain({Filter::Column(schema.family, schema.qualifier),
                                        Filter::Latest(1), Filter::ValueRange(values)});
  return SortedRows(Must(database.OpenTable(schema.table))
                        .ReadRows(rows, {.filter = Filter::Condition(matches, Filter::PassAll())}));
}

// The index finds every row, and holds nothing stale.
inline void ExpectExact(const Database& database, const Index& index) {
  const std::vector<std::string> rows = Scanned(database, index.schema(), ByteRange::All());
  EXPECT_EQ(SortedRows(index.Query(ByteRange::All())), rows);
  const Table store = StoreOf(database, index);
  EXPECT_EQ(CountCells(store, internal::kEntryFamily), rows.size());
  if (index.schema().asynchronous) {
    EXPECT_EQ(CountCells(store, internal::kPointerFamily), rows.size());
  }
}

// One step of the work, and whether that was all.
inline bool TakeStep(const Index& index) {
  const absl::Status status = index.CatchUp({.timeout = std::chrono::milliseconds(0)});
  if (!absl::IsDeadlineExceeded(status)) Must(status);
  return status.ok();
}

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_FEATURES_INDEX_INDEX_CHECKS_H_
