// The file functions as a program calls them. test_convert.py checks the formats against SciPy.
#include <matstack/toolkit/files.h>

#include <complex>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support/fixture.h"

namespace matstack::test {
namespace {

namespace fs = std::filesystem;
using Complex = std::complex<double>;

struct Format {
  const char* name;
  MatVersion version = MatVersion::automatic;
};

class Files : public OnDevice {
 protected:
  Files() {
    std::string pattern = testing::TempDir() + "matstack-XXXXXX";
    folder_ = mkdtemp(pattern.data());
  }
  ~Files() override { fs::remove_all(folder_); }

  [[nodiscard]] fs::path path(const char* name) const { return folder_ / name; }
  [[nodiscard]] std::ptrdiff_t count_files() const {
    return std::distance(fs::directory_iterator(folder_), {});
  }

  static std::vector<Format> formats() {
    std::vector<Format> all{{"a.npy"}, {"a.mtx"}};
    if (MATSTACK_WITH_MATIO) all.insert(all.end(), {{"a.mat"}, {"b.mat", MatVersion::v7_3}});
    return all;
  }

  /// [[0, 0, 1.5], [-2, 0, 4]]
  static SparseMatrix sparse() {
    return sparse_from_dense(tensor<float>({0, 0, 1.5, -2, 0, 4}, {2, 3}));
  }

 private:
  fs::path folder_;
};

INSTANTIATE_TEST_SUITE_P(, Files, testing::Values(Device::cpu(), Device::cuda()),
                         [](const auto& test) { return name_of(test.param); });

TEST_P(Files, WritesAViewOfAnyLayout) {
  const Tensor a = tensor<Complex>({{1, 2}, {3, 4}, {5, 6}, {7, 8}, {9, 0}, {0, 1}}, {2, 3});
  const View repeated(a.data<Complex>() + 2, {2, 2}, Dims{0, -2}, device());
  for (const auto [name, version] : formats()) {
    SCOPED_TRACE(name);
    write_dense(path(name), a.view().adjoint(), {.mat_version = version});
    const Tensor back = read_dense(path(name), {.device = device()});
    EXPECT_EQ(back.device(), device());
    EXPECT_EQ(back.shape(), (Dims{3, 2}));
    EXPECT_EQ(back.to_vector<Complex>(),
              (std::vector<Complex>{{1, -2}, {7, -8}, {3, -4}, {9, 0}, {5, -6}, {0, -1}}));

    write_dense(path(name), repeated, {.mat_version = version});
    EXPECT_EQ(read_dense(path(name)).to_vector<Complex>(),
              (std::vector<Complex>{{5, 6}, {1, 2}, {5, 6}, {1, 2}}));
  }
}

TEST_P(Files, SparseMatricesComeBackInEitherForm) {
  for (const auto [name, version] : formats()) {
    SCOPED_TRACE(name);
    if (path(name).extension() == ".npy") continue;
    write_sparse(path(name), sparse(), {.mat_version = version});
    const SparseMatrix back = read_sparse(path(name), {.device = device()});
    EXPECT_EQ(back.device(), device());
    EXPECT_EQ(back.cols(), 3);
    EXPECT_EQ(back.row_offsets().to_vector<std::int64_t>(), (std::vector<std::int64_t>{0, 1, 3}));
    EXPECT_EQ(back.column_indices().to_vector<std::int64_t>(),
              (std::vector<std::int64_t>{2, 0, 2}));
    EXPECT_EQ(back.values().to_vector<double>(), (Doubles{1.5, -2, 4}));
    EXPECT_EQ(read_dense(path(name)).to_vector<double>(), (Doubles{0, 0, 1.5, -2, 0, 4}));
  }
}

TEST_P(Files, ReadsDenseIntegersAsASparseMatrix) {
  for (const auto [name, version] : formats()) {
    write_dense(path(name), tensor<std::int32_t>({0, 7, 0, -1}, {2, 2}), {.mat_version = version});
    EXPECT_EQ(read_sparse(path(name)).values().to_vector<double>(), (Doubles{7, -1})) << name;
  }
  write_dense(path("a.npy"), tensor({1, 2}, {2}));
  expect_error<FileError>([&] { (void)read_sparse(path("a.npy")); }, {"a.npy", "2 axes"});
}

TEST_P(Files, ASparseMatrixTakesNoIntegerThatWouldBeRounded) {
  constexpr std::int64_t kEven = (std::int64_t{1} << 53) + 2;
  for (const auto [name, version] : formats()) {
    write_dense(path(name), tensor<std::int64_t>({0, kEven}, {1, 2}), {.mat_version = version});
    EXPECT_EQ(read_sparse(path(name)).values().to_vector<double>(), Doubles{0x1p53 + 2});
    write_dense(path(name), tensor<std::int64_t>({0, kEven - 1}, {1, 2}), {.mat_version = version});
    expect_error<FileError>([&] { (void)read_sparse(path(name)); },
                            {"entry (1, 2)", "9007199254740993 would be rounded"});
  }
}

TEST_P(Files, WritesAndListsSeveralVariables) {
  if (!MATSTACK_WITH_MATIO) GTEST_SKIP() << "built without matio";
  for (const MatVersion version : {MatVersion::v5, MatVersion::v7_3}) {
    write_variables(path("a.mat"), {{"U", tensor<float>({1, 2, 3}, {1, 3})}, {"V", sparse()}},
                    {.mat_version = version});
    const std::vector<VariableInfo> listed = list_variables(path("a.mat"));
    ASSERT_EQ(listed.size(), 2U);
    EXPECT_EQ(std::tie(listed[0].name, listed[0].dtype, listed[0].shape, listed[0].is_sparse),
              std::tuple("U", DType::float32, Dims{1, 3}, false));
    EXPECT_EQ(std::tie(listed[1].name, listed[1].dtype, listed[1].shape, listed[1].is_sparse),
              std::tuple("V", DType::float64, Dims{2, 3}, true));
    EXPECT_EQ(read_dense(path("a.mat"), {.variable = "U"}).to_vector<float>(),
              (std::vector<float>{1, 2, 3}));
    EXPECT_EQ(read_sparse(path("a.mat"), {.variable = "V"}).nonzeros(), 3);
  }
}

TEST_P(Files, ARefusedWriteLeavesTheOldFile) {
  const Tensor a = tensor({5}, {1, 1});
  for (const auto [name, version] : formats()) write_dense(path(name), a, {.mat_version = version});
  const std::vector<Variable> twice{{"a", a}, {"a", a}};
  expect_error<FileError>([&] { write_sparse(path("a.npy"), sparse()); }, {"a.npy", "dense"});
  expect_error<FileError>([&] { write_variables(path("a.mtx"), twice); }, {"a.mtx", "holds one"});
  if (MATSTACK_WITH_MATIO) {
    expect_error<FileError>([&] { write_variables(path("a.mat"), twice); }, {"a.mat", "twice"});
    const View huge(a.data<double>(), {1 << 14, 1 << 14}, Dims{0, 0}, device());
    expect_error<FileError>(
        [&] { write_dense(path("a.mat"), huge, {.mat_version = MatVersion::v5}); }, {"2 GiB"});
  }
  for (const Format& format : formats()) expect_near(read_dense(path(format.name)), {5});
  EXPECT_EQ(count_files(), std::ssize(formats()));
}

TEST_P(Files, KeepsTheModeAndWritesThroughALink) {
  write_dense(path("a.npy"), tensor({1}, {1}));
  fs::permissions(path("a.npy"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("a.npy", path("link.npy"));
  write_dense(path("link.npy"), tensor({2}, {1}));
  EXPECT_TRUE(fs::is_symlink(path("link.npy")));
  EXPECT_EQ(fs::status(path("a.npy")).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  expect_near(read_dense(path("a.npy")), {2});
}

TEST_P(Files, EveryTruncationIsAnError) {
  for (const auto [name, version] : formats()) {
    write_dense(path(name), tensor({1, 2, 3, 4, 5, 6}, {2, 3}), {.mat_version = version});
    // Text may lack its last line end.
    auto size = static_cast<int>(fs::file_size(path(name))) - (path(name).extension() == ".mtx");
    while ((size -= version == MatVersion::v7_3 ? 37 : 1) >= 0) {
      SCOPED_TRACE(size);
      fs::resize_file(path(name), size);
      expect_error<FileError>([&] { (void)read_dense(path(name)); }, {path(name).c_str()});
    }
  }
}

TEST_P(Files, TheLimitCoversEachForm) {
  for (const auto [name, version] : formats()) {
    write_dense(path(name), tensor({1, 2, 3, 4}, {2, 2}), {.mat_version = version});
    EXPECT_EQ(read_dense(path(name), {.max_bytes = 32}).size(), 4);
    expect_error<FileError>([&] { (void)read_dense(path(name), {.max_bytes = 31}); }, {"32 bytes"});
    EXPECT_EQ(read_sparse(path(name), {.max_bytes = 64}).nonzeros(), 4);
    expect_error<FileError>([&] { (void)read_sparse(path(name), {.max_bytes = 63}); },
                            {"64 bytes"});
  }
  const char* const banner = "%%MatrixMarket matrix coordinate real general\n";
  std::ofstream(path("wide.mtx")) << banner << "2 9000000000000 1\n1 1 1\n";
  EXPECT_EQ(read_sparse(path("wide.mtx")).cols(), 9000000000000);
  expect_error<FileError>([&] { (void)read_dense(path("wide.mtx")); }, {"max_bytes"});
  std::ofstream(path("tall.mtx")) << banner << "9000000000000 2 1\n1 1 1\n";
  expect_error<FileError>([&] { (void)read_sparse(path("tall.mtx")); }, {"max_bytes"});
}

TEST_P(Files, ThreadsSeeOnlyWholeFiles) {
  std::vector<std::jthread> threads(4);
  for (int id = 0; id < 4; ++id) {
    threads[id] = std::jthread([this, id] {
      for (const auto [name, version] : formats()) {
        write_dense(path(name), tensor(Doubles(100 + id, id), {100 + id}),
                    {.mat_version = version});
        const Doubles back = read_dense(path(name)).to_vector<double>();
        EXPECT_EQ(back, Doubles(100 + static_cast<int>(back[0]), back[0]));
      }
    });
  }
}

}  // namespace
}  // namespace matstack::test
