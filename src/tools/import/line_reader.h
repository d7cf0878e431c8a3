#ifndef WIDETABLE_TOOLS_IMPORT_LINE_READER_H_
#define WIDETABLE_TOOLS_IMPORT_LINE_READER_H_

#include <cstddef>
#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/file_limits.h"
#include "tools/import/file_text.h"

namespace widetable::internal {

// The lines of a stream, which end in LF, CRLF or CR. It can go back to any line since the last
// Release(), which is how a header is looked for in a pipe.
class LineReader {
 public:
  // The start of a line.
  struct Position {
    std::uint64_t offset = 0;
    std::uint64_t lines_before = 0;
  };

  explicit LineReader(std::istream& input) : file_(input) {}

  // As FileText::Open.
  absl::Status Start(const std::optional<std::string>& encoding) { return file_.Open(encoding); }

  // Moves to the next line, and returns false at the end. An error, which is OutOfRange for a line
  // of more than `max_bytes`, names the line and leaves the position as it was.
  absl::StatusOr<bool> Next(std::size_t max_bytes = kMaxLineBytes);

  // Takes a byte-order mark off the current line. Files that were joined have one at each start.
  void DropByteOrderMark() {
    if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
  }

  // The current line, and the same with its line end. Both last until the next call of Next.
  std::string_view text() const { return text_; }
  std::string_view text_with_end() const { return {text_.data(), text_.size() + end_size_}; }

  // After the current line, whose number is therefore `lines_before`.
  Position position() const { return next_; }
  void Rewind(Position position) { next_ = position; }
  // Gives up going back to before position().
  void Release() { keep_from_ = next_.offset; }

  // For a line that holds no data, so that a run of them does not fill the memory. It releases the
  // line after StartRecords. Until then it is OutOfRange if too much is held.
  absl::Status PassOver();
  // Says that nothing will go back to before the record that is being read.
  void StartRecords() { in_records_ = true; }

  // As FileText::CheckRest. No line may be read after it.
  absl::Status CheckRest() { return file_.CheckRest(); }

  // Of the stream, up to about position().
  std::uint64_t bytes_read() const { return file_.StreamOffset(next_.offset); }

 private:
  // Reads another block, unless the stream has ended.
  absl::Status Fill();
  std::string_view Unread() const {
    return std::string_view(buffer_).substr(next_.offset - buffer_offset_);
  }

  FileText file_;
  bool ended_ = false;
  bool in_records_ = false;
  std::string buffer_;
  // Offsets in the text: buffer_offset_ <= keep_from_ <= next_.offset.
  std::uint64_t buffer_offset_ = 0;
  std::uint64_t keep_from_ = 0;
  Position next_;
  std::string_view text_;
  std::size_t end_size_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_LINE_READER_H_
