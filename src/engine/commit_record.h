// The payload of a log record: the changes of one commit, resolved, so that replaying them reads
// neither the clock nor a table. docs/file-formats.md gives the bytes.

#ifndef WIDETABLE_ENGINE_COMMIT_RECORD_H_
#define WIDETABLE_ENGINE_COMMIT_RECORD_H_

#include <string>
#include <string_view>

#include "base/ids.h"
#include "model/key_range.h"
#include "model/mutation_packer.h"
#include "tablet/table_definition.h"
#include "tablet/view.h"
#include "wal/timeline.h"

namespace widetable::internal {

void AppendRowChange(std::string& out, TableId table, std::string_view key,
                     const PackedMutation& mutation);
void AppendRowsDropped(std::string& out, TableId table, const KeyRange& range);
void AppendTableDefined(std::string& out, const TableDefinition& table);
void AppendTableDropped(std::string& out, TableId table);

// Applies a commit to `view` and its newest memtable. False if the payload is malformed.
bool ReplayCommit(Moment commit, std::string_view payload, View& view);

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_COMMIT_RECORD_H_
