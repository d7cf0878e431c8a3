// OpenStore and OpenLedger for the program that holds the peers.
#include "bench/stores/ledger.h"
#include "bench/stores/store.h"

namespace widetable::bench {

std::unique_ptr<Store> OpenStore(std::string_view engine, const StoreOptions& options) {
  if (engine == "leveldb") return OpenLevelDb(options);
  if (engine == "lmdb") return OpenLmdb(options);
  return OpenRocksDb(engine, options);
}

std::unique_ptr<Ledger> OpenLedger(std::string_view engine, const StoreOptions& options) {
  if (engine == "sqlite") return OpenSqliteLedger(options);
  if (engine == "lmdb" || engine == "lmdb-whole") return OpenLmdbLedger(engine, options);
  return OpenRocksDbLedger(engine, options);
}

}  // namespace widetable::bench
