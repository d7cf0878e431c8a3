#include "storage/file/file_pins.h"

#include <cstdint>

#include "common/base/status.h"

namespace widetable::internal {

absl::StatusOr<FilePins> FilePins::PinAll(const Directory& directory) {
  WT_ASSIGN_OR_RETURN(auto readers, directory.file_system->OpenControl(
                                        directory.PathOf(kReadersName), ControlFile::Mode::kRead));
  WT_RETURN_IF_ERROR(readers->Lock({}));
  return FilePins(std::move(readers));
}

absl::Status FilePins::KeepOnly(std::span<const FileId> kept) {
  uint64_t start = 0;
  for (const FileId id : kept) {
    if (start < Number(id)) WT_RETURN_IF_ERROR(readers_->Unlock({start, Number(id)}));
    start = Number(id) + 1;
  }
  return start < LockRange().end ? readers_->Unlock({.start = start}) : absl::OkStatus();
}

}  // namespace widetable::internal
