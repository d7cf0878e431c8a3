// Reading a table's change stream.
#ifndef WIDETABLE_STORAGE_CHANGES_CHANGE_FEED_H_
#define WIDETABLE_STORAGE_CHANGES_CHANGE_FEED_H_

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "common/api/backend.h"
#include "common/base/ids.h"
#include "storage/changes/signal.h"
#include "storage/clock/commit_clock.h"
#include "storage/read/read_meter.h"
#include "storage/read/table_reading.h"
#include "storage/version/version_set.h"
#include "widetable/changes.h"

namespace widetable::internal {

// A table's stream: as it is, or as it was in a snapshot.
struct StreamSource {
  // It keeps the open database alive, which owns the next three.
  std::shared_ptr<const VersionSet> versions = nullptr;
  const CommitClock* clock = nullptr;
  ReadMeter* meter = nullptr;
  ChangeSignal* signal = nullptr;
  DatabaseId database{};
  // Set for a read-only database: it contains every commit that was made before this time.
  std::optional<Watermark> frozen_at = std::nullopt;
  TableName table = {};
  std::optional<Reading> frozen = std::nullopt;
};

absl::StatusOr<ChangeToken> CurrentChangeToken(const StreamSource& source);

absl::StatusOr<std::unique_ptr<RecordStream>> ReadChanges(StreamSource source,
                                                          const ChangeOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CHANGES_CHANGE_FEED_H_
