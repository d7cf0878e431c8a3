#ifndef WIDETABLE_STORAGE_READ_READ_METER_H_
#define WIDETABLE_STORAGE_READ_READ_METER_H_

#include <cstdint>
#include <string_view>

#include "common/base/executor.h"
#include "common/base/ids.h"
#include "common/model/entry.h"
#include "storage/metrics/load.h"
#include "storage/metrics/monitor.h"
#include "storage/version/view.h"

namespace widetable::internal {

// Takes note of what reads do: for the statistics, for splitting busy tablets, and for compacting
// the tablets where reads waste their work. Thread-safe.
class ReadMeter {
 public:
  // The arguments must outlast it.
  ReadMeter(Monitor& monitor, LoadSampler& load, Executor& executor)
      : monitor_(monitor), load_(load), executor_(executor) {}

  void CountRow(TableId table, std::string_view key) { load_.Count(table, key, RowUse::kRead); }
  // At the end of a read.
  void CountBlocks(const ReadContext& context) { monitor_.CountRead(context); }

  // Adds to the read debts (see TabletActivity::read_debt). `dead` is the number of deleted rows
  // and columns that the read skipped, whether their tombstones are in a memtable or in a run.
  // `of_runs` is the extra cost of reading more than one run. `tablet` may be null.
  void ChargeWaste(const View& view, const Tablet* tablet, uint64_t dead, uint64_t of_runs) {
    if (dead > 0 || of_runs > 0) AddDebts(view, tablet, dead, of_runs);
  }

  // The same for a read of one row, which has checked `filters` Bloom filters and then `blocks`
  // blocks.
  void ChargeLookUp(const View& view, const Tablet* tablet, uint64_t dead, uint64_t filters,
                    uint64_t blocks) {
    const auto beyond_one = [](uint64_t count) { return count > 1 ? count - 1 : 0; };
    ChargeWaste(view, tablet, dead,
                beyond_one(filters) * kCostOfBloomProbe + beyond_one(blocks) * kCostOfExtraBlock);
  }

  // For a scan that has had to start anew in this many runs, because of a key-range delete.
  void ChargeDrop(const View& view, size_t runs) {
    ChargeWaste(view, nullptr, (runs + 1) * kCostOfExtraSource / kCostOfBloomProbe, 0);
  }

 private:
  void AddDebts(const View& view, const Tablet* tablet, uint64_t dead, uint64_t of_runs);

  Monitor& monitor_;
  LoadSampler& load_;
  Executor& executor_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_READ_METER_H_
