#include "storage/read/row_merger.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "common/base/ids.h"
#include "common/model/entry.h"
#include "common/model/key_range.h"
#include "storage/memtable/memtable.h"
#include "storage/memtable/row_index.h"
#include "storage/read/row_fold.h"
#include "storage/sstable/row_cursor.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/slice.h"
#include "storage/version/tablet.h"

namespace widetable::internal {

class RowMerger::MergeSource {
 public:
  virtual ~MergeSource() = default;

  // Each returns whether it is at a row.
  virtual bool Start() = 0;
  virtual bool Advance() = 0;

  virtual void AddTo(RowFold& row) const = 0;

  std::string_view key;
  size_t age = 0;
};

namespace {

class MemtableSource final : public RowMerger::MergeSource {
 public:
  MemtableSource(const Memtable& memtable, TableId table, Sequence visible, const KeyRange& range,
                 bool reversed, VisibleRows* of_snapshot)
      : memtable_(memtable),
        table_(table),
        visible_(visible),
        range_(range),
        reversed_(reversed),
        of_snapshot_(of_snapshot) {}

  ~MemtableSource() override {
    if (dropped_rows_ > 0) memtable_.read_debt() += dropped_rows_ * kCostOfBloomProbe;
    if (skipped_rows_ > 0 && of_snapshot_ != nullptr) of_snapshot_->CountSkipped(skipped_rows_);
  }

  bool Start() override {
    const RowIndex& rows = memtable_.rows();
    rows.Order();
    if (!reversed_) {
      node_ = rows.FirstFrom(table_, range_.start);
    } else {
      node_ =
          range_.end ? rows.LastBefore(table_, *range_.end) : rows.LastBefore(After(table_), "");
    }
    return FindVisibleRow();
  }

  bool Advance() override {
    Step();
    return FindVisibleRow();
  }

  void AddTo(RowFold& row) const override { row.Add(*version_, memtable_.first()); }

 private:
  void Step() { node_ = reversed_ ? memtable_.rows().LastBefore(table_, key) : node_->next(); }

  bool FindVisibleRow() {
    for (; node_ != nullptr && node_->table() == table_; Step()) {
      key = node_->key();
      if (reversed_ ? key < range_.start : !range_.EndsAfter(key)) break;
      if (!reversed_) Memtable::PrefetchAfter(*node_);
      version_ = memtable_.VersionOf(*node_, visible_);
      if (version_ != nullptr) return true;
      ++skipped_rows_;
      const RowVersion* latest = node_->latest();
      if (latest != nullptr && latest->sequence <= visible_) ++dropped_rows_;
    }
    return false;
  }

  const Memtable& memtable_;
  const TableId table_;
  const Sequence visible_;
  const KeyRange range_;
  const bool reversed_;
  VisibleRows* const of_snapshot_;
  const RowIndex::Node* node_ = nullptr;
  const RowVersion* version_ = nullptr;
  uint64_t dropped_rows_ = 0;
  size_t skipped_rows_ = 0;
};

// The same, from a snapshot's list of the rows that it sees.
class ListedSource final : public RowMerger::MergeSource {
 public:
  ListedSource(const Memtable& memtable, const VisibleRows::List& list, TableId table,
               Sequence visible, const KeyRange& range, bool reversed)
      : memtable_(memtable), visible_(visible), reversed_(reversed) {
    const auto first = std::ranges::partition_point(list, [&](const RowIndex::Node* node) {
      return std::pair(node->table(), node->key()) < std::pair(table, range.start);
    });
    nodes_ = {first, std::partition_point(first, list.end(), [&](const RowIndex::Node* node) {
                return node->table() == table && range.EndsAfter(node->key());
              })};
  }

  bool Start() override {
    if (!nodes_.empty()) key = node().key();
    return !nodes_.empty();
  }

  bool Advance() override {
    nodes_ = nodes_.subspan(reversed_ ? 0 : 1, nodes_.size() - 1);
    return Start();
  }

  void AddTo(RowFold& row) const override {
    row.Add(*memtable_.VersionOf(node(), visible_), memtable_.first());
  }

 private:
  const RowIndex::Node& node() const { return reversed_ ? *nodes_.back() : *nodes_.front(); }

  const Memtable& memtable_;
  const Sequence visible_;
  const bool reversed_;
  std::span<const RowIndex::Node* const> nodes_;
};

// Goes through a run's slices one after another, and through a slice's sections side by side.
class RunSource final : public RowMerger::MergeSource {
 public:
  RunSource(std::span<const Slice> slices, Sequence epoch, const KeyRange& range, bool reversed,
            const FamilyTest& families, ReadContext& context)
      : slices_(slices),
        epoch_(epoch),
        range_(range),
        reversed_(reversed),
        families_(families),
        context_(context) {}

  bool Start() override {
    while (!slices_.empty() && context_.ok()) {
      OpenSlice(reversed_ ? slices_.back() : slices_.front());
      slices_ = slices_.subspan(reversed_ ? 0 : 1, slices_.size() - 1);
      if (TakeNearestKey()) return true;
    }
    return false;
  }

  bool Advance() override {
    if (cursors_.size() == 1) [[likely]] {
      if (!Step(cursors_[0])) return Start();
      key = cursors_[0].key();
      return InBounds() || Start();
    }
    const std::string passed(key);
    for (size_t i = cursors_.size(); i-- > 0;) {
      if (cursors_[i].key() == passed && !Step(cursors_[i])) cursors_.erase(cursors_.begin() + i);
    }
    return TakeNearestKey() || Start();
  }

  void AddTo(RowFold& row) const override {
    for (const RowCursor& cursor : cursors_) {
      if (cursors_.size() == 1 || cursor.key() == key) row.Add(cursor.row(), epoch_);
    }
  }

 private:
  void OpenSlice(const Slice& slice) {
    cursors_.clear();
    bounds_ = slice.range().Intersect(range_);
    sections_ = slice.file->Open(context_);
    for (const Section& section : sections_.get()) {
      if (!Needs(families_, section)) continue;
      RowCursor& cursor = cursors_.emplace_back(section, context_);
      if (!(reversed_ ? cursor.SeekBefore(bounds_.end) : cursor.Seek(bounds_.start))) {
        cursors_.pop_back();
      }
    }
  }

  bool Step(RowCursor& cursor) const { return reversed_ ? cursor.Previous() : cursor.Next(); }
  bool InBounds() const { return reversed_ ? key >= bounds_.start : key < *bounds_.end; }

  bool TakeNearestKey() {
    if (cursors_.empty()) return false;
    key = cursors_[0].key();
    for (const RowCursor& cursor : cursors_) {
      key = reversed_ ? std::max(key, cursor.key()) : std::min(key, cursor.key());
    }
    return InBounds();
  }

  std::span<const Slice> slices_;  // Those yet to be opened.
  const Sequence epoch_;
  const KeyRange range_;
  const bool reversed_;
  const FamilyTest& families_;
  ReadContext& context_;
  KeyRange bounds_;
  SortedFile::Sections sections_;
  absl::InlinedVector<RowCursor, 1> cursors_;  // Those that have not ended.
};

}  // namespace

RowMerger::RowMerger(bool reversed, FamilyTest families, ReadContext& context)
    : reversed_(reversed), families_(std::move(families)), context_(context) {}

RowMerger::~RowMerger() = default;

void RowMerger::Reset(const KeyRange& range) {
  range_ = range;
  sources_.clear();
  sources_added_ = sources_at_row_ = 0;
}

void RowMerger::Add(const Memtable& memtable, TableId table, Sequence visible,
                    VisibleRows* of_snapshot) {
  if (memtable.empty()) return;
  if (const auto* list = of_snapshot != nullptr ? of_snapshot->Get(memtable, visible) : nullptr) {
    return Insert(
        std::make_unique<ListedSource>(memtable, *list, table, visible, range_, reversed_));
  }
  Insert(
      std::make_unique<MemtableSource>(memtable, table, visible, range_, reversed_, of_snapshot));
}

void RowMerger::Add(const Run& run) {
  const std::span<const Slice> slices = run.Overlapping(range_);
  if (slices.empty()) return;
  Insert(std::make_unique<RunSource>(slices, run.epoch, range_, reversed_, families_, context_));
}

bool RowMerger::Next(RowFold& row) {
  while (sources_at_row_ > 0) {
    if (sources_[--sources_at_row_]->Advance()) {
      Sink(sources_at_row_);
    } else {
      sources_.erase(sources_.begin() + sources_at_row_);
    }
  }
  if (sources_.empty() || !context_.ok()) return false;

  const std::string_view key = sources_[0]->key;
  row.Reset(key);
  do {
    if (!row.deletes_row()) sources_[sources_at_row_]->AddTo(row);
  } while (++sources_at_row_ < sources_.size() && sources_[sources_at_row_]->key == key);
  return true;
}

bool RowMerger::Precedes(const MergeSource& a, const MergeSource& b) const {
  const int order = a.key.compare(b.key);
  return order != 0 ? (order < 0) != reversed_ : a.age < b.age;
}

// Moves a source to its place among those after it, which are sorted.
void RowMerger::Sink(size_t position) {
  constexpr size_t kFewSources = 8;
  if (sources_.size() > kFewSources) [[unlikely]] {
    const auto source = sources_.begin() + position;
    std::rotate(source, source + 1,
                std::partition_point(source + 1, sources_.end(), [&](const auto& other) {
                  return Precedes(*other, **source);
                }));
    return;
  }
  for (; position + 1 < sources_.size() && Precedes(*sources_[position + 1], *sources_[position]);
       ++position) {
    sources_[position].swap(sources_[position + 1]);
  }
}

void RowMerger::Insert(std::unique_ptr<MergeSource> source) {
  source->age = sources_added_++;
  if (!source->Start()) return;
  sources_.insert(sources_.begin(), std::move(source));
  Sink(0);
}

}  // namespace widetable::internal
