#ifndef WIDETABLE_BENCH_MICRO_SCRATCH_DIRECTORY_H_
#define WIDETABLE_BENCH_MICRO_SCRATCH_DIRECTORY_H_

#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

#include "bench/data/fail.h"

namespace widetable::bench {

// A new directory under TMPDIR, which is removed with its contents.
class ScratchDirectory {
 public:
  ScratchDirectory() : path_(std::filesystem::temp_directory_path() / "widetable-bench-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) Fail("cannot create " + path_);
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_MICRO_SCRATCH_DIRECTORY_H_
