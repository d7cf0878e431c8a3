// The tables that hold change streams, which come and go with their sources' schemas.
#ifndef WIDETABLE_CHANGES_STREAM_TABLE_H_
#define WIDETABLE_CHANGES_STREAM_TABLE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/ids.h"
#include "tablet/table_definition.h"
#include "tablet/view.h"
#include "wal/timeline.h"

namespace widetable::internal {

struct TableEdit {
  TableId table{};
  std::optional<TableDefinition> definition = std::nullopt;  // Nothing drops it.
};

// Whether `edit` gives a stream another retention, which retires the rules of its table.
bool ChangesRetention(const View& view, const TableEdit& edit);

// `edit` with its link to its stream made right, and then what that takes for the stream's table.
std::vector<TableEdit> WithStreamTable(const View& view, TableEdit edit, const Stamp& stamp);

// For a salvage. Where a stream is missing, or it or its source is `damaged`, the two may disagree,
// so it is turned off. Streams without a source go too. Returns the names of the sources, sorted.
std::vector<std::string> StopBrokenStreams(View& view, absl::FunctionRef<bool(TableId)> damaged);

}  // namespace widetable::internal

#endif  // WIDETABLE_CHANGES_STREAM_TABLE_H_
