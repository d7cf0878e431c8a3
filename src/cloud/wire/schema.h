// GC rules, schemas and their changes, to and from the protocol's messages. ToWire fills a message
// that is empty. FromWire refuses what widetable lacks, such as a sum of floats, as Unimplemented.
#ifndef WIDETABLE_CLOUD_WIRE_SCHEMA_H_
#define WIDETABLE_CLOUD_WIRE_SCHEMA_H_

#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/wire/messages.h"
#include "widetable/byte_range.h"
#include "widetable/gc_rule.h"
#include "widetable/schema.h"

namespace widetable::wire {

using Modification = admin::ModifyColumnFamiliesRequest::Modification;

void ToWire(const GcRule& rule, admin::GcRule& out);
absl::StatusOr<GcRule> FromWire(const admin::GcRule& rule);

// All but the split keys. The protocol has no word for Storage, the sizes of tablets, or the types
// of single columns. A key format or a row key schema that the other side cannot hold is left out.
// FromWire gives a schema with its lists sorted.
void ToWire(const TableSchema& schema, admin::Table& out);
absl::StatusOr<TableSchema> FromWire(const admin::Table& table);

// The same with the split keys: the request's `table` and `initial_splits`.
void ToWire(const TableSchema& schema, admin::CreateTableRequest& out);
absl::StatusOr<TableSchema> FromWire(const admin::CreateTableRequest& request);

// Whether the change is one for UpdateTable, and not for ModifyColumnFamilies.
bool UpdatesTable(const SchemaChange& change);
absl::Status ToWire(const SchemaChange& change, admin::UpdateTableRequest& out);
absl::StatusOr<SchemaChange> FromWire(const admin::UpdateTableRequest& request);

// Only steps that add, drop or set the GC rule of a family. Others are Unimplemented.
absl::Status ToWire(const SchemaChange& change, Repeated<Modification>& out);
absl::StatusOr<SchemaChange> FromWire(const Repeated<Modification>& modifications);

// The request's target. A range that is neither a prefix nor everything is Unimplemented. FromWire
// gives no range for a request to delete nothing.
absl::Status ToWire(const RowRange& range, admin::DropRowRangeRequest& out);
absl::StatusOr<std::optional<RowRange>> FromWire(const admin::DropRowRangeRequest& request);

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_SCHEMA_H_
