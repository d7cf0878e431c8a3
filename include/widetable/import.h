// Loads CSV, TSV and JSON Lines into a table. Part of widetable::tools. docs/command-line.md
// describes the files that it reads, and its messages name options as the widetable program spells
// them.
#ifndef WIDETABLE_IMPORT_H_
#define WIDETABLE_IMPORT_H_

#include <compare>
#include <cstdint>
#include <functional>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/key_format.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/text.h"

namespace widetable {

namespace internal {
struct ImportJob;
}  // namespace internal

// TSV is CSV with another delimiter.
enum class FileFormat : std::uint8_t { kCsv, kJsonLines };

// How a file's names for its fields become qualifiers. Spaces around a name never count.
enum class FieldNames : std::uint8_t {
  kKeep,
  kLower,  // "Dep Delay" becomes "dep_delay".
};

// What becomes of a local time in an hour that a change of the clocks repeats or skips.
enum class ClockChange : std::uint8_t {
  kRefuse,  // Its line is bad.
  kBefore,  // It has the zone's offset from before the change.
  kAfter,
};

// How to read a file. What is absent is found from the file's first lines. A file that is
// compressed with gzip or zstd needs no option.
struct FileOptions {
  std::optional<FileFormat> format = std::nullopt;
  std::optional<char> delimiter = std::nullopt;
  // The lines above the header.
  std::optional<std::uint64_t> skip_lines = std::nullopt;
  // If absent: kLower when the file has the fields that were asked for only that way.
  std::optional<FieldNames> names = std::nullopt;
  // Whether a CSV field may be in quotes. If not, a quote is an ordinary character.
  bool quotes = true;
  // Whether to drop the spaces around CSV fields. A header with a space after every delimiter turns
  // this on, unless it is set.
  std::optional<bool> trim = std::nullopt;
  // Whether a CSV line may have fewer fields than the header, or more that are empty.
  bool ragged = false;
  // Told of what was found out and may be a surprise, such as a title that was passed over.
  std::function<void(std::string_view)> on_note = nullptr;

  // A name that iconv knows, such as "windows-1252". The text is converted from it to UTF-8. A
  // byte-order mark overrules it.
  std::optional<std::string> encoding = std::nullopt;
  // The names of the fields, for a CSV file that has no header. It needs a key format.
  std::vector<std::string> header = {};
  // Whether quotes may join lines that each have as many fields as the header. If not, such quotes
  // get a note where the delimiter is a comma or a semicolon, and otherwise make a bad line.
  bool multiline = false;
  ClockChange clock_change = ClockChange::kRefuse;
  // Whether a count of eight or more digits may be a time in 1970. If not, its line is bad, since
  // most likely TimeOptions::format has the wrong unit.
  bool allow_1970 = false;
};

// Counts are of lines with data: a record that spans lines is one, and a blank line is none.
struct ImportReport {
  // Why the import stopped short, or what is wrong with one that is `finished`. A bad line is
  // InvalidArgument, a file past a limit OutOfRange, and damaged compression DataLoss. If
  // IsOutcomeUnknown, the table may hold lines that are not counted as imported.
  absl::Status status = {};
  // The sum of the next three, unless writing failed.
  std::uint64_t lines_read = 0;
  std::uint64_t lines_imported = 0;
  std::uint64_t lines_rejected = 0;
  // Lines that had a key, but no value to store.
  std::uint64_t lines_empty = 0;
  // Of the lines imported, those whose key an earlier line had. Absent until the import ends.
  std::optional<std::uint64_t> repeated_keys = std::nullopt;
  std::uint64_t cells = 0;
  // Of those, the cells that are already too old for their family's GcRule, by the system clock.
  std::uint64_t cells_expired = 0;
  // The file's line number up to which every good line has been imported.
  std::uint64_t last_line = 0;
  // Of the stream, and so before any decompression.
  std::uint64_t bytes_read = 0;

  // Whether the whole file was read, and every good line imported. `status` is then still an error
  // if no line had one of ImportOptions::fields (NotFound), or if values were lost without
  // ImportOptions::allow_repeats (AlreadyExists).
  bool finished = false;
  // With ImportOptions::time_field: the cells to which a later line with the same key and time gave
  // a different value. They are among `cells`. Counted when the import ends.
  std::uint64_t values_lost = 0;
  // Once `finished`: a noted type for each column, sorted, and ready for SchemaChange::SetType. It
  // is kNumber if all the imported values were numbers, and otherwise kText. Empty values do not
  // count, nor does what the table held before. Only a file's first 100,000 or so columns are
  // looked at, and fewer if their names are long.
  std::vector<ColumnType> types = {};
};

struct ImportOptions {
  // Builds each line's row key from its fields. Without it or `default_key_format`, the file must
  // hold its own keys: it is an export (export.h), or has the CSV layout of Google's cbt.
  std::optional<KeyFormat> key_format = std::nullopt;
  // Where cells go if the file names no family. By default, the table's only family.
  std::optional<std::string> family = std::nullopt;
  // With `key_format`: the field that gives a line's cells their timestamp. Without it they take
  // the commit's time, or the system clock's in a table that counts milliseconds. Lines that share
  // a key then get different times, unless the commits' times come from your own Options::clock.
  std::optional<std::string> time_field = std::nullopt;
  // With `key_format`: the fields to store. By default, all. An empty field is never stored. Here,
  // in `key_format` and in `time_field`, "user.id" may name a member of a nested JSON object.
  std::vector<std::string> fields = {};
  // Whether to add the families that the table lacks: as an export's schema defines them, even
  // those without cells, or else with no GcRule. A family that the table has stays as it is.
  bool create_families = false;
  FileOptions file = {};
  TimeOptions times = {};
  // If set, a bad line is skipped, and this is told its number and the cause. If not, the import
  // stops there, with every line before it written and none after.
  std::function<void(const absl::Status&)> on_bad_line = nullptr;
  // Called every few thousand lines.
  std::function<void(const ImportReport&)> on_progress = nullptr;

  // Whether to write through an Ingest where the table allows it, which is faster. The lines then
  // appear together when the import ends or stops at a bad line, and are synced. So leave it off
  // for input that keeps coming.
  bool ingest = false;
  // Whether ImportReport::values_lost may be above 0 without an error.
  bool allow_repeats = false;
  // Takes the place of an absent `key_format`, unless the file holds its own keys. It is meant for
  // the table's TableSchema::key_format.
  std::optional<KeyFormat> default_key_format = std::nullopt;

  // InvalidArgument if these options would suit no file. Importer::Open begins with this check.
  absl::Status status() const;
};

// One pass over one file, for one thread. Its memory grows with the longest line, and not with the
// file: to count repeats in a large one, it uses temporary files. One that was moved from may only
// be assigned to or destroyed.
class Importer {
 public:
  // Reads as far as the header, so that a file that cannot be used is refused before a table is
  // made for it. `input` must outlive the Importer. InvalidArgument if the options or the file
  // cannot be used.
  static absl::StatusOr<Importer> Open(std::istream& input, ImportOptions options);

  Importer(Importer&& other) noexcept;
  Importer& operator=(Importer&& other) noexcept;
  ~Importer();

  // The schema in the first record of an export, for creating the table. Absent for other files.
  std::optional<TableSchema> schema() const;

  // What the row keys are built with. Absent if the file holds its own.
  std::optional<KeyFormat> key_format() const;

  // An error, which names the remedy, unless a table with this schema has a place for the file's
  // cells. FailedPrecondition if the schema has a key format, and the keys are built with another.
  // Run begins with this check.
  absl::Status Check(const TableSchema& schema) const;

  // Writes the rest of the file to `table`, in order, and syncs only if it is an ingest. It
  // writes on a second thread, but reads the file and calls the options' functions on this one.
  // Errors, the table's too, come in ImportReport::status.
  [[nodiscard]] ImportReport Run(const Table& table) &&;

  // What Run would report for a table with this schema.
  [[nodiscard]] ImportReport DryRun(const TableSchema& schema) &&;

 private:
  explicit Importer(std::unique_ptr<internal::ImportJob> job);

  std::unique_ptr<internal::ImportJob> job_;
};

}  // namespace widetable

#endif  // WIDETABLE_IMPORT_H_
