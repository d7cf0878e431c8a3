// What a database must hold, worked out in the plainest way: maps of cells, from which deletes and
// GC rules erase at once. It knows nothing of memtables, files or compaction.
#ifndef WIDETABLE_TESTS_SUPPORT_MODEL_H_
#define WIDETABLE_TESTS_SUPPORT_MODEL_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "support/model_filter.h"
#include "support/operation.h"
#include "widetable/database.h"

namespace widetable::test {

// The only name that random histories give to a distinct count. Such a family may not meet an
// index, even one that was made for an earlier family of its name, so none is made on this name.
inline constexpr const char* kUnindexedFamily = "c";

using ModelVersions = std::map<Timestamp, std::string, std::greater<>>;
// By family and qualifier. No column is empty.
using ModelRow = std::map<std::pair<std::string, std::string>, ModelVersions>;

struct ModelTable {
  // Its families are sorted by name.
  TableSchema schema = {};
  // No row is empty.
  std::map<std::string, ModelRow> rows = {};

  friend bool operator==(const ModelTable&, const ModelTable&) = default;
};
using ModelTables = std::map<std::string, ModelTable>;

// The row's cells in order; none if there is no such row.
ModelCells CellsOf(const ModelTable& table, const std::string& key);

// A value: copy it to remember a state.
class Model {
 public:
  explicit Model(Timestamp now) : now_(now) {}

  const ModelTables& tables() const { return tables_; }
  Timestamp now() const { return now_; }

  // Moves time to `clock` unless that is backwards, and collects what has expired.
  void AdvanceTo(Timestamp clock);

  // Does what Perform in operation.h does to a database. It knows of the mistakes that
  // OperationGenerator makes, and not of the limits. Cells without a timestamp take `cell_time`, or
  // else now().
  Outcome Perform(const Operation& operation, std::optional<Timestamp> cell_time = std::nullopt);

 private:
  ModelTables tables_;
  Timestamp now_;
};

// Everything in the database, to compare with Model::tables().
absl::StatusOr<ModelTables> ReadTables(const Database& database);

// The first table, schema or row in which the two differ, in words. Empty if they are equal.
std::string FirstDifference(const ModelTables& expected, const ModelTables& actual);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_MODEL_H_
