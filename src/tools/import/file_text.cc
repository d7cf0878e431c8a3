#include "tools/import/file_text.h"

#include <cstddef>
#include <utility>

#include "common/base/status.h"
#include "tools/import/decompression.h"
#include "tools/import/transcoding.h"

namespace widetable::internal {
namespace {

// The mark of UTF-32LE begins with that of UTF-16LE, so it comes first.
constexpr std::pair<std::string_view, std::string_view> kWideMarks[] = {
    {{"\xff\xfe\0\0", 4}, "UTF-32LE"},
    {{"\0\0\xfe\xff", 4}, "UTF-32BE"},
    {"\xff\xfe", "UTF-16LE"},
    {"\xfe\xff", "UTF-16BE"},
};

struct OtherFile {
  std::size_t offset;
  std::string_view magic;
  std::string_view problem;
};

constexpr std::string_view kWorkbook = "is a workbook or an archive; save its table as CSV";
constexpr std::string_view kTar = "is a tar archive; pipe it through `tar -xO` and import -";
constexpr OtherFile kOtherFiles[] = {
    {0, "PK\x03\x04", kWorkbook},
    {0, "\xd0\xcf\x11\xe0", kWorkbook},
    {0, "\3757zXZ", "is compressed with xz; pipe it through `xzcat` and import -"},
    {4, "1AY&SY", "is compressed with bzip2; pipe it through `bzcat` and import -"},
    {257, {"ustar\0", 6}, kTar},
    {257, {"ustar  \0", 8}, kTar},
};

absl::Status RefuseOtherFiles(std::string_view start) {
  // A header could begin with these letters too, but it would have no NUL.
  if (start.starts_with("PAR1") &&
      (start.find('\0') != std::string_view::npos || start.ends_with("PAR1"))) {
    return InvalidArgument(
        "the file is Parquet; turn it into CSV, as with `duckdb -c \"COPY (FROM 'FILE.parquet') TO "
        "'FILE.csv'\"`, and import that");
  }
  for (const OtherFile& other : kOtherFiles) {
    if (start.size() > other.offset && start.substr(other.offset).starts_with(other.magic)) {
      return InvalidArgument("the file %s", other.problem);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status FileText::Open(std::optional<std::string> encoding) {
  WT_ASSIGN_OR_RETURN(std::string_view start, stream_.Peek());
  decompressed_ = OpenDecompressor(stream_, start);
  if (decompressed_) {
    text_ = decompressed_.get();
    WT_ASSIGN_OR_RETURN(start, text_->Peek());
  }
  WT_RETURN_IF_ERROR(RefuseOtherFiles(start));

  if (start.starts_with(kByteOrderMark)) return absl::OkStatus();
  for (const auto& [mark, name] : kWideMarks) {
    if (!start.starts_with(mark)) continue;
    encoding = name;
    break;
  }
  if (!encoding) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(transcoded_, Transcode(*text_, *encoding));
  text_ = transcoded_.get();
  return absl::OkStatus();
}

absl::Status FileText::CheckRest() {
  while (decompressed_) {
    WT_ASSIGN_OR_RETURN(const std::string_view block, decompressed_->Peek());
    if (block.empty()) break;
    decompressed_->Consume(block.size());
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
