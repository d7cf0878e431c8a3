// A ledger: money moves between accounts from several threads, and none is made or lost.
//
// A transfer reads two accounts, writes both, and adds a line to a journal, all in one transaction.
// The journal's key is the transfer's id, so a request that arrives twice is carried out once.
#include <cstdint>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "example.h"
#include "widetable/widetable.h"

namespace {

namespace wt = widetable;
using example::Must;

struct Bank {
  wt::Database db;
  wt::Table accounts;
  wt::Table journal;
};

wt::Mutation SetBalance(std::int64_t cents) {
  return wt::Mutation().Set("a", "balance", wt::EncodeInt64(cents));
}

absl::StatusOr<std::int64_t> BalanceIn(const absl::StatusOr<wt::Row>& account) {
  if (!account.ok()) return account.status();
  if (account->empty()) return absl::NotFoundError("there is no such account");
  return wt::DecodeInt64(account->Find("a", "balance").value_or(""));
}

absl::Status AddToBalance(const Bank& bank, wt::Transaction& txn, const std::string& account,
                          std::int64_t cents) {
  const absl::StatusOr<std::int64_t> balance = BalanceIn(txn.ReadRow(bank.accounts, account));
  if (!balance.ok()) return balance.status();
  if (*balance + cents < 0) return absl::FailedPreconditionError(account + " has too little");
  return txn.Apply(bank.accounts, account, SetBalance(*balance + cents));
}

absl::Status Transfer(const Bank& bank, const std::string& id, const std::string& from,
                      const std::string& to, std::int64_t cents) {
  // After a conflict the function runs again. If it returns an error, nothing is written.
  return bank.db.RunTransaction([&](wt::Transaction& txn) {
    const absl::StatusOr<wt::Row> earlier = txn.ReadRow(bank.journal, id);
    if (!earlier.ok() || !earlier->empty()) return earlier.status();
    absl::Status status = AddToBalance(bank, txn, to, cents);
    status.Update(AddToBalance(bank, txn, from, -cents));
    status.Update(txn.Apply(bank.journal, id,
                            wt::Mutation()
                                .Set("a", "from", from)
                                .Set("a", "to", to)
                                .Set("a", "cents", wt::EncodeInt64(cents))));
    return status;
  });
}

void PrintBalances(const Bank& bank) {
  for (const absl::StatusOr<wt::Row>& account : bank.accounts.ReadRows(wt::RowRange::All())) {
    const std::int64_t balance = Must(BalanceIn(account));
    std::cout << "  " << account->key() << ": " << balance << '\n';
  }
}

}  // namespace

int main() {
  const wt::Database db = Must(wt::Database::Open(example::ScratchDirectory()));
  const wt::TableSchema schema = {.families = {{.name = "a", .gc = wt::GcRule::MaxVersions(1)}}};
  const Bank bank{db, Must(db.EnsureTable("accounts", schema)),
                  Must(db.EnsureTable("journal", schema))};
  Must(wt::Index::Ensure(db, {.table = "accounts",
                              .name = "by-email",
                              .family = "a",
                              .qualifier = "email",
                              .unique = true}));
  for (const std::string name : {"ada", "bob", "cy"})
    Must(bank.accounts.Apply(name, SetBalance(10'000).Set("a", "email", name + "@example.com")));

  {
    std::vector<std::jthread> tellers(4);
    for (std::jthread& teller : tellers) {
      teller = std::jthread([&bank] {
        for (int i = 0; i < 500; ++i) {
          Must(Transfer(bank, "rent#" + std::to_string(i), "ada", "bob", 3));
          Must(Transfer(bank, "food#" + std::to_string(i), "bob", "cy", 1));
        }
      });
    }
  }
  std::cout << "After four threads have each asked for the same 1000 transfers:\n";
  PrintBalances(bank);

  std::cout << "An overdraft: " << Transfer(bank, "yacht", "ada", "cy", 1'000'000).message()
            << '\n';
  PrintBalances(bank);

  const absl::Status copycat =
      bank.accounts.Apply("eve", SetBalance(0).Set("a", "email", "ada@example.com"));
  std::cout << "A second account with Ada's address: " << absl::StatusCodeToString(copycat.code())
            << '\n';
  Must(db.Close());
}
