// Checking, changing and storing schemas. A schema that comes from here has its lists sorted.
#ifndef WIDETABLE_MODEL_SCHEMA_H_
#define WIDETABLE_MODEL_SCHEMA_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/coding.h"
#include "widetable/schema.h"

namespace widetable::internal {

absl::Status CheckTableName(std::string_view name);
// Also refuses the names that are kept for indexes.
absl::Status CheckUserTableName(std::string_view name);
// Also allows the names that a server gives the tables of its instances.
absl::Status CheckStoredTableName(std::string_view name);
absl::Status NoSuchTable(std::string_view name);

// An index is kept in a table, its store, whose name begins with this.
inline constexpr std::string_view kIndexStorePrefix = "_index.";
inline bool IsIndexStore(std::string_view name) { return name.starts_with(kIndexStorePrefix); }

// A database's own tables answer to one of a server's instances, whose name is kept in this table.
inline constexpr std::string_view kInstanceRecordTable = "@instance";
// A table of any other instance is named "@PROJECT/INSTANCE:TABLE". No user's name has these marks,
// and thanks to the colon none of these ends as the name of a change stream does.
inline bool IsOfOtherInstance(std::string_view name) {
  return name.starts_with('@') && name != kInstanceRecordTable;
}

// Whether the table is the library's own, which no public call opens or counts.
inline bool IsInternalTable(std::string_view name) {
  return IsIndexStore(name) || name == kInstanceRecordTable;
}

// The schema's settings, or the engine's choice where it has none. That choice is never stored.
inline uint64_t TabletBytes(const TableSchema& schema) {
  return schema.tablet_bytes.value_or(uint64_t{64} << 20);
}
inline uint64_t TabletRowsPerSecond(const TableSchema& schema) {
  return schema.tablet_rows_per_second.value_or(10'000);
}

absl::StatusOr<TableSchema> CheckedSchema(TableSchema schema);

struct AlteredSchema {
  TableSchema after;
  // The schema before, less the families that were dropped: what the cells written so far obey.
  TableSchema survivors;
  // Whether a family was dropped or a rule changed.
  bool retires_rules = false;
};

absl::StatusOr<AlteredSchema> Alter(const TableSchema& schema, const SchemaChange& change);

// What Database::EnsureTable must add to `stored` for it to satisfy `wanted`.
absl::StatusOr<SchemaChange> MissingParts(const TableSchema& stored, const TableSchema& wanted);

void AppendSchema(std::string& out, const TableSchema& schema);
// Fails `in` unless the schema is valid.
TableSchema ReadSchema(ByteReader& in);

// The steps that concern families, as a change stream keeps them.
void AppendFamilySteps(std::string& out, const SchemaChange& change);
SchemaChange ReadFamilySteps(ByteReader& in);

}  // namespace widetable::internal

#endif  // WIDETABLE_MODEL_SCHEMA_H_
