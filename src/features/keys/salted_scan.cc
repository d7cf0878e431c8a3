// A salted key is HEAD SALT TAIL. The rows that share a head lie in one sorted run for each bucket,
// and a heap merges those runs by their tails. Most templates begin with the salt, and have one
// head. Where a field that the read leaves open comes before the salt, as in
// "{t:day}#{salt(8,id)}", a read of one row finds each head in turn.

#include "features/keys/salted_scan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "common/key_templates/field_coding.h"
#include "common/model/key_range.h"
#include "features/keys/cover.h"
#include "widetable/byte_range.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"

namespace widetable::internal {
namespace {

// The bytes before the salt.
std::string_view HeadOf(const KeyTemplate& layout, std::string_view key) {
  std::string_view rest = key;
  const auto skip = [&rest](std::size_t size) { rest.remove_prefix(std::min(size, rest.size())); };
  skip(layout.prefix.size());
  for (const KeyPart& part : std::span(layout.parts).first(layout.salt->part)) {
    KeyValue value;
    ConsumeField(part.coding, rest, value);
    skip(part.suffix.size());
  }
  return key.substr(0, key.size() - rest.size());
}

void AddWork(const ReadStats& part, ReadStats& total) {
  total.rows_seen += part.rows_seen;
  total.cells_seen += part.cells_seen;
  total.blocks_seen += part.blocks_seen;
  total.blocks_read += part.blocks_read;
}

class SaltedScan final : public RowStream {
 public:
  SaltedScan(KeyFormat format, std::shared_ptr<const KeyTemplate> layout, Table table,
             ScanOptions options)
      : format_(std::move(format)),
        layout_(std::move(layout)),
        table_(std::move(table)),
        options_(std::move(options)) {}

  absl::Status Start(const FieldRange& range) {
    WT_ASSIGN_OR_RETURN(const Cover cover, CoverOf(*layout_, range, NextSalt::kSplit));
    const RowSet& rows = cover.rows;
    required_ = cover.unchecked;
    if (options_.resume_after) WT_RETURN_IF_ERROR(format_.Parse(*options_.resume_after).status());
    if (rows.ranges().empty()) return absl::OkStatus();

    const auto given = [&range](const KeyFormat::Field& field) {
      return range.leading.contains(field.name);
    };
    const bool one_head = std::ranges::all_of(
        std::span(layout_->parts).first(layout_->salt->part),
        [&](const KeyPart& part) { return given(layout_->fields[*part.field]); });
    if (one_head) return OpenBuckets(rows.ranges());
    // If all of the salt's fields are in the head, each head has only one bucket, so the rows are
    // already stored in the right order.
    const bool settled = std::ranges::all_of(layout_->salt->fields, [this](std::size_t field) {
      return layout_->finest_part[field] < layout_->salt->part;
    });
    if (settled) return OpenBuckets(rows.ranges());

    heads_ = rows.ranges().front();
    if (options_.resume_after) {
      const RowRange head = RowRange::Prefix(HeadOf(*layout_, *options_.resume_after));
      SkipHeadsTo(options_.reversed ? *head.end() : head.start());
    }
    return absl::OkStatus();
  }

  bool Next(Row& row) override {
    while (status_.ok() && done_.rows_returned < options_.limit.value_or(SIZE_MAX)) {
      // Advance a bucket's reader only when the next row is requested, so that a read with a limit
      // reads no more than it needs.
      if (RowReader* bucket = std::exchange(taken_, nullptr)) {
        ++bucket->begin();
        status_ = Offer(*bucket);
      } else if (!heap_.empty()) {
        std::ranges::pop_heap(heap_, comes_later());
        taken_ = heap_.back().bucket;
        heap_.pop_back();
        const Row& found = **taken_->begin();
        if (!HasRequiredValues(found.key())) continue;
        row = found;
        done_.cells_returned += row.cells().size();
        if (!row.continues()) ++done_.rows_returned;
        return true;
      } else if (heads_) {
        status_ = OpenNextHead();
      } else {
        break;
      }
    }
    return false;
  }

  absl::Status status() const override { return status_; }

  ReadStats stats() const override {
    ReadStats total = done_;
    for (const RowReader& bucket : buckets_) AddWork(bucket.stats(), total);
    return total;
  }

 private:
  // A bucket's current row.
  struct Candidate {
    std::string_view tail;
    RowReader* bucket = nullptr;
  };

  // The order of a heap whose top is the next row.
  struct ComesLater {
    bool operator()(const Candidate& a, const Candidate& b) const {
      return reversed ? a.tail < b.tail : b.tail < a.tail;
    }
    bool reversed = false;
  };
  ComesLater comes_later() const { return {options_.reversed}; }

  // `ranges` are those of one head in every bucket, or a single one.
  absl::Status OpenBuckets(std::span<const RowRange> ranges) {
    for (const RowReader& bucket : buckets_) AddWork(bucket.stats(), done_);
    buckets_.clear();
    tail_offset_ = HeadOf(*layout_, ranges.front().start()).size() + layout_->salt->width;

    ScanOptions options = options_;
    if (!required_.empty()) options.limit.reset();
    for (std::size_t bucket = 0; bucket < ranges.size(); ++bucket) {
      if (options.resume_after && ranges.size() > 1) {
        const std::string& key = *options_.resume_after;
        const std::string moved = BucketPrefix(HeadOf(*layout_, key), bucket);
        options.resume_after = moved + key.substr(moved.size());
      }
      buckets_.push_back(table_.ReadRows(ranges[bucket], options));
    }
    for (RowReader& bucket : buckets_) WT_RETURN_IF_ERROR(Offer(bucket));
    return absl::OkStatus();
  }

  absl::Status Offer(RowReader& bucket) {
    const RowReader::Iterator row = bucket.begin();
    if (row == RowReader::end()) return absl::OkStatus();
    WT_RETURN_IF_ERROR(row->status());
    const std::string_view key = (*row)->key();
    heap_.push_back({.tail = key.substr(std::min(tail_offset_, key.size())), .bucket = &bucket});
    std::ranges::push_heap(heap_, comes_later());
    return absl::OkStatus();
  }

  absl::Status OpenNextHead() {
    RowReader probe = table_.ReadRows(*heads_, {.filter = options_.filter,
                                                .limit = 1,
                                                .reversed = options_.reversed,
                                                .piece_bytes = 1,
                                                .stop = options_.stop});
    const RowReader::Iterator row = probe.begin();
    AddWork(probe.stats(), done_);
    if (row == RowReader::end()) {
      heads_.reset();
      return absl::OkStatus();
    }
    WT_RETURN_IF_ERROR(row->status());

    // A key of another format has no head, and so no place in the order.
    const std::string_view key = (*row)->key();
    const bool foreign = !format_.Parse(key).ok();
    const std::string_view head = HeadOf(*layout_, key);
    const RowRange passed = foreign ? RowRange::Closed(key, key) : RowRange::Prefix(head);
    SkipHeadsTo(options_.reversed ? passed.start() : *passed.end());
    if (foreign) return absl::OkStatus();

    std::vector<RowRange> ranges;
    ranges.reserve(layout_->salt->buckets);
    for (std::size_t bucket = 0; bucket < layout_->salt->buckets; ++bucket) {
      ranges.push_back(RowRange::Prefix(BucketPrefix(head, bucket)));
    }
    return OpenBuckets(ranges);
  }

  // Leaves in `heads_` only what lies beyond `edge` in the scan's direction.
  void SkipHeadsTo(std::string_view edge) {
    KeyRange rest = KeyRange::Of(*heads_);
    rest = rest.Intersect(options_.reversed ? KeyRange{.end = edge} : KeyRange{.start = edge});
    heads_ = rest.empty() ? std::nullopt : std::optional(rest.ToOwned());
  }

  std::string BucketPrefix(std::string_view head, std::size_t bucket) const {
    std::string prefix(head);
    AppendDigits(bucket, layout_->salt->width, prefix);
    return prefix;
  }

  // Whether the key would be the same with the required values in place of its own.
  bool HasRequiredValues(std::string_view key) const {
    if (required_.empty()) return true;
    absl::StatusOr<KeyValues> values = format_.Parse(key);
    if (!values.ok()) return false;
    for (const auto& [name, value] : required_) (*values)[name] = value;
    return format_.Build(*values).value_or("") == key;
  }

  const KeyFormat format_;
  const std::shared_ptr<const KeyTemplate> layout_;
  const Table table_;
  const ScanOptions options_;
  // The given values that only choose the bucket, which holds other values too.
  KeyValues required_;
  // Where the heads that are yet to be read lie.
  std::optional<RowRange> heads_;

  // Of the current head.
  std::vector<RowReader> buckets_;
  std::size_t tail_offset_ = 0;
  std::vector<Candidate> heap_;
  RowReader* taken_ = nullptr;  // Its current row has left the heap.

  // What was returned, and the work of readers that are gone.
  ReadStats done_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowStream>> ScanSalted(const KeyFormat& format,
                                                      std::shared_ptr<const KeyTemplate> layout,
                                                      const Table& table, const FieldRange& range,
                                                      const ScanOptions& options) {
  auto scan = std::make_unique<SaltedScan>(format, std::move(layout), table, options);
  WT_RETURN_IF_ERROR(scan->Start(range));
  return scan;
}

}  // namespace widetable::internal
