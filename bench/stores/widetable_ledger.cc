#include <utility>
#include <vector>

#include "bench/stores/ledger.h"
#include "widetable/widetable.h"

namespace widetable::bench {
namespace {

class WidetableTeller final : public Teller {
 public:
  WidetableTeller(Database database, Table table, Durability durability)
      : database_(std::move(database)),
        table_(std::move(table)),
        options_{.sync = durability == Durability::kPowerCut} {}

  void Transfer(std::string_view from, std::string_view to, std::int64_t amount) override {
    const auto move = [&](Transaction& transaction) {
      const std::vector<Row> rows = Checked(transaction.ReadMany(table_, {from, to}));
      const std::int64_t paying = BalanceOf(rows[0]);
      const std::int64_t receiving = BalanceOf(rows[1]);
      Check(transaction.Apply(table_, from, SetBalance(paying - amount)));
      return transaction.Apply(table_, to, SetBalance(receiving + amount));
    };
    Check(database_.RunTransaction(move, options_));
  }

  std::int64_t Balance(std::string_view account) override {
    return BalanceOf(Checked(table_.ReadRow(account)));
  }

 private:
  static std::int64_t BalanceOf(const Row& row) {
    return BalanceIn(row.Find(kFamily, "balance").value_or(""));
  }

  const Mutation& SetBalance(std::int64_t balance) {
    mutation_.Clear();
    return mutation_.Set(kFamily, "balance", BytesOfBalance(balance));
  }

  const Database database_;
  const Table table_;
  const TransactionOptions options_;
  Mutation mutation_;
};

class WidetableLedger final : public Ledger {
 public:
  explicit WidetableLedger(const StoreOptions& options)
      : durability_(options.durability),
        database_(
            Checked(Database::Open(options.directory, {.memory_budget = options.memory_budget}))),
        table_(Checked(database_.CreateTable(
            "accounts", {.families = {{std::string(kFamily), GcRule::MaxVersions(1)}}}))) {}
  ~WidetableLedger() override { Check(database_.Close()); }

  void Fill(const Strings& accounts, std::int64_t balance) override {
    const Mutation opening = Mutation().Set(kFamily, "balance", BytesOfBalance(balance));
    for (std::size_t i = 0; i < accounts.size(); ++i) Check(table_.Apply(accounts[i], opening));
    Check(database_.Flush());
    Check(database_.WaitForCompaction());
  }

  std::unique_ptr<Teller> NewTeller() override {
    return std::make_unique<WidetableTeller>(database_, table_, durability_);
  }

  std::string Describe() const override { return ""; }

 private:
  const Durability durability_;
  const Database database_;
  const Table table_;
};

}  // namespace

std::unique_ptr<Ledger> OpenWidetableLedger(const StoreOptions& options) {
  return std::make_unique<WidetableLedger>(options);
}

}  // namespace widetable::bench
