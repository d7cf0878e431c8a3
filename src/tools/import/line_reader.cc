#include "tools/import/line_reader.h"

#include <utility>

#include "common/base/sprintf.h"

namespace widetable::internal {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{64} << 10;
// Room for the longest line of an export, where JSON may spend six bytes on one.
constexpr std::size_t kMaxLineBytes = std::size_t{1} << 30;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr std::string_view kUtf16 =
    "is UTF-16; save it as UTF-8, or pipe it through `iconv -f UTF-16 -t UTF-8` and import -";
constexpr std::string_view kWorkbook = "is a workbook or an archive; save its table as CSV";
constexpr std::pair<std::string_view, std::string_view> kOtherFiles[] = {
    {"\xff\xfe", kUtf16},
    {"\xfe\xff", kUtf16},
    {"\x1f\x8b", "is compressed; pipe it through `zcat` and import -"},
    {"\x28\xb5\x2f\xfd", "is compressed; pipe it through `zstdcat` and import -"},
    {"PK\x03\x04", kWorkbook},
    {"\xd0\xcf\x11\xe0", kWorkbook},
};

}  // namespace

absl::Status LineReader::Start() {
  if (absl::Status status = Fill(); !status.ok()) return status;
  for (const auto& [magic, problem] : kOtherFiles) {
    if (buffer_.starts_with(magic)) {
      return absl::InvalidArgumentError(Sprintf("the file %s", problem));
    }
  }
  if (buffer_.starts_with(kByteOrderMark)) next_.offset = kByteOrderMark.size();
  return absl::OkStatus();
}

absl::StatusOr<bool> LineReader::Next() {
  std::string_view unread = Unread();
  std::size_t size = 0;
  while (true) {
    while (size < unread.size() && unread[size] != '\n' && unread[size] != '\r') ++size;
    // It takes the byte after a CR to tell it from a CRLF.
    if (ended_ || size + 1 < unread.size()) break;
    if (size > kMaxLineBytes) {
      return absl::OutOfRangeError(
          Sprintf("line %d is longer than %d MiB", next_.lines_before + 1, kMaxLineBytes >> 20));
    }
    if (absl::Status status = Fill(); !status.ok()) return status;
    unread = Unread();
  }
  if (unread.empty()) return false;

  text_ = unread.substr(0, size);
  end_size_ = unread.substr(size).starts_with("\r\n") ? 2 : unread.substr(size, 1).size();
  next_.offset += size + end_size_;
  ++next_.lines_before;
  return true;
}

absl::Status LineReader::Fill() {
  buffer_.erase(0, keep_from_ - buffer_offset_);
  buffer_offset_ = keep_from_;
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + kBlockBytes);
  input_.read(buffer_.data() + kept, kBlockBytes);
  buffer_.resize(kept + input_.gcount());
  ended_ = input_.eof();
  if (input_.bad() || (input_.fail() && !ended_)) {
    return absl::UnavailableError(
        Sprintf("the file could not be read after line %d", next_.lines_before));
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
