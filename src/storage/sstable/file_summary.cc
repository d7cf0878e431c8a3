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

uint64_t FileSummary::total_bytes() const {
  uint64_t total = size;
  for (const Link& link : links) total += link.bytes;
  return total;
}

double FileSummary::StoredBytes(uint64_t raw_bytes) const {
  const double ratio =
      cell_bytes == 0 ? 1
                      : static_cast<double>(size - value_bytes) / static_cast<double>(cell_bytes);
  return static_cast<double>(raw_bytes) * ratio;
}

void FileSummary::AppendTo(std::string& out) const {
  AppendVarint(out, Number(id));
  metadata.value_or(Extent()).AppendTo(out);
  for (const uint64_t number :
       {size, value_bytes, cell_bytes, rows, cells, row_tombstones, cell_tombstones}) {
    AppendVarint(out, number);
  }
  AppendVarint(out, hidden_bytes ? *hidden_bytes + 1 : 0);
  AppendVarint(out, links.size());
  for (const Link& link : links) {
    AppendVarint(out, Number(link.file));
    AppendVarint(out, link.bytes);
  }
  AppendVarint(out, expiries.size());
  for (const Timestamp expiry : expiries) AppendTime(out, expiry);
  AppendVarint(out, newest_cells ? newest_cells->size() + 1 : 0);
  if (!newest_cells) return;
  for (const auto& [family, time] : *newest_cells) {
    AppendSized(out, family);
    AppendTime(out, time);
  }
}

FileSummary FileSummary::Read(ByteReader& in) {
  FileSummary summary;
  summary.id = FileId{in.Varint()};
  if (const Extent extent = Extent::Read(in); extent.size > 0) summary.metadata = extent;
  for (uint64_t* number : {&summary.size, &summary.value_bytes, &summary.cell_bytes, &summary.rows,
                           &summary.cells, &summary.row_tombstones, &summary.cell_tombstones}) {
    *number = in.Varint(INT64_MAX);
  }
  if (summary.value_bytes > summary.size) in.Fail();
  if (const uint64_t hidden = in.Varint(); hidden > 0) summary.hidden_bytes = hidden - 1;
  for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
    const Link link{FileId{in.Varint()}, in.Varint(INT64_MAX)};
    if (!summary.links.empty() && link.file <= summary.links.back().file) in.Fail();
    summary.links.push_back(link);
  }
  summary.expiries = ReadExpiries(in);
  uint64_t families = in.Varint();
  if (families == 0) return summary;
  summary.newest_cells.emplace();
  while (--families > 0 && in.ok()) {
    const std::string_view family = in.Sized();
    summary.newest_cells->emplace(family, ReadTime(in));
  }
  return summary;
}

std::vector<Timestamp> ReadExpiries(ByteReader& in) {
  std::vector<Timestamp> expiries(in.Varint(FileSummary::kQuantiles + 1));
  for (Timestamp& expiry : expiries) expiry = ReadTime(in);
  if (!std::ranges::is_sorted(expiries)) in.Fail();
  return expiries;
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
