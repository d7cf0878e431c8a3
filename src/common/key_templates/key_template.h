// A KeyFormat's template, parsed and checked.
#ifndef WIDETABLE_COMMON_KEY_TEMPLATES_KEY_TEMPLATE_H_
#define WIDETABLE_COMMON_KEY_TEMPLATES_KEY_TEMPLATE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/key_templates/field_coding.h"
#include "widetable/key_format.h"

namespace widetable::internal {

// What one pair of braces stands for, and the literal text up to the next.
struct KeyPart {
  // An index into KeyTemplate::fields. Absent for the salt.
  std::optional<std::size_t> field = std::nullopt;
  FieldCoding coding = {};
  std::string suffix = {};
};

struct KeySalt {
  // An index into KeyTemplate::parts.
  std::size_t part = 0;
  std::uint32_t buckets = 0;
  // The digits of the last bucket.
  std::size_t width = 0;
  // Indexes into KeyTemplate::fields.
  std::vector<std::size_t> fields = {};
};

struct KeyTemplate {
  static absl::StatusOr<KeyTemplate> Parse(std::string_view text);

  std::optional<std::size_t> FindField(std::string_view name) const;

  // Returns the index after the consecutive parts from `first` that have the same field and
  // direction. For "{t:day}#{t:time}", that covers both parts.
  std::size_t EndOfOrder(std::size_t first) const;

  std::string source;
  // The literal text before the first part.
  std::string prefix;
  std::vector<KeyPart> parts;
  std::vector<KeyFormat::Field> fields;
  // For each field, the part that says most about it: "{t:day}#{t:time}" holds a field twice.
  std::vector<std::size_t> finest_part;
  std::optional<KeySalt> salt;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_KEY_TEMPLATES_KEY_TEMPLATE_H_
