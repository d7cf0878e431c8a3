#include "support/operation.h"

#include <array>
#include <cstddef>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "support/row_text.h"
#include "widetable/encoding.h"

namespace widetable::test {
namespace {

Mutation ToMutation(const Edits& edits) {
  Mutation mutation;
  for (const Edit& edit : edits) {
    const Timestamp accumulator = edit.timestamp.value_or(Timestamp());
    if (edit.kind == Edit::Kind::kSet) {
      mutation.Set(edit.family, edit.qualifier, edit.value, edit.timestamp);
    } else if (edit.kind == Edit::Kind::kAddToCell) {
      mutation.AddToCell(edit.family, edit.qualifier, *DecodeInt64(edit.value), accumulator);
    } else if (edit.kind == Edit::Kind::kMergeToCell) {
      mutation.MergeToCell(edit.family, edit.qualifier, edit.value, accumulator);
    } else if (edit.kind == Edit::Kind::kDeleteColumn) {
      mutation.DeleteColumn(edit.family, edit.qualifier, edit.range);
    } else if (edit.kind == Edit::Kind::kDeleteFamily) {
      mutation.DeleteFamily(edit.family);
    } else {
      mutation.DeleteRow();
    }
  }
  return mutation;
}

RowUpdate ToUpdate(const Edits& edits) {
  RowUpdate update;
  for (const Edit& edit : edits) {
    if (edit.kind == Edit::Kind::kIncrement) {
      update.Increment(edit.family, edit.qualifier, *DecodeInt64(edit.value));
    } else {
      update.Append(edit.family, edit.qualifier, edit.value);
    }
  }
  return update;
}

Outcome OutcomeOfCheck(const absl::StatusOr<bool>& matched) {
  if (!matched.ok()) return {matched.status()};
  return {std::string(*matched ? "true" : "false")};
}

Outcome OutcomeOfUpdate(const absl::StatusOr<Row>& row) {
  if (!row.ok()) return {row.status()};
  return {CellsText(row)};
}

struct TransactionCaller {
  Outcome operator()(const Apply& call) const {
    return OutcomeOf(transaction.Apply(table, call.key, ToMutation(call.edits)));
  }
  Outcome operator()(const DropRows& call) const {
    return OutcomeOf(transaction.DropRows(table, call.range));
  }
  Outcome operator()(const CheckAndMutate& call) const {
    return OutcomeOfCheck(
        transaction.CheckAndMutate(table, call.key, call.predicate.real,
                                   {ToMutation(call.if_true), ToMutation(call.if_false)}));
  }
  Outcome operator()(const ReadModifyWrite& call) const {
    return OutcomeOfUpdate(transaction.ReadModifyWrite(table, call.key, ToUpdate(call.edits)));
  }

  Transaction& transaction;
  const Table& table;
};

// Makes a call on a table that is open.
struct Caller {
  Outcome operator()(const Apply& call) const {
    return OutcomeOf(table.Apply(call.key, ToMutation(call.edits), options));
  }

  Outcome operator()(const BulkApply& call) const {
    std::vector<RowMutation> entries;
    entries.reserve(call.entries.size());
    for (const Apply& entry : call.entries) entries.push_back({entry.key, ToMutation(entry.edits)});
    Outcome outcome;
    for (const absl::Status& status : table.BulkApply(entries, options)) {
      outcome.push_back(OutcomeOf(status).front());
    }
    return outcome;
  }

  Outcome operator()(const IngestRows& call) const {
    absl::StatusOr<Ingest> ingest = table.BeginIngest();
    if (!ingest.ok()) return {ingest.status()};
    std::string codes;
    for (const Apply& entry : call.entries) {
      codes +=
          absl::StatusCodeToString(ingest->Add(entry.key, ToMutation(entry.edits)).code()) + " ";
    }
    if (absl::Status status = ingest->Commit(); !status.ok()) return {status};
    return {codes};
  }

  Outcome operator()(const DropRows& call) const {
    return OutcomeOf(table.DropRows(call.range, options));
  }

  Outcome operator()(const CheckAndMutate& call) const {
    return OutcomeOfCheck(
        table.CheckAndMutate(call.key, call.predicate.real,
                             {ToMutation(call.if_true), ToMutation(call.if_false)}, options));
  }

  Outcome operator()(const ReadModifyWrite& call) const {
    return OutcomeOfUpdate(table.ReadModifyWrite(call.key, ToUpdate(call.edits), options));
  }

  Outcome operator()(const Alter& call) const {
    SchemaChange change;
    for (const auto& [kind, family] : call.changes) {
      switch (kind) {
        case FamilyChange::Kind::kAdd:
          change.AddFamily(family);
          break;
        case FamilyChange::Kind::kDrop:
          change.DropFamily(family.name);
          break;
        case FamilyChange::Kind::kSetGcRule:
          change.SetGcRule(family.name, family.gc);
          break;
        case FamilyChange::Kind::kSetStorage:
          change.SetStorage(family.name, family.storage);
          break;
      }
    }
    return OutcomeOf(table.Alter(change));
  }

  Outcome operator()(const CreateTable& call) const {
    return OutcomeOf(database.CreateTable(table.name(), call.schema).status());
  }

  Outcome operator()(const DropTable& /*call*/) const {
    return OutcomeOf(database.DropTable(table.name()));
  }

  Outcome operator()(const Transact& call) const {
    std::string outcomes;
    const auto run = [&](Transaction& transaction) -> absl::Status {
      outcomes.clear();
      for (const TransactionStep& step : call.steps) {
        const absl::StatusOr<Table> its_table = database.OpenTable(step.table);
        if (!its_table.ok()) return its_table.status();
        const Outcome outcome = Perform(step, *its_table, transaction);
        const absl::Status& status = outcome.front().status();
        if (absl::IsUnavailable(status) || absl::IsResourceExhausted(status)) return status;
        outcomes += Describe(outcome);
      }
      return absl::OkStatus();
    };
    if (absl::Status status = database.RunTransaction(run, {.sync = options.sync}); !status.ok())
      return {status};
    return {outcomes};
  }

  Database database;
  Table table;
  WriteOptions options;
};

std::string TimeText(const std::optional<Timestamp>& time) {
  return time ? absl::StrCat(time->time_since_epoch().count()) : "-";
}

std::string EditText(const Edit& edit) {
  static constexpr std::array kNames = {"Set",          "AddToCell", "MergeToCell", "DeleteColumn",
                                        "DeleteFamily", "DeleteRow", "Increment",   "Append"};
  constexpr std::size_t kShownBytes = 12;
  const std::string name = kNames.at(static_cast<std::size_t>(edit.kind));
  if (edit.kind == Edit::Kind::kDeleteRow) return "DeleteRow";
  if (edit.kind == Edit::Kind::kDeleteFamily) return name + " " + edit.family;
  const std::string column = absl::StrCat(name, " ", edit.family, ":", Escape(edit.qualifier));
  if (edit.kind == Edit::Kind::kDeleteColumn) return column + " " + Describe(edit.range);
  return absl::StrFormat("%s@%s=%s (%d bytes)", column, TimeText(edit.timestamp),
                         Escape(edit.value.substr(0, kShownBytes)), edit.value.size());
}

std::string FamilyText(const Family& family) {
  static constexpr std::array kAggregations = {"", " sum", " min", " max", " distinct"};
  return absl::StrFormat("%s(%s%s, group \"%s\"%s)", family.name, family.gc.ToString(),
                         kAggregations.at(static_cast<std::size_t>(family.aggregation)),
                         family.storage.locality_group,
                         family.storage.compression == Compression::kNone ? ", raw" : "");
}

template <class T, class Function>
std::string ListText(const std::vector<T>& items, Function text_of) {
  const auto append = [&](std::string* text, const T& item) { *text += text_of(item); };
  return "{" + absl::StrJoin(items, ", ", append) + "}";
}

struct Describer {
  std::string operator()(const Apply& call) const {
    return "Apply " + Escape(call.key) + " " + ListText(call.edits, EditText);
  }
  std::string operator()(const BulkApply& call) const {
    return "BulkApply " + ListText(call.entries, *this);
  }
  std::string operator()(const IngestRows& call) const {
    return "Ingest " + ListText(call.entries, *this);
  }

  std::string operator()(const DropRows& call) const { return "DropRows " + Describe(call.range); }
  std::string operator()(const CheckAndMutate& call) const {
    return absl::StrCat("CheckAndMutate ", Escape(call.key), " ", call.predicate.text, " ",
                        ListText(call.if_true, EditText), " ", ListText(call.if_false, EditText));
  }
  std::string operator()(const ReadModifyWrite& call) const {
    return "ReadModifyWrite " + Escape(call.key) + " " + ListText(call.edits, EditText);
  }
  std::string operator()(const Alter& call) const {
    return "Alter " + ListText(call.changes, [](const FamilyChange& change) {
             static constexpr std::array kNames = {"Add ", "Drop ", "SetGcRule ", "SetStorage "};
             return kNames.at(static_cast<std::size_t>(change.kind)) + FamilyText(change.family);
           });
  }
  std::string operator()(const CreateTable& call) const {
    return "CreateTable " + Describe(call.schema);
  }
  std::string operator()(const DropTable& /*call*/) const { return "DropTable"; }
  std::string operator()(const Transact& call) const {
    return "Transaction " +
           ListText(call.steps, [](const TransactionStep& step) { return Describe(Alone(step)); });
  }
};

}  // namespace

Outcome OutcomeOf(const absl::Status& status) {
  if (!status.ok()) return {status};
  return {std::string()};
}

Outcome Perform(const Operation& operation, const Database& database, const WriteOptions& options) {
  const absl::StatusOr<Table> table = database.OpenTable(operation.table);
  if (table.ok()) return std::visit(Caller{database, *table, options}, operation.call);
  if (const auto* create = std::get_if<CreateTable>(&operation.call)) {
    return OutcomeOf(database.CreateTable(operation.table, create->schema).status());
  }
  return {table.status()};
}

Outcome Perform(const TransactionStep& step, const Table& table, Transaction& transaction) {
  return std::visit(TransactionCaller{transaction, table}, step.call);
}

Operation Alone(const TransactionStep& step) {
  return {step.table,
          std::visit([](const auto& call) { return Operation::Call(call); }, step.call)};
}

std::string Describe(const Outcome& outcome) {
  return ListText(outcome, [](const absl::StatusOr<std::string>& result) {
    return result.ok() ? "OK " + *result : absl::StatusCodeToString(result.status().code());
  });
}

std::string Describe(const Operation& operation) {
  return operation.table + ": " + std::visit(Describer(), operation.call);
}

std::string Describe(const TableSchema& schema) {
  std::string meanings = schema.key_format ? ", keys " + *schema.key_format : "";
  for (const ColumnType& type : schema.types) {
    absl::StrAppendFormat(&meanings, ", %s:%s %s%s", type.family,
                          Escape(type.qualifier.value_or("*")), type.noted ? "noted " : "",
                          NameOf(type.type));
  }
  return absl::StrCat(ListText(schema.families, FamilyText),
                      schema.granularity == Granularity::kMilliseconds ? " in ms" : "",
                      ", tablets of ", schema.tablet_bytes.value_or(0), " bytes and ",
                      schema.tablet_rows_per_second.value_or(0), " rows/s, split at ",
                      ListText(schema.split_keys, Escape), schema.change_stream ? ", streamed" : "",
                      schema.deletion_protection ? ", protected" : "", meanings);
}

std::string Describe(const ByteRange& range) {
  const std::optional<std::string_view> end = range.end();
  return "[" + Escape(range.start()) + ", " + (end ? Escape(*end) : "...") + ")";
}

std::string Describe(const TimeRange& range) {
  return "[" + TimeText(range.start) + ", " + TimeText(range.end) + ")";
}

}  // namespace widetable::test
