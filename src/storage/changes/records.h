// How a change stream stores its records: a row for each commit, which holds them in their order.
// docs/file-formats.md gives the bytes.
#ifndef WIDETABLE_STORAGE_CHANGES_RECORDS_H_
#define WIDETABLE_STORAGE_CHANGES_RECORDS_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "common/base/coding.h"
#include "common/model/fragment.h"
#include "common/model/key_range.h"
#include "common/model/moment.h"
#include "common/model/time.h"
#include "widetable/changes.h"
#include "widetable/mutation.h"
#include "widetable/schema.h"

namespace widetable::internal {

inline constexpr std::string_view kStreamFamily = "c";

// The key of a commit's row. Keys sort by time, and so in the order of commits.
std::string StreamKey(Moment commit);
std::optional<Moment> ParseStreamKey(std::string_view key);

// Each of these appends one record to a commit's records in `out`. Before the commit is stamped,
// `offset` is the mutation's tick (see WriteBatch). Once stored, it is the commit's time minus the
// timestamp given to the mutation's Sets that had none.
void AppendMutationRecord(std::string& out, std::string_view key, const Mutation& mutation,
                          Duration offset);
void AppendDropRecord(std::string& out, const KeyRange& range);
// It adds none if no step concerns a family.
void AppendSchemaRecord(std::string& out, const SchemaChange& change);

// A copy of well-formed `records`, in which each mutation's offset is what `change` makes of it.
std::string WithOffsets(std::string_view records, absl::FunctionRef<Duration(Duration)> change);
// A copy in which every Set has its timestamp, so that the records can move to another commit time.
// Nothing if they are malformed.
std::optional<std::string> WithTimestamps(std::string_view records, Timestamp commit_time);

// The cells of a commit's row. Their values, put together, are `records`.
Fragment PackRecords(std::string_view records, Timestamp commit_time, FragmentBuilder& builder);

// Reads the next record into all of `record` but its token. False if it is outside `rows`, or is
// malformed, which fails `in`.
bool ReadRecord(ByteReader& in, Timestamp commit_time, const KeyRange& rows, ChangeRecord& record);

// Whether ReadRecord would return one of the records in `in`, or fail.
bool HasRecordFor(ByteReader in, const KeyRange& rows);

// Makes `record` one of this kind and time with nothing else in it, and keeps its memory.
void ResetRecord(ChangeRecord& record, ChangeRecord::Kind kind, Timestamp time);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CHANGES_RECORDS_H_
