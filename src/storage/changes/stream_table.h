// The tables that hold change streams, which come and go with their sources' schemas.
#ifndef WIDETABLE_STORAGE_CHANGES_STREAM_TABLE_H_
#define WIDETABLE_STORAGE_CHANGES_STREAM_TABLE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/base/ids.h"
#include "storage/clock/commit_clock.h"
#include "storage/version/table_definition.h"
#include "storage/version/view.h"

namespace widetable::internal {

// Whether `edit` gives a stream another retention, which retires the rules of its table.
bool ChangesRetention(const View& view, const TableEdit& edit);

// The edits that carry out `edit`, which defines a table. The first is `edit` with the right link
// to its stream. A second creates, changes or drops the stream's table, if that is needed.
std::vector<TableEdit> WithStreamTable(const View& view, TableEdit edit, const Stamp& stamp);

// For a salvage. Turns off each change stream whose table is missing or `damaged`, or whose source
// table is `damaged`, because the stream may no longer match its source. Also drops streams that
// have no source. Returns the sorted names of the tables whose streams were turned off.
std::vector<std::string> StopBrokenStreams(View& view, absl::FunctionRef<bool(TableId)> damaged);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CHANGES_STREAM_TABLE_H_
