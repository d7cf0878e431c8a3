// Copies a table from one database to another, whichever backends they have.
#ifndef WIDETABLE_COPY_H_
#define WIDETABLE_COPY_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/byte_range.h"
#include "widetable/database.h"

namespace widetable {

// How far one call of CopyTable has come.
struct CopyProgress {
  enum class Phase : std::uint8_t {
    kChecking,  // Looking for versions that the destination could not tell apart.
    kCopying,
    kVerifying,
  };

  Phase phase = Phase::kChecking;
  // The key ranges into which this phase is divided, and how many of them are finished.
  std::size_t ranges = 0;
  std::size_t ranges_done = 0;

  // What has been written. The bytes are those of families, qualifiers and values.
  std::uint64_t rows = 0;
  std::uint64_t cells = 0;
  std::uint64_t bytes = 0;
  // Of those cells, the ones whose timestamp was rounded down to a millisecond.
  std::uint64_t timestamps_rounded = 0;
  // Versions that were merged into another (CopyOptions::merge_versions).
  std::uint64_t versions_merged = 0;
  std::uint64_t cells_verified = 0;

  // The rows that are not yet durable in the destination, for CopyOptions::resume.
  std::vector<RowRange> remaining = {};
};

struct CopyOptions {
  // How many key ranges to work on at once. From 1 to 256.
  std::size_t threads = 4;
  // A destination in milliseconds rounds timestamps down, so two versions of a column may fall
  // together. With this, the newest of them is kept, or in an aggregate family they are folded.
  bool merge_versions = false;
  // Afterwards, reads both tables whole and compares every cell. A version that only one of them
  // has is no difference if its family's GcRule collects it by the system clock.
  bool verify = false;
  // Goes on with an earlier copy, from any CopyProgress::remaining that it reported. Rows that were
  // copied stay as of that moment. Copying a cell again changes nothing, even in an aggregate.
  std::optional<std::vector<RowRange>> resume = std::nullopt;
  // Called as each phase begins, and after every few MiB and every range, on any of the copy's
  // threads but never on two at once. An error stops the copy, which returns it.
  std::function<absl::Status(const CopyProgress&)> on_progress = nullptr;

  // The InvalidArgument, if any, that CopyTable would return for these options.
  absl::Status status() const;
};

// Copies every version of every cell of the table `name`. It creates the table in `to`, without a
// change stream, deletion protection or indexes, or the families that it lacks there. If `from` has
// snapshots, one moment is copied; if not, stop its writers first. A row may arrive in several
// mutations, so its size does not matter.
//
// Besides the errors of `options` and of the two databases:
//   FailedPrecondition  The destination has rows and this is no resumption; a family there has
//                       another rule or aggregation; or versions would have to be merged. No row
//                       was written.
//   DataLoss            `verify` found a difference. The message names the cell.
// After any other error the destination may hold part of the table. IsOutcomeUnknown is true of the
// error if it is of any write that the copy made.
absl::StatusOr<CopyProgress> CopyTable(const Database& from, const Database& to,
                                       std::string_view name, const CopyOptions& options = {});

}  // namespace widetable

#endif  // WIDETABLE_COPY_H_
