#ifndef WIDETABLE_ENGINE_BATCH_H_
#define WIDETABLE_ENGINE_BATCH_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/hash.h"
#include "engine/table_reading.h"
#include "memtable/memtable.h"
#include "model/key_range.h"
#include "model/mutation_packer.h"
#include "model/operation.h"
#include "model/plain_packer.h"
#include "model/table_rules.h"
#include "tablet/load.h"
#include "tablet/view.h"
#include "wal/timeline.h"
#include "widetable/mutation.h"

namespace widetable::internal {

// The commit that is being made, under the commit lock. Each change goes to the memtable at once,
// where later changes can read it, and into the record for the log. One object serves commit after
// commit, and keeps its memory.
class Batch {
 public:
  explicit Batch(LoadSampler& load) : load_(load) {}

  void Start(std::shared_ptr<const View> view, const TableState* table, Moment commit);
  // Adds the commit's change records to the table's stream, and says whether there were any.
  bool RecordChanges();
  // Lets go of the view.
  void End();

  // The table with every commit so far, published or not, at this commit's time.
  const TableReading& reading() const { return reading_; }
  const TableRules& rules() const { return reading_.table->rules(); }
  // Whether the row is as `earlier` showed it.
  bool IsUnchanged(const TableReading& earlier, const HashedKey& key) const;

  // Checks a mutation, and then applies it.
  absl::Status Mutate(const HashedKey& key, const Mutation& mutation);
  void DropRows(const KeyRange& range);
  // Only makes a change record of it.
  void NoteSchemaChange(const SchemaChange& change);

  // Makes it a commit, if it is not one yet, and returns its record to append a change to.
  std::string& record();
  bool empty() const { return record_.empty(); }
  // What it will put in the log, more or less.
  size_t size() const { return record_.size() + changes_.size(); }
  Memtable& memtable() const { return *reading_.view->memtables.front(); }

 private:
  absl::Status GuardDeletes(const HashedKey& key);
  void Write(TableId table, const HashedKey& key, const PackedMutation& mutation);

  LoadSampler& load_;
  TableReading reading_;
  Moment commit_;
  std::string record_;
  std::optional<StreamLink> stream_;  // The table's.
  std::string changes_;               // For that.
  FragmentBuilder changes_builder_;
  std::vector<Operation> operations_;
  MutationPacker packer_;
  PlainPacker plain_packer_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_BATCH_H_
