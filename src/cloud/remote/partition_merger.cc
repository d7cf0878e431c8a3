// Bigtable has a stream for each of a table's partitions, which split and merge, and each has
// tokens of its own. This reads them all and returns their records in the order of time, each once
// every partition's watermark has passed it. So one time, with a count of the records that have
// that time, is a token for the whole table.

#include <algorithm>
#include <chrono>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "cloud/remote/changes.h"
#include "cloud/remote/partition.h"
#include "cloud/wire/data.h"
#include "cloud/wire/times.h"
#include "common/base/hash.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/key_range.h"
#include "common/model/time.h"

namespace widetable::remote {
namespace {

class PartitionMerger final : public internal::RecordStream {
 public:
  PartitionMerger(TableRef table, ChangeOptions options)
      : table_(std::move(table)), options_(std::move(options)) {}

  absl::Status Start() {
    auto request = table_.NewRequest<wire::v2::ReadChangeStreamRequest>();
    place_ = {.database = internal::Hash(table_.name), .time = Now()};
    if (!options_.follow) wire::ToWire(end_.emplace(place_.time), *request.mutable_end_time());
    WT_RETURN_IF_ERROR(ChooseStart());
    // Records wait for the heartbeats of the other partitions.
    constexpr std::chrono::milliseconds kLongestSilence = std::chrono::seconds(1);
    wire::ToWire(std::min(options_.heartbeat_interval, kLongestSilence),
                 *request.mutable_heartbeat_duration());
    base_ = request;
    wire::ToWire(place_.time, *request.mutable_start_time());
    const auto read = [&](Call& call, Deadline deadline) {
      partitions_.clear();
      for (wire::v2::GenerateInitialChangeStreamPartitionsResponse response;
           call.Read(response, deadline);) {
        *request.mutable_partition() = response.partition();
        partitions_.emplace_back(table_, request, place_.time, options_.stop);
      }
      return call.status();
    };
    return table_.client->Stream(
        table_.Data("GenerateInitialChangeStreamPartitions"), Effect::kRead,
        table_.NewRequest<wire::v2::GenerateInitialChangeStreamPartitionsRequest>(), read);
  }

  bool Next(ChangeRecord& record) override {
    if (ended_) return false;
    status_ = Advance(record);
    return status_.ok();
  }
  absl::Status status() const override { return status_; }

 private:
  // A partition that waits for the tokens of all those that it takes the place of.
  struct Successor {
    wire::v2::ReadChangeStreamRequest request;
    Timestamp watermark = Timestamp::max();
  };

  absl::Status ChooseStart() {
    if (const auto* time = std::get_if<Timestamp>(&options_.start)) {
      place_.time = *time;
    } else if (const auto* token = std::get_if<ChangeToken>(&options_.start)) {
      const internal::Access::Place& from = internal::Access::PlaceOf(*token);
      if (from.database != place_.database)
        return internal::InvalidArgument(
            "the token is not from this table's change stream at this address");
      place_.time = from.time;
      skip_ = from.records;
    } else if (std::get<ChangeStart>(options_.start) == ChangeStart::kOldest) {
      return absl::UnimplementedError(
          "Cloud Bigtable does not tell where a change stream begins; start from a time or a "
          "token");
    }
    return absl::OkStatus();
  }

  Timestamp Watermark() const {
    Timestamp least = end_ ? *end_ + internal::kTick : Timestamp::max();
    for (const Partition& partition : partitions_) least = std::min(least, partition.watermark());
    for (const auto& [range, successor] : successors_) least = std::min(least, successor.watermark);
    return least;
  }

  absl::Status Advance(ChangeRecord& record) {
    while (true) {
      if (options_.stop.stop_requested()) return internal::ReaderStopped();
      const Timestamp watermark = Watermark();
      if (!waiting_.empty() && std::get<Timestamp>(waiting_.begin()->first) < watermark) {
        if (TakeFirst(record)) return absl::OkStatus();
        continue;
      }
      if (partitions_.empty() && (!end_ || !successors_.empty()))
        return absl::InternalError("the partitions of the change stream do not cover the table");
      ended_ = partitions_.empty();
      if (ended_ || (options_.follow &&
                     (owes_heartbeat_ || Clock::now() - last_heartbeat_ >=
                                             std::min(options_.heartbeat_interval, kForever)))) {
        MoveTo(watermark);
        record = {};
        Stamp(record, place_.time);
        owes_heartbeat_ = false;
        last_heartbeat_ = Clock::now();
        return absl::OkStatus();
      }
      WT_RETURN_IF_ERROR(Step(std::ranges::min_element(partitions_, {}, &Partition::watermark)));
    }
  }

  // False if the reader does not want it.
  bool TakeFirst(ChangeRecord& record) {
    auto change = waiting_.extract(waiting_.begin());
    auto& [time, key, tiebreaker] = change.key();
    MoveTo(time);
    // One that comes after the watermark has passed it is returned all the same.
    if (time == place_.time && ++place_.records <= skip_) return false;
    if (!internal::KeyRange::Of(options_.rows).Contains(key)) return false;
    record = {.kind = ChangeRecord::Kind::kMutation,
              .key = std::move(key),
              .mutation = std::move(change.mapped())};
    Stamp(record, time);
    owes_heartbeat_ = true;
    return true;
  }

  void MoveTo(Timestamp time) {
    if (time <= place_.time) return;
    place_.time = time;
    place_.records = skip_ = 0;
  }

  void Stamp(ChangeRecord& record, Timestamp time) const {
    internal::Access::Place place = place_;
    place.commit = record.commit =
        internal::Micros(place.time);  // So that tokens compare by their times.
    place.records = std::max(place.records, skip_);
    record.time = time;
    record.token = internal::Access::MakeToken(place);
  }

  absl::Status Step(std::list<Partition>::iterator partition) {
    WT_ASSIGN_OR_RETURN(std::optional<Partition::Change> change, partition->Step());
    if (change)
      waiting_.emplace(std::tuple(change->time, std::move(change->key), change->tiebreaker),
                       std::move(change->mutation));
    const auto& closed = partition->closed();
    if (!closed) return absl::OkStatus();
    for (int i = 0;
         const wire::v2::StreamContinuationToken& token : closed->continuation_tokens()) {
      WT_RETURN_IF_ERROR(HandOver(
          token, i < closed->new_partitions_size() ? closed->new_partitions(i) : token.partition(),
          partition->watermark()));
      ++i;
    }
    partitions_.erase(partition);
    return absl::OkStatus();
  }

  absl::Status HandOver(const wire::v2::StreamContinuationToken& token,
                        const wire::v2::StreamPartition& next, Timestamp watermark) {
    WT_ASSIGN_OR_RETURN(const RowRange whole, wire::FromWire(next.row_range()));
    const auto place =
        successors_
            .try_emplace({std::string(whole.start()), std::string(whole.end().value_or(""))}, base_)
            .first;
    Successor& successor = place->second;
    *successor.request.mutable_partition() = next;
    *successor.request.mutable_continuation_tokens()->add_tokens() = token;
    successor.watermark = std::min(successor.watermark, watermark);

    std::vector<RowRange> parts;
    for (const wire::v2::StreamContinuationToken& one :
         successor.request.continuation_tokens().tokens()) {
      WT_ASSIGN_OR_RETURN(parts.emplace_back(RowRange::All()),
                          wire::FromWire(one.partition().row_range()));
    }
    std::vector<internal::KeyRange> covered;
    covered.reserve(parts.size());
    for (const RowRange& part : parts) covered.push_back(internal::KeyRange::Of(part));
    covered = internal::Unite(std::move(covered));
    if (covered.size() != 1 || !covered.front().Covers(internal::KeyRange::Of(whole)))
      return absl::OkStatus();
    partitions_.emplace_back(table_, std::move(successor.request), successor.watermark,
                             options_.stop);
    successors_.erase(place);
    return absl::OkStatus();
  }

  const TableRef table_;
  const ChangeOptions options_;
  wire::v2::ReadChangeStreamRequest base_;  // What all requests share.
  std::optional<Timestamp> end_;

  std::list<Partition> partitions_;
  std::map<std::pair<std::string, std::string>, Successor> successors_;
  // By time, key and tiebreaker, and then in the order in which they came.
  std::multimap<std::tuple<Timestamp, std::string, std::int32_t>, Mutation> waiting_;

  internal::Access::Place place_;
  std::uint32_t skip_ = 0;  // The records of that time that came before the token.
  bool owes_heartbeat_ = true;
  Deadline last_heartbeat_;
  bool ended_ = false;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<internal::RecordStream>> ReadChangeStream(
    const TableRef& table, const ChangeOptions& options) {
  auto merger = std::make_unique<PartitionMerger>(table, options);
  WT_RETURN_IF_ERROR(merger->Start());
  return merger;
}

}  // namespace widetable::remote
