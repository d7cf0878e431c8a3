#ifndef WIDETABLE_TOOLS_CLI_SERVE_GRANTS_H_
#define WIDETABLE_TOOLS_CLI_SERVE_GRANTS_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "widetable/server.h"

namespace widetable::cli {

// Reads the text of a file of grants, which docs/access.md describes:
//
//   # TOKEN  RIGHTS      TABLE    LIMITS
//   3f9a07   read,write  sensors  prefix=dev-4# family=m
absl::StatusOr<std::vector<server::Grant>> ParseGrants(std::string_view text);

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_SERVE_GRANTS_H_
