#include "support/child_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace widetable::test {
namespace {

pid_t Fork() {
  std::fflush(nullptr);  // Or the child would print the parent's buffered output again.
  const pid_t id = fork();
  if (id < 0) throw std::system_error(errno, std::generic_category(), "fork");
  return id;
}

}  // namespace

ChildProcess::ChildProcess(const std::function<void()>& body) : id_(Fork()) {
  if (id_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    body();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): unlike _exit, it lets the sanitizers have their say.
  std::exit(testing::Test::HasFailure() ? 1 : 0);
}

std::string ChildProcess::Wait() {
  if (!end_) {
    int status = 0;
    if (waitpid(id_, &status, 0) != id_) return "lost";
    end_ = WIFEXITED(status) ? absl::StrCat("exit ", WEXITSTATUS(status))
                             : absl::StrCat("signal ", WTERMSIG(status));
  }
  return *end_;
}

std::string ChildProcess::Kill() {
  if (!end_) kill(id_, SIGKILL);
  return Wait();
}

}  // namespace widetable::test
