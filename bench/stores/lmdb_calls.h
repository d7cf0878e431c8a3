#ifndef WIDETABLE_BENCH_STORES_LMDB_CALLS_H_
#define WIDETABLE_BENCH_STORES_LMDB_CALLS_H_

#include <lmdb.h>

#include <string_view>

#include "bench/data/fail.h"

namespace widetable::bench {

inline void CheckCode(int code) {
  if (code != MDB_SUCCESS) Fail(mdb_strerror(code));
}

inline MDB_val ToVal(std::string_view bytes) {
  return {bytes.size(), const_cast<char*>(bytes.data())};
}
inline std::string_view BytesOf(const MDB_val& bytes) {
  return {static_cast<const char*>(bytes.mv_data), bytes.mv_size};
}

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_STORES_LMDB_CALLS_H_
