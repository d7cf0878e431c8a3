#ifndef WIDETABLE_TESTS_SUPPORT_SMALL_DISK_H_
#define WIDETABLE_TESTS_SUPPORT_SMALL_DISK_H_

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>

#include "gtest/gtest.h"
#include "support/child_process.h"

namespace widetable::test {

inline constexpr std::size_t kSmallDiskBytes = 4 << 20;

// Runs `body` in a child process that sees a small volume of its own at `directory`. The mount
// cannot outlive that process. Skips the test if the system does not allow it.
inline void OnSmallDisk(const std::filesystem::path& directory, const std::function<void()>& body) {
  constexpr int kCannotMount = 77;
  ChildProcess child([&] {
    const std::string size = "size=" + std::to_string(kSmallDiskBytes);
    if (unshare(CLONE_NEWNS) != 0 ||
        mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("tmpfs", directory.c_str(), "tmpfs", 0, size.c_str()) != 0) {
      _exit(kCannotMount);
    }
    body();
  });
  if (child.Wait() == "exit " + std::to_string(kCannotMount)) {
    GTEST_SKIP() << "This process may not mount a tmpfs.";
  }
  EXPECT_EQ(child.Wait(), ChildProcess::kSucceeded);
}

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_SMALL_DISK_H_
