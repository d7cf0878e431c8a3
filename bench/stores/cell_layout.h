// Bigtable's data model on a plain key-value store, with a key for each cell:
//
//   row 00 01 family 00 01 qualifier 00 01 inverted timestamp (8 bytes, big-endian)
//
// A 00 inside a field is written 00 ff. Keys then sort as cells do, newest version first.
#ifndef WIDETABLE_BENCH_STORES_CELL_LAYOUT_H_
#define WIDETABLE_BENCH_STORES_CELL_LAYOUT_H_

#include <endian.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "bench/stores/store.h"

namespace widetable::bench {

inline constexpr std::string_view kFieldEnd{"\x00\x01", 2};

// Whether the keys that a read visits all belong to one row, so that a Bloom filter can help.
enum class Reach : std::uint8_t { kOneRow, kManyRows };

// `Engine` is one thread's view of a key-value store:
//   BeginWrite(), Put(key, value), Commit()   An atomic batch.
//   BeginRead(reach, prefix), EndRead()       Around a read of keys that begin with `prefix`.
//   Seek(key), Next()                         Return whether the cursor is on an entry.
//   key(), value()                            That entry. Nothing is copied from it.
template <typename Engine>
class CellSession final : public Session {
 public:
  template <typename... Arguments>
  explicit CellSession(Arguments&&... arguments) : engine_(std::forward<Arguments>(arguments)...) {
    AppendField(family_field_, kFamily);
    column_fields_ = family_field_;
    AppendField(column_fields_, kFeatureColumn);
  }

  void Write(std::string_view key, std::span<const CellInput> cells) override {
    StartKey(key).append(kFieldEnd).append(family_field_);
    const std::size_t shared = key_.size();
    engine_.BeginWrite();
    for (const CellInput& cell : cells) {
      key_.resize(shared);
      AppendField(key_, cell.qualifier);
      const std::uint64_t inverted = htobe64(~cell.timestamp.time_since_epoch().count());
      char bytes[kTimestampBytes];
      std::memcpy(bytes, &inverted, sizeof(bytes));
      engine_.Put(key_.append(bytes, sizeof(bytes)), cell.value);
    }
    engine_.Commit();
  }

  void ReadRow(std::string_view key, Digest& digest) override {
    StartKey(key).append(kFieldEnd);
    Read(Reach::kOneRow, key_, 1, digest);
  }

  void ReadColumn(std::string_view key, Digest& digest) override {
    StartKey(key).append(kFieldEnd).append(column_fields_);
    engine_.BeginRead(Reach::kOneRow, key_);
    if (engine_.Seek(key_) && engine_.key().starts_with(key_)) {
      digest.AddRow(key);
      digest.AddCell(kFamily, kFeatureColumn, TimestampOf(engine_.key()), engine_.value());
    }
    engine_.EndRead();
  }

  void ScanPrefix(std::string_view prefix, std::size_t rows, Digest& digest) override {
    Read(Reach::kManyRows, StartKey(prefix), rows, digest);
  }

  void ScanFrom(std::string_view start, std::size_t rows, Digest& digest) override {
    StartKey(start);
    Read(Reach::kManyRows, "", rows, digest);
  }

 private:
  static constexpr std::size_t kTimestampBytes = 8;

  static void AppendEscaped(std::string& key, std::string_view field) {
    for (std::size_t zero = field.find('\0'); zero != std::string_view::npos;
         zero = field.find('\0')) {
      key.append(field.substr(0, zero + 1)).push_back('\xff');
      field.remove_prefix(zero + 1);
    }
    key.append(field);
  }

  static void AppendField(std::string& key, std::string_view field) {
    AppendEscaped(key, field);
    key.append(kFieldEnd);
  }

  // Removes the first field from `key` and returns it: in place, unless it holds a 00.
  static std::string_view TakeField(std::string_view& key, std::string& scratch) {
    scratch.clear();
    while (true) {
      const std::string_view piece = key.substr(0, key.find('\0'));
      const bool last = key[piece.size() + 1] == kFieldEnd[1];
      key.remove_prefix(piece.size() + kFieldEnd.size());
      if (last) return scratch.empty() ? piece : scratch.append(piece);
      scratch.append(piece).push_back('\0');
    }
  }

  static Timestamp TimestampOf(std::string_view key) {
    std::uint64_t inverted = 0;
    std::memcpy(&inverted, key.data() + key.size() - kTimestampBytes, kTimestampBytes);
    return Timestamp(std::chrono::microseconds(~be64toh(inverted)));
  }

  std::string& StartKey(std::string_view row) {
    key_.clear();
    AppendEscaped(key_, row);
    return key_;
  }

  // Reads from `key_` on. After a column's newest cell it tries one step, which is enough where
  // there is one version, and then seeks past the older ones.
  void Read(Reach reach, std::string_view prefix, std::size_t rows, Digest& digest) {
    engine_.BeginRead(reach, prefix);
    std::size_t row_bytes = 0;  // The row's share of `previous_`. 0 before the first row.
    bool found = engine_.Seek(key_);
    while (found) {
      const std::string_view key = engine_.key();
      std::string_view rest = key.substr(0, key.size() - kTimestampBytes);
      if (row_bytes != 0 && key.starts_with(std::string_view(previous_.data(), row_bytes))) {
        if (rest == previous_) {
          ++previous_.back();
          found = engine_.Seek(previous_);
          continue;
        }
        previous_.assign(rest);
        rest.remove_prefix(row_bytes);
      } else {
        if (rows-- == 0 || !key.starts_with(prefix)) break;
        previous_.assign(rest);
        digest.AddRow(TakeField(rest, scratch_[0]));
        row_bytes = previous_.size() - rest.size();
      }
      const std::string_view family = TakeField(rest, scratch_[0]);
      digest.AddCell(family, TakeField(rest, scratch_[1]), TimestampOf(key), engine_.value());
      found = engine_.Next();
    }
    engine_.EndRead();
  }

  Engine engine_;
  std::string family_field_;
  std::string column_fields_;
  std::string key_;
  std::string previous_;  // The key of the last cell returned, without its timestamp.
  std::string scratch_[2];
};

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_STORES_CELL_LAYOUT_H_
