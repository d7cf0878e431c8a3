#include "support/operation_generator.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <set>
#include <utility>
#include <vector>

#include "support/fake_clock.h"
#include "support/model_sketch.h"
#include "support/replica.h"

namespace widetable::test {
namespace {

using std::chrono::milliseconds;

constexpr std::array kTableNames = {"t", "t2", "u"};
// Not sorted, so that the order of creation is not the order of names.
constexpr std::array kFamilyNames = {"b", "a", "cc", "a.b", "Z", kUnindexedFamily};

}  // namespace

OperationGenerator::OperationGenerator(std::uint64_t seed)
    : arguments_(seed),
      schema_change_rarity_(random().Pick({25, 100, 1000})),
      wipe_rarity_(random().Pick({15, 60, 400})) {}

Operation OperationGenerator::Next(const Model& model) {
  const ModelTables& tables = model.tables();
  if (tables.empty() || random().OneIn(4 * schema_change_rarity_)) {
    const std::string name = random().PickFrom(kTableNames);
    if (tables.size() > 1 && random().OneIn(3)) return {name, DropTable()};
    return {name, AnyCreateTable()};
  }
  const auto& [name, table] = random().PickFrom(tables);
  if (random().OneIn(schema_change_rarity_)) return {name, AnyAlter(table.schema)};
  return {name, AnyWrite({.table = &table, .now = model.now(), .key = arguments_.Key()})};
}

TransactionStep OperationGenerator::NextStep(const Model& model) {
  const auto& [name, table] = random().PickFrom(model.tables());
  if (random().OneIn(25)) return {name, DropRows{arguments_.KeyRange()}};
  const Target target{.table = &table, .now = model.now(), .key = arguments_.Key()};
  if (random().OneIn(8)) return {name, AnyCheckAndMutate(target)};
  if (random().OneIn(8)) return {name, AnyReadModifyWrite(target)};
  return {name, AnyApply(target)};
}

Operation OperationGenerator::NextTransaction(Model model) {
  Transact transaction;
  for (int steps = random().Pick({1, 2, 3, 6, 20}); steps > 0; --steps)
    model.Perform(Alone(transaction.steps.emplace_back(NextStep(model))));
  const std::string& table = random().PickFrom(model.tables()).first;
  transaction.steps.push_back({table, Apply{arguments_.Key(), {{Edit::Kind::kDeleteRow}}}});
  return {table, std::move(transaction)};
}

GcRule OperationGenerator::AnyRule(int levels_below) {
  if (levels_below > 0 && random().OneIn(2)) {
    std::vector<GcRule> rules(random().Pick({1, 2, 2, 2, 3}));
    for (GcRule& rule : rules) rule = AnyRule(levels_below - 1);
    return random().OneIn(3) ? GcRule::Union(rules) : GcRule::Intersection(rules);
  }
  if (random().OneIn(7)) return GcRule::Never();
  const GcRule versions = GcRule::MaxVersions(random().Pick({1, 1, 2, 2, 3, 5, 60}));
  const GcRule age =
      GcRule::MaxAge(microseconds(random().Pick({1000, 2500, 8000, 20'000, 100'000})));
  return random().Pick({versions, versions, age, GcRule::Intersection({age, versions})});
}

Family OperationGenerator::AnyFamily(std::string name) {
  Aggregation aggregation = Aggregation::kNone;
  if (name == kUnindexedFamily && random().OneIn(2)) {
    aggregation = Aggregation::kDistinctCount;
  } else if (random().OneIn(4)) {
    aggregation =
        random().Pick({Aggregation::kSum, Aggregation::kSum, Aggregation::kMin, Aggregation::kMax});
  }
  return {.name = std::move(name),
          .gc = AnyRule(2),
          .aggregation = aggregation,
          .storage = {.locality_group = random().Pick({"", "", "", "hot", "cold"}),
                      .compression = random().OneIn(4) ? Compression::kNone : Compression::kZstd}};
}

CreateTable OperationGenerator::AnyCreateTable() {
  TableSchema schema = {
      .granularity = random().OneIn(3) ? Granularity::kMilliseconds : Granularity::kMicroseconds,
      .tablet_bytes =
          random().Pick<std::optional<std::uint64_t>>({1, 1000, 4000, 16'000, std::nullopt}),
      .tablet_rows_per_second = random().Pick<std::optional<std::uint64_t>>({1, std::nullopt})};
  if (random().OneIn(4)) {
    const std::set<std::string> keys = {arguments_.Key(), arguments_.Key(), arguments_.Key()};
    schema.split_keys.assign(keys.begin(), keys.end());
  }
  if (random().OneIn(3)) {
    schema.change_stream = ChangeStream{std::chrono::years(100)};
    schema.families = FirstFamiliesOfStreamedTables();
    return {schema};
  }
  for (const char* name : kFamilyNames) {
    if (schema.families.empty() || random().OneIn(3)) schema.families.push_back(AnyFamily(name));
  }
  return {schema};
}

Alter OperationGenerator::AnyAlter(const TableSchema& schema) {
  using Step = FamilyChange::Kind;
  std::set<std::string> names;
  for (const Family& family : schema.families) names.insert(family.name);
  // Whether a rule collects anything when the same change replaces it is not specified.
  std::set<std::string> given_a_rule;
  Alter alter;
  for (int steps = random().Pick({1, 1, 2, 3}); steps > 0; --steps) {
    const bool existing = !random().OneIn(4);
    const Family family = AnyFamily(existing ? random().PickFrom(names)
                                             : std::string(random().PickFrom(kFamilyNames)));
    if (random().OneIn(20)) {
      alter.changes.push_back({names.contains(family.name) ? Step::kAdd : Step::kDrop, family});
      break;
    }
    if (names.insert(family.name).second) {
      alter.changes.push_back({Step::kAdd, family});
    } else if (random().OneIn(5)) {
      alter.changes.push_back({Step::kDrop, family});
      if (names.size() == 1 || random().OneIn(2)) {
        alter.changes.push_back({Step::kAdd, family});
      } else {
        names.erase(family.name);
      }
    } else {
      const bool rule = !random().OneIn(4) && given_a_rule.insert(family.name).second;
      alter.changes.push_back({rule ? Step::kSetGcRule : Step::kSetStorage, family});
    }
  }
  return alter;
}

Operation::Call OperationGenerator::AnyWrite(const Target& target) {
  if (random().OneIn(2 * wipe_rarity_)) {
    return DropRows{random().OneIn(20) ? RowRange::Closed("b", "a") : arguments_.KeyRange()};
  }
  if (random().OneIn(40)) {
    IngestRows ingest;
    for (int batches = random().Pick({1, 1, 3, 12}); batches > 0; --batches) {
      const BulkApply batch = AnyBulkApply({target.table, target.now, arguments_.Key()});
      ingest.entries.insert(ingest.entries.end(), batch.entries.begin(), batch.entries.end());
    }
    return ingest;
  }
  // Neighbouring rows, as a queue deletes them.
  if (random().OneIn(2 * wipe_rarity_)) {
    BulkApply deletes;
    auto row = target.table->rows.lower_bound(target.key);
    for (int rows = random().Pick({2, 5, 20}); rows > 0 && row != target.table->rows.end();
         --rows) {
      deletes.entries.push_back({(row++)->first, {{Edit::Kind::kDeleteRow}}});
    }
    return deletes;
  }
  switch (random().Below(10)) {
    case 0:
      return AnyBulkApply(target);
    case 1:
      return AnyCheckAndMutate(target);
    case 2:
      return AnyReadModifyWrite(target);
    default:
      return AnyApply(target);
  }
}

Apply OperationGenerator::AnyApply(const Target& target) {
  if (random().OneIn(150)) return {target.key, ManyCells(target)};
  Apply apply = {target.key, AnyEdits(target)};
  if (random().OneIn(300)) {
    apply.key.clear();
  } else if (random().OneIn(300)) {
    apply.edits.clear();
  } else if (random().OneIn(30)) {
    const Edit invalid = InvalidEdit(target);
    apply.edits.insert(apply.edits.begin() + random().Between(0, std::ssize(apply.edits)), invalid);
  }
  return apply;
}

BulkApply OperationGenerator::AnyBulkApply(Target target) {
  BulkApply bulk;
  for (int entries = random().Pick({0, 1, 2, 2, 3, 3, 6, 20}); entries > 0; --entries) {
    bulk.entries.push_back(AnyApply(target));
    if (random().OneIn(2)) target.key = arguments_.Key();
  }
  return bulk;
}

CheckAndMutate OperationGenerator::AnyCheckAndMutate(const Target& target) {
  CheckAndMutate call = {target.key, arguments_.AnyFilter(target.table->schema, target.now)};
  if (Evaluate(call.predicate, call.key, CellsOf(*target.table, call.key)).ambiguous) {
    call.predicate = {};
  }
  for (Edits* branch : {&call.if_true, &call.if_false}) {
    if (!random().OneIn(5)) *branch = AnyEdits(target);
  }
  if (random().OneIn(20)) {
    random().Pick({&call.if_true, &call.if_false})->push_back(InvalidEdit(target));
  }
  return call;
}

ReadModifyWrite OperationGenerator::AnyReadModifyWrite(const Target& target) {
  ReadModifyWrite call = {target.key};
  for (int rules = random().Pick({1, 1, 2, 4}); rules > 0; --rules) {
    const Family& family = random().PickFrom(target.table->schema.families);
    const bool append = random().OneIn(3);
    const Edit edit = {.kind = append ? Edit::Kind::kAppend : Edit::Kind::kIncrement,
                       .family = family.name,
                       .qualifier = arguments_.Qualifier(),
                       .value = append ? arguments_.Value() : arguments_.Number()};
    if (family.aggregation == Aggregation::kNone) {
      call.edits.push_back(edit);
    } else if (random().OneIn(5)) {
      return {target.key, {edit}};
    }
  }
  return call;
}

Edits OperationGenerator::AnyEdits(const Target& target) {
  Edits edits(random().Pick({1, 1, 1, 2, 3, 6}));
  const Family* family = nullptr;
  std::string qualifier;
  for (Edit& edit : edits) {
    if (family == nullptr || random().OneIn(2)) {
      family = &random().PickFrom(target.table->schema.families);
      qualifier = arguments_.Qualifier();
    }
    edit = AnyEdit(target, *family, qualifier);
  }
  return edits;
}

Edits OperationGenerator::ManyCells(const Target& target) {
  const Family& family = random().PickFrom(target.table->schema.families);
  const std::string qualifier = arguments_.Qualifier();
  const bool wide = random().OneIn(2);
  Edits edits(random().Pick({20, 70, 200}));
  for (std::size_t i = 0; i < edits.size(); ++i) {
    edits[i] = AnyCell(target, family, wide ? ArgumentGenerator::WideQualifier(i) : qualifier);
    if (!wide) edits[i].timestamp = std::chrono::floor<milliseconds>(target.now) - milliseconds(i);
  }
  if (random().OneIn(2)) std::ranges::reverse(edits);
  return edits;
}

Edit OperationGenerator::AnyEdit(const Target& target, const Family& family,
                                 const std::string& qualifier) {
  if (random().OneIn(wipe_rarity_)) {
    return {random().Pick(
                {Edit::Kind::kDeleteColumn, Edit::Kind::kDeleteFamily, Edit::Kind::kDeleteRow}),
            family.name, qualifier};
  }
  if (!random().OneIn(5)) return AnyCell(target, family, qualifier);
  Edit edit = {Edit::Kind::kDeleteColumn, family.name, qualifier};
  if (random().OneIn(2)) {
    const Timestamp version = TimeIn(target, family, qualifier);
    edit.range = {version, version + milliseconds(1)};
  } else {
    edit.range = arguments_.Times(target.table->schema.granularity, target.now);
  }
  return edit;
}

Edit OperationGenerator::AnyCell(const Target& target, const Family& family,
                                 const std::string& qualifier) {
  if (family.aggregation == Aggregation::kDistinctCount && random().OneIn(4)) {
    const std::int64_t first = random().Between(-100, 100);
    const std::string sketch = SketchOf(InputsFrom(first, first + random().Pick({0, 1, 5, 150})));
    return {Edit::Kind::kMergeToCell, family.name, qualifier, sketch,
            TimeIn(target, family, qualifier)};
  }
  if (family.aggregation != Aggregation::kNone) {
    return {random().Pick({Edit::Kind::kAddToCell, Edit::Kind::kMergeToCell}), family.name,
            qualifier, arguments_.Number(), TimeIn(target, family, qualifier)};
  }
  Edit edit = {Edit::Kind::kSet, family.name, qualifier, arguments_.Value()};
  if (!random().OneIn(3)) edit.timestamp = TimeIn(target, family, qualifier);
  return edit;
}

Edit OperationGenerator::InvalidEdit(const Target& target) {
  const TableSchema& schema = target.table->schema;
  const Family& family = random().PickFrom(schema.families);
  Edit edit = AnyCell(target, family, arguments_.Qualifier());
  const bool aggregates = family.aggregation != Aggregation::kNone;
  switch (random().Below(6)) {
    case 0:
      edit.family = "unknown";
      return edit;
    case 1:
      return {Edit::Kind::kDeleteFamily, "unknown"};
    case 2:
      edit.timestamp = At(schema.granularity == Granularity::kMilliseconds ? 1001 : -1);
      return edit;
    case 3:
      return {.kind = Edit::Kind::kDeleteColumn,
              .family = family.name,
              .range = {At(2000), At(random().Pick({1000, 2000}))}};
    case 4:
      return {aggregates ? Edit::Kind::kSet : Edit::Kind::kAddToCell, family.name, "",
              arguments_.Number(), At(0)};
    default:
      return {Edit::Kind::kMergeToCell, family.name, "", "short", At(0)};
  }
}

Timestamp OperationGenerator::TimeIn(const Target& target, const Family& family,
                                     const std::string& qualifier) {
  const auto row = target.table->rows.find(target.key);
  if (row != target.table->rows.end() && random().OneIn(2)) {
    const auto column = row->second.find({family.name, qualifier});
    if (column != row->second.end()) {
      return (random().OneIn(2) ? *column->second.begin() : random().PickFrom(column->second))
          .first;
    }
  }
  return arguments_.Time(target.table->schema.granularity, target.now);
}

}  // namespace widetable::test
