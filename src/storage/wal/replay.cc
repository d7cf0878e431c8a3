#include "storage/wal/replay.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "storage/file/directory.h"
#include "storage/file/file_system.h"
#include "storage/wal/log_format.h"

namespace widetable::internal {
namespace {

class Replayer {
 public:
  Replayer(const Directory& directory, DatabaseId database, std::span<const FileId> logs,
           Sequence last, CommitVisitor visit)
      : directory_(directory), database_(database), logs_(logs), last_(last), visit_(visit) {}

  // Visits the commits from where the previous pass stopped, up to the first bad record. Then looks
  // for witnesses: later records whose headers say that an unvisited commit was synced.
  absl::Status Pass() {
    tail_ = {};
    for (size_t index = log_; index < logs_.size(); ++index) {
      const FileIdentity log{database_, logs_[index]};
      const std::string path = PathOf(index);
      const absl::StatusOr<std::string> contents = ReadWholeFile(*directory_.file_system, path);
      if (absl::IsNotFound(contents.status())) return Damaged(path, "it is missing");
      WT_RETURN_IF_ERROR(contents.status());
      WT_ASSIGN_OR_RETURN(const bool has_header, HasLogHeader(path, log, *contents));
      uint64_t offset = index == log_ ? offset_ : kLogHeaderBytes;
      if (has_header) WT_RETURN_IF_ERROR(VisitRecords(index, *contents, offset));
      if (FindWitnesses(log, *contents, offset) && !suspect_) suspect_ = index;
      NoteTail(path, *contents, has_header ? offset : 0);
    }
    return absl::OkStatus();
  }

  Sequence last() const { return last_; }
  Sequence witnessed() const { return witnessed_; }
  const LogTail& tail() const { return tail_; }

  absl::Status Loss() const {
    const size_t suspect = std::max(log_, suspect_.value_or(logs_.size() - 1));
    std::string others;
    for (size_t index = log_; index < suspect; ++index) {
      others += ", or from the end of " + QuotePath(PathOf(index));
    }
    return Damaged(PathOf(suspect),
                   Sprintf("commit %d was synced, but is unreadable or missing from it%s",
                           Number(After(last_)), others));
  }

 private:
  std::string PathOf(size_t index) const {
    return directory_.PathOf(FileName{FileKind::kLog, logs_[index]});
  }

  // Trailing zeros are space that the writer reserved, so they do not count as part of the tail.
  void NoteTail(const std::string& path, std::string_view contents, uint64_t offset) {
    const size_t end = contents.find_last_not_of('\0') + 1;
    if (end <= offset) return;
    if (tail_.bytes == 0) tail_.path = path;
    tail_.bytes += end - offset;
  }

  absl::Status VisitRecords(size_t index, std::string_view contents, uint64_t& offset) {
    const FileIdentity log{database_, logs_[index]};
    const std::string path = PathOf(index);
    while (const std::optional<RecordHeader> header = RecordHeader::Load(log, contents, offset)) {
      const std::string_view payload =
          contents.substr(offset + kRecordHeaderBytes, header->payload_size);
      if (header->commit.sequence != After(last_) || payload.size() != header->payload_size ||
          Hash(payload) != header->payload_hash) {
        break;
      }
      WT_RETURN_IF_ERROR(visit_(path, header->commit, payload));
      last_ = header->commit.sequence;
      offset += kRecordHeaderBytes + payload.size();
      log_ = index;
      offset_ = offset;
      suspect_.reset();
    }
    return absl::OkStatus();
  }

  // Looks for records at every offset, since the length that leads to the next may be what was
  // damaged. Returns whether one of them vouches for a commit that has not been visited.
  bool FindWitnesses(FileIdentity log, std::string_view contents, uint64_t offset) {
    bool found = false;
    while (offset < contents.size()) {
      const std::optional<RecordHeader> header = RecordHeader::Load(log, contents, offset);
      // The header's checksum has only 32 bits, so random bytes may pass it. Require a plausible
      // sequence number too.
      if (!header || Number(header->commit.sequence) - Number(last_) > UINT32_MAX) {
        ++offset;
        continue;
      }
      witnessed_ = std::max(witnessed_, header->durable);
      found |= header->durable > last_;
      offset += kRecordHeaderBytes + header->payload_size;
    }
    return found;
  }

  const Directory& directory_;
  const DatabaseId database_;
  const std::span<const FileId> logs_;
  Sequence last_;
  const CommitVisitor visit_;
  // Where the last commit that was visited ends.
  size_t log_ = 0;
  uint64_t offset_ = kLogHeaderBytes;
  Sequence witnessed_{};
  LogTail tail_;
  std::optional<size_t> suspect_;  // The first log with a witness.
};

}  // namespace

absl::StatusOr<LogTail> ReplayLogs(const Directory& directory, DatabaseId database,
                                   std::span<const FileId> logs, Sequence last, Sequence durable,
                                   CommitVisitor visit) {
  if (logs.empty()) {
    if (last >= durable) return LogTail();
    return Damaged(directory.PathOf(kManifestName),
                   Sprintf("it is older than commit %d, which was synced", Number(durable)));
  }
  Replayer replayer(directory, database, logs, last, visit);
  WT_RETURN_IF_ERROR(replayer.Pass());
  durable = std::max(durable, replayer.witnessed());
  // A live writer may have appended the missing commit after that part of the log was read. It
  // would have done so before writing the witness, so one more pass is enough to tell.
  if (replayer.last() < durable) WT_RETURN_IF_ERROR(replayer.Pass());
  if (replayer.last() < durable) return replayer.Loss();
  return replayer.tail();
}

}  // namespace widetable::internal
