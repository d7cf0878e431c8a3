// Files and directories that no more users can read than can read the data that goes into them.

#ifndef WIDETABLE_TOOLS_CLI_PERMISSIONS_H_
#define WIDETABLE_TOOLS_CLI_PERMISSIONS_H_

#include <sys/types.h>

#include <filesystem>
#include <string_view>

#include "absl/status/status.h"

namespace widetable::cli {

// Who may read something. By default, only its owner.
struct Readers {
  // Those of a file, or of a directory together with every file in it. Only the owner if that
  // cannot be told, as for a pipe.
  static Readers Of(const std::filesystem::path& source);

  // The permission bits of the group and of others.
  mode_t shared_bits = 0;
  gid_t group = 0;
};

// Creates `path` and any missing parents, or narrows its permissions if it is an empty directory.
// A directory that holds anything is left as it is.
absl::Status PrepareDirectory(const std::filesystem::path& path, const Readers& readers);

// Replaces the contents of a file, whose permissions it narrows first.
absl::Status WriteFile(const std::filesystem::path& path, std::string_view text,
                       const Readers& readers);

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_PERMISSIONS_H_
