#include "maintenance/offline_writer.h"

#include <string>
#include <utility>

#include "base/executor.h"
#include "base/status.h"
#include "compaction/flush.h"
#include "engine/commit_record.h"
#include "engine/write_batch.h"

namespace widetable::internal {

OfflineWriter::OfflineWriter(const StoredDatabase& stored, View view, Timestamp time)
    : memtables_(stored.memtables),
      core_({.clock = [time] { return time; }}, nullptr, NewThreadExecutor(), stored.store,
            stored.reaper, stored.manifest, std::move(view), {stored.last.sequence, time}) {
  const ReadTimes times = core_.timeline.Peek();
  core_.ledger.Edit([&](View& changed) {
    changed.recovering = true;
    changed.StartBranch(After(stored.last.sequence), times);
  });
}

absl::Status OfflineWriter::Commit(absl::FunctionRef<absl::Status(BatchBuilder&)> prepare) {
  if (view()->memtables.front()->full()) WT_RETURN_IF_ERROR(Flush());
  const Stamp stamp = core_.timeline.Begin();
  builder_.Start(view(), stamp);
  absl::Status status = prepare(builder_);
  const std::shared_ptr<const View> current = builder_.TakeView();
  if (!status.ok() || builder_.batch().empty()) {
    core_.timeline.Abandon();
    return status;
  }
  const std::string& record = builder_.batch().Finish(stamp.commit);
  ApplyCommit({stamp.commit, stamp.trusted, WriteBatch::PayloadOf(record)},
              *current->memtables.front(),
              [&](absl::FunctionRef<void(View&)> edit) { core_.ledger.Edit(edit); });
  core_.timeline.Publish(stamp.commit.sequence);
  return status;
}

absl::Status OfflineWriter::Flush() {
  if (!view()->memtables.front()->empty()) {
    const std::shared_ptr<Memtable> memtable = memtables_.Make(After(core_.timeline.last()));
    core_.ledger.Edit(
        [&](View& changed) { changed.memtables.insert(changed.memtables.begin(), memtable); });
  }
  while (view()->memtables.size() > 1) WT_RETURN_IF_ERROR(FlushOldestMemtable(core_));
  return absl::OkStatus();
}

absl::StatusOr<Manifest> OfflineWriter::Finish() {
  WT_RETURN_IF_ERROR(Flush());
  Manifest manifest{core_.store->database(), core_.ledger.NewFileId(), core_.timeline.floor(),
                    *view()};
  manifest.view.memtables.clear();
  manifest.view.logs.clear();
  manifest.view.recovering = false;
  return manifest;
}

}  // namespace widetable::internal
