// Frames whose checksums are right, but which no writer makes.
#include "storage/sstable/frame_reader.h"

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_store.h"
#include "storage/sstable/page.h"
#include "storage/sstable/sorted_file.h"
#include "support/simulated_file_system.h"

namespace widetable::internal {
namespace {

class FrameReaderTest : public testing::Test {
 protected:
  // `size` is what the manifest says.
  FrameReader ReaderOf(const std::string& bytes, uint64_t size) {
    file_ = std::make_unique<DataFile>(
        std::make_shared<FileStore>(Directory{disk_, "/"}, DatabaseId{}, FileShape(), 1), FileId{},
        DataFile::Seal{size}, nullptr);
    disk_->Replace(file_->path(), bytes);
    return FrameReader(*file_);
  }

 private:
  std::shared_ptr<test::SimulatedFileSystem> disk_ = test::SimulatedFileSystem::New();
  std::unique_ptr<DataFile> file_;
};

TEST_F(FrameReaderTest, OnlyBlocksAndLargeValuesMayBeCompressed) {
  PageBuilder builder;
  builder.Add("key", std::string(1000, 'v'));
  std::string page;
  builder.Finish({}, page);
  Compressor compressor;
  CompressionStream stream(16);
  std::string bytes;
  Frame{Codec::kZstd, 1, static_cast<uint32_t>(page.size()),
        compressor.Compress(page, stream).value()}
      .AppendTo(bytes, {}, 0);

  FrameReader reader = ReaderOf(bytes, bytes.size());
  const Extent extent{0, bytes.size()};
  std::string read;
  EXPECT_TRUE(reader.ReadBlock(extent, {}).ok());
  EXPECT_TRUE(reader.ReadLargeValue(extent).ok());
  EXPECT_TRUE(absl::IsDataLoss(reader.ReadIndex(extent).status()));
  EXPECT_TRUE(absl::IsDataLoss(reader.ReadBytes(extent, read)));
}

TEST_F(FrameReaderTest, AHugeFrameIsRefusedUnread) {
  constexpr uint64_t kSize = uint64_t{1} << 50;
  std::string read;
  EXPECT_TRUE(absl::IsDataLoss(ReaderOf("", kSize).ReadBytes({0, kSize}, read)));
}

}  // namespace
}  // namespace widetable::internal
