#include "support/resealing.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "storage/file/directory.h"
#include "storage/file/format.h"
#include "storage/sstable/file_format.h"
#include "storage/wal/log_format.h"
#include "support/status_matchers.h"

namespace widetable::test {
namespace {

using internal::Footer;
using internal::Frame;
using internal::Hash;
using internal::kLogHeaderBytes;
using internal::kRecordHeaderBytes;
using internal::kRowsMagic;
using internal::LoadFixed;
using internal::StoreFixed;

// Makes the last bytes of `part` the hash of those before them.
template <class Checksum>
void SealWithHash(std::span<char> part) {
  if (part.size() < sizeof(Checksum)) return;
  const size_t size = part.size() - sizeof(Checksum);
  StoreFixed(part.data() + size, static_cast<Checksum>(Hash({part.data(), size})));
}

}  // namespace

std::string ResealManifest(std::string bytes) {
  SealWithHash<uint64_t>(bytes);
  return bytes;
}

std::string ResealLog(std::string bytes, internal::FileIdentity log) {
  if (bytes.size() < kLogHeaderBytes) return bytes;
  SealWithHash<uint32_t>(std::span(bytes).first(kLogHeaderBytes));
  const std::string_view view = bytes;
  for (size_t offset = kLogHeaderBytes; offset + kRecordHeaderBytes <= bytes.size();) {
    // A record begins with its header's check, its payload's size and its payload's hash.
    char* const record = bytes.data() + offset;
    constexpr size_t kSizeAt = sizeof(uint32_t);
    constexpr size_t kHashAt = 2 * sizeof(uint32_t);
    const auto size = LoadFixed<uint32_t>(record + kSizeAt);
    StoreFixed(record + kHashAt, Hash(view.substr(offset + kRecordHeaderBytes, size)));
    const std::string_view checked(record + kSizeAt, kRecordHeaderBytes - kSizeAt);
    StoreFixed(record, static_cast<uint32_t>(log.Checksum(offset, checked)));
    offset += kRecordHeaderBytes + size;
  }
  return bytes;
}

RowsResealer::RowsResealer(std::string_view sound)
    : size_(sound.size()),
      identity_(Must(Footer::Parse("", sound.substr(size_ - Footer::kBytes))).identity) {
  // Only its checksum tells where a frame ends.
  size_t start = kRowsMagic.size();
  for (size_t end = start; end <= size_ - Footer::kBytes; ++end) {
    if (Frame::Parse(sound.substr(start, end - start), identity_, start)) {
      frame_ends_.push_back(start = end);
    }
  }
  if (start != size_ - Footer::kBytes) throw std::runtime_error("The file is not all frames.");
}

std::string RowsResealer::operator()(std::string bytes) const {
  bytes.resize(size_);
  size_t start = kRowsMagic.size();
  for (const size_t end : frame_ends_) {
    const std::string_view checked(bytes.data() + start, end - start - Frame::kChecksumBytes);
    StoreFixed(bytes.data() + start + checked.size(), identity_.Checksum(start, checked));
    start = end;
  }
  SealWithHash<uint64_t>(std::span(bytes).last(Footer::kBytes));
  return bytes;
}

std::string Reseal(std::string_view name, std::string_view sound, std::string changed) {
  const std::optional<internal::FileName> numbered = internal::FileName::Parse(name);
  if (!numbered) return ResealManifest(std::move(changed));
  if (numbered->kind == internal::FileKind::kRows) return RowsResealer(sound)(std::move(changed));
  const auto database = LoadFixed<internal::DatabaseId>(sound.data() + internal::kLogMagic.size() +
                                                        sizeof(internal::kFormatVersion));
  return ResealLog(std::move(changed), {database, numbered->id});
}

}  // namespace widetable::test
