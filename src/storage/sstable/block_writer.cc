#include "storage/sstable/block_writer.h"

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "storage/sstable/bloom.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/file_format.h"

namespace widetable::internal {

void BlockWriter::Add(const RawBlock& block) {
  if (!compressed_ || stream_) return Write(block);
  held_.push_back(block);
  held_bytes_ += block.bytes.size();
  if (held_bytes_ >= shape_.training_bytes) StartCompressing();
}

std::optional<SectionInfo> BlockWriter::Finish() {
  if (!held_.empty()) StartCompressing();
  if (partition_.count() > 0) EndPartition();
  const size_t count = root_.count();
  if (count == 0) return std::nullopt;
  std::string page;
  root_.Finish({}, page);
  info_.root = frames_.Write(page, count, nullptr);
  return info_;
}

void BlockWriter::StartCompressing() {
  std::string dictionary;
  if (2 * held_bytes_ >= shape_.training_bytes) {
    std::string samples;
    std::vector<size_t> sizes;
    for (const RawBlock& block : held_) {
      samples.append(block.bytes);
      sizes.push_back(block.bytes.size());
    }
    dictionary = TrainDictionary(samples, sizes);
  }
  stream_.emplace(shape_.worthwhile, dictionary);
  if (stream_->has_dictionary()) info_.dictionary = frames_.Write(dictionary, 0, nullptr);
  for (const RawBlock& block : std::exchange(held_, {})) Write(block);
  held_bytes_ = 0;
}

void BlockWriter::Write(const RawBlock& block) {
  // Long keys must not make a partition large, since a read that misses it loads all of it.
  constexpr size_t kMostPartitionBytes = 16 << 10;
  if (partition_.count() > 1 &&
      partition_.size() + partition_.GrowthWith(block.last_key) > kMostPartitionBytes) {
    EndPartition();
  }
  const Extent extent = frames_.Write(block.bytes, block.count, stream_ ? &*stream_ : nullptr);
  last_bytes_before_ = info_.bytes;
  last_entry_ = block.last_entry;
  info_.bytes += extent.size + block.large_value_bytes;

  std::string value;
  IndexValue{extent, last_bytes_before_, last_entry_}.AppendTo(value);
  partition_.Add(block.last_key, value);
  hashes_.insert(hashes_.end(), block.hashes.begin(), block.hashes.end());
  if (partition_.count() >= shape_.partition_blocks) EndPartition();
}

void BlockWriter::EndPartition() {
  const std::string last_key(partition_.last_key());
  const size_t count = partition_.count();
  std::string page;
  partition_.Finish(BuildBloomFilter(hashes_), page);
  hashes_.clear();

  std::string value;
  IndexValue{frames_.Write(page, count, nullptr), last_bytes_before_, last_entry_}.AppendTo(value);
  root_.Add(last_key, value);
}

}  // namespace widetable::internal
