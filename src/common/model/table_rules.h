#ifndef WIDETABLE_COMMON_MODEL_TABLE_RULES_H_
#define WIDETABLE_COMMON_MODEL_TABLE_RULES_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/model/retention.h"
#include "common/model/time.h"
#include "common/model/value_type.h"
#include "widetable/schema.h"

namespace widetable::internal {

struct FamilyRules {
  std::string name;
  Retention retention;
  Aggregation aggregation;
  size_t storage;  // An index into TableRules::storages().
  bool has_declared_types = false;
};

// A checked schema, in the form that reads and writes consult.
class TableRules {
 public:
  explicit TableRules(TableSchema schema);

  const TableSchema& schema() const { return schema_; }
  std::span<const FamilyRules> families() const { return families_; }
  // Each Storage that some family has, once.
  std::span<const Storage> storages() const { return storages_; }

  // Null if there is none.
  const FamilyRules* Find(std::string_view family) const;
  // The NotFound error for a family that the table does not have.
  absl::Status NoSuchFamily(std::string_view family) const;

  // The type that values written to the column must fit, or null.
  const ColumnType* DeclaredType(const FamilyRules& family, std::string_view qualifier) const {
    if (!family.has_declared_types) return nullptr;
    const ColumnType* type = FindType(schema_.types, family.name, qualifier);
    return type != nullptr && !type->noted ? type : nullptr;
  }

  // Whether the passing of time can change what a read returns.
  bool depends_on_time() const { return depends_on_time_; }
  // Whether every family keeps a column's only version, if it has this timestamp.
  bool KeepsEverywhere(Timestamp timestamp, Timestamp now) const {
    return timestamp >= now - shortest_max_age_;
  }

  bool in_milliseconds() const { return schema_.granularity == Granularity::kMilliseconds; }
  // The timestamp of a cell that takes its commit's time.
  Timestamp CellTime(Timestamp commit_time) const {
    return in_milliseconds() ? std::chrono::floor<std::chrono::milliseconds>(commit_time)
                             : commit_time;
  }

 private:
  TableSchema schema_;
  std::vector<FamilyRules> families_;
  std::vector<Storage> storages_;
  Duration shortest_max_age_ = Retention::kForever;
  bool depends_on_time_ = false;
};

// The InvalidArgument for a timestamp that is too fine for a table in milliseconds.
absl::Status NotWholeMilliseconds();

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_TABLE_RULES_H_
