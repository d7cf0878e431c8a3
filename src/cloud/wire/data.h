// Mutations, filters, row sets and rows, to and from the protocol's messages.
//
// ToWire fills a message that is empty. It refuses, as InvalidArgument, what is malformed and what
// the protocol's special values would give another meaning, and any timestamp finer than a
// millisecond. FromWire refuses a kind of thing that it does not know as Unimplemented. Limits, and
// whatever depends on the table, are left to the table.
#ifndef WIDETABLE_CLOUD_WIRE_DATA_H_
#define WIDETABLE_CLOUD_WIRE_DATA_H_

#include <optional>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/wire/messages.h"
#include "widetable/filter.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"
#include "widetable/table.h"

namespace widetable::wire {

// A MergeToCell of 8 bytes goes out as AddToCell, which is the same. Any other must be of a sketch.
absl::Status ToWire(const Mutation& mutation, Repeated<v2::Mutation>& out);
absl::Status ToWire(std::span<const RowOperation> operations, Repeated<v2::Mutation>& out);
// A MergeToCell of NULL changes nothing and is left out, so the result may be empty.
absl::StatusOr<Mutation> FromWire(const Repeated<v2::Mutation>& mutations);

void ToWire(const RowUpdate& update, Repeated<v2::ReadModifyWriteRule>& out);
absl::StatusOr<RowUpdate> FromWire(const Repeated<v2::ReadModifyWriteRule>& rules);

// Filter::AsOf becomes a chain of a timestamp range, which ends with its millisecond, and Latest.
absl::Status ToWire(const Filter& filter, v2::RowFilter& out);
absl::StatusOr<Filter> FromWire(const v2::RowFilter& filter);

// Nothing if `rows` can hold no row. The protocol cannot say that: its empty set is every row.
absl::StatusOr<std::optional<v2::RowSet>> ToWire(const RowSet& rows);
absl::StatusOr<RowSet> FromWire(const v2::RowSet& rows);

// The row of a ReadModifyWriteRow. FromWire sorts its families; a row past the limits is Internal.
void ToWire(const Row& row, v2::Row& out);
absl::StatusOr<Row> FromWire(const v2::Row& row);

void ToWire(const KeySample& sample, v2::SampleRowKeysResponse& out);
KeySample FromWire(const v2::SampleRowKeysResponse& sample);

// The counts of rows and cells. The protocol has none of blocks.
void ToWire(const ReadStats& stats, v2::ReadIterationStats& out);
ReadStats FromWire(const v2::ReadIterationStats& stats);

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_DATA_H_
