#ifndef WIDETABLE_STORAGE_REPLICATION_REPAIR_H_
#define WIDETABLE_STORAGE_REPLICATION_REPAIR_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "storage/commit/batch_builder.h"
#include "storage/replication/journal.h"
#include "widetable/changes.h"

namespace widetable::internal {

// The operations of `mutation` that are `wanted`.
Mutation Only(const Mutation& mutation, absl::FunctionRef<bool(const RowOperation&)> wanted);

// False if the operation was made, at `version`, for a family that has been dropped since.
bool StillApplies(const RowOperation& operation, GroupVersion version, const TableDefinition& table,
                  const Membership& membership);

// With several primaries: applies entries that may have come late, so that the result is as if all
// entries had been applied in the order of their ids.
//
// Sets and deletes only overwrite. So after a late one, it is enough to repeat the later ones of
// its row. For example, a row has had `Set x` at 10 and `Set y` at 30, and `DeleteRow` at 20
// arrives. The batch is then `DeleteRow, Set y`. Inputs to aggregates are never deleted, so they
// commute, and are never repeated.
class Repair {
 public:
  // Takes in entries that are new here, and in order. Then it finds what it may have to repeat
  // among those in `journal`.
  absl::Status Prepare(std::span<const JournalEntry> entries, const Journal& journal);
  // The bytes of the entries that Prepare had to look through.
  uint64_t bytes_searched() const { return bytes_searched_; }

  // Adds the changes to a batch that has its stamp. `journal` is as the batch sees it, and differs
  // from that of Prepare only by this cluster's own entries.
  absl::Status AddTo(BatchBuilder& builder, const Journal& journal);

 private:
  struct Change {
    EntryId entry;
    GroupVersion version{};
    bool is_new = false;
    std::string table;
    ChangeRecord record;
  };
  // What the new entries do to one table. A later change must be repeated only if it could have
  // been undone: by a delete, by a set of the same cell, or by another change that is repeated. So
  // a busy row that is only ever set or added to costs nothing.
  struct Touched {
    void Note(const ChangeRecord& late);
    // For the later changes, in order.
    bool MustRepeat(const ChangeRecord& later);

    // The rows with a set or a delete, and whether all further changes to them must be repeated.
    std::unordered_map<std::string, bool> rows;
    std::unordered_set<uint64_t> cells;  // The hashes of those that are set.
    std::vector<RowRange> dropped;
  };
  class Pass;

  absl::Status Search(const Journal& journal, const Positions& after, std::vector<Change>& found);

  EntryId first_;
  std::map<std::string, Touched, std::less<>> touched_;
  std::vector<Change> changes_;
  Positions own_searched_;
  uint64_t bytes_searched_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_REPAIR_H_
