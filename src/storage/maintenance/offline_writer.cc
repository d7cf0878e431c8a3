#include "storage/maintenance/offline_writer.h"

#include <functional>
#include <string>
#include <utility>

#include "common/base/status.h"
#include "storage/commit/commit_record.h"
#include "storage/commit/write_batch.h"
#include "storage/compaction/flush.h"

namespace widetable::internal {

OfflineWriter::OfflineWriter(const StoredDatabase& stored, View view, Timestamp time)
    : memtables_(stored.memtables),
      clock_({.clock = [time] { return time; }}, {stored.last.sequence, time}, std::nullopt),
      files_(stored.store, stored.reaper, stored.manifest.next_file),
      versions_(stored.manifest, std::move(view), files_, clock_) {
  versions_.BeginRecovery();
  versions_.StartBranch();
}

absl::Status OfflineWriter::Commit(absl::FunctionRef<absl::Status(BatchBuilder&)> prepare) {
  if (view()->memtables.front()->full()) WT_RETURN_IF_ERROR(Flush());
  const Stamp stamp = clock_.Begin();
  builder_.Start(view(), kLastSequence, stamp);
  // A repair gives no row a new value, though it may pass through an old one.
  builder_.indexes().set_unique_checks(UniqueChecks::kNever);
  builder_.SkipChecksOfTypes();
  absl::Status status = prepare(builder_);
  const std::shared_ptr<const View> current = builder_.basis().TakeView();
  if (!status.ok() || builder_.batch().empty()) {
    clock_.Abandon();
    return status;
  }
  const std::string& record = builder_.batch().Finish(stamp.commit);
  ApplyCommit({stamp.commit, stamp.trusted, WriteBatch::PayloadOf(record)},
              *current->memtables.front(), std::bind_front(&VersionSet::EditCatalog, &versions_));
  clock_.Publish(stamp.commit.sequence);
  return status;
}

absl::Status OfflineWriter::Flush() {
  if (!view()->memtables.front()->empty()) {
    versions_.AddMemtable(memtables_.Make(After(clock_.last())));
  }
  while (view()->memtables.size() > 1)
    WT_RETURN_IF_ERROR(FlushOldestMemtable(versions_, files_, monitor_, no_helpers_));
  return absl::OkStatus();
}

absl::StatusOr<Manifest> OfflineWriter::Finish() {
  WT_RETURN_IF_ERROR(Flush());
  Manifest manifest{files_.store()->database(), files_.next_id(), clock_.floor(), *view()};
  manifest.view.memtables.clear();
  manifest.view.logs.clear();
  manifest.view.recovering = false;
  WT_RETURN_IF_ERROR(manifest.view.CheckInvariants());
  return manifest;
}

}  // namespace widetable::internal
