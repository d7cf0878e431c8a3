#ifndef WIDETABLE_TOOLS_IMPORT_RECORD_WRITER_H_
#define WIDETABLE_TOOLS_IMPORT_RECORD_WRITER_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <future>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/record.h"
#include "tools/import/time_parser.h"
#include "tools/import/version_clock.h"
#include "widetable/import.h"
#include "widetable/ingest.h"
#include "widetable/key_format.h"
#include "widetable/mutation.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// Checks records against a schema, and writes the good ones in batches. Since a record is checked
// before it joins a batch, an import can stop exactly at a bad line. One batch is written, on
// another thread, while the next is filled.
class RecordWriter {
 public:
  // Without a `table` it writes nothing, and counts the same. `options` and `report` must outlive
  // it.
  RecordWriter(std::optional<Table> table, const TableSchema& schema, const ImportOptions& options,
               ImportReport& report);

  // Settles where the cells of a file with these needs go, and checks the key format against the
  // table's. It changes nothing in the table.
  absl::Status Start(const FamilyNeeds& needs);

  // Takes in the schema of an export: adds the families that the table lacks, if the options allow.
  // FailedPrecondition if an earlier line made this import create one of them otherwise.
  absl::Status Declare(const TableSchema& schema);

  // InvalidArgument if the record cannot be stored. Then nothing of it is. It gives the values of
  // binary types their bytes, which last until the next call.
  absl::Status Check(Record& record);

  // For a record that has just passed the check, and has cells.
  absl::Status Write(const Record& record, std::uint64_t line);

  // Returns once every record is written. After a failure, nothing more is.
  absl::Status Flush();

  // In place of Flush: writes no more, and gives up the ingest if there is one.
  absl::Status Abandon();

  // Where cells go that name no family. Empty if the file has none.
  std::string_view default_family() const {
    return default_destination_ ? (*default_destination_)->first : std::string_view();
  }

 private:
  struct Destination {
    enum class State : std::uint8_t { kMissing, kFound, kCreated };

    static Destination For(const Family& family, State state);
    bool aggregate() const { return family.aggregation != Aggregation::kNone; }

    Family family = {};
    State state = State::kMissing;
    // A cell from before this is collected on arrival.
    Timestamp horizon = {};
  };
  using Destinations = std::map<std::string, Destination, std::less<>>;

  // What an entry of the batch adds to the report once it is written.
  struct Progress {
    // Absent if the line goes on in the next entry.
    std::optional<std::uint64_t> line = std::nullopt;
    std::uint64_t cells = 0;
    std::uint64_t cells_expired = 0;
  };

  struct Batch {
    // Only the first `progress.size()` are in use: the rest keep their memory.
    std::vector<RowMutation> entries;
    std::vector<Progress> progress;
    std::size_t bytes = 0;
  };

  absl::StatusOr<Destinations::iterator> Resolve(std::string_view family);
  absl::Status CheckCell(const RecordCell& cell, Destinations::const_iterator destination) const;
  absl::Status FitToType(RecordCell& cell, std::string_view family);
  // Turns the cell's text into the bytes of a binary type.
  absl::Status Encode(RecordCell& cell, ValueType type);
  absl::Status CheckExportedType(const RecordCell& cell, const ColumnType& type) const;
  void Note(std::string_view remark) const;
  absl::Status Create(Destinations::iterator destination);
  // Adds the record to `filling_`.
  void AddToBatch(const Record& record, std::uint64_t line);
  void StartEntry(std::string_view key);
  // Starts to write `filling_`, once the batch before has been written.
  absl::Status Send();
  // Waits for `sent_`, and adds it to the report.
  absl::Status Collect();
  std::vector<absl::Status> WriteSent();
  // Gives up the ingest, and takes its lines out of the report.
  void Discard();

  std::optional<Table> table_;
  const ImportOptions& options_;
  ImportReport& report_;
  std::chrono::microseconds tick_;
  VersionClock versions_;
  const std::optional<std::string> stored_template_;  // The table's key format.
  // The same, for as long as the keys that the file holds are to be compared with it.
  std::optional<KeyFormat> expected_keys_;
  const std::vector<ColumnType> types_;
  std::set<const ColumnType*> noted_misfits_;  // Those of `types_` that the user has been told of.
  std::vector<ColumnType> exported_types_;     // Those of the last schema in the file, sorted.
  std::optional<TimeParser> times_;            // Set by Start.
  std::deque<std::string> encoded_;            // Values of the record that was checked last.
  Destinations destinations_;
  std::optional<Destinations::iterator> default_destination_;
  // For each cell of the record that was checked last.
  std::vector<Destinations::iterator> cell_destinations_;

  std::optional<Ingest> ingest_;  // While it is set, nothing that the report counts is committed.
  Batch filling_;
  Batch sent_;
  // The outcome of `sent_`. It comes last, so that its destructor waits while the rest still exist.
  std::future<std::vector<absl::Status>> results_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_RECORD_WRITER_H_
