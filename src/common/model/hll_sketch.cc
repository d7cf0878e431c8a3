#include "common/model/hll_sketch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/coding.h"
#include "common/base/status.h"
#include "common/model/hll_estimate.h"

namespace widetable::internal {
namespace {

// At the usual precision this is reached at about 18,900 inputs, whose entries take 22 KiB. That is
// a little before ZetaSketch's limit, which is three quarters of the size of the registers.
size_t MostRegistersWhileSparse(int precision) { return (size_t{7} << precision) / 16; }

void RaiseRegister(std::string& registers, int precision, uint64_t hash) {
  char& rank = registers[hash >> (64 - precision)];
  rank = std::max(rank, static_cast<char>(RankOf(hash, precision)));
}

}  // namespace

// For eight bytes, Fingerprint2011 is one round of MurmurHash64A, and then a mix of that with the
// input itself.
uint64_t HllHash(int64_t input) {
  constexpr uint64_t kPrime = 0xa5b85c5e198ed849;
  constexpr uint64_t kSeed = kPrime ^ 0x8d58ac26afe12e47 ^ 0xc47b6e9e3a970ed3;
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto scramble = [](uint64_t bits) {
    bits *= kFactor;
    return bits ^ bits >> 47;
  };
  const auto word = static_cast<uint64_t>(input);
  const uint64_t round = kSeed ^ sizeof(word) * kFactor ^ scramble(word) * kFactor;
  const uint64_t high = scramble(scramble(round)) + kPrime;
  const uint64_t hash = scramble(high ^ scramble(high ^ word)) * kFactor;
  return hash < 2 ? hash - 2 : hash;  // It is never 0 or 1.
}

void HllSketch::Clear() {
  precision_ = {};
  registers_.clear();
  entries_.clear();
  consolidated_ = 0;
}

absl::Status HllSketch::Merge(std::string_view bytes) {
  WT_ASSIGN_OR_RETURN(const HllState state, ParseHllState(bytes));
  if (!state.sparse() && sparse()) {
    MakeRegisters();
    entries_.clear();
  }
  ReducePrecision(state.precision);
  if (state.sparse()) {
    AddEntries(state);
  } else {
    AddRegisters(state.registers, state.precision.normal);
  }
  return absl::OkStatus();
}

std::string_view HllSketch::Serialize() {
  Consolidate();
  HllState state = {precision_};
  const size_t in_use = sparse() ? entries_.size() : RegistersInUse();
  if (sparse()) {
    coded_entries_.clear();
    uint32_t previous = 0;
    for (const uint32_t entry : entries_)
      AppendVarint(coded_entries_, entry - std::exchange(previous, entry));
    state.entries = coded_entries_;
    state.entry_count = in_use;
  } else if (in_use > 0 || precision_.sparse != 0) {
    // Otherwise they are left out, so that a state of a few bytes never grows to 32 KiB.
    state.registers = registers_;
  }
  serialized_.clear();
  AppendHllState(serialized_, state, in_use);
  return serialized_;
}

int64_t HllSketch::Estimate() {
  Consolidate();
  return sparse() ? EstimateFromEntries(entries_.size(), precision_.sparse)
                  : EstimateFromRegisters(registers_, precision_.normal);
}

void HllSketch::AddHash(uint64_t hash) {
  if (sparse()) return AddEntry(precision_.EntryOf(hash));
  RaiseRegister(registers_, precision_.normal, hash);
}

void HllSketch::AddEntry(uint32_t entry) {
  constexpr size_t kLeastBatch = 1024;
  entries_.push_back(entry);
  if (entries_.size() > 2 * consolidated_ + kLeastBatch) Consolidate();
}

void HllSketch::AddEntries(const HllState& state) {
  // Entries of the same precision are in order already. If they are many, they are not mixed with
  // others that would have to be sorted.
  const bool many = state.entry_count > entries_.size() / 4;
  if (many) Consolidate();
  const bool as_they_are = many && sparse() && state.precision == precision_;
  uint32_t entry = 0;
  for (ByteReader in(state.entries); !in.empty();) {
    entry += static_cast<uint32_t>(in.Varint());
    if (as_they_are) {
      entries_.push_back(entry);
    } else {
      AddHash(state.precision.HashOf(entry));
    }
  }
  if (as_they_are) Consolidate();
}

void HllSketch::AddRegisters(std::string_view registers, int precision) {
  if (precision == precision_.normal) {
    std::ranges::transform(registers, registers_, registers_.begin(),
                           [](uint8_t a, uint8_t b) { return static_cast<char>(std::max(a, b)); });
    return;
  }
  for (size_t i = 0; i < registers.size(); ++i) {
    if (registers[i] != 0) AddHash(HashWith(i, precision, registers[i]));
  }
}

void HllSketch::ReducePrecision(HllPrecision other) {
  const HllPrecision old = precision_;
  precision_ = {std::min(old.normal, other.normal), std::min(old.sparse, other.sparse)};
  if (precision_ == old) return;
  if (sparse()) {
    for (uint32_t& entry : entries_) entry = precision_.EntryOf(old.HashOf(entry));
    consolidated_ = 0;
  } else if (precision_.normal != old.normal) {
    AddRegisters(std::exchange(registers_, std::string(size_t{1} << precision_.normal, '\0')),
                 old.normal);
  }
}

void HllSketch::Consolidate() {
  if (!sparse() || consolidated_ == entries_.size()) return;
  const std::span<uint32_t> added = std::span(entries_).subspan(consolidated_);
  if (!std::ranges::is_sorted(added)) std::ranges::sort(added);
  merged_entries_.resize(entries_.size());
  std::ranges::merge(std::span(entries_).first(consolidated_), added, merged_entries_.begin());

  // Of the flagged entries for one register, the last has the highest rank.
  const auto slot = [flag = precision_.flag()](uint32_t entry) {
    return entry < flag ? entry : entry >> HllPrecision::kRankBits << HllPrecision::kRankBits;
  };
  size_t kept = 0;
  for (const uint32_t entry : merged_entries_) {
    if (kept > 0 && slot(entries_[kept - 1]) == slot(entry)) --kept;
    entries_[kept++] = entry;
  }
  entries_.resize(kept);
  consolidated_ = kept;

  const size_t most = MostRegistersWhileSparse(precision_.normal);
  if (kept <= most) return;
  MakeRegisters();
  if (RegistersInUse() <= most) {
    registers_.clear();
  } else {
    entries_.clear();
  }
}

void HllSketch::MakeRegisters() {
  registers_.assign(size_t{1} << precision_.normal, '\0');
  for (const uint32_t entry : entries_)
    RaiseRegister(registers_, precision_.normal, precision_.HashOf(entry));
}

size_t HllSketch::RegistersInUse() const {
  return registers_.size() - std::count(registers_.begin(), registers_.end(), '\0');
}

}  // namespace widetable::internal
