#include "cloud/wire/key_schema.h"

#include "absl/strings/str_replace.h"
#include "common/key_templates/key_template.h"

namespace widetable::wire {

std::optional<admin::Type::Struct> KeySchemaOf(std::string_view key_format) {
  const absl::StatusOr<internal::KeyTemplate> key = internal::KeyTemplate::Parse(key_format);
  if (!key.ok() || !key->prefix.empty() || key->parts.size() != key->fields.size())
    return std::nullopt;
  const std::string& delimiter = key->parts.front().suffix;
  admin::Type::Struct schema;
  for (size_t i = 0; const internal::KeyPart& part : key->parts) {
    if (part.coding.kind != internal::FieldCoding::Kind::kText || part.coding.descending ||
        part.suffix != (&part == &key->parts.back() ? "" : delimiter)) {
      return std::nullopt;
    }
    admin::Type::Struct::Field& field = *schema.add_fields();
    field.set_field_name(key->fields[i++].name);
    field.mutable_type()->mutable_string_type()->mutable_encoding()->mutable_utf8_bytes();
  }
  if (delimiter.empty()) {
    schema.mutable_encoding()->mutable_singleton();
  } else {
    schema.mutable_encoding()->mutable_delimited_bytes()->set_delimiter(delimiter);
  }
  return schema;
}

absl::StatusOr<std::optional<std::string>> KeyFormatOf(const admin::Type::Struct& schema) {
  if (schema.fields().empty()) return std::nullopt;
  const std::string delimiter = absl::StrReplaceAll(schema.encoding().delimited_bytes().delimiter(),
                                                    {{"{", "{{"}, {"}", "}}"}});
  bool holds = schema.encoding().has_singleton() || !delimiter.empty();
  std::string format;
  for (const admin::Type::Struct::Field& field : schema.fields()) {
    holds &= (field.type().has_string_type() || field.type().has_bytes_type()) &&
             field.field_name().find_first_of("{}:( ") == std::string::npos;
    format.append(format.empty() ? "" : delimiter).append("{" + field.field_name() + "}");
  }
  if (holds && KeySchemaOf(format)) return format;
  return absl::UnimplementedError(
      "widetable holds a row_key_schema only if its fields are strings or bytes with distinct "
      "names, and are delimited by punctuation");
}

}  // namespace widetable::wire
