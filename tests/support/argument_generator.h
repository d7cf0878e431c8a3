#ifndef WIDETABLE_TESTS_SUPPORT_ARGUMENT_GENERATOR_H_
#define WIDETABLE_TESTS_SUPPORT_ARGUMENT_GENERATOR_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "support/model_filter.h"
#include "support/random.h"
#include "widetable/byte_range.h"
#include "widetable/schema.h"
#include "widetable/timestamp.h"

namespace widetable::test {

// Random, valid arguments for reads and writes. They come from small pools, so that they collide
// often. The seed also sets the pools' sizes: some histories dwell on a few columns, and others
// spread over hundreds of rows.
class ArgumentGenerator {
 public:
  explicit ArgumentGenerator(std::uint64_t seed);

  Random& random() { return random_; }

  std::string Key();
  std::string Qualifier();
  // One of the many numbered columns of a wide row.
  static std::string WideQualifier(std::size_t number);
  std::string Value();
  // In the form of EncodeInt64.
  std::string Number();
  RowRange KeyRange();

  // Mostly within the ages that rules have of `now`.
  Timestamp Time(Granularity granularity, Timestamp now);
  TimeRange Times(Granularity granularity, Timestamp now);

  // A tree of any kinds of filter. The schema must have a family.
  ModelFilter AnyFilter(const TableSchema& schema, Timestamp now);

 private:
  // Where in a tree a filter will stand.
  struct Place {
    const TableSchema* schema = nullptr;
    Timestamp now = {};
    int levels_below = 0;
    bool may_label = true;
    bool may_sink = true;
  };

  ByteRange RangeBetween(std::string a, std::string b);
  ModelFilter FilterAt(Place place);
  ModelFilter LeafFilter(const Place& place);
  ModelFilter ColumnFilter(const Place& place);
  ModelFilter ValueFilter();
  ModelFilter RegexFilter();

  Random random_;
  std::vector<std::string> keys_;
  std::vector<std::string> qualifiers_;
  std::int64_t time_spread_ms_;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_ARGUMENT_GENERATOR_H_
