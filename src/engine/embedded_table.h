#ifndef WIDETABLE_ENGINE_EMBEDDED_TABLE_H_
#define WIDETABLE_ENGINE_EMBEDDED_TABLE_H_

#include <memory>
#include <optional>

#include "compaction/core.h"
#include "engine/engine.h"
#include "tablet/table_definition.h"
#include "widetable/table.h"

namespace widetable::internal {

// A handle to a table of an open database. With `frozen`, it reads that moment and cannot write.
Table MakeTable(std::shared_ptr<Engine> engine, const TableDefinition& table,
                std::optional<Reading> frozen = std::nullopt);

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_EMBEDDED_TABLE_H_
