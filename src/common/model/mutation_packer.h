#ifndef WIDETABLE_COMMON_MODEL_MUTATION_PACKER_H_
#define WIDETABLE_COMMON_MODEL_MUTATION_PACKER_H_

#include <span>
#include <vector>

#include "common/model/fragment.h"
#include "common/model/operation.h"
#include "common/model/time.h"

namespace widetable::internal {

// What a mutation comes to: the tombstones for older data, and the cells that its own deletes left.
struct PackedMutation {
  bool deletes_row = false;
  Fragment fragment = {};
  // Whether its cells have no timestamps. The fragment's base is then still to be set.
  bool takes_commit_time = false;
};

// Orders by family, with a family's deletes first, then by qualifier, then by position.
void SortByColumn(std::span<Operation> operations);

// The operations at the front of the sorted `operations` that are on one column.
std::span<Operation> FirstColumn(std::span<Operation> operations);

// Resolves the operations of mutations. It keeps its memory from one to the next.
class MutationPacker {
 public:
  // Reorders `operations`, which have been checked. Cells without a timestamp get `cell_time`. The
  // result lasts until the next call.
  PackedMutation Pack(std::span<Operation> operations, Timestamp cell_time);

 private:
  void PackColumn(std::span<Operation> column, Timestamp cell_time);

  FragmentBuilder builder_;
  std::vector<const Operation*> cells_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_MUTATION_PACKER_H_
