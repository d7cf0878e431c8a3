// The parts of a sorted file, as its writer and its readers both see them. docs/file-formats.md
// gives the bytes.

#ifndef WIDETABLE_STORAGE_SSTABLE_FILE_FORMAT_H_
#define WIDETABLE_STORAGE_SSTABLE_FILE_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/model/entry.h"

namespace widetable::internal {

// Where a frame is. Everything between the magic number and the footer is in frames.
struct Extent {
  static constexpr uint64_t kMaxBytes = INT32_MAX;

  uint64_t offset = 0;
  uint64_t size = 0;

  void AppendTo(std::string& out) const {
    AppendVarint(out, offset);
    AppendVarint(out, size);
  }
  static Extent Read(ByteReader& in) { return {in.Varint(INT64_MAX), in.Varint(kMaxBytes)}; }
};

// What a block holds in the place of a large value.
struct ValueReference {
  Extent extent = {};
  // The data file that has the value, unless that is the one with the block.
  std::optional<FileId> file = std::nullopt;

  std::string Encode() const {
    std::string out;
    extent.AppendTo(out);
    if (file) AppendVarint(out, Number(*file));
    return out;
  }
  // If `bytes` is malformed, the result has an empty extent, so reading its frame fails.
  static ValueReference Parse(std::string_view bytes) {
    ByteReader in(bytes);
    ValueReference reference{Extent::Read(in)};
    if (!in.empty()) reference.file = FileId{in.Varint()};
    return in.done() ? reference : ValueReference();
  }
};

enum class Codec : uint8_t { kNone, kZstd, kZstdWithDictionary, kPackedFloats };

struct Frame {
  static constexpr size_t kChecksumBytes = sizeof(uint64_t);
  // A larger page is not compressed, so that a damaged size cannot ask for much memory.
  static constexpr size_t kMaxCompressedPageBytes = 1 << 20;

  Codec codec = Codec::kNone;
  uint32_t count = 0;  // The records, if it is a page.
  uint32_t size = 0;   // Once decompressed.
  std::string_view payload = {};

  // What comes before the payload.
  void AppendHead(std::string& out) const;
  // Returns its checksum.
  uint64_t AppendTo(std::string& out, FileIdentity file, uint64_t offset) const;
  // Nothing if the checksum fails, or the sizes are impossible.
  static std::optional<Frame> Parse(std::string_view bytes, FileIdentity file, uint64_t offset);
};

// The value of an index record, which points to a block or to an index partition. For a partition,
// the fields after `extent` describe its last block. The record's key is the block's last row key.
struct IndexValue {
  Extent extent = {};
  // The bytes of the section that precede the block, with their large values in any file.
  uint64_t bytes_before = 0;
  // If the last row goes on in the next block, the last entry in this one. Empty otherwise.
  std::string_view last_entry = {};

  void AppendTo(std::string& out) const;
  // If `bytes` is malformed, the result has an empty extent, so reading its frame fails.
  static IndexValue Parse(std::string_view bytes) {
    ByteReader in(bytes);
    const Extent extent = Extent::Read(in);
    IndexValue value{extent, extent.offset - in.Varint(), in.rest()};
    return in.ok() ? value : IndexValue();
  }

  static std::string EncodeEntry(const EntryKey& key);
  // Whether the block's last row continues in the next block, and all of that row's entries in this
  // block come before `target`.
  bool EndsBefore(const EntryKey& target) const;
};

// In a block, a row's value has its base time and then a varint. These flags are the low bits of
// the varint, and the offset of the row's layout is in the bits above them.
enum RowFlags : uint8_t {
  kPlainRow = 1,
  kDeletesRow = 2,
  kRowContinues = 4,  // It is last in its block, and its next piece is first in the next.
  kRowContinued = 8,  // It is such a next piece.
};
inline constexpr int kRowFlagBits = 4;

// The rows of the families that share a Storage.
struct SectionInfo {
  std::vector<std::string> families = {};
  Extent root = {};
  Extent dictionary = {};  // Of size 0 if there is none.
  uint64_t bytes = 0;
};

struct FileMetadata {
  std::vector<SectionInfo> sections = {};
  // An encoded FileLabel, so that a salvage can identify the file without a manifest. It is empty
  // if the rows are only a step on the way to a table.
  std::string label = {};
  // The metadata of the sorted file before this one, if they share a data file.
  std::optional<Extent> previous = std::nullopt;
  // The other data files that hold its large values, for a salvage that has no manifest.
  std::vector<FileId> linked = {};

  std::string Encode() const;
  static absl::StatusOr<FileMetadata> Parse(std::string_view path, std::string_view bytes);
};

struct Footer {
  static constexpr size_t kBytes = 52;

  Extent metadata = {};  // Of the last sorted file in it.
  FileIdentity identity = {};
  uint64_t fingerprint = 0;  // Of the checksums of all the frames.

  std::string Encode() const;
  static absl::StatusOr<Footer> Parse(std::string_view path, std::string_view bytes);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FILE_FORMAT_H_
