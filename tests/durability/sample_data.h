// Numbered rows in a table "t" with a family "f", for tests in which the data hardly matters.
#ifndef WIDETABLE_TESTS_DURABILITY_SAMPLE_DATA_H_
#define WIDETABLE_TESTS_DURABILITY_SAMPLE_DATA_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/widetable.h"

namespace widetable::test {

// The size of a row's value, which does not compress.
inline constexpr std::uint64_t kSampleValueBytes = 100;

Table EnsureSampleTable(const Database& database, const GcRule& gc = {});
std::string SampleKey(int number);
Mutation SampleMutation(int number);

absl::Status WriteSampleRow(const Table& table, int number, const WriteOptions& options = {});
// Writes the rows numbered from `begin` up to `end`.
void WriteSampleRows(const Table& table, int begin, int end, const WriteOptions& options = {});
// Writes rows from 0 in `runs` turns of `rows_per_run`, and flushes after each.
void WriteSampleRuns(const Database& database, int runs, int rows_per_run);

// The numbers of the rows, as "0-4 7-7". A wrong value is "wrong", and an error is its status.
std::string SampleRows(const Database& database);
std::string SampleRows(const Table& table);
// What SampleRows says of the first `count`.
std::string FirstRows(int count);
// The inverse of FirstRows, or -1 if `rows` is anything else.
int CountOfFirstRows(const std::string& rows);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_DURABILITY_SAMPLE_DATA_H_
