#ifndef WIDETABLE_STORAGE_READ_READ_MANY_H_
#define WIDETABLE_STORAGE_READ_READ_MANY_H_

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/read/read_meter.h"
#include "storage/read/table_reading.h"
#include "storage/version/version_set.h"
#include "widetable/filter.h"
#include "widetable/row.h"

namespace widetable::internal {

// Table::ReadMany.
absl::StatusOr<std::vector<Row>> ReadMany(const VersionSet& versions, ReadMeter& meter,
                                          const TableReading& reading,
                                          std::span<const std::string_view> keys,
                                          const Filter& filter);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_READ_MANY_H_
