#include "cloud/server/granted_changes.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <optional>
#include <utility>

#include "cloud/server/clock.h"
#include "cloud/server/policy.h"
#include "common/model/access.h"
#include "common/model/schema.h"

namespace widetable::server {
namespace {

Mutation GrantedPart(const Mutation& mutation, const Grant& grant) {
  using Kind = RowOperation::Kind;
  if (!grant.families) return mutation;
  Mutation part;
  for (const auto& [kind, family, qualifier, value, timestamp, range] : mutation.operations()) {
    if (kind == Kind::kDeleteRow) {
      // It is all the same to a reader who sees only these families.
      part.DeleteRow();
    } else if (!AllowsFamily(grant, family)) {
      continue;
    } else if (kind == Kind::kSet) {
      part.Set(family, qualifier, value, timestamp);
    } else if (kind == Kind::kAddToCell) {
      part.MergeToCell(family, qualifier, value, timestamp.value_or(Timestamp()));
    } else if (kind == Kind::kDeleteColumn) {
      part.DeleteColumn(family, qualifier, range);
    } else {
      part.DeleteFamily(family);
    }
  }
  return part;
}

class GrantedRecords final : public internal::RecordStream {
 public:
  GrantedRecords(std::unique_ptr<internal::RecordStream> records, const Grant& grant,
                 const ChangeOptions& options)
      : records_(std::move(records)),
        grant_(grant),
        follows_(options.follow),
        interval_(std::min<std::chrono::milliseconds>(options.heartbeat_interval,
                                                      std::chrono::years(1))) {}

  bool Next(ChangeRecord& record) override {
    // A record is held until it is known whether it is the last of its commit to be shown.
    while (ready_.empty() || (ready_.size() == 1 && !ready_.back().ends_commit)) {
      if (!records_->Next(record)) return false;
      Take(record);
      if (record.ends_commit && !ready_.empty()) ready_.back().ends_commit = true;
    }
    record = std::move(ready_.front());
    ready_.pop_front();
    return true;
  }

  absl::Status status() const override { return WithoutSecrets(records_->status()); }

 private:
  void Take(const ChangeRecord& record) {
    const auto add = [&]() -> ChangeRecord& {
      owes_heartbeat_ = true;
      return ready_.emplace_back(ChangeRecord{.kind = record.kind,
                                              .time = record.time,
                                              .token = record.token,
                                              .commit = record.commit,
                                              .ends_commit = false});
    };
    switch (record.kind) {
      case ChangeRecord::Kind::kMutation:
        if (Mutation part = GrantedPart(record.mutation, grant_);
            AllowsKey(grant_, record.key) && !part.empty()) {
          add().mutation = std::move(part);
          ready_.back().key = record.key;
        }
        break;
      case ChangeRecord::Kind::kDropRows:
        // A reader that resumes between two parts must get the rest, so it gets all again.
        for (const std::vector<RowRange> parts = AllowedParts(grant_, record.rows);
             const RowRange& part : parts) {
          add().rows = part;
          if (&part != &parts.back()) ready_.back().token = TokenBefore(record.token);
        }
        break;
      case ChangeRecord::Kind::kSchemaChange:
        if (SchemaChange part = internal::StepsFor(
                record.schema_change,
                [this](std::string_view family) { return AllowsFamily(grant_, family); });
            !part.steps().empty())
          add().schema_change = std::move(part);
        break;
      case ChangeRecord::Kind::kHeartbeat:
        // One that followed only hidden records would tell when they were written.
        if (!owes_heartbeat_ && follows_ && Clock::now() - last_heartbeat_ < interval_) break;
        add();
        owes_heartbeat_ = false;
        last_heartbeat_ = Clock::now();
        break;
    }
  }

  static ChangeToken TokenBefore(const ChangeToken& token) {
    internal::Access::Place place = internal::Access::PlaceOf(token);
    --place.records;
    return internal::Access::MakeToken(place);
  }

  const std::unique_ptr<internal::RecordStream> records_;
  const Grant& grant_;
  const bool follows_;
  const std::chrono::milliseconds interval_;
  std::deque<ChangeRecord> ready_;
  bool owes_heartbeat_ = true;
  Clock::time_point last_heartbeat_;
};

}  // namespace

std::unique_ptr<internal::RecordStream> GrantedChanges(
    std::unique_ptr<internal::RecordStream> records, const Grant& grant,
    const ChangeOptions& options) {
  return std::make_unique<GrantedRecords>(std::move(records), grant, options);
}

}  // namespace widetable::server
