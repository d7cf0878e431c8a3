#include "storage/compaction/output_files.h"

#include <utility>

#include "common/base/status.h"

namespace widetable::internal {

absl::StatusOr<std::unique_ptr<FileWriter>> OutputFiles::Start(const TableRules& rules,
                                                               const FileOptions& options) {
  constexpr uint64_t kPackBytes = 1 << 20;
  if (open_ != nullptr && mode_ == Mode::kPacked && open_->size() < kPackBytes) {
    return std::make_unique<FileWriter>(*open_, files_.NewId(), rules, options);
  }
  WT_RETURN_IF_ERROR(EndDataFile());
  const FileClaim claim = files_.NewFile(FileKind::kRows);
  auto data = std::make_shared<DataFile>(files_.store(), claim->id, DataFile::Seal(), claim);
  WT_ASSIGN_OR_RETURN(auto file, files_.directory().file_system->Create(data->path()));
  open_ = std::make_unique<FrameWriter>(std::move(file), std::move(data), compressor_,
                                        mode_ != Mode::kTemporary);
  return std::make_unique<FileWriter>(*open_, claim->id, rules, options);
}

absl::Status OutputFiles::Finish() {
  WT_RETURN_IF_ERROR(EndDataFile());
  return SyncAllBut(0);
}

absl::StatusOr<OutputFiles::Unsynced> OutputFiles::HandOver() {
  WT_RETURN_IF_ERROR(EndDataFile());
  WT_RETURN_IF_ERROR(SyncAllBut(1));
  return std::move(unsynced_);
}

absl::Status OutputFiles::EndDataFile() {
  constexpr size_t kMostUnsynced = 3;
  std::unique_ptr<FrameWriter> ended = std::move(open_);
  if (ended == nullptr || !ended->has_sorted_file()) return absl::OkStatus();
  WT_RETURN_IF_ERROR(ended->Finish());
  if (mode_ != Mode::kTemporary) unsynced_.push_back(std::move(ended));
  return SyncAllBut(kMostUnsynced);
}

absl::Status OutputFiles::SyncAllBut(size_t count) {
  for (; unsynced_.size() > count; unsynced_.pop_front())
    WT_RETURN_IF_ERROR(unsynced_.front()->Sync());
  return absl::OkStatus();
}

}  // namespace widetable::internal
