#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/compare/workloads.h"

namespace widetable::bench {
namespace {

constexpr std::int64_t kOpeningBalance = 1000;

// One thread's transfers. It remembers what they come to, so that the balances can be checked.
class Customer {
 public:
  Customer(Ledger& ledger, const Strings& accounts, std::uint64_t seed)
      : teller_(ledger.NewTeller()),
        accounts_(accounts),
        seed_(Random(seed).Next()),
        random_(seed_) {}

  void TransferUntil(Clock::time_point end, Timing& timing) {
    constexpr std::size_t kBatch = 16;
    do {
      timing.Run(kBatch, Sampling::kOneCallIn16, [this](std::size_t /*index*/) {
        const Order order = Draw(random_);
        teller_->Transfer(accounts_[order.from], accounts_[order.to], order.amount);
      });
      transfers_ += kBatch;
    } while (Clock::now() < end);
  }

  void AddTo(std::vector<std::int64_t>& balances) const {
    Random again(seed_);
    for (std::size_t i = 0; i < transfers_; ++i) {
      const Order order = Draw(again);
      balances[order.from] -= order.amount;
      balances[order.to] += order.amount;
    }
  }

 private:
  struct Order {
    std::size_t from;
    std::size_t to;
    std::int64_t amount;
  };

  Order Draw(Random& random) const {
    const std::size_t from = random.Below(accounts_.size());
    const std::size_t to = (from + 1 + random.Below(accounts_.size() - 1)) % accounts_.size();
    return {from, to, static_cast<std::int64_t>(1 + random.Below(100))};
  }

  std::unique_ptr<Teller> teller_;
  const Strings& accounts_;
  std::uint64_t seed_;
  Random random_;
  std::size_t transfers_ = 0;
};

void Transfer(Trial& trial, const std::string& line, const Strings& accounts, std::size_t threads,
              Durability durability) {
  // Long enough to take in some flushes and compactions.
  constexpr int kReadTimes = 4;
  if (!trial.Wants(line)) return;
  const std::unique_ptr<Ledger> ledger = trial.CreateLedger({.durability = durability});
  ledger->Fill(accounts, kOpeningBalance);
  std::vector<Customer> customers;
  customers.reserve(threads);
  for (std::size_t i = 0; i < threads; ++i) customers.emplace_back(*ledger, accounts, i);

  const auto run = [&](Seconds time) {
    const Clock::time_point start = Clock::now();
    const auto end = start + std::chrono::duration_cast<Clock::duration>(time);
    Timing total = TimeThreads(
        threads, [&](std::size_t i, Timing& timing) { customers[i].TransferUntil(end, timing); });
    total.elapsed = Clock::now() - start;
    return total;
  };
  run(trial.settings().warmup);
  const int length = durability == Durability::kPowerCut ? 1 : kReadTimes;
  trial.Record(line, run(length * trial.settings().read_time));

  std::vector<std::int64_t> balances(accounts.size(), kOpeningBalance);
  for (const Customer& customer : customers) customer.AddTo(balances);
  const std::unique_ptr<Teller> auditor = ledger->NewTeller();
  for (std::size_t i = 0; i < accounts.size(); ++i) {
    if (auditor->Balance(accounts[i]) != balances[i]) Fail("a balance is wrong in " + line);
  }
}

}  // namespace

void RunTransfers(Trial& trial) {
  for (const bool many : {true, false}) {
    Strings accounts;
    const std::size_t count = many ? std::max<std::size_t>(trial.Scaled(1'000'000), 2) : 10;
    for (std::size_t i = 0; i < count; ++i) accounts.Add(absl::StrFormat("account#%010d", i));
    const char* const size = many ? "many" : "few";
    for (const std::size_t threads : {1, 2, 16}) {
      Transfer(trial, absl::StrFormat("%s-%d", size, threads), accounts, threads,
               Durability::kProcessDeath);
    }
    for (const std::size_t threads : {1, 16}) {
      Transfer(trial, absl::StrFormat("%s-synced-%d", size, threads), accounts, threads,
               Durability::kPowerCut);
    }
  }
}

}  // namespace widetable::bench
