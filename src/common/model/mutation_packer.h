#ifndef WIDETABLE_COMMON_MODEL_MUTATION_PACKER_H_
#define WIDETABLE_COMMON_MODEL_MUTATION_PACKER_H_

#include <span>
#include <vector>

#include "common/model/accumulator.h"
#include "common/model/fragment.h"
#include "common/model/operation.h"
#include "common/model/time.h"

namespace widetable::internal {

// The net effect of a mutation: tombstones that hide older data, and the cells that survive the
// mutation's own deletes.
struct PackedMutation {
  bool deletes_row = false;
  Fragment fragment = {};
  // Whether the cells take their timestamp from the commit. If so, `fragment.base` is set later,
  // when the commit's time is known.
  bool takes_commit_time = false;
  // Whether the fragment is plain, and all its families keep only one version. The older versions
  // of its columns are then collected for good, so a memtable need not keep them.
  bool collects_older = false;
};

// Orders by family, with a family's deletes first, then by qualifier, then by position.
void SortByColumn(std::span<Operation> operations);

// The operations at the front of the sorted `operations` that are on one column.
std::span<Operation> FirstColumn(std::span<Operation> operations);

// Reduces the operations of a mutation to a PackedMutation. Reuses its buffers between calls.
class MutationPacker {
 public:
  // Reorders `operations`, which have been checked. Cells without a timestamp get `cell_time`. The
  // result lasts until the next call.
  PackedMutation Pack(std::span<Operation> operations, Timestamp cell_time);
  // Ends the life of that result, and frees its memory if that is much.
  void Clear() { builder_.Clear(); }

 private:
  void PackColumn(std::span<Operation> column, Timestamp cell_time);

  FragmentBuilder builder_;
  Accumulator accumulator_;
  std::vector<const Operation*> cells_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_MUTATION_PACKER_H_
