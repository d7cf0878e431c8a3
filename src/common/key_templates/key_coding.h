// Between whole keys and the values of their fields.
#ifndef WIDETABLE_COMMON_KEY_TEMPLATES_KEY_CODING_H_
#define WIDETABLE_COMMON_KEY_TEMPLATES_KEY_CODING_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "common/key_templates/key_template.h"
#include "widetable/key_format.h"

namespace widetable::internal {

// For each of a template's fields, its value, or null if it was not given.
using BoundValues = absl::InlinedVector<const KeyValue*, 8>;

// Absent if there is no salt, or one of its fields has no value.
std::optional<std::uint32_t> SaltBucket(const KeyTemplate& format, const BoundValues& values);

// The beginning of a key, up to the end of its first `parts` parts, all of which have values.
std::string SpellKey(const KeyTemplate& format, const BoundValues& values, std::size_t parts,
                     std::uint32_t bucket);

// Gives each field its value in `key`. False if `key` is not of the format.
bool ReadKey(const KeyTemplate& format, std::string_view key, std::span<KeyValue> values);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_KEY_TEMPLATES_KEY_CODING_H_
