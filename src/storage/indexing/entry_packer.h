#ifndef WIDETABLE_STORAGE_INDEXING_ENTRY_PACKER_H_
#define WIDETABLE_STORAGE_INDEXING_ENTRY_PACKER_H_

#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "common/model/fragment.h"
#include "common/model/indexed_column.h"
#include "common/model/mutation_packer.h"
#include "storage/indexing/indexed_row.h"

namespace widetable::internal {

// Makes the mutations that add and remove the entries of synchronous indexes.
//
// Invariant: every live row has an entry for its newest value, which expires no sooner than that
// cell. An index may also have stale entries, so whoever reads one checks it against its row.
class EntryPacker {
 public:
  // Takes a mutation of a row of the index. Both arguments last only for the call.
  using Sink = absl::FunctionRef<void(std::string_view row, const PackedMutation& mutation)>;

  // For a row whose newest cell changes. With `takes_commit_time`, the time of `after` is not
  // known yet, but is not before that of `before`.
  void Change(const IndexedColumn& column, std::string_view key,
              const std::optional<IndexedCell>& before, const std::optional<IndexedCell>& after,
              bool takes_commit_time, Sink sink);

 private:
  void Remove(const IndexedColumn& column, std::string_view key, std::string_view code, Sink sink);

  FragmentBuilder builder_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_INDEXING_ENTRY_PACKER_H_
