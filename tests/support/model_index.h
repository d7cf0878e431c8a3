// What the indexes of a database must answer.
#ifndef WIDETABLE_TESTS_SUPPORT_MODEL_INDEX_H_
#define WIDETABLE_TESTS_SUPPORT_MODEL_INDEX_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "support/model.h"
#include "support/random.h"
#include "widetable/database.h"
#include "widetable/index.h"

namespace widetable::test {

// An index on a column that one of the tables has. Its name depends only on the column.
std::optional<IndexSchema> AnyIndex(const ModelTables& tables, Random& random);

// The keys that a query for `values` must return, sorted by value and then by key.
std::vector<std::string> ExpectedKeys(const ModelTable& table, const IndexSchema& index,
                                      const ByteRange& values = ByteRange::All());

struct IndexCheck {
  // The first way in which a query differs from `tables`. Empty if none does.
  std::string difference = {};
  std::size_t rows_found = 0;
};

// Queries all values of each index that is filled. `tables` is what the database holds.
IndexCheck CheckIndexes(const Database& database, const ModelTables& tables);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_MODEL_INDEX_H_
