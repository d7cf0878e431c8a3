// OpenStore for the program that holds the peers.
#include "bench/stores/store.h"

namespace widetable::bench {

std::unique_ptr<Store> OpenStore(std::string_view engine, const StoreOptions& options) {
  if (engine == "leveldb") return OpenLevelDb(options);
  if (engine == "lmdb") return OpenLmdb(options);
  return OpenRocksDb(engine, options);
}

}  // namespace widetable::bench
