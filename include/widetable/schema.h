#ifndef WIDETABLE_SCHEMA_H_
#define WIDETABLE_SCHEMA_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "widetable/gc_rule.h"

namespace widetable {

// How an aggregate family folds inputs into a cell. Its cells are written only by
// Mutation::AddToCell and MergeToCell. Those of a sum, a minimum or a maximum are 8-byte integers
// (encoding.h), and a sum wraps around. Those of a distinct count are sketches (distinct_count.h).
enum class Aggregation : std::uint8_t { kNone, kSum, kMin, kMax, kDistinctCount };

enum class Compression : std::uint8_t { kZstd, kNone };

// How a family is kept on disk. It never changes an answer.
struct Storage {
  // Families with equal Storage are stored together, apart from the others, and a read whose filter
  // rules them all out does not touch their bytes. Spelled like a family's name, or empty.
  std::string locality_group = {};
  Compression compression = Compression::kZstd;

  friend bool operator==(const Storage&, const Storage&) = default;
};

// A column family.
struct Family {
  // 1 to 64 of the characters a-z A-Z 0-9 - _ .
  std::string name = {};
  GcRule gc = {};
  // Fixed when the family is created.
  Aggregation aggregation = Aggregation::kNone;
  Storage storage = {};

  friend bool operator==(const Family&, const Family&) = default;
};

// What a cell's bytes mean. A type never changes them. encoding.h converts the binary ones.
enum class ValueType : std::uint8_t {
  kBytes,   // Anything.
  kText,    // UTF-8.
  kInt64,   // 8 bytes, big-endian.
  kDouble,  // 8 bytes, big-endian.
  kTime,    // Microseconds since 1970, as a kInt64.
  kFloats,  // Any number of 32-bit floats, little-endian.
  kNumber,  // A number in text, as JSON spells it: "-1.5e3", but not "02134" or "+1".
};

// The type of a column, or of a family's columns.
struct ColumnType {
  std::string family = {};
  // Without one, it is the type of each column of the family that has none of its own.
  std::optional<std::string> qualifier = std::nullopt;
  ValueType type = ValueType::kBytes;
  // A type is normally *declared*, and a write that does not fit it is InvalidArgument. One that is
  // only *noted*, as by an import, refuses nothing. Cells that are stored already are never
  // checked.
  bool noted = false;

  friend bool operator==(const ColumnType&, const ColumnType&) = default;
};

// Whether `bytes` are a value of that type.
bool Fits(ValueType type, std::string_view bytes);
// "bytes", "text", "int64", "double", "time", "floats" or "number", and back.
std::string_view NameOf(ValueType type);
std::optional<ValueType> ValueTypeNamed(std::string_view name);

// The unit of a table's timestamps. Cloud Bigtable's default is the millisecond: in such a table a
// commit's time is rounded down, and a finer timestamp in a mutation is InvalidArgument.
enum class Granularity : std::uint8_t { kMicroseconds, kMilliseconds };

// Makes a table keep a record of its changes, for Table::ReadChanges.
struct ChangeStream {
  // How long a record is kept after its commit. At least 1 ms.
  std::chrono::microseconds retention = std::chrono::hours(24);

  friend bool operator==(const ChangeStream&, const ChangeStream&) = default;
};

// Checked by the call that is given it: a bad field is InvalidArgument there.
struct TableSchema {
  std::vector<Family> families = {};
  // Fixed when the table is created.
  Granularity granularity = Granularity::kMicroseconds;
  // Row keys at which tablets begin from the start, and across which they never merge. In any
  // order, and kMaxSplitKeys at most. Fixed when the table is created.
  std::vector<std::string> split_keys = {};
  std::optional<ChangeStream> change_stream = std::nullopt;
  // For experiments, and fixed when the table is created. A tablet splits above this size on disk,
  // and may split above this many rows read and written each second. At least 1. If absent, the
  // engine chooses: now 64 MiB and 10,000.
  std::optional<std::uint64_t> tablet_bytes = std::nullopt;
  std::optional<std::uint64_t> tablet_rows_per_second = std::nullopt;
  // The template for KeyFormat::Compile that its keys are built with. It lets tools show and take
  // the fields of a key. Other keys can still be written.
  std::optional<std::string> key_format = std::nullopt;
  // In any order, and kMaxColumnTypes at most.
  std::vector<ColumnType> types = {};
  // While it is set, dropping the table or a family is FailedPrecondition. Rows can still be
  // deleted.
  bool deletion_protection = false;

  // Null if there is none.
  const Family* FindFamily(std::string_view name) const ABSL_ATTRIBUTE_LIFETIME_BOUND;
  // The column's own type, or else its family's. Without one, that is kInt64 for a sum, a minimum
  // or a maximum, and otherwise kBytes.
  ValueType TypeOf(std::string_view family, std::string_view qualifier) const;

  friend bool operator==(const TableSchema&, const TableSchema&) = default;
};

// Changes to a table's schema, for Table::Alter. They apply in order, all or none. The errors
// below are Alter's, as is InvalidArgument for a bad name, rule or retention.
class SchemaChange {
 public:
  // One call of the functions below.
  struct Step {
    enum class Kind : std::uint8_t {
      kAddFamily,
      kDropFamily,
      kSetGcRule,
      kSetStorage,
      kSetChangeStream,
      kSetType,
      kClearType,
      kSetKeyFormat,
      kSetDeletionProtection,
    };

    Kind kind = Kind::kAddFamily;
    // The family's name, and whatever else the function was given for it.
    Family family = {};
    std::optional<ChangeStream> change_stream = std::nullopt;
    ColumnType type = {};
    std::optional<std::string> key_format = std::nullopt;
    bool deletion_protection = false;

    friend bool operator==(const Step&, const Step&) = default;
  };

  // Turns the change stream on, changes its retention, or with std::nullopt turns it off, which
  // deletes its records. Records that have expired by now stay gone under a longer retention.
  SchemaChange& SetChangeStream(std::optional<ChangeStream> stream) &;
  SchemaChange SetChangeStream(std::optional<ChangeStream> stream) && {
    return std::move(SetChangeStream(stream));
  }

  // Sets TableSchema::key_format. No key changes.
  SchemaChange& SetKeyFormat(std::optional<std::string> key_template) &;
  SchemaChange SetKeyFormat(std::optional<std::string> key_template) && {
    return std::move(SetKeyFormat(std::move(key_template)));
  }

  // Sets TableSchema::deletion_protection.
  SchemaChange& SetDeletionProtection(bool on) &;
  SchemaChange SetDeletionProtection(bool on) && { return std::move(SetDeletionProtection(on)); }

  // AlreadyExists if the table has a family of that name.
  SchemaChange& AddFamily(Family family) &;
  SchemaChange AddFamily(Family family) && { return std::move(AddFamily(std::move(family))); }

  // The steps below are NotFound if the table has no such family.

  // The family's cells and types are gone for good, even if its name is added again.
  SchemaChange& DropFamily(std::string_view family) &;
  SchemaChange DropFamily(std::string_view family) && { return std::move(DropFamily(family)); }

  // What the old rule has collected by now stays collected.
  SchemaChange& SetGcRule(std::string_view family, GcRule gc) &;
  SchemaChange SetGcRule(std::string_view family, GcRule gc) && {
    return std::move(SetGcRule(family, std::move(gc)));
  }

  // Holds for files written from now on; Table::Compact rewrites the rest.
  SchemaChange& SetStorage(std::string_view family, Storage storage) &;
  SchemaChange SetStorage(std::string_view family, Storage storage) && {
    return std::move(SetStorage(family, std::move(storage)));
  }

  // Replaces the type that the column or the family has, if any. No cell changes, or is checked.
  SchemaChange& SetType(ColumnType type) &;
  SchemaChange SetType(ColumnType type) && { return std::move(SetType(std::move(type))); }
  // Removes that type. Those of the family's single columns stay.
  SchemaChange& ClearType(std::string_view family,
                          std::optional<std::string> qualifier = std::nullopt) &;
  SchemaChange ClearType(std::string_view family,
                         std::optional<std::string> qualifier = std::nullopt) && {
    return std::move(ClearType(family, std::move(qualifier)));
  }

  // In the order that they were added.
  std::span<const Step> steps() const ABSL_ATTRIBUTE_LIFETIME_BOUND { return steps_; }

 private:
  std::vector<Step> steps_;
};

}  // namespace widetable

#endif  // WIDETABLE_SCHEMA_H_
