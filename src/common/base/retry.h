#ifndef WIDETABLE_COMMON_BASE_RETRY_H_
#define WIDETABLE_COMMON_BASE_RETRY_H_

#include <algorithm>

namespace widetable::internal {

// Spaces out the attempts at work that keeps failing. It counts polls and not time, so that a
// test's run depends on its seed alone.
class Retry {
 public:
  explicit Retry(int longest) : longest_(longest) {}

  // Call it once a poll.
  bool Due() { return polls_to_skip_ == 0 || --polls_to_skip_ == 0; }

  void Record(bool succeeded) {
    polls_to_skip_ = gap_ = succeeded ? 0 : std::clamp(2 * gap_, 1, longest_);
  }

 private:
  int longest_;
  int gap_ = 0;
  int polls_to_skip_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_RETRY_H_
