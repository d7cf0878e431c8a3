// Which states a database may be in, given the calls that were made and what they returned.
#ifndef WIDETABLE_TESTS_DURABILITY_HISTORY_H_
#define WIDETABLE_TESTS_DURABILITY_HISTORY_H_

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "support/model.h"
#include "support/operation.h"
#include "widetable/timestamp.h"

namespace widetable::test {

// Alternatives, oldest first. Never empty.
using States = std::vector<std::shared_ptr<const Model>>;

// The newest of `states` that holds `tables`. Throws if there is none.
std::shared_ptr<const Model> RequireOneOf(const States& states, const ModelTables& tables);

// Whether `status` blames the disk, and not the caller or the files.
bool IsDiskError(const absl::Status& status);

// What recovery may find.
struct Promise {
  // Every write that has returned, and perhaps one whose outcome is not known.
  States after_process_death;
  // Any prefix of the commits that includes the synced ones.
  States after_power_cut;
};

class History {
 public:
  explicit History(Timestamp now);

  // More than one after a write whose outcome is unknown, until ResolveDoubt.
  const States& current() const { return current_; }
  Promise promise() const;
  // For a crash while `operation` is under way.
  Promise PromiseDuring(const Operation& operation) const;

  // Throws if the database could not have answered so.
  void Record(const Operation& operation, const Outcome& outcome);
  // The database has shown which of the current states it is in. Throws if it is none.
  void ResolveDoubt(const ModelTables& tables);
  void AdvanceTo(Timestamp now);
  void MarkDurable() { unsynced_.clear(); }
  void CutPower();

 private:
  // Earlier states, to which a power cut may return.
  States unsynced_;
  States current_;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_DURABILITY_HISTORY_H_
