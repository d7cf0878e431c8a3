// The calls of Database that take in a table's indexes.

#include <algorithm>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "api/backend.h"
#include "base/status.h"
#include "index/storage.h"
#include "model/schema.h"
#include "widetable/database.h"
#include "widetable/statistics.h"

namespace widetable {

absl::Status Database::DropTable(std::string_view name) const {
  return internal::CatchOutOfMemoryInWrite(*backend_, [&]() -> absl::Status {
    if (internal::IsInternalTable(name)) return internal::NoSuchTable(name);
    const std::lock_guard lock(backend_->index_mutex());
    WT_ASSIGN_OR_RETURN(const std::vector<std::string> stores, internal::ListStores(*this, name));
    for (const std::string& store : stores) {
      WT_ASSIGN_OR_RETURN(const std::optional<std::string> owner,
                          internal::OwnerOfStore(*this, store));
      if (owner == name) WT_RETURN_IF_ERROR(backend_->DropTable(store));
    }
    return backend_->DropTable(name);
  });
}

absl::StatusOr<Statistics> Database::GetStatistics() const {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Statistics> {
    WT_ASSIGN_OR_RETURN(Statistics statistics, backend_->GetStatistics());
    std::vector<TableStatistics>& tables = statistics.tables;
    for (const TableStatistics& store : tables) {
      if (!internal::IsIndexStore(store.name)) continue;
      // An index that is damaged, or was dropped just now, must not cost an operator every figure.
      const std::string name =
          internal::OwnerOfStore(*this, store.name).value_or(std::nullopt).value_or("");
      const auto owner = std::ranges::lower_bound(tables, name, {}, &TableStatistics::name);
      if (owner != tables.end() && owner->name == name) owner->index_bytes += store.disk_bytes;
    }
    std::erase_if(
        tables, [](const TableStatistics& table) { return internal::IsInternalTable(table.name); });
    // The database's own tables come first.
    std::ranges::sort(tables, {}, [](const TableStatistics& table) {
      return std::pair(internal::IsOfOtherInstance(table.name), std::string_view(table.name));
    });
    return statistics;
  });
}

}  // namespace widetable
