#ifndef WIDETABLE_TOOLS_IMPORT_FIELD_PICKER_H_
#define WIDETABLE_TOOLS_IMPORT_FIELD_PICKER_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/record.h"
#include "tools/import/time_parser.h"
#include "widetable/import.h"
#include "widetable/key_format.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// `name` as FieldNames says.
std::string SpellName(std::string_view name, FieldNames spelling);

// The fields that the options ask for by name, some perhaps twice.
std::vector<std::string> WantedFields(const ImportOptions& options);

// How a file's `names` must be spelled to hold every wanted field, if any way that the options
// allow will do.
std::optional<FieldNames> ChooseSpelling(std::span<const std::string_view> names,
                                         std::span<const std::string> wanted,
                                         const FileOptions& options);

// InvalidArgument unless `name`, which is to be a qualifier, is UTF-8.
absl::Status CheckNameIsText(std::string_view name);

// "7" for "7.0", as data frames write the integers of a column with gaps. Other text stays, since
// "1.000" might be a thousand.
std::string_view WithoutPointZero(std::string_view text);

// The first few of `names`, quoted, for a message.
std::string ListNames(std::span<const std::string_view> names);

// Makes a record from named fields, by ImportOptions::key_format, time_field and fields.
class FieldPicker {
 public:
  // `options` has a key_format.
  FieldPicker(const ImportOptions& options, FieldNames spelling, TimeParser times);
  FieldPicker(const FieldPicker&) = delete;
  FieldPicker& operator=(const FieldPicker&) = delete;

  // Names the fields of the lines that follow. After an error it must be called again.
  absl::Status SetNames(std::span<const std::string_view> names);

  // There may be fewer `values` than names: the rest count as empty.
  absl::Status Pick(std::span<const std::string_view> values, Record& record);

  // The positions of the fields that go into the key as text. A line that was picked has them all.
  std::span<const std::size_t> text_key_fields() const { return text_key_fields_; }

 private:
  absl::StatusOr<std::size_t> Locate(std::string_view wanted) const;
  absl::Status SetKeyValue(std::string_view text, KeyValue& value);
  absl::StatusOr<Timestamp> ReadTime(std::string_view text);

  const ImportOptions& options_;
  FieldNames spelling_;
  TimeParser times_;
  // Kept from line to line, so that building a key allocates little.
  KeyValues key_values_;

  std::vector<std::string> names_;
  // These hold indexes into `names_`. The first is in the order of `key_values_`.
  std::vector<std::size_t> key_fields_;
  std::vector<std::size_t> text_key_fields_;
  std::optional<std::size_t> time_field_;
  // By name, which is the order that a row keeps them in.
  std::vector<std::size_t> stored_fields_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_FIELD_PICKER_H_
