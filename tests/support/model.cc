#include "support/model.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iterator>
#include <optional>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/model/retention.h"
#include "support/model_sketch.h"
#include "support/row_text.h"
#include "widetable/encoding.h"

namespace widetable::test {
namespace {

// Whether `rule` collects a cell that has `newer` newer versions.
bool Collects(const GcRule& rule, int newer, Timestamp timestamp, Timestamp now) {
  const auto collects = [&](const GcRule& part) { return Collects(part, newer, timestamp, now); };
  switch (rule.kind()) {
    case GcRule::Kind::kNever:
      return false;
    case GcRule::Kind::kMaxVersions:
      return newer >= rule.max_versions();
    case GcRule::Kind::kMaxAge:
      return timestamp < now - rule.max_age();
    case GcRule::Kind::kUnion:
      return std::ranges::any_of(rule.rules(), collects);
    case GcRule::Kind::kIntersection:
      return std::ranges::all_of(rule.rules(), collects);
  }
  return false;
}

// A sum wraps around.
std::string Fold(Aggregation aggregation, std::string_view state, std::string_view input) {
  if (aggregation == Aggregation::kDistinctCount) return UniteSketches(state, input);
  const std::int64_t a = *DecodeInt64(state);
  const std::int64_t b = *DecodeInt64(input);
  if (aggregation == Aggregation::kMin) return EncodeInt64(std::min(a, b));
  if (aggregation == Aggregation::kMax) return EncodeInt64(std::max(a, b));
  return EncodeInt64(
      static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b)));
}

absl::Status Invalid() { return absl::InvalidArgumentError("refused by the model"); }
absl::Status Missing() { return absl::NotFoundError("missing from the model"); }
absl::Status Duplicate() { return absl::AlreadyExistsError("already in the model"); }

// The calls on one table at one time.
class TableEditor {
 public:
  TableEditor(ModelTable* table, Timestamp now, std::optional<Timestamp> cell_time = std::nullopt)
      : table_(table), now_(now), cell_time_(cell_time.value_or(now)) {}

  Outcome operator()(const Apply& call) {
    if (call.key.empty() || call.edits.empty()) return {Invalid()};
    const absl::Status status = Check(call.edits);
    if (status.ok()) Mutate(call.key, call.edits);
    return OutcomeOf(status);
  }

  Outcome operator()(const BulkApply& call) {
    Outcome outcome;
    for (const Apply& entry : call.entries) outcome.push_back((*this)(entry).front());
    return outcome;
  }

  Outcome operator()(const IngestRows& call) {
    const auto must_read_row = [this](const Edit& edit) {
      return edit.kind == Edit::Kind::kDeleteColumn && edit.range.start > Timestamp() &&
             internal::Retention(Find(edit.family)->gc).counted_versions() > 0;
    };
    std::string codes;
    for (const Apply& entry : call.entries) {
      const bool refused =
          Check(entry.edits).ok() && std::ranges::any_of(entry.edits, must_read_row);
      codes +=
          absl::StatusCodeToString((refused ? Invalid() : (*this)(entry).front().status()).code()) +
          " ";
    }
    return {codes};
  }

  Outcome operator()(const DropRows& call) {
    if (!call.range.status().ok()) return {Invalid()};
    std::erase_if(table_->rows, [&](const auto& row) { return call.range.Contains(row.first); });
    return OutcomeOf({});
  }

  Outcome operator()(const CheckAndMutate& call) {
    if (call.if_true.empty() && call.if_false.empty()) return {Invalid()};
    absl::Status status = CheckFilter(call.predicate, table_->schema);
    status.Update(Check(call.if_true));
    status.Update(Check(call.if_false));
    if (!status.ok()) return {status};
    const bool matched =
        !Evaluate(call.predicate, call.key, CellsOf(*table_, call.key)).output.empty();
    Mutate(call.key, matched ? call.if_true : call.if_false);
    return {std::string(matched ? "true" : "false")};
  }

  Outcome operator()(const ReadModifyWrite& call) {
    if (call.edits.empty()) return {Invalid()};
    if (absl::Status status = Check(call.edits); !status.ok()) return {status};
    const auto stored = table_->rows.find(call.key);
    ModelRow row = stored == table_->rows.end() ? ModelRow() : stored->second;
    ModelTable changed;
    for (const Edit& edit : call.edits) {
      ModelVersions& versions = row[{edit.family, edit.qualifier}];
      std::string value = edit.value;
      Timestamp timestamp = CommitTime();
      if (!versions.empty()) timestamp = std::max(timestamp, versions.begin()->first);
      if (!versions.empty() && versions.begin()->second != kNullValue) {
        const std::string& old_value = versions.begin()->second;
        if (edit.kind == Edit::Kind::kIncrement && old_value.size() != sizeof(std::int64_t)) {
          return {absl::FailedPreconditionError("not a number in the model")};
        }
        value = edit.kind == Edit::Kind::kAppend ? old_value + edit.value
                                                 : Fold(Aggregation::kSum, old_value, edit.value);
      }
      versions[timestamp] = value;
      changed.rows[call.key][{edit.family, edit.qualifier}] = {{timestamp, value}};
    }
    table_->rows[call.key] = std::move(row);
    Collect(table_->rows.find(call.key));
    return {CellsText(CellsOf(changed, call.key))};
  }

  Outcome operator()(const Alter& call) {
    ModelTable altered = *table_;
    for (const FamilyChange& change : call.changes) {
      absl::Status status = TableEditor(&altered, now_).Change(change);
      if (!status.ok()) return {status};
    }
    *table_ = std::move(altered);
    return OutcomeOf({});
  }

  // These three are left to the Model, which has the list of tables.
  Outcome operator()(const Transact& /*call*/) { return {}; }
  Outcome operator()(const CreateTable& /*call*/) { return {Duplicate()}; }
  Outcome operator()(const DropTable& /*call*/) { return OutcomeOf({}); }

  void CollectAll() {
    for (auto row = table_->rows.begin(); row != table_->rows.end();) Collect(row++);
  }

 private:
  Family* Find(const std::string& name) const {
    const auto family = std::ranges::find(table_->schema.families, name, &Family::name);
    return family == table_->schema.families.end() ? nullptr : &*family;
  }

  Timestamp RoundDown(Timestamp time) const {
    if (table_->schema.granularity == Granularity::kMicroseconds) return time;
    return std::chrono::floor<std::chrono::milliseconds>(time);
  }
  Timestamp CommitTime() const { return RoundDown(cell_time_); }

  bool IsValid(const std::optional<Timestamp>& time) const {
    return !time || (*time >= Timestamp() && RoundDown(*time) == *time);
  }

  bool IsValid(const Edit& edit, const Family& family) const {
    if (edit.kind == Edit::Kind::kDeleteFamily) return true;
    if (edit.kind == Edit::Kind::kDeleteColumn) {
      const auto& [start, end] = edit.range;
      return IsValid(start) && IsValid(end) && (!end || start.value_or(Timestamp()) < *end);
    }
    const bool folds = edit.kind == Edit::Kind::kAddToCell || edit.kind == Edit::Kind::kMergeToCell;
    const bool merges_sketch =
        family.aggregation == Aggregation::kDistinctCount && LooksLikeSketch(edit.value);
    if (folds && edit.value.size() != sizeof(std::int64_t) && !merges_sketch) return false;
    return folds == (family.aggregation != Aggregation::kNone) && IsValid(edit.timestamp);
  }

  absl::Status Check(const Edits& edits) const {
    for (const Edit& edit : edits) {
      if (edit.kind == Edit::Kind::kDeleteRow) continue;
      const Family* family = Find(edit.family);
      if (family == nullptr) return Missing();
      if (!IsValid(edit, *family)) return Invalid();
    }
    return absl::OkStatus();
  }

  static void EraseFamily(const std::string& family, ModelRow& row) {
    std::erase_if(row, [&](const auto& column) { return column.first.first == family; });
  }

  void EditColumn(const Edit& edit, ModelVersions& versions) const {
    if (edit.kind == Edit::Kind::kDeleteColumn) {
      std::erase_if(versions, [&](const auto& version) {
        return (!edit.range.start || *edit.range.start <= version.first) &&
               (!edit.range.end || version.first < *edit.range.end);
      });
      return;
    }
    const Aggregation aggregation = Find(edit.family)->aggregation;
    const bool is_input =
        aggregation == Aggregation::kDistinctCount && !LooksLikeSketch(edit.value);
    const std::string value = is_input ? SketchOf({*DecodeInt64(edit.value)}) : edit.value;
    const auto [cell, is_new] = versions.emplace(edit.timestamp.value_or(CommitTime()), value);
    if (is_new) return;
    cell->second = edit.kind == Edit::Kind::kSet ? value : Fold(aggregation, cell->second, value);
  }

  void Mutate(const std::string& key, const Edits& edits) {
    ModelRow& row = table_->rows[key];
    for (const Edit& edit : edits) {
      if (edit.kind == Edit::Kind::kDeleteRow) {
        row.clear();
      } else if (edit.kind == Edit::Kind::kDeleteFamily) {
        EraseFamily(edit.family, row);
      } else {
        EditColumn(edit, row[{edit.family, edit.qualifier}]);
      }
    }
    Collect(table_->rows.find(key));
  }

  // Applies the rules to a row, and erases what is left empty.
  void Collect(std::map<std::string, ModelRow>::iterator row) {
    for (auto& [column, versions] : row->second) {
      const GcRule& rule = Find(column.first)->gc;
      int newer = 0;
      for (auto version = versions.begin(); version != versions.end(); ++newer) {
        version = Collects(rule, newer, version->first, now_) ? versions.erase(version)
                                                              : std::next(version);
      }
    }
    std::erase_if(row->second, [](const auto& column) { return column.second.empty(); });
    if (row->second.empty()) table_->rows.erase(row);
  }

  absl::Status Change(const FamilyChange& change) {
    std::vector<Family>& families = table_->schema.families;
    const std::string& name = change.family.name;
    Family* family = Find(name);
    if (change.kind == FamilyChange::Kind::kAdd) {
      if (family != nullptr) return Duplicate();
      families.insert(std::ranges::upper_bound(families, name, {}, &Family::name), change.family);
    } else if (family == nullptr) {
      return Missing();
    } else if (change.kind == FamilyChange::Kind::kDrop) {
      std::erase_if(families, [&](const Family& each) { return each.name == name; });
      for (auto& [key, row] : table_->rows) EraseFamily(name, row);
    } else if (change.kind == FamilyChange::Kind::kSetGcRule) {
      family->gc = change.family.gc;
    } else {
      family->storage = change.family.storage;
    }
    CollectAll();
    return absl::OkStatus();
  }

  ModelTable* table_;
  Timestamp now_;
  Timestamp cell_time_;
};

absl::StatusOr<ModelTable> ReadTable(const Database& database, const std::string& name) {
  const absl::StatusOr<Table> table = database.OpenTable(name);
  if (!table.ok()) return table.status();
  absl::StatusOr<TableSchema> schema = table->GetSchema();
  if (!schema.ok()) return schema.status();
  ModelTable contents = {.schema = *std::move(schema)};
  for (const absl::StatusOr<Row>& row : table->ReadRows(RowRange::All())) {
    if (!row.ok()) return row.status();
    const std::string key(row->key());
    const bool in_order = contents.rows.empty() || contents.rows.rbegin()->first < key;
    const ModelCells cells = CopyCells(*row);
    ModelRow& columns = contents.rows[key];
    for (const ModelCell& cell : cells) {
      columns[{cell.family, cell.qualifier}][cell.timestamp] = cell.value;
    }
    // The maps would hide these mistakes.
    if (!in_order || CellsOf(contents, key) != cells) {
      return absl::InternalError("out of order or repeated: " + Escape(key) + " " + CellsText(row));
    }
  }
  return contents;
}

std::string FirstDifferentRow(const ModelTable& expected, const ModelTable& actual) {
  const auto [left, right] = std::ranges::mismatch(expected.rows, actual.rows);
  const bool from_left =
      right == actual.rows.end() || (left != expected.rows.end() && left->first < right->first);
  const std::string& key = from_left ? left->first : right->first;
  return absl::StrCat("row ", Escape(key), "\n  should be: ", CellsText(CellsOf(expected, key)),
                      "\n     but is: ", CellsText(CellsOf(actual, key)));
}

}  // namespace

ModelCells CellsOf(const ModelTable& table, const std::string& key) {
  ModelCells cells;
  const auto row = table.rows.find(key);
  if (row == table.rows.end()) return cells;
  for (const auto& [column, versions] : row->second) {
    for (const auto& [timestamp, value] : versions) {
      cells.push_back({column.first, column.second, timestamp, value});
    }
  }
  return cells;
}

void Model::AdvanceTo(Timestamp clock) {
  if (clock <= now_) return;
  now_ = clock;
  for (auto& [name, table] : tables_) TableEditor(&table, now_).CollectAll();
}

Outcome Model::Perform(const Operation& operation, std::optional<Timestamp> cell_time) {
  if (const auto* transaction = std::get_if<Transact>(&operation.call)) {
    const auto is_missing = [this](const TransactionStep& step) {
      return !tables_.contains(step.table);
    };
    if (std::ranges::any_of(transaction->steps, is_missing)) return {Missing()};
    std::string outcomes;
    for (const TransactionStep& step : transaction->steps)
      outcomes += Describe(Perform(Alone(step), cell_time));
    return {outcomes};
  }
  const auto table = tables_.find(operation.table);
  if (table != tables_.end()) {
    Outcome outcome = std::visit(TableEditor(&table->second, now_, cell_time), operation.call);
    if (std::holds_alternative<DropTable>(operation.call)) tables_.erase(table);
    return outcome;
  }
  const auto* create = std::get_if<CreateTable>(&operation.call);
  if (create == nullptr) return {Missing()};
  TableSchema& schema = tables_[operation.table].schema = create->schema;
  std::ranges::sort(schema.families, {}, &Family::name);
  return OutcomeOf({});
}

absl::StatusOr<ModelTables> ReadTables(const Database& database) {
  const absl::StatusOr<std::vector<std::string>> names = database.ListTables();
  if (!names.ok()) return names.status();
  ModelTables tables;
  for (const std::string& name : *names) {
    absl::StatusOr<ModelTable> table = ReadTable(database, name);
    if (!table.ok()) return table.status();
    tables[name] = *std::move(table);
  }
  return tables;
}

std::string FirstDifference(const ModelTables& expected, const ModelTables& actual) {
  for (const auto& [name, table] : actual) {
    if (!expected.contains(name)) return "table " + name + " should not exist";
  }
  for (const auto& [name, table] : expected) {
    if (!actual.contains(name)) return "table " + name + " is missing";
    const ModelTable& other = actual.at(name);
    if (table.schema != other.schema) {
      return absl::StrCat("the schema of ", name, "\n  should be: ", Describe(table.schema),
                          "\n     but is: ", Describe(other.schema));
    }
    if (table.rows != other.rows) return "table " + name + ", " + FirstDifferentRow(table, other);
  }
  return "";
}

}  // namespace widetable::test
