#ifndef WIDETABLE_TESTS_SUPPORT_ALLOCATION_FAULTS_H_
#define WIDETABLE_TESTS_SUPPORT_ALLOCATION_FAULTS_H_

#include <cstdint>

#include "absl/cleanup/cleanup.h"

namespace widetable::test {

// Makes the calling thread's allocations fail on demand. It takes effect only in a program whose
// operator new asks ShouldFail.
class AllocationFaults {
 public:
  // While one exists, the thread's allocations succeed and are not counted. It is for code that
  // stands in for the operating system, which would not allocate on the process's heap.
  class Exemption {
   public:
    Exemption() { ++exemptions; }
    Exemption(const Exemption&) = delete;
    Exemption& operator=(const Exemption&) = delete;
    ~Exemption() { --exemptions; }
  };

  // Allocation number `first`, counted from 0, is the first to fail. If the trouble `lasts`, so do
  // all that follow.
  AllocationFaults(std::uint64_t first, bool lasts) : first_(first), lasts_(lasts) {}

  // Calls `call`, and counts or fails its allocations.
  template <class Call>
  auto During(Call call) {
    const absl::Cleanup disarm = [] { armed = nullptr; };
    armed = this;
    return call();
  }

  bool has_failed() const { return seen_ > first_; }
  void Mend() { lasts_ = false; }

  static bool ShouldFail() {
    if (armed == nullptr || exemptions > 0) return false;
    const std::uint64_t number = armed->seen_++;
    return number == armed->first_ || (armed->lasts_ && number > armed->first_);
  }

 private:
  static inline thread_local AllocationFaults* armed = nullptr;
  static inline thread_local int exemptions = 0;

  const std::uint64_t first_;
  bool lasts_;
  std::uint64_t seen_ = 0;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_ALLOCATION_FAULTS_H_
