#include "storage/sstable/file_summary.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/coding.h"
#include "common/base/ids.h"
#include "common/model/time.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

double FileSummary::ExpiredShare(Timestamp time) const {
  const auto passed = std::ranges::lower_bound(expiries, time) - expiries.begin();
  return passed == 0 ? 0 : static_cast<double>(passed - 1) / kQuantiles;
}

void FileSummary::AppendTo(std::string& out) const {
  AppendVarint(out, Number(id));
  AppendFixed(out, fingerprint);
  for (const uint64_t number : {size, rows, cells, row_tombstones, cell_tombstones}) {
    AppendVarint(out, number);
  }
  AppendVarint(out, expiries.size());
  for (const Timestamp expiry : expiries) AppendTime(out, expiry);
}

FileSummary FileSummary::Read(ByteReader& in) {
  FileSummary summary;
  summary.id = FileId{in.Varint()};
  summary.fingerprint = in.Fixed<uint64_t>();
  for (uint64_t* number : {&summary.size, &summary.rows, &summary.cells, &summary.row_tombstones,
                           &summary.cell_tombstones}) {
    *number = in.Varint(INT64_MAX);
  }
  summary.expiries.resize(in.Varint(kQuantiles + 1));
  for (Timestamp& expiry : summary.expiries) expiry = ReadTime(in);
  if (!std::ranges::is_sorted(summary.expiries)) in.Fail();
  return summary;
}

void ExpirySampler::Add(Timestamp expiry, size_t bytes) {
  constexpr size_t kMaxSamples = 512;
  first_ = std::min(first_, expiry);
  for (unsampled_ += bytes; unsampled_ >= stride_;) {
    unsampled_ -= stride_;
    samples_.push_back(expiry);
    if (samples_.size() < kMaxSamples) continue;
    for (size_t i = 0; i < kMaxSamples / 2; ++i) samples_[i] = samples_[2 * i + 1];
    samples_.resize(kMaxSamples / 2);
    stride_ *= 2;
  }
}

std::vector<Timestamp> ExpirySampler::Finish() {
  std::ranges::sort(samples_);
  std::vector<Timestamp> expiries = {first_};
  for (size_t part = 1; part <= FileSummary::kQuantiles && !samples_.empty(); ++part) {
    expiries.push_back(samples_[(samples_.size() * part - 1) / FileSummary::kQuantiles]);
  }
  std::erase(expiries, kLastTime);
  return expiries;
}

}  // namespace widetable::internal
