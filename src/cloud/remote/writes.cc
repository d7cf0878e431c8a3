#include "cloud/remote/writes.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "absl/hash/hash.h"
#include "cloud/remote/attempts.h"
#include "cloud/wire/data.h"
#include "cloud/wire/entry_memory.h"
#include "cloud/wire/messages.h"
#include "cloud/wire/random_id.h"
#include "cloud/wire/status.h"
#include "cloud/wire/times.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/key_range.h"
#include "common/model/operation.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "widetable/limits.h"

namespace widetable::remote {
namespace {

using internal::InvalidArgument;
using internal::OutcomeUnknown;
using Kind = RowOperation::Kind;
namespace v2 = wire::v2;

// Far below what the service takes, so that a retry is cheap. A larger entry goes alone.
constexpr size_t kBulkRequestBytes = size_t{8} << 20;

// The service would refuse these too, but only once it has them, and a whole batch with them.
absl::Status CheckLimits(std::span<const RowOperation> operations) {
  size_t bytes = 0;
  for (const RowOperation& operation : operations) {
    WT_RETURN_IF_ERROR(
        internal::CheckCellSize(operation.family, operation.qualifier, operation.value));
    bytes += operation.family.size() + operation.qualifier.size() + operation.value.size();
  }
  return internal::CheckMutationSize(operations.size(), bytes);
}

absl::Status CheckWrite(std::string_view key, std::span<const RowOperation> operations) {
  WT_RETURN_IF_ERROR(internal::CheckRowKey(key));
  if (operations.empty()) return InvalidArgument("a mutation or an update may not be empty");
  return CheckLimits(operations);
}

bool Deletes(const RowOperation& operation, const RowOperation& cell) {
  if (operation.kind == Kind::kDeleteRow) return true;
  if (operation.family != cell.family) return false;
  if (operation.kind == Kind::kDeleteFamily) return true;
  return operation.kind == Kind::kDeleteColumn && operation.qualifier == cell.qualifier &&
         internal::ToInterval(operation.range).Contains(*cell.timestamp);
}

// A second time, a cell at the server's time would be a second version.
bool TakesServerTime(const RowOperation& operation) {
  return operation.kind == Kind::kSet && !operation.timestamp;
}

// A second time, an input would count twice, unless the mutation's latest delete has reset its
// accumulator.
bool CouldCountTwice(std::span<const RowOperation> operations) {
  const RowOperation* latest_delete = nullptr;
  for (const RowOperation& operation : operations) {
    if (operation.kind == Kind::kAddToCell) {
      if (latest_delete == nullptr || !Deletes(*latest_delete, operation)) return true;
    } else if (operation.kind != Kind::kSet) {
      latest_delete = &operation;
    }
  }
  return false;
}

absl::Status CheckGranularity(const TableRef& table, std::span<const RowOperation> operations) {
  const auto too_fine = [](const RowOperation& operation) {
    return !internal::IsWholeMilliseconds(operation.range) ||
           !internal::IsWholeMillisecond(operation.timestamp.value_or(Timestamp()));
  };
  const bool fits =
      table.granularity != Granularity::kMilliseconds || std::ranges::none_of(operations, too_fine);
  return fits ? absl::OkStatus() : internal::NotWholeMilliseconds();
}

// With the client's time in place of the server's, a write can be sent again to another cluster.
void SetTimestamps(Timestamp time, wire::Repeated<v2::Mutation>& mutations) {
  for (v2::Mutation& mutation : mutations) {
    if (!mutation.has_set_cell() || mutation.set_cell().timestamp_micros() >= 0) continue;
    mutation.mutable_set_cell()->set_timestamp_micros(internal::Micros(time));
    mutation.set_timestamp_origin(v2::Mutation::CLIENT_AUTO_GENERATED);
  }
}

// Fills a MutateRowRequest or an entry of a MutateRowsRequest.
template <class Request>
absl::StatusOr<Effect> Fill(const TableRef& table, std::string_view key, const Mutation& mutation,
                            Request& request) {
  const std::vector<RowOperation> operations = mutation.operations();
  WT_RETURN_IF_ERROR(CheckWrite(key, operations));
  WT_RETURN_IF_ERROR(wire::ToWire(operations, *request.mutable_mutations()));
  WT_RETURN_IF_ERROR(CheckGranularity(table, operations));
  request.set_row_key(key.data(), key.size());
  if (table.session != nullptr) return Effect::kSingleWrite;
  if (std::ranges::any_of(operations, TakesServerTime)) {
    if (table.client->address().routing != Address::Routing::kAnyCluster)
      return Effect::kSingleWrite;
    SetTimestamps(table.client->NextTimestamp(), *request.mutable_mutations());
  }
  if (CouldCountTwice(operations)) {
    request.mutable_idempotency()->set_token(wire::RandomId());
    wire::ToWire(Now(), *request.mutable_idempotency()->mutable_start_time());
  }
  return Effect::kRepeatableWrite;
}

// The entries of one row that are in its latest round.
class RowRound {
 public:
  // Returns the round for the row's next entry: this one, if their order makes no difference.
  size_t Place(const Mutation& mutation) {
    const std::vector<RowOperation> operations = mutation.operations();
    // Deletes and cells at the server's time are those without a timestamp.
    const bool alone = std::ranges::any_of(
        operations, [](const RowOperation& operation) { return !operation.timestamp; });
    const auto overwrites = [this](const RowOperation& set) {
      return cells_.contains(CellOf(set));
    };
    if (alone || closed_ || std::ranges::any_of(operations, overwrites)) {
      ++rounds_;
      cells_.clear();
    }
    closed_ = alone;
    for (const RowOperation& operation : operations) {
      if (!alone && operation.kind == Kind::kSet) cells_.insert(CellOf(operation));
    }
    return rounds_ - 1;
  }

 private:
  using CellName = std::tuple<std::string_view, std::string_view, int64_t>;

  static CellName CellOf(const RowOperation& operation) {
    return {operation.family, operation.qualifier, internal::Micros(*operation.timestamp)};
  }

  size_t rounds_ = 0;
  bool closed_ = true;
  std::unordered_set<CellName, absl::Hash<CellName>> cells_;  // Those that the round sets.
};

// The service applies a request's entries in any order. So entries whose order matters go in
// different rounds, and no request spans rounds. Returns each round's entries, by their indexes.
std::vector<std::vector<size_t>> PlanRounds(std::span<const RowMutation> entries) {
  std::unordered_map<std::string_view, size_t> entries_of_row;
  for (const RowMutation& entry : entries) ++entries_of_row[entry.key];
  std::unordered_map<std::string_view, RowRound> repeated_rows;
  std::vector<std::vector<size_t>> rounds;
  for (size_t i = 0; i < entries.size(); ++i) {
    const auto& [key, mutation] = entries[i];
    const size_t round = entries_of_row[key] > 1 ? repeated_rows[key].Place(mutation) : 0;
    if (round == rounds.size()) rounds.emplace_back();
    rounds[round].push_back(i);
  }
  return rounds;
}

// Gathers entries into requests, and sees each request through before the next.
class BulkWriter {
 public:
  // Each entry's result goes to its place in `results`.
  BulkWriter(const TableRef& table, std::span<absl::Status> results)
      : table_(table),
        results_(results),
        rpc_(table.Data("MutateRows")),
        request_(table.NewRequest<v2::UnparsedMutateRowsRequest>()) {}

  // For the entries that follow, which must come after a Flush.
  void set_home(std::optional<size_t> cluster) { rpc_.home = cluster; }

  void Add(size_t index, const RowMutation& entry) {
    v2::MutateRowsRequest::Entry& message = memory_.NewEntry();
    const absl::StatusOr<Effect> effect = Fill(table_, entry.key, entry.mutation, message);
    if (!effect.ok()) {
      results_[index] = effect.status();
      return;
    }
    std::string encoded = message.SerializeAsString();
    const size_t bytes = encoded.size();
    const size_t operations = message.mutations_size();
    if (bytes_ + bytes > kBulkRequestBytes || operations_ + operations > kMaxOperations) Flush();
    request_.add_entries(std::move(encoded));
    rpc_.has_token |= message.has_idempotency();
    pending_.push_back({index, *effect, /*in_doubt=*/false});
    bytes_ += bytes;
    operations_ += operations;
  }

  void Flush() {
    Attempts attempts(table_.client->options().timeout);
    cookies_.clear();
    while (!pending_.empty()) {
      const absl::StatusOr<std::vector<absl::Status>> answers = Send(attempts.deadline());
      if (!answers.ok()) {
        stop_ = answers.status();
        for (const Pending& entry : pending_) {
          results_[entry.index] = entry.in_doubt ? OutcomeUnknown(stop_) : stop_;
        }
        break;
      }
      RecordAnswers(*answers);
      if ((!pending_.empty() && !attempts.AwaitNext(results_[pending_.front().index])) ||
          (Clock::now() >= attempts.deadline() && std::ranges::any_of(*answers, IsTransient))) {
        stop_ = absl::DeadlineExceededError("not sent, since earlier entries ran out of time");
        break;
      }
    }
    request_.clear_entries();
    pending_.clear();
    bytes_ = operations_ = 0;
    rpc_.has_token = false;
  }

 private:
  // An entry of request_.
  struct Pending {
    size_t index;
    Effect effect;
    bool in_doubt;  // Whether an attempt may have taken effect.
  };

  // Returns a status for each entry of the request, or an error if it was not sent.
  absl::StatusOr<std::vector<absl::Status>> Send(Deadline deadline) {
    WT_RETURN_IF_ERROR(stop_);
    WT_ASSIGN_OR_RETURN(const std::unique_ptr<Call> call,
                        table_.client->Start(rpc_, request_, cookies_, deadline, deadline));
    std::vector<absl::Status> answers(pending_.size());
    std::vector<bool> answered(pending_.size());
    bool begun = false;
    for (v2::MutateRowsResponse response; call->Read(response, deadline);) {
      begun = true;
      for (const v2::MutateRowsResponse::Entry& entry : response.entries()) {
        const auto i = static_cast<uint64_t>(entry.index());
        if (i >= answers.size()) continue;
        answers[i] = wire::FromWire(entry.status());
        answered[i] = true;
      }
    }
    call->TakeCookies(cookies_);
    absl::Status silence = call->status();
    silence.Update(absl::InternalError("the server did not answer for this entry"));
    // Once the server has begun to answer, no error can be a refusal of the whole request.
    if (begun) {
      silence = OutcomeUnknown(silence);
    } else if (!InvitesRetry(silence)) {
      silence = WithOutcomeOfCall(silence);
    }
    for (size_t i = 0; i < answers.size(); ++i) {
      if (!answered[i]) answers[i] = silence;
    }
    return answers;
  }

  // Records the answers, and leaves in the request only the entries to retry.
  void RecordAnswers(std::span<const absl::Status> answers) {
    int kept = 0;
    for (int i = 0; i < request_.entries_size(); ++i) {
      const absl::Status& answer = answers[i];
      Pending& entry = pending_[i];
      const bool refused =
          entry.effect == Effect::kSingleWrite && InvitesRetry(answer) && !IsOutcomeUnknown(answer);
      entry.in_doubt |= !refused && IsOutcomeUnknown(WithOutcome(answer));
      results_[entry.index] = entry.in_doubt ? OutcomeUnknown(answer) : answer;
      if ((entry.effect == Effect::kSingleWrite && !refused) || !IsTransient(answer)) continue;
      request_.mutable_entries()->SwapElements(kept, i);
      pending_[kept++] = pending_[i];
    }
    request_.mutable_entries()->DeleteSubrange(kept, request_.entries_size() - kept);
    pending_.resize(kept);
  }

  const TableRef& table_;
  const std::span<absl::Status> results_;
  Rpc rpc_;
  wire::EntryMemory memory_;
  v2::UnparsedMutateRowsRequest request_;
  std::vector<Pending> pending_;
  Cookies cookies_;
  size_t bytes_ = 0;
  size_t operations_ = 0;
  // Once one request has used up its time, the others do not each wait as long.
  absl::Status stop_;
};

// An error unless `row`, the answer to `update`, has a number for each column whose last rule is an
// increment.
absl::Status CheckCounters(const RowUpdate& update, const Row& row) {
  std::set<std::pair<std::string_view, std::string_view>> seen;
  const std::vector<RowOperation> rules = update.operations();
  for (const RowOperation& rule : std::views::reverse(rules)) {
    if (!seen.emplace(rule.family, rule.qualifier).second || rule.kind != Kind::kIncrement)
      continue;
    if (row.Find(rule.family, rule.qualifier).value_or("").size() != sizeof(int64_t)) {
      return absl::InternalError("the server's answer lacks the new value of a counter");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Apply(const TableRef& table, std::string_view key, const Mutation& mutation) {
  auto request = table.NewRequest<v2::MutateRowRequest>();
  WT_ASSIGN_OR_RETURN(const Effect effect, Fill(table, key, mutation, request));
  v2::MutateRowResponse response;
  Rpc rpc = table.Data("MutateRow");
  rpc.has_token = request.has_idempotency();
  rpc.home = table.client->router().HomeOf(key);
  return table.client->Unary(rpc, effect, request, response);
}

std::vector<absl::Status> BulkApply(const TableRef& table, std::span<const RowMutation> entries) {
  std::vector<absl::Status> results(entries.size());
  BulkWriter writer(table, results);
  for (const std::vector<size_t>& round : PlanRounds(entries)) {
    std::map<std::optional<size_t>, std::vector<size_t>> by_home;
    for (const size_t index : round)
      by_home[table.client->router().HomeOf(entries[index].key)].push_back(index);
    for (const auto& [home, indexes] : by_home) {
      writer.set_home(home);
      for (const size_t index : indexes) writer.Add(index, entries[index]);
      writer.Flush();
    }
  }
  return results;
}

absl::StatusOr<bool> CheckAndMutate(const TableRef& table, std::string_view key,
                                    const Filter& predicate, const Branches& branches) {
  WT_RETURN_IF_ERROR(internal::CheckRowKey(key));
  if (branches.if_true.empty() && branches.if_false.empty()) {
    return InvalidArgument("both branches are empty; one of them must have an operation");
  }
  for (const Mutation* branch : {&branches.if_true, &branches.if_false}) {
    const std::vector<RowOperation> operations = branch->operations();
    WT_RETURN_IF_ERROR(CheckLimits(operations));
    WT_RETURN_IF_ERROR(CheckGranularity(table, operations));
  }
  auto request = table.NewRequest<v2::CheckAndMutateRowRequest>();
  request.set_row_key(key.data(), key.size());
  if (internal::Access::Node(predicate) != nullptr) {
    WT_RETURN_IF_ERROR(wire::ToWire(predicate, *request.mutable_predicate_filter()));
  }
  WT_RETURN_IF_ERROR(wire::ToWire(branches.if_true, *request.mutable_true_mutations()));
  WT_RETURN_IF_ERROR(wire::ToWire(branches.if_false, *request.mutable_false_mutations()));
  v2::CheckAndMutateRowResponse response;
  WT_RETURN_IF_ERROR(table.client->Unary(table.Data("CheckAndMutateRow"), Effect::kSingleWrite,
                                         request, response));
  return response.predicate_matched();
}

absl::StatusOr<Row> ReadModifyWrite(const TableRef& table, std::string_view key,
                                    const RowUpdate& update) {
  WT_RETURN_IF_ERROR(CheckWrite(key, update.operations()));
  auto request = table.NewRequest<v2::ReadModifyWriteRowRequest>();
  request.set_row_key(key.data(), key.size());
  wire::ToWire(update, *request.mutable_rules());
  v2::ReadModifyWriteRowResponse response;
  WT_RETURN_IF_ERROR(table.client->Unary(table.Data("ReadModifyWriteRow"), Effect::kSingleWrite,
                                         request, response));
  // The server has made the write, so an error from here on must not pass for a refusal.
  absl::StatusOr<Row> row = wire::FromWire(response.row());
  if (!row.ok()) return OutcomeUnknown(row.status());
  WT_RETURN_IF_ERROR(OutcomeUnknown(CheckCounters(update, *row)));
  return row;
}

}  // namespace widetable::remote
