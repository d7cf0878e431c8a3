#ifndef WIDETABLE_TOOLS_IMPORT_CSV_READER_H_
#define WIDETABLE_TOOLS_IMPORT_CSV_READER_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/file_limits.h"
#include "tools/import/line_reader.h"

namespace widetable::internal {

struct CsvDialect {
  char delimiter = ',';
  bool quotes = true;
  // Drops the spaces around a field, but not those inside its quotes.
  bool trim = false;
  // Bounds what a quote that is never closed can make the reader hold.
  std::size_t max_record_bytes = std::size_t{128} << 20;
  std::size_t max_line_bytes = kMaxLineBytes;
};

// The records of a CSV file, whatever they mean. It passes over those with only blank fields.
class CsvReader {
 public:
  CsvReader(LineReader& lines, const CsvDialect& dialect) : lines_(lines), dialect_(dialect) {}

  // Moves to the next record, and returns false at the end. After InvalidArgument, for bad quoting,
  // it goes on from the record's second line, so that a stray quote takes no good line with it.
  absl::StatusOr<bool> Next();

  // They last until the next call of Next.
  std::span<const std::string_view> fields() const { return fields_; }
  // The number of the record's first line.
  std::uint64_t line() const { return line_; }

  // Whether the record has several lines, of which the first and the last would each have `width`
  // fields if quotes were ordinary characters. Two stray quotes make such a record.
  bool JoinsLinesOf(std::size_t width) const { return width > 1 && joined_width_ == width; }
  // For such a record: makes Next go on from its second line.
  void RewindToSecondLine() { lines_.Rewind(second_line_); }

 private:
  void SplitPlainLine();
  absl::Status ParseQuotedRecord();

  LineReader& lines_;
  CsvDialect dialect_;
  std::uint64_t line_ = 0;
  LineReader::Position second_line_;
  std::size_t joined_width_ = 0;
  // A quote that is open at the end of a line before this offset is known not to close. Without it,
  // each of many such lines would be followed to the end of the file.
  std::uint64_t unclosed_until_ = 0;
  std::vector<std::string_view> fields_;
  // The fields of a record that had quotes.
  std::vector<std::string> unquoted_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_CSV_READER_H_
