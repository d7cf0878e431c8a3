#ifndef WIDETABLE_COMMON_MODEL_HLL_SKETCH_H_
#define WIDETABLE_COMMON_MODEL_HLL_SKETCH_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/model/hll_state.h"

namespace widetable::internal {

// Fingerprint2011 of the eight little-endian bytes of `input`, which is ZetaSketch's hash.
uint64_t HllHash(int64_t input);

// Collects inputs and other sketches in one HyperLogLog++ sketch, in time about linear in their
// size.
//
// Flushes and compactions merge the parts of a cell in any grouping, so the bytes of the result
// must depend only on the set of inputs. That takes two departures from what ZetaSketch writes:
//
//   - A sketch stops being sparse when a fixed share of its registers is in use. That share can
//     only rise, even when the precision is reduced. ZetaSketch goes by the size of the sparse
//     entries, which can fall as well as rise.
//   - The field for the number of inputs has the number of entries or registers in use, so that a
//     repeated input changes nothing.
class HllSketch {
 public:
  // Makes it as new, and keeps its memory.
  void Clear();

  void Add(int64_t input) { AddHash(HllHash(input)); }
  // The precision becomes the lower of the two. If `bytes` is not a sketch, nothing changes.
  absl::Status Merge(std::string_view bytes);

  // The result lasts until the next call of any function.
  std::string_view Serialize();
  int64_t Estimate();

 private:
  bool sparse() const { return registers_.empty(); }

  void AddHash(uint64_t hash);
  void AddEntry(uint32_t entry);
  void AddEntries(const HllState& state);
  void AddRegisters(std::string_view registers, int precision);
  void ReducePrecision(HllPrecision other);
  // Sorts the entries and drops those that say nothing new. Ends the sparse form if it is time to.
  void Consolidate();
  void MakeRegisters();
  size_t RegistersInUse() const;

  HllPrecision precision_;
  std::string registers_;
  std::vector<uint32_t> entries_;
  size_t consolidated_ = 0;  // How many of the first entries Consolidate has dealt with.

  std::vector<uint32_t> merged_entries_;
  std::string coded_entries_;
  std::string serialized_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_HLL_SKETCH_H_
