#ifndef WIDETABLE_STORAGE_VERSION_HISTORY_H_
#define WIDETABLE_STORAGE_VERSION_HISTORY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/coding.h"
#include "common/base/ids.h"
#include "common/model/time.h"

namespace widetable::internal {

// Random. Zero is the branch of all commits before the first one that is recorded.
enum class BranchId : uint64_t {};

// Tells a database's commits from others that had the same sequence.
//
// Sequences are reused: a power cut takes commits back, and a restored backup goes on from where it
// was taken. So each writer starts a branch with a random id before its first commit, and a commit
// is known by its sequence together with its branch. For example:
//
//   The original   branch A: 1 2 3 4 5 6
//   A backup       branch A: 1 2 3 4       then branch B: 5 6 7
//
// The backup's history contains (A, 4) but not (A, 5).
class History {
 public:
  BranchId BranchOf(Sequence commit) const;
  // For a `commit` that is not after the database's last.
  bool Contains(BranchId branch, Sequence commit) const;

  // If a branch starts right after `commit`, returns a lower bound on the times of its commits.
  std::optional<Timestamp> BranchedAfter(Sequence commit) const;
  // The earliest such bound of all the branches that start after `commit`, or kLastTime.
  Timestamp EarliestAfter(Sequence commit) const;

  // Starts a branch that has the commits from `first` on.
  void Branch(Sequence first, Timestamp now);
  // Forgets the branches that had ended by `time`.
  void ForgetBefore(Timestamp time);

  void AppendTo(std::string& out) const;
  static History Read(ByteReader& in);

 private:
  struct Start {
    BranchId branch{};
    Sequence first{};
    Timestamp time = kFirstTime;
  };

  std::vector<Start> starts_ = {Start()};  // By `first`, which rises. Never empty.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_HISTORY_H_
