#include "tools/import/csv_reader.h"

#include <csv.h>

#include <algorithm>

#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "tools/import/escaping.h"

namespace widetable::internal {
namespace {

// libcsv, for one record.
class RecordParser {
 public:
  RecordParser(const CsvDialect& dialect, std::vector<std::string>& fields) : fields_(fields) {
    csv_init(&parser_, kStrict);
    csv_set_delim(&parser_, dialect.delimiter);
    if (!dialect.trim) csv_set_space_func(&parser_, [](unsigned char) { return 0; });
  }
  RecordParser(const RecordParser&) = delete;
  RecordParser& operator=(const RecordParser&) = delete;
  ~RecordParser() { csv_free(&parser_); }

  // Returns false if something other than a delimiter follows a closing quote.
  bool Feed(std::string_view text) {
    // libcsv grows its buffer by a fixed step.
    csv_set_blk_size(&parser_, std::max(text.size() + 1, csv_get_buffer_size(&parser_)));
    while (true) {
      text.remove_prefix(Parse(text));
      if (text.empty()) return true;
      if (parser_.quoted != 0 || csv_error(&parser_) != CSV_EPARSE) return false;
      // A quote inside a field that did not begin with one, as in 5" disk, is just a character.
      csv_set_opts(&parser_, 0);
      const std::size_t parsed = Parse(text.substr(0, 1));
      csv_set_opts(&parser_, kStrict);
      if (parsed == 0) return false;
      text.remove_prefix(1);
    }
  }

  // For the end of the file. Returns false if a quote is open.
  bool Finish() { return csv_fini(&parser_, AddField, EndRecord, this) == 0; }

  bool complete() const { return complete_; }
  bool out_of_memory() { return csv_error(&parser_) == CSV_ENOMEM; }

 private:
  static constexpr unsigned char kStrict = CSV_STRICT | CSV_STRICT_FINI;

  static void AddField(void* bytes, std::size_t size, void* self) {
    std::vector<std::string>& fields = static_cast<RecordParser*>(self)->fields_;
    if (fields.size() <= kMaxLineFields) fields.emplace_back(static_cast<const char*>(bytes), size);
  }
  static void EndRecord(int /*terminator*/, void* self) {
    static_cast<RecordParser*>(self)->complete_ = true;
  }

  std::size_t Parse(std::string_view text) {
    return csv_parse(&parser_, text.data(), text.size(), AddField, EndRecord, this);
  }

  csv_parser parser_{};
  std::vector<std::string>& fields_;
  bool complete_ = false;
};

}  // namespace

absl::StatusOr<bool> CsvReader::Next() {
  while (true) {
    absl::StatusOr<bool> more = lines_.Next(dialect_.max_line_bytes);
    if (!more.ok() || !*more) return more;
    lines_.DropByteOrderMark();
    joined_width_ = 0;
    line_ = lines_.position().lines_before;
    fields_.clear();
    // Most lines have no quote, and their fields can be used where they lie.
    if (!dialect_.quotes || lines_.text().find('"') == std::string_view::npos) {
      SplitPlainLine();
    } else if (absl::Status status = ParseQuotedRecord(); !status.ok()) {
      return status;
    }
    if (fields_.size() > kMaxLineFields) {
      return absl::OutOfRangeError(
          Sprintf("line %d has more than the limit of %d fields", line_, kMaxLineFields));
    }
    const auto blank = [](std::string_view field) { return TrimSpaces(field).empty(); };
    if (!std::ranges::all_of(fields_, blank)) return true;
    WT_RETURN_IF_ERROR(lines_.PassOver());
  }
}

void CsvReader::SplitPlainLine() {
  const std::string_view text = lines_.text();
  const char delimiter = dialect_.delimiter;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && text[i] != delimiter) continue;
    const std::string_view field(text.data() + start, i - start);
    fields_.push_back(dialect_.trim ? TrimSpaces(field) : field);
    if (fields_.size() > kMaxLineFields) return;
    start = i + 1;
  }
}

absl::Status CsvReader::ParseQuotedRecord() {
  second_line_ = lines_.position();
  const auto count_plain_fields = [this] {
    return static_cast<std::size_t>(std::ranges::count(lines_.text(), dialect_.delimiter)) + 1;
  };
  // The count for the first line is 0 while the reader is still on it.
  std::size_t fields_in_first_line = 0;
  const auto reject = [&](std::string_view problem) {
    unclosed_until_ = std::max(unclosed_until_, lines_.position().offset);
    RewindToSecondLine();
    return absl::InvalidArgumentError(Sprintf(
        "%s; inside quotes a quote is written twice, and if this file does not quote its fields, "
        "pass --no-quotes",
        problem));
  };
  constexpr std::string_view kUnclosed = "a quote is not closed";

  unquoted_.clear();
  RecordParser parser(dialect_, unquoted_);
  std::size_t fields_in_last_line = 0;
  while (true) {
    if (fields_in_first_line > 0) fields_in_last_line = count_plain_fields();
    if (!parser.Feed(lines_.text_with_end())) {
      if (parser.out_of_memory()) return OutOfMemory();
      return reject(fields_in_first_line == 0 ? "there is text after a closing quote" : kUnclosed);
    }
    if (parser.complete()) break;
    if (fields_in_first_line == 0) fields_in_first_line = count_plain_fields();
    if (second_line_.offset < unclosed_until_ ||
        lines_.position().offset - second_line_.offset > dialect_.max_record_bytes) {
      return reject(kUnclosed);
    }
    const absl::StatusOr<bool> more = lines_.Next(dialect_.max_line_bytes);
    if (!more.ok()) return more.status();
    if (*more) continue;
    if (!parser.Finish()) return reject(kUnclosed);
    break;
  }
  if (fields_in_first_line == fields_in_last_line) joined_width_ = fields_in_first_line;
  fields_.assign(unquoted_.begin(), unquoted_.end());
  return absl::OkStatus();
}

}  // namespace widetable::internal
