#include "support/temp_directory.h"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "gtest/gtest.h"

namespace widetable::test {

TempDirectory::TempDirectory() {
  std::string name = std::filesystem::path(testing::TempDir()) / "widetable-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), name);
  }
  path_ = name;
}

TempDirectory::~TempDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace widetable::test
