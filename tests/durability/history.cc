#include "durability/history.h"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

#include "absl/strings/str_format.h"
#include "widetable/status.h"

namespace widetable::test {
namespace {

using Result = Outcome::value_type;

// The parts of `operation` that are each whole or absent after a crash.
std::vector<Operation> AtomicParts(const Operation& operation) {
  const auto* bulk = std::get_if<BulkApply>(&operation.call);
  if (bulk == nullptr) return {operation};
  std::vector<Operation> parts;
  parts.reserve(bulk->entries.size());
  for (const Apply& entry : bulk->entries) parts.push_back({operation.table, entry});
  return parts;
}

// What `part` makes of those `states` in which it has `result`, or with null, of them all.
States After(const States& states, const Operation& part, const Result* result = nullptr) {
  States after;
  for (const std::shared_ptr<const Model>& state : states) {
    auto next = std::make_shared<Model>(*state);
    const Result expected = next->Perform(part).front();
    if (result == nullptr || (result->ok() ? expected == *result : !expected.ok())) {
      after.push_back(std::move(next));
    }
  }
  return after;
}

void Append(const States& more, States& states) {
  states.insert(states.end(), more.begin(), more.end());
}

}  // namespace

std::shared_ptr<const Model> RequireOneOf(const States& states, const ModelTables& tables) {
  const auto found = std::ranges::find_if(
      std::views::reverse(states), [&](const auto& state) { return state->tables() == tables; });
  if (found != states.rend()) return *found;
  throw std::runtime_error(absl::StrFormat(
      "The database is in none of %d possible states.\nAgainst the oldest: %s\nThe newest: %s",
      states.size(), FirstDifference(states.front()->tables(), tables),
      FirstDifference(states.back()->tables(), tables)));
}

bool IsDiskError(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsResourceExhausted(status);
}

History::History(Timestamp now) : current_({std::make_shared<Model>(now)}) {}

Promise History::promise() const {
  Promise promise = {.after_process_death = current_, .after_power_cut = unsynced_};
  Append(current_, promise.after_power_cut);
  return promise;
}

Promise History::PromiseDuring(const Operation& operation) const {
  Promise during = promise();
  States states = current_;
  for (const Operation& part : AtomicParts(operation)) {
    states = After(states, part);
    Append(states, during.after_process_death);
    Append(states, during.after_power_cut);
  }
  return during;
}

void History::Record(const Operation& operation, const Outcome& outcome) {
  const std::vector<Operation> parts = AtomicParts(operation);
  States cut_short;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    // A call on a missing table has one result for all of its parts.
    const Result& result = outcome.at(std::min(i, outcome.size() - 1));
    if (!IsDiskError(result.status())) {
      States explaining = After(current_, parts[i], &result);
      if (explaining.empty()) {
        throw std::runtime_error("An impossible answer: " + result.value_or("") +
                                 result.status().ToString());
      }
      // A refusal is a read, and settles nothing: a write in doubt that it did not see may still be
      // in the log, for a recovery to find. Only an acknowledged write rules that out.
      if (!result.ok()) continue;
      Append(current_, unsynced_);
      current_ = std::move(explaining);
    } else if (IsOutcomeUnknown(result.status())) {
      Append(current_, cut_short);
      current_ = After(current_, parts[i]);
    }
  }
  current_.insert(current_.begin(), cut_short.begin(), cut_short.end());
}

void History::ResolveDoubt(const ModelTables& tables) {
  std::shared_ptr<const Model> shown = RequireOneOf(current_, tables);
  Append(current_, unsynced_);
  current_ = {std::move(shown)};
}

void History::AdvanceTo(Timestamp now) {
  for (States* states : {&unsynced_, &current_}) {
    for (std::shared_ptr<const Model>& state : *states) {
      auto later = std::make_shared<Model>(*state);
      later->AdvanceTo(now);
      state = std::move(later);
    }
  }
}

void History::CutPower() {
  current_ = promise().after_power_cut;
  unsynced_.clear();
}

}  // namespace widetable::test
