// The protocol's names: "projects/P/instances/I" for an instance, and that with "/tables/T".
#ifndef WIDETABLE_WIRE_NAMES_H_
#define WIDETABLE_WIRE_NAMES_H_

#include <string>
#include <string_view>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace widetable::wire {

std::string InstanceName(std::string_view project, std::string_view instance);
std::string TableName(std::string_view instance_name, std::string_view table);

// InvalidArgument unless `name` is an instance's.
absl::Status CheckInstanceName(std::string_view name);
// The T of a table's name, or InvalidArgument.
absl::StatusOr<std::string_view> TableId(std::string_view name ABSL_ATTRIBUTE_LIFETIME_BOUND);

}  // namespace widetable::wire

#endif  // WIDETABLE_WIRE_NAMES_H_
