#ifndef WIDETABLE_STORAGE_ENGINE_EMBEDDED_TABLE_H_
#define WIDETABLE_STORAGE_ENGINE_EMBEDDED_TABLE_H_

#include <memory>
#include <optional>

#include "storage/engine/engine.h"
#include "storage/version/table_definition.h"
#include "storage/version/version_set.h"
#include "widetable/table.h"

namespace widetable::internal {

// A handle to a table of an open database. With `frozen`, it reads that moment and cannot write.
Table MakeTable(std::shared_ptr<Engine> engine, const TableDefinition& table,
                std::optional<Reading> frozen = std::nullopt);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_ENGINE_EMBEDDED_TABLE_H_
