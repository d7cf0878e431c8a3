#include "engine/reads.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "api/backend.h"
#include "base/hash.h"
#include "base/ids.h"
#include "base/status.h"
#include "compaction/core.h"
#include "compaction/monitor.h"
#include "engine/row_assembler.h"
#include "engine/table_reading.h"
#include "memtable/memtable.h"
#include "model/access.h"
#include "model/entry.h"
#include "model/filter_node.h"
#include "model/key_range.h"
#include "sstable/sorted_file.h"
#include "tablet/load.h"
#include "tablet/row_fold.h"
#include "tablet/row_merger.h"
#include "tablet/slice.h"
#include "tablet/tablet.h"
#include "tablet/view.h"
#include "widetable/byte_range.h"
#include "widetable/filter.h"
#include "widetable/limits.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"
#include "widetable/table.h"

namespace widetable::internal {
namespace {

// Adds to the read debts: for `dead` rows or columns that were looked at in vain, wherever their
// tombstones are, and `of_runs` for the tablet's having more than one run. Small debts are sampled,
// so that reads seldom write to memory that other threads use.
void Charge(Core& core, const View& view, const Tablet* tablet, uint64_t dead, uint64_t of_runs) {
  constexpr uint64_t kLargeDebt = 1024;
  const uint64_t debt = dead * kDebtOfGlance + of_runs;
  if (debt == 0 || (debt < kLargeDebt && !core.monitor.SampleRead())) return;
  const uint64_t weight = debt < kLargeDebt ? Monitor::kSampledReads : 1;
  const auto add = [&core](std::atomic<uint64_t>& total, uint64_t amount) {
    const uint64_t before = total.fetch_add(amount, std::memory_order_relaxed);
    // Each time that it doubles, something may have become due.
    if (before + amount >= std::max(kMinReadDebt, std::bit_ceil(before + 1))) core.executor->Wake();
  };
  if (dead > 0) add(view.memtables.front()->read_debt(), dead * kDebtOfGlance * weight);
  if (tablet != nullptr) add(tablet->activity->read_debt, debt * weight);
}

// A file that goes missing after the database was closed is not damage.
absl::Status FailureOf(const Core& core, const ReadContext& context) {
  return core.ledger.closed() ? DatabaseClosed() : context.status;
}

// Goes through each range in segments, within which the sources stay the same: a segment ends with
// its tablet, and wherever a key-range delete in a memtable begins or ends.
class Scan final : public RowStream {
 public:
  Scan(std::shared_ptr<Core> core, TableReading reading, std::vector<RowRange> ranges,
       const ScanOptions& options)
      : core_(std::move(core)),
        reading_(std::move(reading)),
        ranges_(std::move(ranges)),
        filter_(Access::Node(options.filter)),
        families_(FamiliesOf(filter_.get())),
        reversed_(options.reversed),
        limit_(options.limit.value_or(SIZE_MAX)),
        stop_(options.stop),
        merger_(reversed_, families_, context_),
        source_(reading_.fold_rules(), context_),
        assembler_(filter_.get(), options.piece_bytes, context_) {
    if (stop_.stop_possible()) context_.stop = &stop_;
  }

  ~Scan() override {
    EndSegment();
    core_->monitor.CountRead(context_);
  }

  bool Next(Row& row) override {
    if (core_->ledger.closed()) [[unlikely]] {
      context_.Fail(DatabaseClosed());
      return false;
    }
    if (row.continues()) return assembler_.Continue(row);
    ReadStats& stats = context_.stats;
    while (stats.rows_returned < limit_ && NextSource()) {
      if (context_.Stopped()) return false;
      if (context_.holds_value_memory) [[unlikely]] {
        assembler_.FreeBuffers(row);
        context_.value_memory->Release();
        context_.holds_value_memory = false;
      }
      ++stats.rows_seen;
      core_->load.Count(reading_.table->id(), source_.key(), RowUse::kRead);
      const uint64_t cells_seen = stats.cells_seen;
      if (source_.parts() > 1) debt_ += kDebtOfSource;
      if (assembler_.Assemble(source_, row)) {
        ++stats.rows_returned;
        return true;
      }
      if (stats.cells_seen == cells_seen) ++dead_rows_;
    }
    return false;
  }

  absl::Status status() const override {
    return context_.ok() ? absl::OkStatus() : FailureOf(*core_, context_);
  }
  ReadStats stats() const override { return context_.stats; }
  void LimitValues(ValueMemory& memory) override { context_.value_memory = &memory; }

 private:
  bool NextSource() {
    while (!merger_.Next(source_)) {
      EndSegment();
      if (!context_.ok()) return false;
      if (!remaining_) {
        if (next_range_ == ranges_.size()) return false;
        remaining_ = KeyRange::Of(ranges_[next_range_++]);
      }
      if (!remaining_->IsSingleKey()) {
        StartSegment();
        continue;
      }
      tablet_ = LookUp(reading_, HashedKey(remaining_->start), families_, context_, source_);
      remaining_.reset();
      if (source_.parts() > 0) return context_.ok();
    }
    return true;
  }

  // Takes the next segment off remaining_.
  KeyRange CutSegment() {
    const TableState& table = *reading_.table;
    size_t position = table.TabletOf(remaining_->start);
    if (reversed_) {
      position = remaining_->end ? table.TabletOf(*remaining_->end) : table.tablets.size() - 1;
      if (table.tablets[position]->rows.start() == remaining_->end) --position;
    }
    tablet_ = table.tablets[position].get();
    KeyRange segment = remaining_->Intersect(tablet_->range());
    const auto cut = [&](std::string_view key) {
      if (key <= segment.start || !segment.EndsAfter(key)) return;
      segment = reversed_ ? KeyRange{key, segment.end} : KeyRange{segment.start, key};
    };
    for (const std::shared_ptr<Memtable>& memtable : reading_.view->memtables) {
      memtable->ForEachDrop(table.id(), reading_.moment.sequence, [&](const KeyRange& drop) {
        cut(drop.start);
        if (drop.end) cut(*drop.end);
      });
    }

    if (segment.Covers(*remaining_)) {
      remaining_.reset();
    } else if (reversed_) {
      remaining_->end = segment.start;
    } else {
      remaining_->start = *segment.end;
    }
    return segment;
  }

  void StartSegment() {
    const KeyRange segment = CutSegment();
    const TableId table = reading_.table->id();
    merger_.Reset(segment);
    for (const std::shared_ptr<Memtable>& memtable : reading_.view->memtables) {
      merger_.Add(*memtable, table, reading_.moment.sequence);
      if (memtable->FindDrop(table, segment.start, reading_.moment.sequence)) return;
    }
    for (const Run& run : tablet_->runs) merger_.Add(run);
    if (!tablet_->runs.empty()) debt_ += (tablet_->runs.size() - 1) * kDebtOfSource;
  }

  void EndSegment() {
    Charge(*core_, *reading_.view, std::exchange(tablet_, nullptr),
           std::exchange(dead_rows_, 0) + source_.TakeWaste(), std::exchange(debt_, 0));
  }

  const std::shared_ptr<Core> core_;
  const TableReading reading_;
  const std::vector<RowRange> ranges_;
  const std::shared_ptr<const FilterNode> filter_;
  const FamilyTest families_;
  const bool reversed_;
  const size_t limit_;
  const std::stop_token stop_;
  ReadContext context_;
  RowMerger merger_;
  RowFold source_;
  RowAssembler assembler_;

  size_t next_range_ = 0;
  std::optional<KeyRange> remaining_;  // Of the current range, beyond the current segment.
  // Of the current segment.
  const Tablet* tablet_ = nullptr;
  uint64_t debt_ = 0;
  uint64_t dead_rows_ = 0;
};

}  // namespace

absl::StatusOr<Row> ReadRow(Core& core, const TableReading& reading, std::string_view key,
                            const Filter& filter) {
  WT_RETURN_IF_ERROR(CheckRowKey(key));
  const FilterNode* node = Access::Node(filter).get();
  if (node != nullptr) WT_RETURN_IF_ERROR(node->CheckAgainst(reading.table->rules()));

  core.load.Count(reading.table->id(), key, RowUse::kRead);
  ReadContext context;
  RowFold source(reading.fold_rules(), context);
  const Tablet* tablet = LookUp(reading, HashedKey(key), FamiliesOf(node), context, source);
  absl::StatusOr<Row> row = Row();
  if (source.parts() > 0 && !RowAssembler(node, std::nullopt, context).Assemble(source, *row)) {
    *row = Row();
  }
  core.monitor.CountRead(context);
  if (!context.ok()) row = FailureOf(core, context);
  const auto beyond_one = [](uint64_t count) { return count > 1 ? count - 1 : 0; };
  Charge(core, *reading.view, tablet, source.TakeWaste(),
         beyond_one(context.bloom_checks) * kDebtOfGlance +
             beyond_one(context.bloom_checks - context.bloom_negatives) * kDebtOfSource);
  return row;
}

absl::StatusOr<std::unique_ptr<RowStream>> ScanRows(std::shared_ptr<Core> core,
                                                    TableReading reading, const RowSet& rows,
                                                    const ScanOptions& options) {
  if (const FilterNode* node = Access::Node(options.filter).get()) {
    WT_RETURN_IF_ERROR(node->CheckAgainst(reading.table->rules()));
  }
  if (options.piece_bytes &&
      (*options.piece_bytes < 1 || *options.piece_bytes > kMaxRowBytes / 2)) {
    return InvalidArgument("piece_bytes must be from 1 to %d (half of kMaxRowBytes), not %d",
                           kMaxRowBytes / 2, *options.piece_bytes);
  }
  WT_ASSIGN_OR_RETURN(std::vector<RowRange> ranges, PlanRanges(rows, options));
  return std::make_unique<Scan>(std::move(core), std::move(reading), std::move(ranges), options);
}

}  // namespace widetable::internal
