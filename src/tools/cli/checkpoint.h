#ifndef WIDETABLE_TOOLS_CLI_CHECKPOINT_H_
#define WIDETABLE_TOOLS_CLI_CHECKPOINT_H_

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/byte_range.h"

namespace widetable::cli {

// The rows that the copy of one table has yet to write, in a file of lines. Later versions must go
// on reading it. docs/file-formats.md describes the format.
class Checkpoint {
 public:
  // `from` and `to` are the addresses of the databases.
  Checkpoint(std::filesystem::path path, std::string_view from, std::string_view to);

  // Nothing if there is no file.
  absl::StatusOr<std::optional<std::vector<RowRange>>> Load() const;
  // Whole or not at all, whenever the power goes.
  absl::Status Save(const std::vector<RowRange>& ranges) const;
  absl::Status Remove() const;

 private:
  absl::Status SystemError(std::string_view verb) const;

  std::filesystem::path path_;
  std::string title_;
};

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_CHECKPOINT_H_
