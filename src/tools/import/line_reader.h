#ifndef WIDETABLE_TOOLS_IMPORT_LINE_READER_H_
#define WIDETABLE_TOOLS_IMPORT_LINE_READER_H_

#include <cstddef>
#include <cstdint>
#include <istream>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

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

  explicit LineReader(std::istream& input) : input_(input) {}

  // Passes over a byte-order mark. InvalidArgument if the stream is plainly not text.
  absl::Status Start();

  // Moves to the next line, and returns false at the end. No error leaves anything more to read.
  absl::StatusOr<bool> Next();

  // The current line, and the same with its line end. Both last until the next call of Next.
  std::string_view text() const { return text_; }
  std::string_view text_with_end() const { return {text_.data(), text_.size() + end_size_}; }

  // After the current line, whose number is therefore `lines_before`.
  Position position() const { return next_; }
  void Rewind(Position position) { next_ = position; }
  // Gives up going back to before position().
  void Release() { keep_from_ = next_.offset; }

 private:
  // Reads another block, unless the stream has ended.
  absl::Status Fill();
  std::string_view Unread() const {
    return std::string_view(buffer_).substr(next_.offset - buffer_offset_);
  }

  std::istream& input_;
  bool ended_ = false;
  std::string buffer_;
  // Offsets in the stream: buffer_offset_ <= keep_from_ <= next_.offset.
  std::uint64_t buffer_offset_ = 0;
  std::uint64_t keep_from_ = 0;
  Position next_;
  std::string_view text_;
  std::size_t end_size_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_LINE_READER_H_
