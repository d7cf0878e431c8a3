#include "tools/sql/cells_table.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "tools/sql/key_search.h"
#include "tools/sql/plan.h"
#include "tools/sql/values.h"

namespace widetable::internal::vtab {
namespace {

enum CellsColumn : std::uint8_t {
  kKeyOfCell,
  kFamilyOfCell,
  kQualifierOfCell,
  kTimeOfCell,
  kValueOfCell,
  kTableArgument,
  kAsOfArgument,
  kIdentity
};

class CellsCursor final : public Cursor {
 public:
  CellsCursor(Connection& connection, const std::vector<std::vector<Term>>& plans)
      : connection_(connection), plans_(plans) {}

  absl::Status Start(int plan, Arguments arguments) override {
    constexpr size_t kPieceBytes = 1 << 20;
    reader_.reset();
    cells_ = {};
    std::span<const Term> terms = plans_[plan];
    if (terms.empty() || terms.front().column != kTableArgument)
      return InvalidArgument("cells needs the name of a table, as in cells('flights')");
    if (!table_ || table_->name() != BytesOf(arguments.front())) {
      WT_ASSIGN_OR_RETURN(table_, connection_.database().OpenTable(BytesOf(arguments.front())));
      WT_ASSIGN_OR_RETURN(schema_, table_->GetSchema());
    }
    size_t next = 1;
    as_of_.reset();
    std::optional<Timestamp> time;
    if (next < terms.size() && terms[next].column == kAsOfArgument) {
      time = TimeOf(arguments[next]);
      as_of_ = BytesOf(arguments[next]);
      if (!time)
        return InvalidArgument("%s is not a time, such as '2013-12-31 14:30:00'",
                               Quote(BytesOf(arguments[next])));
      ++next;
    }
    for (; next < terms.size() && terms[next].column == kTimeOfCell; ++next)
      WT_RETURN_IF_ERROR(CheckTime("timestamp", arguments[next]));
    WT_ASSIGN_OR_RETURN(
        reader_,
        connection_.ReadRows(
            *table_, RowsByKey(terms.subspan(next), arguments.subspan(next)),
            {.filter = time ? Filter::AsOf(*time) : Filter(), .piece_bytes = kPieceBytes}));
    return Load(reader_->begin());
  }

  absl::Status Next() override {
    cells_ = cells_.subspan(1);
    if (!cells_.empty()) return absl::OkStatus();
    RowReader::Iterator next = reader_->begin();
    return Load(++next);
  }

  bool ended() const override { return cells_.empty(); }

  void Return(sqlite3_context* context, int column) override {
    const Cell& cell = cells_.front();
    if (column == kKeyOfCell) ReturnText(context, key_);
    if (column == kFamilyOfCell) ReturnText(context, cell.family());
    if (column == kQualifierOfCell) ReturnCell(context, ValueType::kBytes, cell.qualifier());
    if (column == kTimeOfCell) ReturnTime(context, cell.timestamp());
    if (column == kValueOfCell)
      ReturnCell(context, schema_.TypeOf(cell.family(), cell.qualifier()), cell.value());
    if (column == kIdentity) {
      ReturnText(context, Sprintf("%d %s:%d:%s%s", cell.timestamp().time_since_epoch().count(),
                                  cell.family(), key_.size(), key_, cell.qualifier()));
    }
    if (column == kTableArgument) ReturnText(context, table_->name());
    if (column == kAsOfArgument && as_of_) ReturnText(context, *as_of_);
  }

 private:
  absl::Status Load(const RowReader::Iterator& current) {
    if (current == RowReader::end()) return absl::OkStatus();
    WT_RETURN_IF_ERROR(current->status());
    key_ = (*current)->key();
    cells_ = (*current)->cells();
    return absl::OkStatus();
  }

  Connection& connection_;
  const std::vector<std::vector<Term>>& plans_;
  std::optional<Table> table_;
  TableSchema schema_;
  std::optional<std::string> as_of_;
  std::optional<RowReader> reader_;
  std::string_view key_;
  std::span<const Cell> cells_;  // Those of the current row that are left.
};

class CellsTable final : public VirtualTable {
 public:
  using VirtualTable::VirtualTable;

  std::string Declaration() const override {
    return "CREATE TABLE x(_key TEXT, family TEXT, qualifier TEXT, "
           "timestamp TEXT COLLATE widetable_time, value, "
           "table_name HIDDEN, as_of HIDDEN, _cell HIDDEN, PRIMARY KEY (_cell)) WITHOUT ROWID";
  }

  bool ChoosePlan(sqlite3_index_info& info) override {
    for (const auto& constraint : std::span(info.aConstraint, info.nConstraint)) {
      if ((constraint.iColumn == kTableArgument || constraint.iColumn == kAsOfArgument) &&
          constraint.op == SQLITE_INDEX_CONSTRAINT_EQ && constraint.usable == 0)
        return false;
    }
    std::vector<Term> terms;
    TakeTerms(info, kTableArgument, ValueType::kText, /*equal=*/true, terms);
    TakeTerms(info, kAsOfArgument, ValueType::kText, /*equal=*/true, terms);
    // These narrow nothing, and are passed only to be checked.
    for (const bool equal : {true, false})
      TakeTerms(info, kTimeOfCell, ValueType::kTime, equal, terms);
    if (TakeTerms(info, kKeyOfCell, ValueType::kText, /*equal=*/true, terms) > 0) {
      info.estimatedCost = 10;
      Describe(info, "reads the cells of one row");
    } else if (TakeTerms(info, kKeyOfCell, ValueType::kText, /*equal=*/false, terms) > 0) {
      info.estimatedCost = 1e6;
      Describe(info, "reads the cells of a range of keys");
    } else {
      info.estimatedCost = 1e7;
      Describe(info, "reads every cell, because nothing limits _key");
    }
    info.estimatedRows = static_cast<sqlite3_int64>(info.estimatedCost);
    info.idxNum = static_cast<int>(std::ranges::find(plans_, terms) - plans_.begin());
    if (std::cmp_equal(info.idxNum, plans_.size())) plans_.push_back(std::move(terms));
    return true;
  }

  std::unique_ptr<Cursor> Open() override {
    return std::make_unique<CellsCursor>(connection(), plans_);
  }

  absl::Status Update(Arguments /*arguments*/, bool /*replace*/) override {
    return InvalidArgument("cells can only be read");
  }

 private:
  std::vector<std::vector<Term>> plans_;
};

}  // namespace

std::unique_ptr<VirtualTable> MakeCellsTable(std::shared_ptr<Connection> connection) {
  return std::make_unique<CellsTable>(std::move(connection));
}

}  // namespace widetable::internal::vtab
