#include "storage/wal/log_format.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/time.h"
#include "storage/file/format.h"

namespace widetable::internal {
namespace {

constexpr size_t kCheckBytes = sizeof(uint32_t);
constexpr uint32_t kUnknownLag = UINT32_MAX;

}  // namespace

std::string LogHeader(FileIdentity log) {
  std::string header(kLogMagic);
  AppendFixed(header, kFormatVersion);
  AppendFixed(header, log.database);
  AppendFixed(header, log.file);
  AppendFixed(header, static_cast<uint32_t>(Hash(header)));
  return header;
}

absl::StatusOr<bool> HasLogHeader(std::string_view path, FileIdentity log,
                                  std::string_view contents) {
  const std::string_view header = contents.substr(0, kLogHeaderBytes);
  ByteReader in(header);
  const std::string_view magic = in.Bytes(kLogMagic.size());
  const auto version = in.Fixed<uint32_t>();
  const FileIdentity found{in.Fixed<DatabaseId>(), in.Fixed<FileId>()};
  const auto check = in.Fixed<uint32_t>();
  if (in.ok() && magic == kLogMagic &&
      check == static_cast<uint32_t>(Hash(header.substr(0, kLogHeaderBytes - kCheckBytes)))) {
    WT_RETURN_IF_ERROR(CheckFormatVersion(path, version));
    if (found != log) return Damaged(path, "it is another log than its name says");
    return true;
  }
  if (magic == kManifestMagic || magic == kRowsMagic || magic == kSyncMarkMagic) {
    return Damaged(path, "it is not a log");
  }
  return false;
}

void RecordHeader::Store(FileIdentity log, uint64_t offset, char* out) const {
  const uint64_t lag = Number(commit.sequence) - Number(durable);
  char* next = out + kCheckBytes;
  next = StoreFixed(next, payload_size);
  next = StoreFixed(next, payload_hash);
  next = StoreFixed(next, commit.sequence);
  next = StoreFixed(next, Micros(commit.time));
  next = StoreFixed(next, static_cast<uint32_t>(std::min<uint64_t>(lag, kUnknownLag)));
  StoreFixed(out, static_cast<uint32_t>(log.Checksum(offset, {out + kCheckBytes, next})));
}

std::optional<RecordHeader> RecordHeader::Load(FileIdentity log, std::string_view contents,
                                               uint64_t offset) {
  if (offset + kRecordHeaderBytes > contents.size()) return std::nullopt;
  ByteReader in(contents.substr(offset, kRecordHeaderBytes));
  const auto check = in.Fixed<uint32_t>();
  const std::string_view checked = in.rest();
  RecordHeader header;
  header.payload_size = in.Fixed<uint32_t>();
  header.payload_hash = in.Fixed<uint64_t>();
  header.commit = {in.Fixed<Sequence>(), FromMicros(in.Fixed<int64_t>())};
  const auto lag = in.Fixed<uint32_t>();
  const uint64_t sequence = Number(header.commit.sequence);
  if (lag == 0 || lag > sequence || header.commit.time < kFirstTime ||
      check != static_cast<uint32_t>(log.Checksum(offset, checked))) {
    return std::nullopt;
  }
  if (lag != kUnknownLag) header.durable = Sequence{sequence - lag};
  return header;
}

}  // namespace widetable::internal
