#include "widetable/key_format.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/key_templates/field_coding.h"
#include "common/key_templates/key_coding.h"
#include "common/key_templates/key_template.h"
#include "features/keys/cover.h"
#include "features/keys/salted_scan.h"
#include "features/keys/time_trim.h"
#include "widetable/limits.h"

namespace widetable {
namespace {

using internal::BoundValues;
using internal::FieldCoding;
using internal::KeyPart;
using internal::KeyTemplate;
using internal::Quote;

absl::Status FieldError(std::string_view name, std::string_view problem) {
  return absl::InvalidArgumentError(internal::Sprintf("the key field %s %s", Quote(name), problem));
}

absl::StatusOr<BoundValues> Bind(const KeyTemplate& format, const KeyValues& values) {
  constexpr std::string_view kTypeProblems[] = {"takes text", "takes an integer", "takes a time"};
  BoundValues bound(format.fields.size(), nullptr);
  for (const auto& [name, value] : values) {
    const std::optional<std::size_t> field = format.FindField(name);
    if (!field) return FieldError(name, "is not in the template");
    const auto type = static_cast<std::size_t>(format.fields[*field].type);
    if (value.index() != type) return FieldError(name, kTypeProblems[type]);
    if (const auto* time = std::get_if<Timestamp>(&value); time && !internal::FitsInKey(*time)) {
      return FieldError(name, "takes a time in the years 1 to 9999");
    }
    bound[*field] = &value;
  }
  return bound;
}

// The number of parts that make up the prefix for `values`.
absl::StatusOr<std::size_t> CountLeadingParts(const KeyTemplate& format, const BoundValues& values,
                                              bool has_bucket) {
  std::size_t count = 0;
  BoundValues unused = values;
  for (std::size_t i = 0; i < format.parts.size(); ++i) {
    if (const std::optional<std::size_t> field = format.parts[i].field) {
      if (values[*field] == nullptr) break;
      unused[*field] = nullptr;
      count = i + 1;
    } else if (has_bucket) {
      for (const std::size_t salted : format.salt->fields) unused[salted] = nullptr;
      count = i + 1;
    }
  }
  for (std::size_t field = 0; field < unused.size(); ++field) {
    if (unused[field] == nullptr) continue;
    const auto missing = std::ranges::find(values, nullptr) - values.begin();
    return FieldError(format.fields[field].name,
                      internal::Sprintf("cannot be in a prefix without %s, which comes before it",
                                        Quote(format.fields[missing].name)));
  }
  return count;
}

// The keys that begin with these parts.
RowRange Group(const KeyTemplate& format, const BoundValues& values, std::size_t parts,
               std::uint32_t bucket) {
  const std::string prefix = SpellKey(format, values, parts, bucket);
  // A whole key may end in text that nothing terminates.
  return parts == format.parts.size() ? RowRange::Closed(prefix, prefix) : RowRange::Prefix(prefix);
}

// The bound values of the leading fields, and the salt bucket and number of key parts that they
// determine.
struct Leading {
  static absl::StatusOr<Leading> Of(const KeyTemplate& format, const KeyValues& values) {
    Leading leading;
    WT_ASSIGN_OR_RETURN(leading.values, Bind(format, values));
    leading.bucket = SaltBucket(format, leading.values);
    WT_ASSIGN_OR_RETURN(leading.parts,
                        CountLeadingParts(format, leading.values, leading.bucket.has_value()));
    return leading;
  }

  // The ranges that it takes to cover these keys.
  std::uint32_t CountRanges(const KeyTemplate& format) const {
    return !bucket && format.salt && format.salt->part < parts ? format.salt->buckets : 1;
  }

  BoundValues values;
  std::optional<std::uint32_t> bucket;
  std::size_t parts = 0;
};

// `text` as it sorts in that part of a key, were the part not :desc.
std::string AscendingSpelling(FieldCoding coding, const KeyValue& text) {
  coding.descending = false;
  std::string spelling;
  internal::AppendField(coding, text, spelling);
  if (coding.terminator) spelling += *coding.terminator;
  return spelling;
}

absl::Status CheckBounds(const KeyTemplate& format, const Leading& leading,
                         const FieldRange& range) {
  if (leading.parts == format.parts.size()) {
    return absl::InvalidArgumentError(
        "the leading values make a whole key, so no field is left for a start or an end");
  }
  const KeyPart& next = format.parts[leading.parts];
  const std::string& name = format.fields[*next.field].name;
  if (range.start) WT_RETURN_IF_ERROR(Bind(format, {{name, *range.start}}).status());
  if (range.end) WT_RETURN_IF_ERROR(Bind(format, {{name, *range.end}}).status());
  if (!range.start || !range.end) return absl::OkStatus();
  if (next.coding.type() != KeyFormat::Type::kText) {
    if (*range.start < *range.end) return absl::OkStatus();
    return FieldError(name, "has a range whose start is not below its end");
  }
  if (AscendingSpelling(next.coding, *range.start) >= AscendingSpelling(next.coding, *range.end)) {
    return FieldError(name, "has a range whose start is not below its end, as the key spells them");
  }
  return absl::OkStatus();
}

// The keys in one bucket whose next field is within the bounds, if there can be any.
std::optional<RowRange> Bounded(const KeyTemplate& format, Leading leading, const FieldRange& range,
                                std::uint32_t bucket) {
  const KeyPart& next = format.parts[leading.parts];
  const std::size_t parts = format.EndOfOrder(leading.parts);
  const RowRange whole = Group(format, leading.values, leading.parts, bucket);
  std::string lower(whole.start());
  std::optional<std::string> upper(whole.end());
  // Narrows the range at the group of keys that have `value`. `keep_lesser` says which side to
  // keep, in the order of values, and `keep_group` whether to keep the group itself.
  const auto cut = [&](const KeyValue& value, bool keep_lesser, bool keep_group) {
    leading.values[*next.field] = &value;
    const RowRange group = Group(format, leading.values, parts, bucket);
    if (keep_lesser != next.coding.descending) {
      upper = keep_group ? *group.end() : group.start();
    } else {
      lower = keep_group ? group.start() : *group.end();
    }
  };

  if (range.start) cut(*range.start, /*keep_lesser=*/false, /*keep_group=*/true);
  if (range.end) {
    // A bucket of time is kept if any of it comes before the end.
    const auto* time = std::get_if<Timestamp>(&*range.end);
    cut(time != nullptr ? KeyValue(*time - Timestamp::duration(1)) : *range.end,
        /*keep_lesser=*/true, /*keep_group=*/time != nullptr);
  }
  if (!upper) return RowRange::StartingAt(lower);
  return lower < *upper ? std::optional(RowRange::RightOpen(lower, *upper)) : std::nullopt;
}

}  // namespace

absl::StatusOr<internal::Cover> internal::CoverOf(const KeyTemplate& format,
                                                  const FieldRange& range, NextSalt next_salt) {
  WT_ASSIGN_OR_RETURN(Leading fixed, Leading::Of(format, range.leading));
  const bool bounded = range.start || range.end;
  if (format.salt && format.salt->part == fixed.parts &&
      (bounded || next_salt == NextSalt::kSplit)) {
    ++fixed.parts;
  }
  if (bounded) WT_RETURN_IF_ERROR(CheckBounds(format, fixed, range));

  Cover cover;
  if (bounded) {
    const std::size_t field = *format.parts[fixed.parts].field;
    if (format.finest_part[field] >= format.EndOfOrder(fixed.parts)) cover.coarse_field = field;
  }
  for (std::uint32_t i = 0; i < fixed.CountRanges(format); ++i) {
    const std::uint32_t bucket = fixed.bucket.value_or(i);
    if (!bounded) {
      cover.rows.AddRange(Group(format, fixed.values, fixed.parts, bucket));
    } else if (std::optional<RowRange> part = Bounded(format, fixed, range, bucket)) {
      cover.rows.AddRange(*std::move(part));
    }
  }
  if (fixed.bucket && format.salt->part < fixed.parts) {
    for (const std::size_t field : format.salt->fields) {
      if (format.finest_part[field] < fixed.parts) continue;
      cover.unchecked.emplace(format.fields[field].name, *fixed.values[field]);
    }
  }
  return cover;
}

KeyFormat::KeyFormat(std::shared_ptr<const KeyTemplate> compiled)
    : template_(std::move(compiled)) {}

absl::StatusOr<KeyFormat> KeyFormat::Compile(std::string_view key_template) {
  absl::StatusOr<KeyTemplate> parsed = KeyTemplate::Parse(key_template);
  if (!parsed.ok()) return parsed.status();
  return KeyFormat(std::make_shared<const KeyTemplate>(*std::move(parsed)));
}

std::string_view KeyFormat::text() const { return template_->source; }

std::span<const KeyFormat::Field> KeyFormat::fields() const { return template_->fields; }

absl::StatusOr<std::string> KeyFormat::Build(const KeyValues& values) const {
  const absl::StatusOr<BoundValues> bound = Bind(*template_, values);
  if (!bound.ok()) return bound.status();
  if (const auto* missing = std::ranges::find(*bound, nullptr); missing != bound->end()) {
    return FieldError(fields()[missing - bound->begin()].name, "has no value");
  }
  std::string key = SpellKey(*template_, *bound, template_->parts.size(),
                             SaltBucket(*template_, *bound).value_or(0));
  if (key.empty() || key.size() > kMaxRowKeyBytes) {
    return absl::InvalidArgumentError(internal::Sprintf(
        "the key would have %d bytes, and a row key has 1 to %d", key.size(), kMaxRowKeyBytes));
  }
  return key;
}

absl::StatusOr<KeyValues> KeyFormat::Parse(std::string_view key) const {
  std::vector<KeyValue> found(fields().size());
  if (!ReadKey(*template_, key, found)) {
    return absl::InvalidArgumentError(
        internal::Sprintf("the key %s was not built from this template", Quote(key)));
  }
  KeyValues values;
  for (std::size_t i = 0; i < found.size(); ++i)
    values.emplace(fields()[i].name, std::move(found[i]));
  return values;
}

absl::StatusOr<RowRange> KeyFormat::Prefix(const KeyValues& leading) const {
  const absl::StatusOr<RowSet> rows = Ranges({.leading = leading});
  if (!rows.ok()) return rows.status();
  if (rows->ranges().size() > 1) {
    return absl::InvalidArgumentError(
        internal::Sprintf("these keys lie in %d buckets; call Ranges", rows->ranges().size()));
  }
  return rows->ranges().front();
}

absl::StatusOr<RowSet> KeyFormat::Ranges(const FieldRange& range) const {
  WT_ASSIGN_OR_RETURN(internal::Cover cover,
                      internal::CoverOf(*template_, range, internal::NextSalt::kSpan));
  if (cover.unchecked.empty()) return std::move(cover.rows);
  return FieldError(cover.unchecked.begin()->first,
                    "is not a leading one, so no range holds just its rows; give the fields before "
                    "it too, or call KeyFormat::ReadRows");
}

RowReader KeyFormat::ReadRows(const Table& table, const FieldRange& range,
                              const ScanOptions& options) const {
  const absl::StatusOr<internal::Cover> cover =
      internal::CoverOf(*template_, range, internal::NextSalt::kSpan);
  if (!cover.ok()) return RowReader(cover.status());
  ScanOptions scan = options;
  if (cover->coarse_field) scan.limit.reset();
  RowReader rows = template_->salt
                       ? RowReader(internal::ScanSalted(*this, template_, table, range, scan))
                       : table.ReadRows(cover->rows, scan);
  if (!cover->coarse_field) return rows;
  return RowReader(internal::TrimToTimes(std::move(rows), *this, *template_, *cover->coarse_field,
                                         range, options.limit));
}

}  // namespace widetable
