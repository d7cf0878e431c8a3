#ifndef WIDETABLE_TESTS_DURABILITY_SCRIPT_H_
#define WIDETABLE_TESTS_DURABILITY_SCRIPT_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "durability/history.h"
#include "support/operation_generator.h"
#include "support/random.h"
#include "support/simulated_machine.h"
#include "widetable/database.h"

namespace widetable::test {

// How often each kind of thing has happened, by name.
using Tally = std::map<std::string, std::uint64_t>;

// A seeded life of one database on a simulated machine: writes, transactions, drops, indexes,
// schema changes, flushes, compactions, splits, merges, snapshots and restarts. The seed fixes its
// sizes and its file operations.
//
// Its calls throw if the database gives a wrong answer, or an error that no fault explains.
class Script {
 public:
  // `interceptor` sees the database's file operations, across restarts.
  Script(std::uint64_t seed, SimulatedFileSystem::Interceptor interceptor);
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  ~Script();

  // Opens the database if it is not open, and otherwise makes a random call.
  void Step();
  // A step that splits tablets for their load or, every other time, lets them merge. Random calls
  // seldom lead to either.
  void Rebalance();

  // These open the database first if need be.
  void Read();
  void WriteSynced();
  void Close();

  const SimulatedMachine& machine() const { return machine_; }
  Promise promise() const { return history_.promise(); }
  // For a crash at any moment of the last call.
  const Promise& promise_during_call() const { return promise_during_call_; }
  const Tally& tally() const { return tally_; }
  // The calls so far, a line each.
  std::string Transcript() const;

 private:
  void Begin(std::string call);
  // Whether `status` is OK. Throws unless it is that or a disk error caused in this call.
  bool Succeeded(const absl::Status& status) const;
  bool EnsureOpen();
  void MoveTo(SimulatedMachine machine);
  void ResolveDoubt();

  Operation NextOperation();
  void Write(const Operation& operation, const WriteOptions& options);
  void Maintain();
  void AddIndex();
  void Surge();
  void Idle();
  void CatchUpAfter(std::chrono::microseconds pause);
  void AdvanceClock(std::chrono::microseconds step);
  void Restart();

  Random random_;
  OperationGenerator generator_;
  SimulatedFileSystem::Interceptor interceptor_;
  SimulatedMachine machine_;
  History history_;
  Promise promise_during_call_;
  Tally tally_;
  std::vector<std::function<std::string()>> calls_;

  bool surged_ = false;
  bool intercepting_ = true;
  bool call_met_fault_ = false;
  bool call_met_read_fault_ = false;

  std::optional<Database> database_;
  std::optional<Snapshot> snapshot_;
};

struct Recovered {
  std::uint64_t change_records = 0;
  std::uint64_t indexed_rows = 0;
};

// Throws unless a database that is opened on `machine` is in one of `states`, and its change
// streams and indexes agree with their tables.
Recovered RequireRecovery(SimulatedMachine machine, const States& states);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_DURABILITY_SCRIPT_H_
