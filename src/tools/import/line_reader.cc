#include "tools/import/line_reader.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::internal {
namespace {

// The first LF or CR from `from` on, or else the size of `text`. It looks a stretch at a time, or a
// file whose lines end in CR would be searched to the end for an LF at every line.
std::size_t FindLineEnd(std::string_view text, std::size_t from) {
  constexpr std::size_t kStretchBytes = 512;
  for (; from < text.size(); from += kStretchBytes) {
    const std::string_view stretch = text.substr(from, kStretchBytes);
    const std::size_t lf = stretch.find('\n');
    const std::size_t end = std::min(lf, stretch.substr(0, lf).find('\r'));
    if (end != std::string_view::npos) return from + end;
  }
  return text.size();
}

}  // namespace

absl::StatusOr<bool> LineReader::Next(std::size_t max_bytes) {
  std::string_view unread = Unread();
  std::size_t size = 0;
  while (true) {
    size = FindLineEnd(unread, size);
    if (size > max_bytes) {
      return absl::OutOfRangeError(Sprintf("line %d is longer than the limit of %d MiB",
                                           next_.lines_before + 1, max_bytes >> 20));
    }
    // It takes the byte after a CR to tell it from a CRLF.
    if (ended_ || size + 1 < unread.size() || unread.substr(size) == "\n") break;
    WT_RETURN_IF_ERROR(Fill());
    unread = Unread();
  }
  if (unread.empty()) return false;

  text_ = unread.substr(0, size);
  end_size_ = unread.substr(size).starts_with("\r\n") ? 2 : unread.substr(size, 1).size();
  next_.offset += size + end_size_;
  ++next_.lines_before;
  return true;
}

absl::Status LineReader::PassOver() {
  if (in_records_) Release();
  if (next_.offset - keep_from_ <= kMaxLeadingBytes) return absl::OkStatus();
  return absl::OutOfRangeError(
      Sprintf("line %d is blank, past the limit of %d MiB for what comes before the first record",
              next_.lines_before, kMaxLeadingBytes >> 20));
}

absl::Status LineReader::Fill() {
  const absl::StatusOr<std::string_view> block = file_.source().Peek();
  if (!block.ok()) return Explain(absl::StrCat("line ", next_.lines_before + 1), block.status());
  buffer_.erase(0, keep_from_ - buffer_offset_);
  buffer_offset_ = keep_from_;
  buffer_ += *block;
  file_.source().Consume(block->size());
  ended_ = block->empty();
  return absl::OkStatus();
}

}  // namespace widetable::internal
