// Between key formats and Bigtable's row key schemas. Both can hold text fields with one delimiter,
// as in "{user}#{day}".
#ifndef WIDETABLE_CLOUD_WIRE_KEY_SCHEMA_H_
#define WIDETABLE_CLOUD_WIRE_KEY_SCHEMA_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "cloud/wire/messages.h"

namespace widetable::wire {

// Nothing if there is none for this format.
std::optional<admin::Type::Struct> KeySchemaOf(std::string_view key_format);

// Nothing for a schema without fields, and Unimplemented if no format can hold it.
absl::StatusOr<std::optional<std::string>> KeyFormatOf(const admin::Type::Struct& schema);

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_KEY_SCHEMA_H_
