#include <zstd.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/data/fail.h"
#include "bench/stores/store.h"
#include "widetable/widetable.h"

namespace widetable::bench {
namespace {

void AddTo(Digest& digest, const Row& row) {
  if (row.empty()) return;
  digest.AddRow(row.key());
  for (const Cell& cell : row.cells()) {
    digest.AddCell(cell.family(), cell.qualifier(), cell.timestamp(), cell.value());
  }
}

void AddTo(Digest& digest, const absl::StatusOr<Row>& row) {
  Check(row.status());
  AddTo(digest, *row);
}

const Mutation& Fill(Mutation& mutation, std::span<const CellInput> cells) {
  mutation.Clear();
  for (const CellInput& cell : cells)
    mutation.Set(kFamily, cell.qualifier, cell.value, cell.timestamp);
  return mutation;
}

class WidetableSession final : public Session {
 public:
  WidetableSession(Table table, bool keeps_versions, Durability durability)
      : table_(std::move(table)), write_{.sync = durability == Durability::kPowerCut} {
    if (keeps_versions) {
      scan_.filter = row_.filter = Filter::Latest(1);
      column_.filter = Filter::Chain({column_.filter, row_.filter});
    }
  }

  void Write(std::string_view key, std::span<const CellInput> cells) override {
    Check(table_.Apply(key, Fill(mutation_, cells), write_));
  }

  void DeleteRow(std::string_view key) override {
    mutation_.Clear();
    Check(table_.Apply(key, mutation_.DeleteRow(), write_));
  }

  void ReadRow(std::string_view key, Digest& digest) override {
    AddTo(digest, table_.ReadRow(key, row_));
  }
  void ReadRows(std::span<const std::string_view> keys, Digest& digest) override {
    for (const Row& row : Checked(table_.ReadMany(keys, row_))) AddTo(digest, row);
  }

  void ReadColumn(std::string_view key, Digest& digest) override {
    AddTo(digest, table_.ReadRow(key, column_));
  }
  void ScanPrefix(std::string_view prefix, std::size_t rows, Digest& digest) override {
    Scan(RowRange::Prefix(prefix), rows, digest);
  }
  void ScanFrom(std::string_view start, std::size_t rows, Digest& digest) override {
    Scan(RowRange::StartingAt(start), rows, digest);
  }

 private:
  void Scan(const RowSet& set, std::size_t rows, Digest& digest) {
    scan_.limit = rows == kAllRows ? std::nullopt : std::optional(rows);
    for (const absl::StatusOr<Row>& row : table_.ReadRows(set, scan_)) AddTo(digest, row);
  }

  Table table_;
  WriteOptions write_;
  ReadOptions row_;
  ReadOptions column_{.filter = Filter::Column(kFamily, kFeatureColumn)};
  ScanOptions scan_;
  Mutation mutation_;
};

class WidetableStore final : public Store {
 public:
  explicit WidetableStore(const StoreOptions& options)
      : keeps_versions_(options.keeps_versions),
        database_(
            Checked(Database::Open(options.directory, {.memory_budget = options.memory_budget}))),
        table_(Checked(database_.EnsureTable(
            "bench", {.families = {{std::string(kFamily),
                                    keeps_versions_ ? GcRule::Never() : GcRule::MaxVersions(1)}},
                      .change_stream = options.has_change_stream ? std::optional(ChangeStream())
                                                                 : std::nullopt}))) {
    if (options.indexed_column.empty()) return;
    Check(Index::Ensure(database_, {.table = "bench",
                                    .name = "index",
                                    .family = std::string(kFamily),
                                    .qualifier = std::string(options.indexed_column),
                                    .unique = options.has_unique_index})
              .status());
  }
  ~WidetableStore() override { Check(database_.Close()); }

  std::unique_ptr<Session> NewSession(Durability durability) override {
    return std::make_unique<WidetableSession>(table_, keeps_versions_, durability);
  }

  void Ingest(const Rows& rows) override {
    widetable::Ingest ingest = Checked(table_.BeginIngest());
    Mutation mutation;
    std::vector<CellInput> cells;
    for (std::size_t row = 0; row < rows.size(); ++row)
      Check(ingest.Add(rows.keys[row], Fill(mutation, rows.Cells(row, cells))));
    Check(ingest.Commit());
  }

  void WriteInBatches(const Rows& rows) override {
    std::vector<RowMutation> entries(kRowsInBatch);
    std::vector<CellInput> cells;
    for (std::size_t first = 0; first < rows.size(); first += entries.size()) {
      entries.resize(std::min(entries.size(), rows.size() - first));
      for (std::size_t i = 0; i < entries.size(); ++i) {
        entries[i].key = rows.keys[first + i];
        Fill(entries[i].mutation, rows.Cells(first + i, cells));
      }
      for (const absl::Status& status : table_.BulkApply(entries)) Check(status);
    }
  }

  void Settle() override {
    Check(database_.Flush());
    Check(database_.WaitForCompaction());
  }

  std::string Describe() const override {
    return absl::StrCat("default options but for the memory budget; zstd ", ZSTD_versionString());
  }

 private:
  bool keeps_versions_;
  Database database_;
  Table table_;
};

}  // namespace

std::unique_ptr<Store> OpenWidetable(const StoreOptions& options) {
  return std::make_unique<WidetableStore>(options);
}

}  // namespace widetable::bench
