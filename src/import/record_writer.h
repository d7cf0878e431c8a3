#ifndef WIDETABLE_IMPORT_RECORD_WRITER_H_
#define WIDETABLE_IMPORT_RECORD_WRITER_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "import/record.h"
#include "widetable/import.h"
#include "widetable/mutation.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// Checks records against a schema, and writes the good ones in batches. Since a record is checked
// before it joins a batch, an import can stop exactly at a bad line.
class RecordWriter {
 public:
  // Without a `table` it writes nothing, and counts the same. `options` and `report` must outlive
  // it.
  RecordWriter(std::optional<Table> table, const TableSchema& schema, const ImportOptions& options,
               ImportReport& report);

  // Settles where the cells of a file with these needs go. It changes nothing in the table.
  absl::Status Start(const FamilyNeeds& needs);

  // InvalidArgument if the record cannot be stored. Then nothing of it is.
  absl::Status Check(const Record& record);

  // For a record that has just passed the check, and has cells.
  absl::Status Write(const Record& record, std::uint64_t line);

  absl::Status Flush();

 private:
  struct Destination {
    bool exists = false;
    bool aggregate = false;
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

  absl::StatusOr<Destinations::iterator> Resolve(std::string_view family);
  absl::Status CheckCell(const RecordCell& cell, Destinations::const_iterator destination) const;
  absl::Status Create(Destinations::iterator destination);
  void StartEntry(std::string_view key);

  std::optional<Table> table_;
  const ImportOptions& options_;
  ImportReport& report_;
  std::chrono::microseconds tick_;
  Destinations destinations_;
  std::optional<Destinations::iterator> default_destination_;
  // For each cell of the record that was checked last.
  std::vector<Destinations::iterator> cell_destinations_;

  // Only the first `progress_.size()` entries are in use: the rest keep their memory.
  std::vector<RowMutation> batch_;
  std::vector<Progress> progress_;
  std::size_t batch_bytes_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_IMPORT_RECORD_WRITER_H_
