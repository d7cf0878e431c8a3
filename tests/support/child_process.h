#ifndef WIDETABLE_TESTS_SUPPORT_CHILD_PROCESS_H_
#define WIDETABLE_TESTS_SUPPORT_CHILD_PROCESS_H_

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

namespace widetable::test {

// A forked copy of the test program. It never outlives this object or the test.
class ChildProcess {
 public:
  static constexpr const char* kSucceeded = "exit 0";
  static constexpr const char* kKilled = "signal 9";

  // Runs `body` and exits, with 1 if it threw or an expectation failed. The caller must have no
  // database open, and no other thread.
  explicit ChildProcess(const std::function<void()>& body);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { Kill(); }

  // Both wait for its end, and say what that was: "exit 1", "signal 6".
  std::string Wait();
  std::string Kill();

 private:
  pid_t id_;
  std::optional<std::string> end_;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_CHILD_PROCESS_H_
