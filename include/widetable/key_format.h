#ifndef WIDETABLE_KEY_FORMAT_H_
#define WIDETABLE_KEY_FORMAT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "absl/base/attributes.h"
#include "absl/status/statusor.h"
#include "widetable/byte_range.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable {

namespace internal {
struct KeyTemplate;
}  // namespace internal

// The value of one field of a key, and the values of several by their names.
using KeyValue = std::variant<std::string, std::int64_t, Timestamp>;
using KeyValues = std::map<std::string, KeyValue, std::less<>>;

// Keys chosen by their fields, wherever a salt has put them.
struct FieldRange {
  // The values of the fields that the keys begin with. A time stands for as much as the key holds
  // of it there, such as a day.
  KeyValues leading = {};
  // The values [start, end) of the first field that `leading` lacks, whether or not it is :desc.
  // Text compares as the key spells it. Where the key holds a bucket of time at that place, such as
  // a day, KeyFormat::Ranges takes in the whole of each bucket that the range touches. ReadRows
  // keeps to the bounds as finely as any part of the key holds the time.
  std::optional<KeyValue> start = std::nullopt;
  std::optional<KeyValue> end = std::nullopt;
};

// Builds readable row keys from named fields, and takes them apart again.
//
//   auto format = KeyFormat::Compile("{device}#{time:time:desc}");
//   auto key = format->Build({{"device", "dev-4"}, {"time", Now()}});
//   auto newest_first = format->Prefix({{"device", "dev-4"}});
//
// In a template:
//   {name}             Text: any bytes. Unless it ends the template, punctuation must follow it.
//   {name:domain}      Text, with its labels reversed: "www.example.com" is "com.example.www".
//   {name:int}         A 64-bit integer. Keys sort as the numbers do.
//   {name:time}        A time in the years 1 to 9999. Keys sort as the times do.
//   {name:day}         A time, rounded down in UTC. Also year, month, week, hour, minute, second.
//   {name:int:desc}    Any of the above in descending order. For text, {name:desc}.
//   {salt(8,name,...)} A bucket from 0 to 7, by a hash of fields that appear elsewhere in the key.
//   {{ and }}          A brace. Everything else stands for itself.
//
// The same template and values give the same key in every version of widetable;
// docs/file-formats.md has the bytes. A KeyFormat is immutable, is cheap to copy, and may be used
// by many threads. One that was moved from may only be assigned to or destroyed. Every error of its
// own is InvalidArgument.
class KeyFormat {
 public:
  // Which alternative of KeyValue a field takes.
  enum class Type : std::uint8_t { kText, kInt, kTime };

  struct Field {
    std::string name = {};
    Type type = Type::kText;

    friend bool operator==(const Field&, const Field&) = default;
  };

  // The error says what is wrong with the template.
  static absl::StatusOr<KeyFormat> Compile(std::string_view key_template);

  // As it was given to Compile.
  std::string_view text() const ABSL_ATTRIBUTE_LIFETIME_BOUND;

  // Each field once, in the order in which keys hold them.
  std::span<const Field> fields() const ABSL_ATTRIBUTE_LIFETIME_BOUND;

  // `values` must hold every field, with its type, and nothing else.
  absl::StatusOr<std::string> Build(const KeyValues& values) const;

  // The values that `key` was built from. A time comes back as finely as the key holds it. It is an
  // error if Build could not have returned `key`.
  absl::StatusOr<KeyValues> Parse(std::string_view key) const;

  // The keys whose leading fields have exactly these values: the range for "dev-4" holds neither
  // "dev-42" nor "dev-4#x". Its start() is the prefix. It is an error if a field is not leading, or
  // if a salt spreads the keys over several ranges: call Ranges.
  absl::StatusOr<RowRange> Prefix(const KeyValues& leading) const;

  // The keys in `range` and no others of this format, in as few ranges as the salt allows. It is an
  // error if a field of `range.leading` is not leading, even if it is one of the salt's.
  absl::StatusOr<RowSet> Ranges(const FieldRange& range) const;

  // The rows in `range`, in the order that their keys would have without the salt. It merges a scan
  // of each bucket. Here `range.leading` may also hold the fields of the salt: then it reads their
  // one bucket, and returns only the rows that have those values.
  //
  //   auto format = KeyFormat::Compile("{salt(8,id)}#{shop}#{time:time:desc}#{id:int}");
  //   RowReader newest = format->ReadRows(table, {.leading = {{"shop", "s1"}}}, {.limit = 10});
  //
  // `options` apply to the merged rows, and `resume_after` must be a key of this format. The
  // reader's stats count what was seen in all buckets. Errors, the table's too, come from the
  // reader. Each bucket is read as of its own moment: for one moment in all, pass a table from a
  // Snapshot.
  [[nodiscard]] RowReader ReadRows(const Table& table, const FieldRange& range,
                                   const ScanOptions& options = {}) const;

 private:
  explicit KeyFormat(std::shared_ptr<const internal::KeyTemplate> compiled);

  std::shared_ptr<const internal::KeyTemplate> template_;
};

}  // namespace widetable

#endif  // WIDETABLE_KEY_FORMAT_H_
