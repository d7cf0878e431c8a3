#include "tools/import/repeat_counter.h"

#include <unistd.h>
#define XXH_INLINE_ALL  // As in common/base/hash.cc, so that nothing depends on the library at run
                        // time.
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <queue>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"

namespace widetable::internal {
namespace {

absl::Status TemporaryFileError(const std::error_code& error) {
  return absl::UnavailableError(
      absl::StrCat("the temporary file for counting repeated keys failed (", error.message(),
                   "); set TMPDIR to a directory with room"));
}

absl::Status TemporaryFileError() { return TemporaryFileError({errno, std::generic_category()}); }

// The file has no name, so it goes when it is closed.
absl::Status OpenTemporaryFile(std::fstream& file) {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "widetable-import-XXXXXX";
  if (error) return TemporaryFileError(error);
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) return TemporaryFileError();
  file.open(path, std::ios::in | std::ios::out | std::ios::binary);
  absl::Status status = file ? absl::OkStatus() : TemporaryFileError();
  unlink(path.c_str());
  close(descriptor);
  return status;
}

}  // namespace

RepeatCounter::RepeatCounter(std::size_t keys_in_memory) : keys_in_memory_(keys_in_memory) {
  hashes_.reserve(keys_in_memory);
}

absl::Status RepeatCounter::Add(std::string_view key) {
  if (hashes_.size() == keys_in_memory_) {
    if (absl::Status status = Spill(); !status.ok()) return status;
  }
  const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
  hashes_.push_back({.high = hash.high64, .low = hash.low64});
  ++added_;
  return absl::OkStatus();
}

absl::StatusOr<std::uint64_t> RepeatCounter::Count() && {
  if (runs_.empty()) {
    SortAndDropRepeats();
    return added_ - hashes_.size();
  }
  if (absl::Status status = Spill(); !status.ok()) return status;
  const absl::StatusOr<std::uint64_t> distinct = CountDistinctInRuns();
  if (!distinct.ok()) return distinct.status();
  return added_ - *distinct;
}

void RepeatCounter::SortAndDropRepeats() {
  std::ranges::sort(hashes_);
  hashes_.erase(std::ranges::unique(hashes_).begin(), hashes_.end());
}

absl::Status RepeatCounter::Spill() {
  if (!file_.is_open()) {
    if (absl::Status status = OpenTemporaryFile(file_); !status.ok()) return status;
  }
  SortAndDropRepeats();
  file_.write(reinterpret_cast<const char*>(hashes_.data()),
              static_cast<std::streamsize>(hashes_.size() * sizeof(Hash)));
  if (!file_.flush()) return TemporaryFileError();
  const std::uint64_t begin = runs_.empty() ? 0 : runs_.back().end;
  runs_.push_back({.begin = begin, .end = begin + hashes_.size()});
  hashes_.clear();
  return absl::OkStatus();
}

absl::StatusOr<std::uint64_t> RepeatCounter::CountDistinctInRuns() {
  // The runs share the memory that held one. Each has its next hashes there, the least at the back.
  hashes_ = std::vector<Hash>();
  const std::uint64_t share = std::max<std::size_t>(keys_in_memory_ / runs_.size(), 1);
  std::vector<std::vector<Hash>> buffers(runs_.size());
  using Head = std::pair<Hash, std::size_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;

  const auto advance = [&](std::size_t index) {
    std::vector<Hash>& buffer = buffers[index];
    if (Run& run = runs_[index]; buffer.empty() && run.begin < run.end) {
      buffer.resize(std::min(share, run.end - run.begin));
      file_.seekg(static_cast<std::streamoff>(run.begin * sizeof(Hash)));
      file_.read(reinterpret_cast<char*>(buffer.data()),
                 static_cast<std::streamsize>(buffer.size() * sizeof(Hash)));
      run.begin += buffer.size();
      std::ranges::reverse(buffer);
    }
    if (buffer.empty()) return;
    heads.emplace(buffer.back(), index);
    buffer.pop_back();
  };

  for (std::size_t index = 0; index < runs_.size(); ++index) advance(index);
  std::uint64_t distinct = 0;
  std::optional<Hash> previous;
  while (!heads.empty() && file_) {
    const auto [hash, index] = heads.top();
    heads.pop();
    if (std::exchange(previous, hash) != hash) ++distinct;
    advance(index);
  }
  if (!file_) return TemporaryFileError();
  return distinct;
}

}  // namespace widetable::internal
