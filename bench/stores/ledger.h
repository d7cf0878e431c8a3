// Accounts with a balance each, behind the same interface for every engine that has transactions.
#ifndef WIDETABLE_BENCH_STORES_LEDGER_H_
#define WIDETABLE_BENCH_STORES_LEDGER_H_

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "bench/stores/store.h"

namespace widetable::bench {

// A thread's access to a ledger.
class Teller {
 public:
  virtual ~Teller() = default;

  // In one serializable transaction, reads two different accounts and writes both. It tries again
  // until that commits.
  virtual void Transfer(std::string_view from, std::string_view to, std::int64_t amount) = 0;
  virtual std::int64_t Balance(std::string_view account) = 0;
};

// Its tellers must be destroyed before it.
class Ledger {
 public:
  virtual ~Ledger() = default;

  // Opens the accounts, which are sorted, and returns once the engine has settled.
  virtual void Fill(const Strings& accounts, std::int64_t balance) = 0;
  virtual std::unique_ptr<Teller> NewTeller() = 0;
  // The version and the settings, in a line. Empty if they are those of its Store.
  virtual std::string Describe() const = 0;
};

// A balance is stored as its eight bytes.
inline std::string_view BytesOfBalance(const std::int64_t& balance) {
  return {reinterpret_cast<const char*>(&balance), sizeof(balance)};
}
inline std::int64_t BalanceIn(std::string_view bytes) {
  std::int64_t balance = 0;
  if (bytes.size() != sizeof(balance)) Fail("an account is missing");
  std::memcpy(&balance, bytes.data(), sizeof(balance));
  return balance;
}

// Creates a ledger. A program defines this for the engines that it is linked with.
std::unique_ptr<Ledger> OpenLedger(std::string_view engine, const StoreOptions& options);

std::unique_ptr<Ledger> OpenWidetableLedger(const StoreOptions& options);
std::unique_ptr<Ledger> OpenRocksDbLedger(std::string_view setting, const StoreOptions& options);
std::unique_ptr<Ledger> OpenSqliteLedger(const StoreOptions& options);
std::unique_ptr<Ledger> OpenLmdbLedger(std::string_view setting, const StoreOptions& options);

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_STORES_LEDGER_H_
