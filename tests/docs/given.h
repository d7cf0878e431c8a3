// What the C++ snippets of each page in docs/ take for granted. See cpp_test.sh.
#ifndef WIDETABLE_TESTS_DOCS_GIVEN_H_
#define WIDETABLE_TESTS_DOCS_GIVEN_H_

#include <widetable/keylab.h>
#include <widetable/server.h>
#include <widetable/sql.h>
#include <widetable/widetable.h>

#include <iostream>
#include <memory>
#include <stop_token>

namespace wt = widetable;
using namespace std::chrono_literals;

extern wt::Database db, database;
extern wt::Table table, flights, seats, people;
extern std::string key;

// Arrow's own, from arrow/c/bridge.h.
namespace arrow {
class RecordBatchReader;
void ExportRecordBatchReader(std::shared_ptr<RecordBatchReader> reader, ArrowArrayStream* out);
std::shared_ptr<RecordBatchReader> ImportRecordBatchReader(ArrowArrayStream* stream);
}  // namespace arrow

namespace arrow_page {
extern std::shared_ptr<arrow::RecordBatchReader> reader;
}  // namespace arrow_page

namespace change_streams_page {
extern wt::ChangeToken token;
extern std::stop_token stop;
void Use(std::string_view key, const std::vector<wt::RowOperation>& operations);
void Save(const std::string& token);
}  // namespace change_streams_page

namespace durability_page {
extern wt::Mutation mutation;
}  // namespace durability_page

namespace indexes_page {
void Use(const absl::StatusOr<wt::Row>& row);
}  // namespace indexes_page

namespace operations_page {
void Reload(const std::string& table, const wt::RowRange& rows);
}  // namespace operations_page

namespace row_keys_page {
extern wt::Timestamp monday;
}  // namespace row_keys_page

#endif  // WIDETABLE_TESTS_DOCS_GIVEN_H_
