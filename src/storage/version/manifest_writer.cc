#include "storage/version/manifest_writer.h"

#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "storage/file/format.h"

namespace widetable::internal {

ManifestWriter::ManifestWriter(const Manifest& stored, const CurrentView& view,
                               const FileAllocator& files, const CommitClock& clock)
    : view_(view),
      files_(files),
      clock_(clock),
      manifest_bytes_(stored.stored_bytes),
      floor_saved_(stored.time_floor),
      clock_saved_(stored.clock),
      files_on_record_(stored.view.Files()) {
  if (stored.format_version == kFormatVersion) edits_saved_ = view.Get()->edits;
}

absl::Status ManifestWriter::Save() { return Save(/*for_time=*/false); }

absl::Status ManifestWriter::SaveWithTime() { return Save(/*for_time=*/true); }

void ManifestWriter::Close() {
  const MutexLock lock(mutex_);
  files_on_record_.clear();
}

bool ManifestWriter::clock_unsaved() {
  const std::optional<ClockRecord> clock = clock_.clock_record();
  if (!clock || !mutex_.try_lock()) return false;
  const MutexLock lock(mutex_, std::adopt_lock);
  if (!clock_saved_) return clock->doubted.has_value();
  const Duration progress = clock->trusted - clock_saved_->trusted;
  return clock->doubted != clock_saved_->doubted && (clock->doubted || progress > kLeap);
}

absl::Status ManifestWriter::Save(bool for_time) {
  const MutexLock lock(mutex_);
  absl::Status status = CatchOutOfMemory(
      [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return WriteIfDue(for_time); });
  if (!status.ok()) last_save_failed_ = true;
  return status;
}

absl::Status ManifestWriter::SaveAhead(const View& next, absl::FunctionRef<void()> publish) {
  const MutexLock lock(mutex_);
  renamed_ = false;
  absl::Status status = CatchOutOfMemory([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    Manifest manifest = ManifestOf(next);
    ++manifest.view.edits;
    WT_RETURN_IF_ERROR(Write(std::move(manifest)));
    publish();
    return absl::OkStatus();
  });
  if (status.ok()) return status;
  last_save_failed_ = true;
  return renamed_ ? WithOutcomeUnknown(status) : status;
}

Manifest ManifestWriter::ManifestOf(const View& view) const {
  Manifest manifest{files_.store()->database(), files_.next_id(), clock_.floor(), view,
                    clock_.clock_record()};
  manifest.view.memtables.clear();
  return manifest;
}

absl::Status ManifestWriter::WriteIfDue(bool for_time) {
  std::shared_ptr<const View> view = view_.GetLatest();
  if (view == nullptr) return DatabaseClosed();
  Manifest manifest = ManifestOf(*view);
  view.reset();
  const bool time_moved =
      manifest.time_floor > floor_saved_ ||
      (manifest.clock &&
       manifest.clock->doubted != (clock_saved_ ? clock_saved_->doubted : std::nullopt));
  const bool due =
      manifest.view.edits != edits_saved_ || last_save_failed_ || (for_time && time_moved);
  return due && !manifest.view.recovering ? Write(std::move(manifest)) : absl::OkStatus();
}

absl::Status ManifestWriter::Write(Manifest manifest) {
  // A manifest that breaks the invariants could not be opened, so keep the valid one that is on
  // disk.
  WT_RETURN_IF_ERROR(manifest.view.CheckInvariants());
  // A standby applies again the commits that a power cut takes from it. They get the primary's
  // times only if the stored floor is not past them.
  if (manifest.view.pace() == Pace::kFollowing && sync_log_) WT_RETURN_IF_ERROR(sync_log_());

  const Directory& directory = files_.directory();
  FileMap files = manifest.view.Files();
  const std::string bytes = EncodeManifest(manifest);
  manifest_bytes_ = bytes.size();
  absl::Status status = DraftManifest(directory, bytes);
  if (status.ok()) {
    files_on_record_.insert(files.begin(), files.end());
    renamed_ = true;
    status = InstallDraftManifest(directory);
  }
  last_save_failed_ = !status.ok();
  if (!status.ok()) {
    directory.file_system->Remove(directory.PathOf(kDraftManifestName)).IgnoreError();
    return status;
  }
  files_on_record_ = std::move(files);
  edits_saved_ = manifest.view.edits;
  floor_saved_ = manifest.time_floor;
  clock_saved_ = std::move(manifest.clock);
  return absl::OkStatus();
}

}  // namespace widetable::internal
