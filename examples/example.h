// What the short examples share. They stop at the first error, so that the design is all there is
// to read; flights.cc passes its errors on, as a service would.
#ifndef WIDETABLE_EXAMPLES_EXAMPLE_H_
#define WIDETABLE_EXAMPLES_EXAMPLE_H_

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace example {

inline void Must(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << '\n';
  std::exit(EXIT_FAILURE);
}

template <class T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// For Table::BulkApply.
inline void Must(const std::vector<absl::Status>& statuses) {
  for (const absl::Status& status : statuses) Must(status);
}

// A new directory, the same at each call, which is removed when the program ends.
inline const std::string& ScratchDirectory() {
  struct Directory {
    Directory() {
      if (mkdtemp(path.data()) == nullptr) Must(absl::ErrnoToStatus(errno, "cannot make " + path));
    }
    ~Directory() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
    std::string path = std::filesystem::temp_directory_path() / "widetable-example-XXXXXX";
  };
  static const Directory directory;
  return directory.path;
}

}  // namespace example

#endif  // WIDETABLE_EXAMPLES_EXAMPLE_H_
