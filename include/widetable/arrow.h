// Tables to and from Apache Arrow's C streams, which DuckDB, Polars and Arrow itself read and
// write. It needs no Arrow library. docs/arrow.md has the types and the columns' names.
#ifndef WIDETABLE_ARROW_H_
#define WIDETABLE_ARROW_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/arrow_abi.h"
#include "widetable/database.h"
#include "widetable/row_set.h"
#include "widetable/table.h"

namespace widetable {

// Owns an ArrowArrayStream of record batches, and releases it. One thread at a time may use it.
//
// A stream from this header reads as its batches are asked for, each of about 16 MiB at most. It
// keeps its database open, and its batches own their bytes. A failure is an error number from
// get_next, and get_last_error then has the status as text.
class ArrowStream {
 public:
  // Holds no stream. A producer may write one to get().
  ArrowStream() = default;
  // Takes `stream` over, and marks the original as released.
  explicit ArrowStream(ArrowArrayStream* stream) : stream_(std::exchange(*stream, {})) {}
  ArrowStream(ArrowStream&& other) noexcept : ArrowStream(other.get()) {}
  ArrowStream& operator=(ArrowStream other) noexcept {
    std::swap(stream_, other.stream_);
    return *this;
  }
  ~ArrowStream() {
    if (stream_.release != nullptr) stream_.release(&stream_);
  }

  // A consumer may take the stream over from here, as arrow::ImportRecordBatchReader does.
  ArrowArrayStream* get() ABSL_ATTRIBUTE_LIFETIME_BOUND { return &stream_; }

 private:
  ArrowArrayStream stream_ = {};
};

struct ArrowScanOptions {
  // Each is a field of the key, "_key", "family:qualifier", or a qualifier that only one family
  // has. By default they are the key's fields, or else "_key", and then all columns.
  std::optional<std::vector<std::string>> columns = std::nullopt;
  // Its filter runs first, and the newest cells that it lets through are the values. `piece_bytes`
  // is ignored.
  ScanOptions scan = {};
};

// A record for each of `rows`, with each column's newest value in the column's type, or null.
// NotFound for a column that the table does not have. The stream fails, naming the column and the
// row, at a cell that does not fit its type and at a key that does not fit the key format.
absl::StatusOr<ArrowStream> ScanToArrow(const Table& table, const RowSet& rows,
                                        const ArrowScanOptions& options = {});

// A record for each cell of `rows`: _key, family, qualifier, timestamp and value, as stored or
// null. A row may have any size.
absl::StatusOr<ArrowStream> ScanCellsToArrow(const Table& table, const RowSet& rows,
                                             const ScanOptions& options = {});

struct ArrowIngestOptions {
  // A template for KeyFormat, whose fields are columns of the stream. By default it is the table's
  // key format. If there is none, the column "_key" holds whole keys.
  std::optional<std::string> key_format = std::nullopt;
  // For the columns that are not named "family:qualifier". By default it is the table's only one.
  std::optional<std::string> family = std::nullopt;
  // The column with the timestamp of each record's cells. By default they take the present time.
  std::optional<std::string> time_column = std::nullopt;
  // Two records with the same key and time but other values are an error, since one would be lost.
  // With this, the later one wins. The check takes 32 bytes for each record, which after the first
  // million go to a file in $TMPDIR.
  bool allow_repeats = false;
  // Is told now and then, on the calling thread, how many records have been read. An error from it
  // ends the ingest with that error.
  std::function<absl::Status(std::uint64_t records)> on_progress = nullptr;
};

// Writes each record of `records` to the row that its key names, creates the table and the families
// if they are missing, and stores the key format and the columns' types.
//
// It is an Ingest: all records appear at once, or after an error none does, though a table or a
// family that was created stays. Behind remote::Connect, and in a replicated database, it is a
// series of BulkApply calls instead.
//   InvalidArgument     A type or a value does not fit. The message names the column, and the
//                       record as a row that is counted from 0.
//   FailedPrecondition  The table has another key format.
absl::StatusOr<Table> IngestArrow(const Database& database, std::string_view table,
                                  ArrowStream records, const ArrowIngestOptions& options = {});

// The fields are as in ArrowIngestOptions.
struct ArrowCellIngestOptions {
  bool allow_repeats = false;
  std::function<absl::Status(std::uint64_t records)> on_progress = nullptr;
};

// As IngestArrow, for a stream like that of ScanCellsToArrow, into families that exist. A null
// timestamp is the present time. A cell of an aggregate family is merged into the stored one.
absl::Status IngestArrowCells(const Table& table, ArrowStream cells,
                              const ArrowCellIngestOptions& options = {});

struct JoinAsOfOptions {
  // The features, named as in ArrowScanOptions. By default, all columns.
  std::optional<std::vector<std::string>> columns = std::nullopt;
  // A feature that is more than this much older than its label is null. Not negative.
  std::optional<std::chrono::microseconds> max_age = std::nullopt;
  // A stop request, from any thread, ends the call or the stream with Cancelled.
  std::stop_token stop = {};
};

// The point-in-time join. It returns each label in its order and with all its columns, followed by
// the features: the newest cells of the label's row whose timestamps are at or before the time in
// its `time_column`. They are null if there is none, or if the label has a null in its key or its
// time. A feature that has the name of one of the labels' columns is called "family:qualifier".
//
// The labels need a column for each field of the table's key format, or else "_key". Each row is
// read as of its own moment: for one moment in all, pass a table from a Snapshot.
absl::StatusOr<ArrowStream> JoinAsOf(const Table& table, ArrowStream labels,
                                     std::string_view time_column,
                                     const JoinAsOfOptions& options = {});

}  // namespace widetable

#endif  // WIDETABLE_ARROW_H_
