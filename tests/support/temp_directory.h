#ifndef WIDETABLE_TESTS_SUPPORT_TEMP_DIRECTORY_H_
#define WIDETABLE_TESTS_SUPPORT_TEMP_DIRECTORY_H_

#include <filesystem>

namespace widetable::test {

// A new, empty directory under testing::TempDir(), removed with all it holds on destruction.
class TempDirectory {
 public:
  TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_TEMP_DIRECTORY_H_
