// Change records on standard output.

#ifndef WIDETABLE_TOOLS_CLI_CHANGE_OUTPUT_H_
#define WIDETABLE_TOOLS_CLI_CHANGE_OUTPUT_H_

#include "absl/status/status.h"
#include "tools/cli/output.h"
#include "widetable/changes.h"

namespace widetable::cli {

// In JSON Lines a record is a line. In the other formats each of its operations is.
class ChangePrinter {
 public:
  explicit ChangePrinter(OutputFormat format);

  // Not for a heartbeat.
  absl::Status Add(const ChangeRecord& record, const TableText& text);
  // More may be added afterwards.
  absl::Status Flush();

 private:
  OutputFormat format_;
  Listing listing_;
};

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_CHANGE_OUTPUT_H_
