#include "common/key_templates/key_coding.h"

#include <algorithm>

#include "common/base/hash.h"
#include "common/key_templates/field_coding.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

bool ConsumeLiteral(std::string_view literal, std::string_view& key) {
  if (key.size() < literal.size()) return false;
  // It is usually one byte, for which a call of memcmp takes longer.
  for (const char byte : literal) {
    if (key.front() != byte) return false;
    key.remove_prefix(1);
  }
  return true;
}

}  // namespace

std::optional<std::uint32_t> SaltBucket(const KeyTemplate& format, const BoundValues& values) {
  if (!format.salt) return std::nullopt;
  std::string input;
  for (const std::size_t field : format.salt->fields) {
    if (values[field] == nullptr) return std::nullopt;
    const FieldCoding::Kind kind = format.parts[format.finest_part[field]].coding.kind;
    AppendField({.kind = kind, .terminator = '#'}, *values[field], input);
    input += '#';
  }
  return static_cast<std::uint32_t>(Hash(input) % format.salt->buckets);
}

std::string SpellKey(const KeyTemplate& format, const BoundValues& values, std::size_t parts,
                     std::uint32_t bucket) {
  constexpr std::size_t kUsualKeyBytes = 64;
  std::string key;
  key.reserve(kUsualKeyBytes);
  key += format.prefix;
  for (const KeyPart& part : std::span(format.parts).first(parts)) {
    if (part.field) {
      AppendField(part.coding, *values[*part.field], key);
    } else {
      AppendDigits(bucket, format.salt->width, key);
    }
    key += part.suffix;
  }
  return key;
}

bool ReadKey(const KeyTemplate& format, std::string_view key, std::span<KeyValue> values) {
  std::string_view rest = key;
  if (key.empty() || key.size() > kMaxRowKeyBytes || !ConsumeLiteral(format.prefix, rest))
    return false;
  for (std::size_t i = 0; const KeyPart& part : format.parts) {
    if (!part.field) {
      rest.remove_prefix(std::min(format.salt->width, rest.size()));
    } else if (format.finest_part[*part.field] == i) {
      if (!ConsumeField(part.coding, rest, values[*part.field])) return false;
    } else if (KeyValue repeat; !ConsumeField(part.coding, rest, repeat)) {
      return false;
    }
    if (!ConsumeLiteral(part.suffix, rest)) return false;
    ++i;
  }
  if (format.parts.size() == format.fields.size()) return rest.empty();
  // A salt, or a part that repeats a field, must agree with the values.
  BoundValues bound;
  for (const KeyValue& value : values) bound.push_back(&value);
  return SpellKey(format, bound, format.parts.size(), SaltBucket(format, bound).value_or(0)) == key;
}

}  // namespace widetable::internal
