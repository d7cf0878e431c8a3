// Writes and schema changes as plain data, so that one can be given to both a Database and a Model.
#ifndef WIDETABLE_TESTS_SUPPORT_OPERATION_H_
#define WIDETABLE_TESTS_SUPPORT_OPERATION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "support/model_filter.h"
#include "widetable/database.h"

namespace widetable::test {

// One step of a Mutation or of a RowUpdate.
struct Edit {
  enum class Kind : std::uint8_t {
    kSet,
    kAddToCell,
    kMergeToCell,
    kDeleteColumn,
    kDeleteFamily,
    kDeleteRow,
    kIncrement,
    kAppend,
  };

  Kind kind = Kind::kSet;
  std::string family = {};
  std::string qualifier = {};
  // For kAddToCell and kIncrement, the number in the form of EncodeInt64.
  std::string value = {};
  std::optional<Timestamp> timestamp = std::nullopt;
  TimeRange range = {};
};
using Edits = std::vector<Edit>;

struct FamilyChange {
  enum class Kind : std::uint8_t { kAdd, kDrop, kSetGcRule, kSetStorage };

  Kind kind = Kind::kAdd;
  Family family = {};
};

// The arguments of the calls with these names.
struct Apply {
  std::string key = {};
  Edits edits = {};
};
struct BulkApply {
  std::vector<Apply> entries = {};
};
struct DropRows {
  RowRange range = RowRange::All();
};
struct CheckAndMutate {
  std::string key = {};
  ModelFilter predicate = {};
  Edits if_true = {};
  Edits if_false = {};
};
struct ReadModifyWrite {
  std::string key = {};
  Edits edits = {};
};
struct Alter {
  std::vector<FamilyChange> changes = {};
};
struct CreateTable {
  TableSchema schema = {};
};
struct DropTable {};

// An Ingest of these entries.
struct IngestRows {
  std::vector<Apply> entries = {};
};

// One write of a transaction.
struct TransactionStep {
  using Call = std::variant<Apply, DropRows, CheckAndMutate, ReadModifyWrite>;

  std::string table = {};
  Call call = {};
};
// A transaction of these steps, whose tables exist. One that is refused does not end it.
struct Transact {
  std::vector<TransactionStep> steps = {};
};

struct Operation {
  using Call = std::variant<Apply, BulkApply, DropRows, CheckAndMutate, ReadModifyWrite, Alter,
                            CreateTable, DropTable, IngestRows, Transact>;

  std::string table = {};
  Call call = {};
};

// What a call returned: one result, or one for each entry of a BulkApply. A result's text is "true"
// or "false" for CheckAndMutate, the new cells for ReadModifyWrite, the code of each Add for
// IngestRows, the outcome of each step for Transact, and otherwise empty.
using Outcome = std::vector<absl::StatusOr<std::string>>;

// The outcome of a call that returns only a status.
Outcome OutcomeOf(const absl::Status& status);

Outcome Perform(const Operation& operation, const Database& database,
                const WriteOptions& options = {});

Outcome Perform(const TransactionStep& step, const Table& table, Transaction& transaction);
// The same write, outside a transaction.
Operation Alone(const TransactionStep& step);

// An outcome's text has the codes of its errors but not their messages: compare outcomes by it.
std::string Describe(const Outcome& outcome);
std::string Describe(const Operation& operation);
std::string Describe(const TableSchema& schema);
std::string Describe(const ByteRange& range);
std::string Describe(const TimeRange& range);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_OPERATION_H_
