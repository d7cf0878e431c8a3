#ifndef WIDETABLE_STORAGE_COMMIT_BATCH_BUILDER_H_
#define WIDETABLE_STORAGE_COMMIT_BATCH_BUILDER_H_

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/mutation_packer.h"
#include "common/model/operation.h"
#include "common/model/plain_packer.h"
#include "storage/clock/commit_clock.h"
#include "storage/commit/batch_basis.h"
#include "storage/commit/index_updater.h"
#include "storage/commit/write_batch.h"
#include "storage/read/table_reading.h"
#include "storage/version/view.h"
#include "widetable/mutation.h"

namespace widetable::internal {

// Turns a caller's mutations into a WriteBatch, and keeps the conditions under which that batch is
// right. It reads the database, but never changes it.
//
// A batch is first built without the commit lock, when its time is not known. That is enough for
// nearly every write. If it is not, or if the database has changed in a way that matters by the
// time the lock is taken, the committer has the batch built once more under the lock, with its
// stamp.
class BatchBuilder {
 public:
  BatchBuilder() = default;
  BatchBuilder(const BatchBuilder&) = delete;
  BatchBuilder& operator=(const BatchBuilder&) = delete;
  // Not inline, so that the empty pointers which every write passes around cost nothing to destroy.
  ~BatchBuilder();

  // Empties the batch. The arguments are as for BatchBasis.
  void Start(std::shared_ptr<const View> view, Sequence visible, const std::optional<Stamp>& stamp);
  // Lets go of everything that keeps a state of the database alive.
  void Release() {
    basis_.TakeView();
    indexes_.Clear();
  }

  // For all later batches: see ReadOperations.
  void SkipChecksOfTypes() { checks_types_ = false; }

  // For all later batches: they repeat what another cluster has checked and committed. So they
  // refuse nothing, and make no journal entry of their own.
  void Replay() {
    checks_types_ = false;
    replays_ = true;
  }
  // For all later batches: the commit's time will not be before this.
  void set_least_time(Timestamp time) { least_time_ = time; }
  Timestamp least_time() const { return least_time_; }

  BatchBasis& basis() { return basis_; }
  IndexUpdater& indexes() { return indexes_; }
  WriteBatch& batch() { return batch_; }
  const View& view() const { return basis_.view(); }
  const std::optional<Stamp>& stamp() const { return basis_.stamp(); }
  // Whether its buffers, which outlast a batch, are all still small.
  bool IsSmall() const {
    constexpr size_t kSmallBytes = 8 << 10;
    return batch_.capacity() + basis_.capacity() <= kSmallBytes &&
           largest_mutation_ <= kSmallBytes / 2 &&
           operations_.capacity() * sizeof(Operation) <= kSmallBytes;
  }

  // NotFound if the table has been dropped.
  absl::StatusOr<const TableState*> Find(const TableName& table) const;

  // Checks a mutation, and adds it to the batch. After an error the batch is as it was.
  absl::Status Mutate(const TableState& table, const HashedKey& key, const Mutation& mutation);
  absl::Status DropRows(const TableState& table, const KeyRange& range);

  // Says that the batch is right only if the row is still as `earlier` showed it. The key's bytes
  // must last until the commit.
  void RequireUnchanged(const TableReading& earlier, const HashedKey& key);
  // For the holder of the commit lock: whether the batch may be committed as it is.
  bool IsValidFor(const View& current, const Stamp& stamp) const;

  // Whether the batch is right only if the commit's time gets no further tick.
  bool needs_its_time() const { return needs_its_time_; }
  // Whether Mutate would have to check the mutation against the row. It requires the stamp.
  bool ReadsRow(const TableState& table, const Mutation& mutation);

 private:
  struct RowRead {
    const TableReading* reading;
    HashedKey key;
  };

  bool checks_clock(const Stamp& stamp) const { return stamp.clock_behind && !replays_; }
  // Fills operations_.
  absl::Status Decode(const TableState& table, const Mutation& mutation);
  absl::Status MutateInGeneral(const TableState& table, const HashedKey& key,
                               const Mutation& mutation);
  absl::Status Add(const TableState& table, const HashedKey& key, const Mutation& mutation,
                   const PackedMutation& packed) {
    if (!view().indexes.empty()) [[unlikely]]
      WT_RETURN_IF_ERROR(indexes_.OnMutation(table, key, packed));
    batch_.MutateRow(table.definition, key.bytes, mutation, packed);
    return absl::OkStatus();
  }

  WriteBatch batch_;
  BatchBasis basis_{batch_};
  IndexUpdater indexes_{basis_, batch_};

  // The conditions that IsValidFor checks, beside those of the basis.
  std::optional<RowRead> row_read_;
  bool has_timestamps_ = false;

  bool needs_its_time_ = false;
  bool checks_types_ = true;
  bool replays_ = false;
  Timestamp least_time_ = kFirstTime;
  size_t largest_mutation_ = 0;  // In bytes. The next two members grow with it.
  std::vector<Operation> operations_;
  MutationPacker packer_;
  PlainPacker plain_packer_;
};

// For the holder of the commit lock: whether the row is as `earlier` showed it.
bool IsUnchanged(const TableReading& earlier, const HashedKey& key, const View& current);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_BATCH_BUILDER_H_
