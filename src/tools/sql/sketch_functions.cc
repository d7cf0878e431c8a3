#include "tools/sql/sketch_functions.h"

#include <cstdint>

#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "tools/sql/values.h"
#include "widetable/distinct_count.h"

namespace widetable::internal::vtab {
namespace {

void ExtractCount(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  if (sqlite3_value_type(arguments[0]) == SQLITE_NULL) return sqlite3_result_int64(context, 0);
  const absl::StatusOr<std::int64_t> estimate = EstimateDistinctCount(BytesOf(arguments[0]));
  if (estimate.ok()) return sqlite3_result_int64(context, *estimate);
  const auto message = estimate.status().message();
  sqlite3_result_error(context, message.data(), static_cast<int>(message.size()));
}

}  // namespace

absl::Status AddSketchFunctions(sqlite3* db) {
  const int code = sqlite3_create_function_v2(db, "hll_count_extract", 1,
                                              SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS,
                                              nullptr, ExtractCount, nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : FailedPrecondition("%s", sqlite3_errmsg(db));
}

}  // namespace widetable::internal::vtab
