// The library's values, to and from the messages of native.proto. ToWire fills one that is empty.
#ifndef WIDETABLE_CLOUD_WIRE_NATIVE_H_
#define WIDETABLE_CLOUD_WIRE_NATIVE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/wire/messages.h"
#include "widetable/changes.h"
#include "widetable/index.h"
#include "widetable/replication.h"
#include "widetable/schema.h"
#include "widetable/statistics.h"
#include "widetable/table.h"

namespace widetable::wire {

// `range` must be valid.
void ToWire(const ByteRange& range, native::Range& out);
ByteRange FromWire(const native::Range& range);

// Their arguments must have been checked.
std::string StepsToWire(const SchemaChange& change);
absl::StatusOr<SchemaChange> StepsFromWire(std::string_view steps);
void ToWire(const TableSchema& schema, native::Schema& out);
absl::StatusOr<TableSchema> FromWire(const native::Schema& schema);

void ToWire(const TabletInfo& tablet, native::Load::Part& out);
TabletInfo TabletFromWire(const native::Load::Part& part);
void ToWire(const HotRow& row, native::Load::Part& out);
HotRow HotRowFromWire(const native::Load::Part& part);

void ToWire(const Statistics& statistics, native::Statistics& out);
Statistics FromWire(const native::Statistics& statistics);

void ToWire(const ReplicationStatus& status, native::ReplicationStatus& out);
ReplicationStatus FromWire(const native::ReplicationStatus& status);

// All but the stop token.
absl::Status ToWire(const ChangeOptions& options, native::ChangesRequest& out);
absl::StatusOr<ChangeOptions> FromWire(const native::ChangesRequest& request);
absl::Status ToWire(const ChangeRecord& record, native::Change& out);
absl::StatusOr<ChangeRecord> FromWire(const native::Change& change);

// The table is one of the database's own.
void ToWire(const IndexSchema& index, native::Index& out);
absl::StatusOr<IndexSchema> FromWire(const native::Index& index);

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_NATIVE_H_
