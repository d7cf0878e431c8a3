#ifndef WIDETABLE_TOOLS_CLI_INPUT_FILE_H_
#define WIDETABLE_TOOLS_CLI_INPUT_FILE_H_

#include <cstdint>
#include <fstream>
#include <functional>
#include <istream>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tools/cli/command.h"
#include "tools/cli/permissions.h"
#include "widetable/import.h"
#include "widetable/text.h"

namespace widetable::cli {

// A file of CSV, TSV or JSON Lines, and the options that say how to read it.
class InputFile {
 public:
  void DeclarePath(Syntax& syntax);
  void DeclareOptions(Syntax& syntax);

  // Their functions tell the user, and refer to this object.
  absl::StatusOr<FileOptions> file_options() const;
  std::function<void(const absl::Status&)> on_bad_line() const;

  const TimeOptions& time_options() const { return time_options_; }
  bool skips_bad_lines() const { return skip_bad_; }

  absl::StatusOr<std::istream*> Open();
  // Absent for a pipe.
  std::optional<std::uint64_t> Size() const;
  // Who may read the file.
  Readers readers() const;
  // Whether `path` names this very file.
  bool IsAt(const std::string& path) const;

  // `message`, after the file's name.
  std::string About(absl::string_view message) const;

 private:
  enum class Format : std::uint8_t { kCsv, kTsv, kJsonLines };

  std::string path_;
  FileOptions file_options_;
  TimeOptions time_options_;
  std::optional<Format> format_;
  bool skip_bad_ = false;
  bool no_quotes_ = false;
  bool trim_ = false;
  bool no_trim_ = false;
  std::ifstream file_;
};

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_INPUT_FILE_H_
