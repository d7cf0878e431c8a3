// The framing of a log: a header, then a record for each commit. docs/file-formats.md gives the
// bytes.

#ifndef WIDETABLE_STORAGE_WAL_LOG_FORMAT_H_
#define WIDETABLE_STORAGE_WAL_LOG_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/model/moment.h"

namespace widetable::internal {

inline constexpr size_t kLogHeaderBytes = 32;
inline constexpr size_t kRecordHeaderBytes = 36;

std::string LogHeader(FileIdentity log);

// Whether `contents` begin with the header of `log`. An error if they are some other file's, and
// not merely torn.
absl::StatusOr<bool> HasLogHeader(std::string_view path, FileIdentity log,
                                  std::string_view contents);

struct RecordHeader {
  Moment commit = {};
  // The commits through this sequence had been synced before this record was created. So if one of
  // them is unreadable, the log is damaged, and was not merely torn by a crash.
  Sequence durable{};
  uint32_t payload_size = 0;
  uint64_t payload_hash = 0;

  // For a record at `offset` of `log`.
  void Store(FileIdentity log, uint64_t offset, char* out) const;
  // Nothing unless `contents` have a header at `offset`.
  static std::optional<RecordHeader> Load(FileIdentity log, std::string_view contents,
                                          uint64_t offset);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_WAL_LOG_FORMAT_H_
