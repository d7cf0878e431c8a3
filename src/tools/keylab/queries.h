// What a design does to reads.
#ifndef WIDETABLE_TOOLS_KEYLAB_QUERIES_H_
#define WIDETABLE_TOOLS_KEYLAB_QUERIES_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/keylab/dataset.h"
#include "tools/keylab/experiment.h"
#include "widetable/keylab.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// How a careful client would use a design's keys for a query. What the key cannot settle, it checks
// in each row that it is sent.
struct QueryPlan {
  static QueryPlan For(const Experiment& experiment, const Design& design, const Query& query);

  // The query's fields that narrow the read: those that lead the key, or choose the bucket.
  std::vector<std::string> leading;
  // The parts after them, if they sort rows by time. Otherwise there are none.
  std::vector<FieldCoding> time_parts;
  // Whether rows of one time come in the order of the answer, so that a scan can end among them.
  bool breaks_ties = false;
};

// One run of a query, and what the file says that it should return.
struct Question {
  // Of the query's fields.
  std::vector<std::string> values;
  // A line that has those values.
  Line example = 0;
  TimeRange window;
  // In the order of the answer for Query::Kind::kLatest, and otherwise of arrival.
  std::vector<Line> answer;
};

// The runs of a query, which are the same for every design.
std::vector<Question> ChooseQuestions(const Experiment& experiment, const Dataset& data,
                                      std::size_t query);

// `table` holds every line, under the keys of the design.
absl::StatusOr<QueryReport> Ask(const Table& table, const Experiment& experiment,
                                const Dataset& data, std::size_t design, const Query& query,
                                const std::vector<Question>& questions);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_KEYLAB_QUERIES_H_
