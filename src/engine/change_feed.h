// Reading a table's change stream.
#ifndef WIDETABLE_ENGINE_CHANGE_FEED_H_
#define WIDETABLE_ENGINE_CHANGE_FEED_H_

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "api/backend.h"
#include "compaction/core.h"
#include "engine/committer.h"
#include "engine/engine.h"
#include "widetable/changes.h"

namespace widetable::internal {

// A table's stream: as it is, or as it was in a snapshot.
struct StreamSource {
  std::shared_ptr<Engine> engine = nullptr;
  TableName table = {};
  std::optional<Reading> frozen = std::nullopt;
};

absl::StatusOr<ChangeToken> CurrentChangeToken(const StreamSource& source);

absl::StatusOr<std::unique_ptr<RecordStream>> ReadChanges(StreamSource source,
                                                          const ChangeOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_CHANGE_FEED_H_
