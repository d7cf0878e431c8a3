#include "storage/wal/sync_mark.h"

#include <array>
#include <string>
#include <string_view>

#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "storage/file/format.h"

namespace widetable::internal {
namespace {

std::array<char, SyncMark::kBytes> Encode(const SyncMark& mark) {
  std::array<char, SyncMark::kBytes> bytes = {};
  char* next = StoreBytes(bytes.data(), kSyncMarkMagic);
  next = StoreFixed(StoreFixed(next, mark.database), mark.synced);
  StoreFixed(next, Hash({bytes.data(), next}));
  return bytes;
}

}  // namespace

absl::StatusOr<SyncMark> SyncMark::Read(const Directory& directory) {
  const auto file = directory.file_system->Open(directory.PathOf(kLockName));
  if (absl::IsNotFound(file.status()) || absl::IsFailedPrecondition(file.status()))
    return SyncMark();
  WT_RETURN_IF_ERROR(file.status());
  std::array<char, kBytes> bytes = {};
  WT_RETURN_IF_ERROR((*file)->ReadAt(0, bytes).status());
  ByteReader in({bytes.data(), bytes.size()});
  in.Bytes(kSyncMarkMagic.size());
  const SyncMark mark{in.Fixed<DatabaseId>(), in.Fixed<Sequence>()};
  return Encode(mark) == bytes ? mark : SyncMark();
}

void SyncMark::Write(ControlFile& lock_file) const noexcept {
  const std::array<char, kBytes> bytes = Encode(*this);
  IgnoreOutOfMemory([&] { lock_file.Overwrite({bytes.data(), bytes.size()}).IgnoreError(); });
}

}  // namespace widetable::internal
