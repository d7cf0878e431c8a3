#include "storage/read/read_many.h"

#include <algorithm>
#include <utility>

#include "common/base/status.h"
#include "common/model/access.h"
#include "storage/read/reads.h"
#include "storage/read/row_assembler.h"
#include "storage/read/row_fold.h"
#include "storage/sstable/index_cursor.h"
#include "storage/sstable/row_cursor.h"

namespace widetable::internal {
namespace {

// A lookup is a chain of loads, each of which needs the one before: a Bloom filter, an index, a
// slot of the cache, a block, a row, and perhaps a large value. This takes each link for many keys
// before the next, and asks for what the next will need. So the waits for memory and for the disk
// overlap.
class BatchReader {
 public:
  BatchReader(ReadMeter& meter, const TableReading& reading, const FilterNode* filter,
              ReadContext& context)
      : meter_(meter),
        reading_(reading),
        filter_(filter),
        families_(FamiliesOf(filter)),
        context_(context),
        source_(reading.fold_rules(filter), context),
        assembler_(filter, std::nullopt, context) {}

  void Read(std::span<const std::string_view> keys, std::span<Row> rows) {
    probes_.clear();
    lookups_.clear();
    open_files_.clear();
    lookups_.reserve(keys.size());
    probes_.reserve(keys.size());
    for (const std::string_view key : keys) Start(key);
    ForEachCandidate([](Probe& probe) {
      probe.possible = probe.index.EnterRequestedPartition();
      if (probe.possible) probe.index.PrefetchFilter(probe.lookup->key);
    });
    ForEachCandidate([this](Probe& probe) { CheckFilter(probe); });
    ForEachCandidate([](Probe& probe) {
      probe.possible = probe.index.SeekInPartition(probe.lookup->key.bytes);
      if (probe.possible) probe.index.PrefetchCacheSlot();
    });
    ForEachCandidate([](Probe& probe) { probe.index.PrefetchCachedBlock(); });
    ForEachCandidate([](Probe& probe) { probe.index.PrefetchRow(probe.lookup->key.bytes); });
    ForEachCandidate([this](Probe& probe) { FetchRow(probe); });
    std::span<const Probe> rest = probes_;
    for (size_t i = 0; i < lookups_.size() && context_.ok(); ++i) {
      Finish(lookups_[i], rest.first(lookups_[i].probes), rows[i]);
      rest = rest.subspan(lookups_[i].probes);
    }
  }

 private:
  struct Lookup {
    HashedKey key;
    const Tablet* tablet;
    size_t probes = 0;
  };
  // The search for one key in one section.
  struct Probe {
    Probe(const Lookup& of, const Run& in, const Section& section, ReadContext& context)
        : lookup(&of), run(&in), index(section, context) {}

    const Lookup* lookup;
    const Run* run;
    IndexCursor index;
    bool possible = true;  // Whether the row may be there.
    Cached<Page> block;    // Once the row is found.
    StoredRow row;
  };

  template <class Step>
  void ForEachCandidate(Step step) {
    for (Probe& probe : probes_) {
      if (probe.possible && context_.ok()) step(probe);
    }
  }

  void Start(std::string_view key) {
    const TableState& table = *reading_.table;
    Lookup& lookup =
        lookups_.emplace_back(Lookup{HashedKey(key), table.tablets[table.TabletOf(key)].get()});
    meter_.CountRow(table.id(), key);
    for (const auto& memtable : reading_.view->memtables)
      memtable->rows().Prefetch(table.id(), lookup.key);
    for (const Run& run : lookup.tablet->runs) {
      const Slice* slice = run.Find(key);
      if (slice == nullptr) continue;
      SortedFile::Sections sections = slice->file->Open(context_);
      for (const Section& section : sections.get()) {
        if (!Needs(families_, section)) continue;
        Probe& probe = probes_.emplace_back(lookup, run, section, context_);
        ++lookup.probes;
        probe.index.RequestPartition(key);
      }
      if (Cached<FileContents> owner = sections.TakeOwner())
        open_files_.push_back(std::move(owner));
    }
  }

  void CheckFilter(Probe& probe) {
    ++context_.bloom_checks;
    probe.possible = probe.index.MayContain(probe.lookup->key);
    if (probe.possible) return probe.index.PrefetchPartition();
    ++context_.bloom_negatives;
  }

  void FetchRow(Probe& probe) {
    probe.block = FindRowInBlock(probe.index, probe.lookup->key.bytes, context_, probe.row);
    if (!probe.block || probe.row.fragment.plain) return;
    const SortedFile& file = *probe.row.section->file;
    const Selection* selection = filter_ != nullptr ? &filter_->selection : nullptr;
    if (file.summary().value_bytes == 0 && file.linked().empty()) return;
    if (selection != nullptr && !selection->is_exact_by_columns()) return;
    // Asks for the newest large value of each wanted column.
    const ColumnSet* columns = selection != nullptr ? selection->columns.get() : nullptr;
    for (FragmentCursor cells(probe.row.fragment, &file, context_); cells.valid();) {
      const EntryKey key = cells.entry().key;
      const ColumnSet::Range* range =
          columns != nullptr ? columns->RangeFrom(key.family, key.qualifier) : nullptr;
      const bool wanted = columns == nullptr || (range != nullptr && range->family == key.family &&
                                                 range->start <= key.qualifier);
      if (wanted && cells.entry().large_value_in != nullptr)
        file.WillReadLargeValue(cells.entry().value);
      cells.Seek(key.At(EntryKind::kColumnEnd));
    }
  }

  void Finish(const Lookup& lookup, std::span<const Probe> probes, Row& row) {
    const Run* deleting_run = nullptr;
    if (!LookUpInMemtables(reading_, lookup.key, source_)) probes = {};
    for (const Probe& probe : probes) {
      if (deleting_run != nullptr && probe.run != deleting_run) break;
      if (probe.block) source_.Add(probe.row, probe.run->epoch);
      if (source_.deletes_row()) deleting_run = probe.run;
    }
    if (!assembler_.Assemble(source_, row)) row = Row();
    meter_.ChargeLookUp(*reading_.view, lookup.tablet, source_.TakeWaste(), probes.size(),
                        std::ranges::count_if(probes, &Probe::possible));
  }

  ReadMeter& meter_;
  const TableReading& reading_;
  const FilterNode* const filter_;
  const FamilyTest families_;
  ReadContext& context_;
  std::vector<Cached<FileContents>> open_files_;
  std::vector<Lookup> lookups_;
  std::vector<Probe> probes_;  // Those of each lookup in turn, newest run first.
  RowFold source_;
  RowAssembler assembler_;
};

}  // namespace

absl::StatusOr<std::vector<Row>> ReadMany(const VersionSet& versions, ReadMeter& meter,
                                          const TableReading& reading,
                                          std::span<const std::string_view> keys,
                                          const Filter& filter) {
  // Enough to keep a disk busy, and few enough for what they touch to stay in the processor's
  // cache.
  constexpr size_t kBatchKeys = 256;
  for (const std::string_view key : keys) WT_RETURN_IF_ERROR(CheckRowKey(key));
  const FilterNode* node = Access::Node(filter).get();
  if (node != nullptr) WT_RETURN_IF_ERROR(node->CheckAgainst(reading.table->rules()));

  std::vector<Row> rows(keys.size());
  ReadContext context;
  BatchReader reader(meter, reading, node, context);
  for (size_t first = 0; first < keys.size() && context.ok(); first += kBatchKeys) {
    const size_t count = std::min(kBatchKeys, keys.size() - first);
    reader.Read(keys.subspan(first, count), std::span(rows).subspan(first, count));
  }
  meter.CountBlocks(context);
  if (context.ok()) return rows;
  if (!absl::IsDataLoss(context.status)) return FailureOf(versions, context);
  // The damage may lie under a delete, where a read of one row stops before it.
  for (size_t i = 0; i < keys.size(); ++i) {
    WT_ASSIGN_OR_RETURN(rows[i], ReadRow(versions, meter, reading, keys[i], filter));
  }
  return rows;
}

}  // namespace widetable::internal
