// A consistency token is a position for each origin, which every member must reach.
#ifndef WIDETABLE_STORAGE_REPLICATION_CONSISTENCY_H_
#define WIDETABLE_STORAGE_REPLICATION_CONSISTENCY_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "storage/replication/journal.h"

namespace widetable::internal {

// As the functions of Replica with these names.
absl::StatusOr<std::string> MakeConsistencyToken(const Journal& journal,
                                                 std::span<const std::string> answers);
absl::StatusOr<bool> IsConsistent(const Journal& journal, std::string_view token,
                                  std::span<const std::string> answers);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_CONSISTENCY_H_
