#ifndef WIDETABLE_STORAGE_READ_RUN_PROBES_H_
#define WIDETABLE_STORAGE_READ_RUN_PROBES_H_

#include <string_view>

#include "absl/container/inlined_vector.h"
#include "common/base/hash.h"
#include "common/model/entry.h"
#include "storage/read/row_fold.h"
#include "storage/sstable/index_cursor.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/tablet.h"

namespace widetable::internal {

// Seeks one key in all the runs of a tablet at once. A seek is a chain of loads from memory, each
// of which needs the one before. This takes each step in every run before the next, so that the
// waits overlap. Call the steps in their order here.
class RunProbes {
 public:
  RunProbes(std::string_view key, ReadContext& context) : key_(key), context_(context) {}

  // False if an index that it needs is not resident. It is then of no further use.
  bool Start(const Tablet& tablet, const FamilyTest& families);
  // For a point read: drops the runs whose Bloom filters rule the key out.
  void Filter(const HashedKey& key);
  // Starts to load the blocks that are cached. It reads no file.
  void Prefetch();
  // For a point read: adds what the runs have of the row.
  void AddTo(RowFold& row);

 private:
  struct Probe {
    Probe(const Run& in, const Section& section, ReadContext& context)
        : run(&in), index(section, context) {}

    const Run* run;
    IndexCursor index;
    bool possible = true;
  };

  template <class Step>
  void ForEachCandidate(Step step) {
    for (Probe& probe : probes_) {
      if (probe.possible) step(probe);
    }
  }

  const std::string_view key_;
  ReadContext& context_;
  absl::InlinedVector<Probe, 10> probes_;  // Newest run first.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_RUN_PROBES_H_
