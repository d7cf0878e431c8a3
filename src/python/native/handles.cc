#include "python/native/handles.h"

namespace widetable::python {

std::shared_ptr<const TableSchema> SchemaCache::Get(const Table& table) {
  using Clock = std::chrono::steady_clock;
  if (schema_ == nullptr || changes_seen_ != finished_changes ||
      (remote_ ? Clock::now() - fetched_ > std::chrono::seconds(1) : unfinished_changes > 0)) {
    const std::uint64_t changes = finished_changes;
    schema_ = std::make_shared<const TableSchema>(Call([&] { return table.GetSchema(); }));
    changes_seen_ = changes;
    fetched_ = Clock::now();
  }
  return schema_;
}

}  // namespace widetable::python
