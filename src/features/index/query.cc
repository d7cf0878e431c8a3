#include "features/index/query.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/catalog_key.h"
#include "common/model/index_keys.h"
#include "features/index/backlog.h"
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

// Goes through an index's entries and the hits from its backlog, in order, and each once.
class Hits {
 public:
  Hits(std::string_view store, std::unique_ptr<RowStream> entries, std::set<Hit> backlog)
      : store_(store), entries_(std::move(entries)), backlog_(std::move(backlog)) {}

  // Null at the end. The result lasts until Pop.
  absl::StatusOr<const Hit*> Peek() {
    if (!entry_ && !ended_) WT_RETURN_IF_ERROR(ReadEntry());
    if (entry_) backlog_.erase(*entry_);
    if (BacklogIsNext()) return &*backlog_.begin();
    return entry_ ? &*entry_ : nullptr;
  }

  void Pop() {
    if (BacklogIsNext()) {
      backlog_.erase(backlog_.begin());
    } else {
      entry_.reset();
    }
  }

  ReadStats stats() const { return entries_->stats(); }

 private:
  bool BacklogIsNext() const {
    return !backlog_.empty() && (!entry_ || *backlog_.begin() < *entry_);
  }

  absl::Status ReadEntry() {
    if (next_cell_ == row_.cells().size()) {
      ended_ = !entries_->Next(row_);
      if (ended_) return entries_->status();
      next_cell_ = 0;
    }
    const std::optional<std::string_view> code = CodeOfEntry(row_.key());
    if (!code) return MalformedIndex(store_, "entry");
    entry_.emplace(*code, row_.key().substr(code->size()))
        .second.append(row_.cells()[next_cell_++].qualifier());
    return absl::OkStatus();
  }

  const std::string_view store_;
  std::unique_ptr<RowStream> entries_;
  std::set<Hit> backlog_;
  Row row_;
  size_t next_cell_ = 0;
  std::optional<Hit> entry_;
  bool ended_ = false;
};

// Takes the hits in batches that share one value, and checks each against the table. A hit is
// returned only if its value is the row's newest. So a row is returned at most once, even if it
// also has a stale entry in the range.
class Query final : public RowStream {
 public:
  Query(std::shared_ptr<const OpenIndex> index, Hits hits, IndexSource source, ByteRange values,
        IndexQueryOptions options)
      : index_(std::move(index)),
        hits_(std::move(hits)),
        source_(std::move(source)),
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
    AddWork(hits_.stats(), total);
    if (rows_ != nullptr) AddWork(rows_->stats(), total);
    return total;
  }

 private:
  size_t room() const { return options_.limit.value_or(SIZE_MAX) - stats_.rows_returned; }

  absl::StatusOr<bool> Advance(Row& row) {
    while (rows_ == nullptr || !rows_->Next(row)) {
      if (rows_ != nullptr) {
        WT_RETURN_IF_ERROR(rows_->status());
        AddWork(std::exchange(rows_, nullptr)->stats(), stats_);
      }
      if (room() == 0) return false;
      std::string code;
      WT_ASSIGN_OR_RETURN(const RowSet keys, TakeHits(code));
      if (code.empty()) return false;
      WT_RETURN_IF_ERROR(StartBatch(keys, code));
    }
    stats_.cells_returned += row.cells().size();
    if (!row.continues()) ++stats_.rows_returned;
    if (source_.rows_regardless_of_expiry) WT_RETURN_IF_ERROR(DependOnIndexedCell(row.key()));
    return true;
  }

  // Expiry can take a row out of the result, but never puts one in. So a transaction depends on the
  // indexed cell only in the rows that it gets.
  absl::Status DependOnIndexedCell(std::string_view key) const {
    WT_ASSIGN_OR_RETURN(const std::unique_ptr<RowStream> cell,
                        source_.rows(RowRange::Closed(key, key), {.filter = index_->newest}));
    Row row;
    cell->Next(row);
    return cell->status();
  }

  absl::Status StartBatch(const RowSet& keys, std::string_view code) {
    const IndexSource::Scanner& unwatched = source_.rows_regardless_of_expiry;
    WT_ASSIGN_OR_RETURN(const std::unique_ptr<RowStream> checks,
                        (unwatched ? unwatched : source_.rows)(
                            keys, {.filter = index_->newest, .stop = options_.stop}));
    RowSet matches;
    for (Row row; checks->Next(row);) {
      if (row.cells().front().is_null()) continue;
      const std::string_view value = row.cells().front().value();
      if (values_.Contains(value) && ValueCode(value) == code) matches.AddKey(row.key());
    }
    WT_RETURN_IF_ERROR(checks->status());
    AddWork(checks->stats(), stats_);
    WT_ASSIGN_OR_RETURN(rows_, source_.rows(matches, {.filter = options_.filter,
                                                      .limit = room(),
                                                      .piece_bytes = options_.piece_bytes,
                                                      .stop = options_.stop}));
    return absl::OkStatus();
  }

  // Returns the row keys of the next few hits that share a value's code, and sets `code` to that
  // code. At the end, `code` stays empty.
  absl::StatusOr<RowSet> TakeHits(std::string& code) {
    RowSet keys;
    for (const size_t most = std::min(kHitsPerBatch, room()); keys.keys().size() < most;
         hits_.Pop()) {
      WT_ASSIGN_OR_RETURN(const Hit* hit, hits_.Peek());
      if (hit == nullptr || (!code.empty() && code != hit->first)) break;
      code = hit->first;
      ++stats_.rows_seen;
      if (options_.rows.Contains(hit->second)) keys.AddKey(hit->second);
    }
    return keys;
  }

  const std::shared_ptr<const OpenIndex> index_;
  Hits hits_;
  const IndexSource source_;
  const ByteRange values_;
  const IndexQueryOptions options_;
  std::unique_ptr<RowStream> rows_;  // Of the current batch.
  ReadStats stats_;
  absl::Status status_;
};

IndexSource::Scanner ScannerOf(Table table) {
  return [table = std::move(table)](const RowSet& rows, const ScanOptions& options) {
    return Access::BackendOf(table).ReadRows(rows, options);
  };
}

// The index as it is in `snapshot`. Another index may have had its name then.
absl::StatusOr<OpenIndex> InSnapshot(const OpenIndex& index, const Snapshot& snapshot) {
  absl::StatusOr<Table> store =
      Access::BackendOf(snapshot).OpenTable({index.store.name(), TableRole::kIndex});
  absl::StatusOr<std::optional<Declaration>> declaration =
      store.ok() ? ReadDeclaration(*store) : store.status();
  if (!absl::IsNotFound(declaration.status())) WT_RETURN_IF_ERROR(declaration.status());
  if (!declaration.ok() || *declaration != index.declaration ||
      Access::BackendOf(*store).identity().id != Access::BackendOf(index.store).identity().id) {
    return NotFound("%s has been dropped, or is newer than the snapshot", index.Title());
  }
  return OpenIndex(index, *std::move(store));
}

// Returns the error that a read would give, even if there turns out to be no hit.
absl::Status CheckQuery(const OpenIndex& index, const IndexSource& source, const ByteRange& values,
                        const IndexQueryOptions& options) {
  WT_RETURN_IF_ERROR(values.status());
  WT_RETURN_IF_ERROR(options.rows.status());
  if (!source.filled) {
    return FailedPrecondition("%s is not filled yet; an Indexer or Index::CatchUp fills it",
                              index.Title());
  }
  WT_RETURN_IF_ERROR(source.rows({}, {.filter = index.newest}).status());
  return source.rows({}, {.filter = options.filter, .piece_bytes = options.piece_bytes}).status();
}

absl::StatusOr<std::unique_ptr<RowStream>> MakeQuery(std::shared_ptr<const OpenIndex> index,
                                                     IndexSource source, std::set<Hit> backlog,
                                                     const ByteRange& values,
                                                     const IndexQueryOptions& options) {
  WT_ASSIGN_OR_RETURN(std::unique_ptr<RowStream> entries,
                      source.entries(EntryRows(values, options.rows, index->schema().unique),
                                     {.filter = Filter::Family(kEntryFamily),
                                      .piece_bytes = kEntryPieceBytes,
                                      .stop = options.stop}));
  Hits hits(index->store.name(), std::move(entries), std::move(backlog));
  return std::make_unique<Query>(std::move(index), std::move(hits), std::move(source), values,
                                 options);
}

}  // namespace

absl::StatusOr<std::unique_ptr<RowStream>> StartQuery(std::shared_ptr<const OpenIndex> index,
                                                      const ByteRange& values,
                                                      const IndexQueryOptions& options) {
  WT_ASSIGN_OR_RETURN(const Snapshot snapshot,
                      options.snapshot ? *options.snapshot : index->database.TakeSnapshot());
  WT_ASSIGN_OR_RETURN(const OpenIndex frozen, InSnapshot(*index, snapshot));
  WT_ASSIGN_OR_RETURN(const Table table, snapshot.OpenTable(index->schema().table));
  IndexSource source{ScannerOf(frozen.store), ScannerOf(table)};
  std::set<Hit> backlog;
  if (index->schema().asynchronous) {
    WT_ASSIGN_OR_RETURN(const Progress progress, ReadProgress(frozen));
    source.filled = progress.filled;
    WT_RETURN_IF_ERROR(CheckQuery(*index, source, values, options));
    WT_ASSIGN_OR_RETURN(backlog, SearchBacklog(*index, table, progress, values, options));
  } else {
    WT_ASSIGN_OR_RETURN(source.filled, IsFilled(frozen.store));
    WT_RETURN_IF_ERROR(CheckQuery(*index, source, values, options));
  }
  return MakeQuery(std::move(index), std::move(source), std::move(backlog), values, options);
}

absl::StatusOr<std::unique_ptr<RowStream>> StartQuery(TransactionBackend& transaction,
                                                      std::shared_ptr<const OpenIndex> index,
                                                      const ByteRange& values,
                                                      const IndexQueryOptions& options) {
  if (options.snapshot) return InvalidArgument("a query in a transaction may not name a snapshot");
  if (index->schema().asynchronous) {
    return FailedPrecondition(
        "%s is asynchronous, and a transaction can read only a synchronous index", index->Title());
  }
  WT_ASSIGN_OR_RETURN(IndexSource source, transaction.ReadIndex(index->store));
  WT_RETURN_IF_ERROR(CheckQuery(*index, source, values, options));
  return MakeQuery(std::move(index), std::move(source), {}, values, options);
}

}  // namespace widetable::internal
