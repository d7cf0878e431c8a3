#include "features/index/query.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/catalog_key.h"
#include "features/index/entry_keys.h"
#include "widetable/database.h"
#include "widetable/filter.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"
#include "widetable/table.h"

namespace widetable::internal {
namespace {

// Enough to spread the cost of starting a scan.
constexpr size_t kHitsPerBatch = 256;
// Keys with a long common prefix share one row of entries, so such a row can be of any size and is
// read in pieces.
constexpr size_t kEntryPieceBytes = size_t{64} << 10;

void AddWork(const ReadStats& work, ReadStats& total) {
  total.cells_seen += work.cells_seen;
  total.blocks_seen += work.blocks_seen;
  total.blocks_read += work.blocks_read;
}

// Reads the index's entries in batches that share one value, and checks each hit against one
// snapshot of the table. A hit is returned only if the entry's value is the row's newest. So a row
// is returned at most once, even if it also has a stale entry in the range.
class Query final : public RowStream {
 public:
  Query(std::shared_ptr<const OpenIndex> index, RowReader entries, Table table, ByteRange values,
        IndexQueryOptions options)
      : index_(std::move(index)),
        entries_(std::move(entries)),
        table_(std::move(table)),
        values_(std::move(values)),
        options_(std::move(options)) {}

  bool Next(Row& row) override {
    const absl::StatusOr<bool> found = Advance(row);
    status_ = found.status();
    return found.value_or(false);
  }

  absl::Status status() const override { return status_; }

  ReadStats stats() const override {
    ReadStats total = stats_;
    AddWork(entries_.stats(), total);
    if (rows_) AddWork(rows_->stats(), total);
    return total;
  }

 private:
  size_t room() const { return options_.limit.value_or(SIZE_MAX) - stats_.rows_returned; }

  absl::StatusOr<bool> Advance(Row& row) {
    if (rows_) ++rows_->begin();
    while (!rows_ || rows_->begin() == RowReader::end()) {
      if (rows_) AddWork(rows_->stats(), stats_);
      rows_.reset();
      if (room() == 0 || entries_.begin() == RowReader::end()) return false;
      WT_RETURN_IF_ERROR(StartBatch());
    }
    const absl::StatusOr<Row>& next = *rows_->begin();
    WT_RETURN_IF_ERROR(next.status());
    row = *next;
    stats_.cells_returned += row.cells().size();
    if (!row.continues()) ++stats_.rows_returned;
    return true;
  }

  absl::Status StartBatch() {
    std::string code;
    WT_ASSIGN_OR_RETURN(const RowSet hits, TakeHits(code));
    RowSet matches;
    RowReader checks = table_.ReadRows(hits, {.filter = index_->newest, .stop = options_.stop});
    for (const absl::StatusOr<Row>& row : checks) {
      WT_RETURN_IF_ERROR(row.status());
      const std::string_view value = row->cells().front().value();
      if (values_.Contains(value) && ValueCode(value) == code) matches.AddKey(row->key());
    }
    AddWork(checks.stats(), stats_);
    rows_ = table_.ReadRows(matches, {.filter = options_.filter,
                                      .limit = room(),
                                      .piece_bytes = options_.piece_bytes,
                                      .stop = options_.stop});
    return absl::OkStatus();
  }

  // Returns the row keys from the next few entries that share a value code, and sets `code` to that
  // code.
  absl::StatusOr<RowSet> TakeHits(std::string& code) {
    RowSet hits;
    const size_t most = std::min(kHitsPerBatch, room());
    for (auto entry = entries_.begin(); entry != RowReader::end() && hits.keys().size() < most;
         ++entry) {
      WT_RETURN_IF_ERROR(entry->status());
      const Row& row = **entry;
      const std::optional<std::string_view> its_code = CodeOfEntry(row.key());
      if (!its_code) return Malformed(index_->store, "entry");
      if (code.empty()) code = *its_code;
      if (code != *its_code) break;
      for (const Cell& cell : row.cells()) {
        ++stats_.rows_seen;
        const std::string key = std::string(row.key().substr(code.size())).append(cell.qualifier());
        if (options_.rows.Contains(key)) hits.AddKey(key);
      }
    }
    return hits;
  }

  const std::shared_ptr<const OpenIndex> index_;
  RowReader entries_;  // At the first that no batch has taken.
  const Table table_;
  const ByteRange values_;
  const IndexQueryOptions options_;
  std::optional<RowReader> rows_;  // Of the current batch, at the row that was returned last.
  ReadStats stats_;
  absl::Status status_;
};

absl::Status CheckFilled(const OpenIndex& index) {
  if (index.filled) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(const Progress progress, ReadProgress(index));
  if (!progress.filled) {
    return FailedPrecondition("%s is not filled yet; an Indexer or Index::CatchUp fills it",
                              index.Title());
  }
  index.filled = true;
  return absl::OkStatus();
}

// The index as it is in `snapshot`. Another index may have had its name then.
absl::StatusOr<std::shared_ptr<const OpenIndex>> InSnapshot(const OpenIndex& index,
                                                            const Snapshot& snapshot) {
  absl::StatusOr<Table> store =
      Access::BackendOf(snapshot).OpenTable({index.store.name(), TableRole::kIndex});
  absl::StatusOr<std::optional<Declaration>> declaration =
      store.ok() ? ReadDeclaration(*store) : store.status();
  if (!absl::IsNotFound(declaration.status())) WT_RETURN_IF_ERROR(declaration.status());
  if (!declaration.ok() || *declaration != index.declaration)
    return NotFound("the snapshot does not have %s", index.Title());
  return std::make_shared<const OpenIndex>(index.database, *std::move(store), index.declaration);
}

// The error that a read with these options would give, even if there turns out to be no hit.
absl::Status CheckRead(const Table& table, const ScanOptions& options) {
  RowReader nothing = table.ReadRows(RowSet(), options);
  return nothing.begin() == RowReader::end() ? absl::OkStatus() : nothing.begin()->status();
}

}  // namespace

absl::StatusOr<std::unique_ptr<RowStream>> StartQuery(std::shared_ptr<const OpenIndex> index,
                                                      const ByteRange& values,
                                                      const IndexQueryOptions& options) {
  WT_RETURN_IF_ERROR(values.status());
  WT_RETURN_IF_ERROR(options.rows.status());
  if (options.snapshot) {
    WT_ASSIGN_OR_RETURN(index, InSnapshot(*index, *options.snapshot));
  }
  WT_RETURN_IF_ERROR(CheckFilled(*index));
  // The entries are read through the index's own handle, which knows if it has been dropped.
  RowReader entries = index->store.ReadRows(EntryRows(values, options.rows),
                                            {.filter = Filter::Family(kEntryFamily),
                                             .piece_bytes = kEntryPieceBytes,
                                             .stop = options.stop});
  WT_ASSIGN_OR_RETURN(const Snapshot snapshot,
                      options.snapshot ? *options.snapshot : index->database.TakeSnapshot());
  WT_ASSIGN_OR_RETURN(Table table, snapshot.OpenTable(index->declaration.schema.table));
  WT_RETURN_IF_ERROR(CheckRead(table, {.filter = index->newest}));
  WT_RETURN_IF_ERROR(
      CheckRead(table, {.filter = options.filter, .piece_bytes = options.piece_bytes}));
  return std::make_unique<Query>(std::move(index), std::move(entries), std::move(table), values,
                                 options);
}

}  // namespace widetable::internal
