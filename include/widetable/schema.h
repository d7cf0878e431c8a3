#ifndef WIDETABLE_SCHEMA_H_
#define WIDETABLE_SCHEMA_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "widetable/gc_rule.h"

namespace widetable {

namespace internal {
struct Access;
}  // namespace internal

// How an aggregate family folds inputs into a cell. Its cells are 8-byte integers (encoding.h),
// written only by Mutation::AddToCell and MergeToCell. A sum wraps around.
enum class Aggregation : std::uint8_t { kNone, kSum, kMin, kMax };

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

// The unit of a table's timestamps. Cloud Bigtable's is the millisecond: in such a table a commit's
// time is rounded down, and a finer timestamp in a mutation or a TimestampRange is InvalidArgument.
enum class Granularity : std::uint8_t { kMicroseconds, kMilliseconds };

struct TableSchema {
  std::vector<Family> families = {};
  // Fixed when the table is created.
  Granularity granularity = Granularity::kMicroseconds;
  // A tablet splits when it holds more than this on disk. At least 1. Meant for experiments.
  std::uint64_t tablet_bytes = std::uint64_t{64} << 20;

  friend bool operator==(const TableSchema&, const TableSchema&) = default;
};

// Changes to a table's families, for Table::Alter. They apply in order, all or none.
class SchemaChange {
 public:
  // AlreadyExists if the table has a family of that name.
  SchemaChange& AddFamily(Family family) &;
  SchemaChange AddFamily(Family family) && { return std::move(AddFamily(std::move(family))); }

  // The steps below are NotFound if the table has no such family.

  // The family's cells are gone for good, even if its name is added again.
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

 private:
  friend struct internal::Access;

  enum class Kind : std::uint8_t { kAdd, kDrop, kSetGcRule, kSetStorage };
  struct Step {
    Kind kind = Kind::kAdd;
    Family family;
  };

  std::vector<Step> steps_;
};

}  // namespace widetable

#endif  // WIDETABLE_SCHEMA_H_
