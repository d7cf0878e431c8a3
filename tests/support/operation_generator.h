#ifndef WIDETABLE_TESTS_SUPPORT_OPERATION_GENERATOR_H_
#define WIDETABLE_TESTS_SUPPORT_OPERATION_GENERATOR_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "support/argument_generator.h"
#include "support/model.h"
#include "support/operation.h"

namespace widetable::test {

// A seeded stream of writes and schema changes:
//
//   const Operation operation = generator.Next(model);
//   EXPECT_EQ(Describe(Perform(operation, database)), Describe(model.Perform(operation)));
//
// A few are invalid, each for one reason only, so that the error's code is certain. The first
// creates a table, and from then on there is always one, and every table has a family. Rules have
// ages of 1 to 100 ms: move the clock by about a millisecond at a time to see cells expire.
class OperationGenerator {
 public:
  explicit OperationGenerator(std::uint64_t seed);

  // An operation that suits the state of `model`.
  Operation Next(const Model& model);

  // These two need a table. A transaction always writes something.
  TransactionStep NextStep(const Model& model);
  Operation NextTransaction(Model model);

  // For reads that meet the rows and columns that were written.
  ArgumentGenerator& arguments() { return arguments_; }

 private:
  // What a write is aimed at.
  struct Target {
    const ModelTable* table = nullptr;
    Timestamp now = {};
    std::string key = {};
  };

  Random& random() { return arguments_.random(); }

  GcRule AnyRule(int levels_below);
  Family AnyFamily(std::string name);
  CreateTable AnyCreateTable();
  Alter AnyAlter(const TableSchema& schema);

  Operation::Call AnyWrite(const Target& target);
  Apply AnyApply(const Target& target);
  BulkApply AnyBulkApply(Target target);
  CheckAndMutate AnyCheckAndMutate(const Target& target);
  ReadModifyWrite AnyReadModifyWrite(const Target& target);

  Edits AnyEdits(const Target& target);
  // A wide row, or a long history of one column.
  Edits ManyCells(const Target& target);
  Edit AnyEdit(const Target& target, const Family& family, const std::string& qualifier);
  Edit AnyCell(const Target& target, const Family& family, const std::string& qualifier);
  Edit InvalidEdit(const Target& target);
  // Often the timestamp of a version that the column has.
  Timestamp TimeIn(const Target& target, const Family& family, const std::string& qualifier);

  ArgumentGenerator arguments_;
  // How rare these are differs by seed, so that some histories grow old undisturbed.
  std::size_t schema_change_rarity_;
  std::size_t wipe_rarity_;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_OPERATION_GENERATOR_H_
