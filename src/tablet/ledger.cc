#include "tablet/ledger.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/directory.h"
#include "base/ids.h"
#include "base/out_of_memory.h"
#include "base/status.h"
#include "base/threads.h"
#include "tablet/manifest.h"
#include "tablet/view.h"
#include "wal/timeline.h"

namespace widetable::internal {

Ledger::Ledger(Directory directory, const Manifest& stored, View view, const Timeline& timeline)
    : directory_(std::move(directory)),
      database_(stored.database),
      timeline_(timeline),
      next_file_(Number(stored.next_file)),
      manifest_bytes_(stored.stored_bytes),
      floor_saved_(stored.time_floor),
      clock_saved_(stored.clock),
      files_on_record_(stored.view.Files()) {
  Publish(std::make_shared<View>(std::move(view)));
}

void Ledger::Edit(absl::FunctionRef<void(View&)> change) {
  const std::lock_guard lock(edit_mutex_);
  const auto view = std::make_shared<View>(*view_);
  change(*view);
  Publish(view);
  ++edits_;
}

absl::Status Ledger::Save() { return Save(/*for_time_floor=*/false); }

absl::Status Ledger::SaveWithTimeFloor() { return Save(/*for_time_floor=*/true); }

void Ledger::Close() {
  const std::scoped_lock lock(save_mutex_, edit_mutex_);
  Publish(nullptr);
  files_on_record_.clear();
}

void Ledger::Publish(const std::shared_ptr<View>& view) {
  if (view != nullptr) {
    view->tablets = view->max_runs = 0;
    for (const auto& table : view->tables) {
      view->tablets += table->tablets.size();
      for (const auto& tablet : table->tablets) {
        view->max_runs = std::max(view->max_runs, tablet->runs.size());
      }
    }
  }
  struct alignas(kCacheLineBytes) Owner {
    std::shared_ptr<const View> view;
  };
  // All that can fail comes first, so that the shards never disagree for good.
  std::array<std::shared_ptr<const View>, kThreadShards> copies;
  for (size_t i = 0; view != nullptr && i < kThreadShards; ++i) {
    copies[i] = {std::make_shared<Owner>(Owner{view}), view.get()};
  }
  current_.store(view.get());
  for (size_t i = 0; i < kThreadShards; ++i) {
    const std::lock_guard lock(shards_[i].lock);
    shards_[i].view.swap(copies[i]);
  }
  view_ = view;
}

bool Ledger::clock_unsaved() {
  const std::optional<ClockRecord> clock = timeline_.clock_record();
  const std::unique_lock saving(save_mutex_, std::try_to_lock);
  if (!clock || !saving) return false;
  if (!clock_saved_) return clock->doubted.has_value();
  const Duration progress = clock->trusted - clock_saved_->trusted;
  return clock->doubted != clock_saved_->doubted && (clock->doubted || progress > kLeap);
}

absl::Status Ledger::Save(bool for_time_floor) {
  const std::lock_guard saving(save_mutex_);
  absl::Status status = CatchOutOfMemory([&] { return WriteManifest(for_time_floor); });
  if (!status.ok()) last_save_failed_ = true;
  return status;
}

absl::Status Ledger::WriteManifest(bool for_time_floor) {
  std::unique_lock editing(edit_mutex_);
  if (view_ == nullptr) return DatabaseClosed();
  const uint64_t edits = edits_;
  Manifest manifest{database_, FileId{next_file_.load()}, timeline_.floor(), *view_,
                    timeline_.clock_record()};
  editing.unlock();
  manifest.view.memtables.clear();
  const bool time_moved =
      manifest.time_floor > floor_saved_ ||
      (manifest.clock &&
       manifest.clock->doubted != (clock_saved_ ? clock_saved_->doubted : std::nullopt));
  const bool due = edits != edits_saved_ || last_save_failed_ || (for_time_floor && time_moved);
  if (!due || manifest.view.recovering) return absl::OkStatus();

  FileMap files = manifest.view.Files();
  const std::string bytes = EncodeManifest(manifest);
  manifest_bytes_ = bytes.size();
  absl::Status status = DraftManifest(directory_, bytes);
  if (status.ok()) {
    files_on_record_.insert(files.begin(), files.end());
    status = InstallDraftManifest(directory_);
  }
  last_save_failed_ = !status.ok();
  if (!status.ok()) {
    directory_.file_system->Remove(directory_.PathOf(kDraftManifestName)).IgnoreError();
    return status;
  }
  files_on_record_ = std::move(files);
  edits_saved_ = edits;
  floor_saved_ = manifest.time_floor;
  clock_saved_ = manifest.clock;
  return absl::OkStatus();
}

}  // namespace widetable::internal
