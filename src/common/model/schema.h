// Checking, changing and storing schemas. A schema that comes from here has its lists sorted.
#ifndef WIDETABLE_COMMON_MODEL_SCHEMA_H_
#define WIDETABLE_COMMON_MODEL_SCHEMA_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/coding.h"
#include "widetable/schema.h"

namespace widetable::internal {

// For the name of a table or a family, which `what` says. `limit_name` names `limit` in the
// message.
absl::Status CheckName(std::string_view what, std::string_view name, size_t limit,
                       std::string_view limit_name);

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
  // The old schema without the dropped families. Its rules govern the cells that were written
  // before the change.
  TableSchema survivors;
  // Whether a family was dropped or a rule changed.
  bool retires_rules = false;
};

absl::StatusOr<AlteredSchema> Alter(const TableSchema& schema, const SchemaChange& change);
// Those of its errors that do not depend on the schema.
absl::Status CheckArguments(const SchemaChange& change);
// The FailedPrecondition for dropping `what` from a table with deletion protection.
absl::Status Protected(std::string_view what);

// What Database::EnsureTable must add to `stored` for it to satisfy `wanted`.
absl::StatusOr<SchemaChange> MissingParts(const TableSchema& stored, const TableSchema& wanted);

// The steps of `change`, without those for the stream, and those that would fail only because
// `schema` has been through the change already.
SchemaChange StepsLeft(const TableSchema& schema, const SchemaChange& change);

// The steps of `change` that concern no family, or one that is `wanted`.
SchemaChange StepsFor(const SchemaChange& change, absl::FunctionRef<bool(std::string_view)> wanted);

void AppendFamily(std::string& out, const Family& family);
Family ReadFamily(ByteReader& in);

void AppendSteps(std::string& out, const SchemaChange& change);
SchemaChange ReadSteps(ByteReader& in);
// The same for the steps that a change stream records: all but those for the stream itself and for
// deletion protection.
void AppendFamilySteps(std::string& out, const SchemaChange& change);
SchemaChange ReadFamilySteps(ByteReader& in);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_SCHEMA_H_
