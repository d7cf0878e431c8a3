#ifndef WIDETABLE_TOOLS_IMPORT_FILE_TEXT_H_
#define WIDETABLE_TOOLS_IMPORT_FILE_TEXT_H_

#include <cstdint>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "tools/import/byte_source.h"

namespace widetable::internal {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// The text of a file, decompressed and converted to UTF-8 as its first bytes declare.
class FileText {
 public:
  explicit FileText(std::istream& input) : stream_(input) {}

  // `encoding` is for a file without a byte-order mark. InvalidArgument if the file is of a known
  // kind that is not text. Before this call, the text is the stream's bytes.
  absl::Status Open(std::optional<std::string> encoding);

  ByteSource& source() { return *text_; }

  // Reads the rest of a compressed file, for its checksums. DataLoss if it is damaged.
  absl::Status CheckRest();

  // About how much of the stream it took to get to `offset` in the text.
  std::uint64_t StreamOffset(std::uint64_t offset) const {
    return text_ == &stream_ ? offset : stream_.bytes_read();
  }

 private:
  IstreamSource stream_;
  std::unique_ptr<ByteSource> decompressed_;
  std::unique_ptr<ByteSource> transcoded_;
  // The last of the three that is in use.
  ByteSource* text_ = &stream_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_FILE_TEXT_H_
