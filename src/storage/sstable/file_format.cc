#include "storage/sstable/file_format.h"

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
#include "common/model/entry.h"
#include "common/model/time.h"
#include "storage/file/format.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

enum class MetadataTag : uint8_t { kSection = 1, kLabel = 2, kPrevious = 3, kLinked = 5 };

}  // namespace

void Frame::AppendHead(std::string& out) const {
  AppendVarint(out, uint64_t{count} << 2 | static_cast<uint64_t>(codec));
  if (codec != Codec::kNone) AppendVarint(out, size);
}

uint64_t Frame::AppendTo(std::string& out, FileIdentity file, uint64_t offset) const {
  const size_t start = out.size();
  AppendHead(out);
  out.append(payload);
  const uint64_t checksum = file.Checksum(offset, std::string_view(out).substr(start));
  AppendFixed(out, checksum);
  return checksum;
}

std::optional<Frame> Frame::Parse(std::string_view bytes, FileIdentity file, uint64_t offset) {
  if (bytes.size() < kChecksumBytes) return std::nullopt;
  const std::string_view checked = bytes.substr(0, bytes.size() - kChecksumBytes);
  if (LoadFixed<uint64_t>(checked.data() + checked.size()) != file.Checksum(offset, checked)) {
    return std::nullopt;
  }
  ByteReader in(checked);
  const uint64_t head = in.Varint(UINT32_MAX);
  Frame frame{.codec = static_cast<Codec>(head & 3), .count = static_cast<uint32_t>(head >> 2)};
  frame.size = static_cast<uint32_t>(
      frame.codec == Codec::kNone
          ? in.rest().size()
          : in.Varint(frame.count > 0 ? kMaxCompressedPageBytes : kMaxValueBytes));
  frame.payload = in.rest();
  // A zstd block of at least four bytes makes at most 128 KiB.
  constexpr uint64_t kMaxExpansion = 32 << 10;
  if (!in.ok() || (frame.codec == Codec::kPackedFloats && frame.count > 0) ||
      frame.count > frame.size / 2 || frame.size > frame.payload.size() * kMaxExpansion) {
    return std::nullopt;
  }
  return frame;
}

void IndexValue::AppendTo(std::string& out) const {
  extent.AppendTo(out);
  AppendVarint(out, extent.offset - bytes_before);
  out.append(last_entry);
}

std::string IndexValue::EncodeEntry(const EntryKey& key) {
  std::string out;
  AppendSized(out, key.family);
  AppendSized(out, key.qualifier);
  AppendFixed(out, key.kind);
  AppendTime(out, key.time);
  return out;
}

bool IndexValue::EndsBefore(const EntryKey& target) const {
  if (last_entry.empty()) return false;
  ByteReader in(last_entry);
  return Compare({in.Sized(), in.Sized(), in.Fixed<EntryKind>(), ReadTime(in)}, target) < 0;
}

std::string FileMetadata::Encode() const {
  std::string out;
  for (const SectionInfo& section : sections) {
    std::string body;
    section.root.AppendTo(body);
    section.dictionary.AppendTo(body);
    AppendVarint(body, section.bytes);
    for (const std::string& family : section.families) AppendSized(body, family);
    AppendField(out, MetadataTag::kSection, body);
  }
  AppendField(out, MetadataTag::kLabel, label);
  if (!linked.empty()) {
    std::string body;
    for (const FileId id : linked) AppendVarint(body, Number(id));
    AppendField(out, MetadataTag::kLinked, body);
  }
  if (previous) {
    std::string body;
    previous->AppendTo(body);
    AppendField(out, MetadataTag::kPrevious, body);
  }
  return out;
}

absl::StatusOr<FileMetadata> FileMetadata::Parse(std::string_view path, std::string_view bytes) {
  FileMetadata metadata;
  WT_RETURN_IF_ERROR(ReadFields(path, bytes, [&](uint64_t tag, ByteReader& body) {
    if (tag == Number(MetadataTag::kLabel)) {
      metadata.label = body.Bytes(body.rest().size());
      return true;
    }
    if (tag == Number(MetadataTag::kPrevious)) {
      metadata.previous = Extent::Read(body);
      return true;
    }
    if (tag == Number(MetadataTag::kLinked)) {
      while (!body.empty()) metadata.linked.push_back(FileId{body.Varint()});
      return true;
    }
    if (tag != Number(MetadataTag::kSection)) return false;
    SectionInfo& section = metadata.sections.emplace_back();
    section.root = Extent::Read(body);
    section.dictionary = Extent::Read(body);
    section.bytes = body.Varint();
    while (!body.empty()) section.families.emplace_back(body.Sized());
    return true;
  }));
  return metadata;
}

std::string Footer::Encode() const {
  std::string out;
  AppendFixed(out, metadata.offset);
  AppendFixed(out, metadata.size);
  AppendFixed(out, identity.database);
  AppendFixed(out, identity.file);
  AppendFixed(out, fingerprint);
  AppendFixed(out, kFormatVersion);
  AppendFixed(out, Hash(out));
  return out;
}

absl::StatusOr<Footer> Footer::Parse(std::string_view path, std::string_view bytes) {
  ByteReader in(bytes);
  const Footer footer{{in.Fixed<uint64_t>(), in.Fixed<uint64_t>()},
                      {in.Fixed<DatabaseId>(), in.Fixed<FileId>()},
                      in.Fixed<uint64_t>()};
  const auto version = in.Fixed<uint32_t>();
  const auto checksum = in.Fixed<uint64_t>();
  if (!in.done() || checksum != Hash(bytes.substr(0, kBytes - sizeof(checksum)))) {
    return Damaged(path, "its footer fails its checksum");
  }
  WT_RETURN_IF_ERROR(CheckFormatVersion(path, version));
  return footer;
}

}  // namespace widetable::internal
