// The cache of compiled kernels, which must never give anything but what was put in.
#include "fusion/disk_cache.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace matstack::detail::fusion {
namespace {

namespace fs = std::filesystem;

class DiskCache : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(root_); }

  fs::path root_ = fs::path(testing::TempDir()) / ("matstack-cache-" + std::to_string(getpid()));
  fs::path folder_ = root_ / "new";
  std::string content_ = std::string("code\0with a zero", 16);
};

TEST_F(DiskCache, GivesAnEntryOnlyForItsKey) {
  EXPECT_EQ(read_cached(folder_, "key"), std::nullopt);
  write_cached(folder_, "key", content_);
  EXPECT_EQ(read_cached(folder_, "key"), content_);
  // As if two keys had one digest.
  for (const char* other : {"ke", "kez"}) {
    fs::copy(folder_ / digest("key"), folder_ / digest(other));
    EXPECT_EQ(read_cached(folder_, other), std::nullopt);
  }
}

TEST_F(DiskCache, ADamagedEntryIsAbsentUntilItIsWrittenAgain) {
  const fs::path entry = folder_ / digest("key");
  write_cached(folder_, "key", content_);
  for (auto size = static_cast<std::streamoff>(fs::file_size(entry)) - 1; size >= 0; --size) {
    std::fstream(entry, std::ios::in | std::ios::out).seekp(size).put('!');
    EXPECT_EQ(read_cached(folder_, "key"), std::nullopt);
    fs::resize_file(entry, size);
    EXPECT_EQ(read_cached(folder_, "key"), std::nullopt);
    write_cached(folder_, "key", content_);
    EXPECT_EQ(read_cached(folder_, "key"), content_);
  }
}

TEST_F(DiskCache, AFolderThatCannotBeMadeIsNoError) {
  fs::create_directories(root_);
  std::ofstream(folder_) << "a file is in the way";
  write_cached(folder_ / "below", "key", content_);
  EXPECT_EQ(read_cached(folder_ / "below", "key"), std::nullopt);
}

TEST_F(DiskCache, ReadersSeeWholeEntriesWhileOthersWrite) {
  const std::string large(1 << 16, 'x');
  write_cached(folder_, "key", large);
  std::vector<std::thread> threads(3);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int round = 0; round < 20; ++round) {
        write_cached(folder_, "key", large);
        EXPECT_TRUE(read_cached(folder_, "key") == large);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}

}  // namespace
}  // namespace matstack::detail::fusion
