#ifndef WIDETABLE_STORAGE_COMMIT_INDEX_UPDATER_H_
#define WIDETABLE_STORAGE_COMMIT_INDEX_UPDATER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "common/base/hash.h"
#include "common/model/key_range.h"
#include "storage/commit/batch_basis.h"
#include "storage/commit/write_batch.h"
#include "storage/indexing/entry_packer.h"
#include "storage/indexing/indexed_row.h"

namespace widetable::internal {

// When a batch looks for a second holder of a value in a unique index.
enum class UniqueChecks : uint8_t {
  kEachMutation,
  kDeferred,  // In IndexUpdater::CheckDeferred, so that two rows can swap their values.
  kNever,
};

// Rows that a commit has dropped, and whose entries are still in the table's indexes.
struct DroppedRows {
  TableReading before;
  RowRange rows;
  Sequence commit{};
};

// Adds to a batch what keeps the synchronous indexes of its tables right. Where it says that it
// needs the stamp, it has done nothing: see BatchBasis::needs_stamp.
class IndexUpdater {
 public:
  IndexUpdater(BatchBasis& basis, WriteBatch& batch) : basis_(basis), batch_(batch) {}

  void Clear() {
    checks_ = UniqueChecks::kEachMutation;
    changes_.clear();
    deferred_.clear();
    dropped_.clear();
  }
  void set_unique_checks(UniqueChecks checks) { checks_ = checks; }

  // Call these two just before the batch gets the change. After an error the batch has no new
  // effect.
  absl::Status OnMutation(const TableState& table, const HashedKey& key, PackedMutation mutation);
  // Finding the entries of a range takes a scan, for which other writers must not wait. So they
  // stay until the caller has passed the result of TakeDropped to RemoveEntriesOf.
  void OnDrop(const TableState& table, const KeyRange& range);
  std::vector<DroppedRows> TakeDropped() { return std::exchange(dropped_, {}); }
  absl::Status CheckDeferred();

  // For a fill: writes the entry that the row should have, without a check for uniqueness.
  absl::Status AddEntry(const TableState& index, const HashedKey& key);
  // Removes the row's entry under `code`, unless that is the one that it should have.
  absl::Status RemoveIfStale(const TableState& index, const HashedKey& key, std::string_view code);

 private:
  struct Change {
    const TableState* index;
    std::optional<IndexedCell> before;
    std::optional<IndexedCell> after;
  };
  struct Claim {
    const TableState* index;
    std::string key;
  };

  absl::StatusOr<std::optional<IndexedCell>> ReadCell(const TableState& index, const HashedKey& key,
                                                      Timestamp time);
  absl::Status CheckUnique(const TableState& index, std::string_view key, const IndexedCell& cell);
  absl::Status RewriteEntries(const TableState& index, std::string_view code);
  void Write(const Change& change, std::string_view key, bool takes_commit_time);

  BatchBasis& basis_;
  WriteBatch& batch_;
  UniqueChecks checks_ = UniqueChecks::kEachMutation;
  EntryPacker packer_;
  std::vector<Change> changes_;  // Of the current mutation.
  std::vector<Claim> deferred_;
  std::vector<DroppedRows> dropped_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_INDEX_UPDATER_H_
