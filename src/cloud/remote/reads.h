// Table's reads, as calls of the service.
#ifndef WIDETABLE_CLOUD_REMOTE_READS_H_
#define WIDETABLE_CLOUD_REMOTE_READS_H_

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cloud/remote/table_ref.h"
#include "common/api/backend.h"
#include "widetable/table.h"

namespace widetable::remote {

absl::StatusOr<Row> ReadRow(const TableRef& table, std::string_view key, const Filter& filter);
absl::StatusOr<std::vector<Row>> ReadMany(const TableRef& table,
                                          std::span<const std::string_view> keys,
                                          const Filter& filter);
absl::StatusOr<std::unique_ptr<internal::RowStream>> ReadRows(const TableRef& table,
                                                              const RowSet& rows,
                                                              const ScanOptions& options);
absl::StatusOr<std::vector<KeySample>> SampleRowKeys(const TableRef& table,
                                                     const SampleOptions& options);

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_READS_H_
