#include "storage/read/reads.h"

#include <algorithm>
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
#include "common/api/backend.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/entry.h"
#include "common/model/filter_node.h"
#include "common/model/key_range.h"
#include "storage/memtable/memtable.h"
#include "storage/metrics/load.h"
#include "storage/metrics/monitor.h"
#include "storage/read/row_assembler.h"
#include "storage/read/row_fold.h"
#include "storage/read/row_merger.h"
#include "storage/read/run_probes.h"
#include "storage/read/table_reading.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/slice.h"
#include "storage/version/tablet.h"
#include "storage/version/version_set.h"
#include "storage/version/view.h"
#include "widetable/byte_range.h"
#include "widetable/filter.h"
#include "widetable/limits.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"
#include "widetable/table.h"

namespace widetable::internal {
namespace {

// Goes through each range in segments, within which the sources stay the same: a segment ends with
// its tablet, and wherever a key-range delete in a memtable begins or ends.
class Scan final : public RowStream {
 public:
  Scan(std::shared_ptr<const VersionSet> versions, ReadMeter& meter, TableReading reading,
       std::vector<RowRange> ranges, const ScanOptions& options)
      : versions_(std::move(versions)),
        meter_(meter),
        reading_(std::move(reading)),
        ranges_(std::move(ranges)),
        filter_(Access::Node(options.filter)),
        families_(FamiliesOf(filter_.get())),
        reversed_(options.reversed),
        limit_(options.limit.value_or(SIZE_MAX)),
        stop_(options.stop),
        merger_(reversed_, families_, context_),
        source_(reading_.fold_rules(filter_.get()), context_),
        assembler_(filter_.get(), options.piece_bytes, context_) {
    if (stop_.stop_possible()) context_.stop = &stop_;
  }

  ~Scan() override {
    EndSegment();
    meter_.CountBlocks(context_);
  }

  bool Next(Row& row) override {
    if (versions_->closed()) [[unlikely]] {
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
      meter_.CountRow(reading_.table->id(), source_.key());
      const uint64_t cells_seen = stats.cells_seen;
      if (source_.parts().size() > 1) debt_ += kCostOfExtraSource;
      if (assembler_.Assemble(source_, row)) {
        ++stats.rows_returned;
        return true;
      }
      if (stats.cells_seen == cells_seen) ++dead_rows_;
      if (report_skip_ && context_.ok()) report_skip_(source_.key());
    }
    return false;
  }

  absl::Status status() const override {
    return context_.ok() ? absl::OkStatus() : FailureOf(*versions_, context_);
  }
  ReadStats stats() const override { return context_.stats; }
  void LimitValues(ValueMemory& memory) override { context_.value_memory = &memory; }
  void ReportSkips(const SkipReport& report) override { report_skip_ = report; }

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
      if (!source_.parts().empty()) return context_.ok();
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
    reading_.ForEachMemtable([&](const Memtable& memtable, Sequence visible) {
      segment = reversed_ ? memtable.drops().LastPart(table.id(), segment, visible)
                          : memtable.drops().FirstPart(table.id(), segment, visible);
      return true;
    });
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
    if (!reversed_ && tablet_->runs.size() > 1) {
      RunProbes probes(segment.start, context_);
      if (probes.Start(*tablet_, families_)) probes.Prefetch();
    }
    const bool reaches_runs =
        reading_.ForEachMemtable([&](const Memtable& memtable, Sequence visible) {
          const bool newest = &memtable == reading_.view->memtables.front().get();
          merger_.Add(memtable, table, visible, newest ? reading_.visible_rows.get() : nullptr);
          return !memtable.drops().Find(table, segment.start, visible);
        });
    // A delete costs this scan a seek in every run, until a flush has carried it out.
    if (!reaches_runs) return meter_.ChargeDrop(*reading_.view, tablet_->runs.size());
    for (const Run& run : tablet_->runs) merger_.Add(run);
    if (!tablet_->runs.empty()) debt_ += (tablet_->runs.size() - 1) * kCostOfExtraSource;
  }

  void EndSegment() {
    meter_.ChargeWaste(*reading_.view, std::exchange(tablet_, nullptr),
                       std::exchange(dead_rows_, 0) + source_.TakeWaste(), std::exchange(debt_, 0));
  }

  const std::shared_ptr<const VersionSet> versions_;
  ReadMeter& meter_;
  const TableReading reading_;
  const std::vector<RowRange> ranges_;
  const std::shared_ptr<const FilterNode> filter_;
  const FamilyTest families_;
  const bool reversed_;
  const size_t limit_;
  const std::stop_token stop_;
  ReadContext context_{.scans = true};
  RowMerger merger_;
  RowFold source_;
  RowAssembler assembler_;
  SkipReport report_skip_;

  size_t next_range_ = 0;
  std::optional<KeyRange> remaining_;  // Of the current range, beyond the current segment.
  // Of the current segment.
  const Tablet* tablet_ = nullptr;
  uint64_t debt_ = 0;
  uint64_t dead_rows_ = 0;
};

}  // namespace

absl::Status FailureOf(const VersionSet& versions, const ReadContext& context) {
  return versions.closed() ? DatabaseClosed() : context.status;
}

absl::StatusOr<Row> ReadRow(const VersionSet& versions, ReadMeter& meter,
                            const TableReading& reading, std::string_view key,
                            const Filter& filter) {
  WT_RETURN_IF_ERROR(CheckRowKey(key));
  const FilterNode* node = Access::Node(filter).get();
  if (node != nullptr) WT_RETURN_IF_ERROR(node->CheckAgainst(reading.table->rules()));

  meter.CountRow(reading.table->id(), key);
  ReadContext context;
  RowFold source(reading.fold_rules(node), context);
  const Tablet* tablet = LookUp(reading, HashedKey(key), FamiliesOf(node), context, source);
  absl::StatusOr<Row> row = Row();
  if (!source.parts().empty() &&
      !RowAssembler(node, std::nullopt, context).Assemble(source, *row)) {
    *row = Row();
  }
  meter.CountBlocks(context);
  if (!context.ok()) row = FailureOf(versions, context);
  meter.ChargeLookUp(*reading.view, tablet, source.TakeWaste(), context.bloom_checks,
                     context.bloom_checks - context.bloom_negatives);
  return row;
}

absl::StatusOr<std::unique_ptr<RowStream>> ScanRows(std::shared_ptr<const VersionSet> versions,
                                                    ReadMeter& meter, TableReading reading,
                                                    const RowSet& rows,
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
  return std::make_unique<Scan>(std::move(versions), meter, std::move(reading), std::move(ranges),
                                options);
}

}  // namespace widetable::internal
