#include "features/index/backlog.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iterator>

#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/index_keys.h"
#include "common/model/key_range.h"
#include "common/model/retention.h"
#include "widetable/row_set.h"

namespace widetable::internal {
namespace {

class BacklogSearch {
 public:
  BacklogSearch(const OpenIndex& index, const Table& table, const ByteRange& values,
                const IndexQueryOptions& options)
      : index_(index), table_(table), values_(values), options_(options) {}

  // False if the stream does not say which rows have changed.
  absl::StatusOr<bool> FollowStream(const Progress& progress) {
    constexpr size_t kKeysPerScan = 1000;
    const absl::StatusOr<ChangeToken> end = table_.CurrentChangeToken();
    if (!end.ok() || WasClockSetBack(progress, *end)) return false;
    RowSet changed;
    for (const absl::StatusOr<ChangeRecord>& record : table_.ReadChanges(
             {.start = progress.position, .rows = options_.rows, .stop = options_.stop})) {
      if (LostThePlace(record.status())) return false;
      WT_RETURN_IF_ERROR(record.status());
      if (Upsets(record->schema_change, index_.schema(), progress.lifetime)) return false;
      if (Touches(record->mutation, index_.schema())) changed.AddKey(record->key);
      if (changed.keys().size() == kKeysPerScan)
        WT_RETURN_IF_ERROR(Read(std::exchange(changed, {})));
    }
    WT_RETURN_IF_ERROR(Read(changed));
    return true;
  }

  absl::Status Read(const RowSet& rows) {
    for (const absl::StatusOr<Row>& row :
         table_.ReadRows(rows, {.filter = index_.newest, .stop = options_.stop})) {
      WT_RETURN_IF_ERROR(row.status());
      if (row->cells().front().is_null()) continue;
      const std::string_view value = row->cells().front().value();
      if (values_.Contains(value)) hits_.emplace(ValueCode(value), row->key());
      // Without a filter each hit is returned, so only the first ones matter.
      if (options_.limit && hits_.size() > *options_.limit &&
          Access::Node(options_.filter) == nullptr)
        hits_.erase(std::prev(hits_.end()));
    }
    return absl::OkStatus();
  }

  std::set<Hit> hits() && { return std::move(hits_); }

 private:
  const OpenIndex& index_;
  const Table& table_;
  const ByteRange& values_;
  const IndexQueryOptions& options_;
  std::set<Hit> hits_;
};

}  // namespace

// Every GC rule keeps a column's newest versions longest. So expiry never makes an older version
// the newest, and the age at which the newest one expires depends only on the rule.
Lifetime LifetimeUnder(const GcRule& rule) { return Retention(rule).max_age(); }
static_assert(kForever == Retention::kForever);

bool Touches(const Mutation& mutation, const IndexSchema& column) {
  return std::ranges::any_of(mutation.operations(), [&](const RowOperation& operation) {
    using Kind = RowOperation::Kind;
    return operation.kind == Kind::kDeleteRow ||
           (operation.family == column.family &&
            (operation.kind == Kind::kDeleteFamily || operation.qualifier == column.qualifier));
  });
}

bool Upsets(const SchemaChange& change, const IndexSchema& column, Lifetime lifetime) {
  return std::ranges::any_of(change.steps(), [&](const SchemaChange::Step& step) {
    using Kind = SchemaChange::Step::Kind;
    if (step.family.name != column.family) return false;
    const bool sets_rule = step.kind == Kind::kAddFamily || step.kind == Kind::kSetGcRule;
    return step.kind == Kind::kDropFamily ||
           (sets_rule && LifetimeUnder(step.family.gc) != lifetime);
  });
}

bool LostThePlace(const absl::Status& status) {
  return absl::IsOutOfRange(status) || absl::IsInvalidArgument(status);
}

bool WasClockSetBack(const Progress& progress, const ChangeToken& end) {
  constexpr std::chrono::minutes kClockSetBack{5};
  return progress.position.time() - end.time() > kClockSetBack;
}

absl::StatusOr<std::set<Hit>> SearchBacklog(const OpenIndex& index, const Table& table,
                                            const Progress& progress, const ByteRange& values,
                                            const IndexQueryOptions& options) {
  BacklogSearch search(index, table, values, options);
  WT_ASSIGN_OR_RETURN(const bool followed, search.FollowStream(progress));
  if (!followed) {
    WT_RETURN_IF_ERROR(search.Read(options.rows));
  } else if (progress.unread) {
    const KeyRange unread = KeyRange::Of(*progress.unread).Intersect(KeyRange::Of(options.rows));
    if (!unread.empty()) WT_RETURN_IF_ERROR(search.Read(unread.ToOwned()));
  }
  return std::move(search).hits();
}

}  // namespace widetable::internal
