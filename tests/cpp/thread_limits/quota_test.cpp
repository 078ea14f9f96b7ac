// CPU quotas, in folders laid out as /proc and /sys are.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "cpu/processors.h"

namespace matstack::detail::cpu {
namespace {

class Quota : public testing::Test {
 protected:
  Quota() {
    std::string pattern = testing::TempDir() + "matstack-XXXXXX";
    root_ = mkdtemp(pattern.data());
  }
  ~Quota() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text << "\n";
  }
  void set_version_1_quota(const std::string& folder, const char* microseconds) const {
    write(folder + "/cpu.cfs_quota_us", microseconds);
    write(folder + "/cpu.cfs_period_us", "100000");
  }
  [[nodiscard]] int processors() const { return processors_in_quota(root_); }

 private:
  std::filesystem::path root_;
};

TEST_F(Quota, IsTheLeastAlongThePathInVersion2) {
  write("proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw");
  write("proc/self/cgroup", "0::/jobs/job:7/step");
  write("sys/fs/cgroup/jobs/job:7/step/cpu.max", "max 100000");
  write("sys/fs/cgroup/jobs/other/cpu.max", "100000 100000");
  EXPECT_EQ(processors(), 0);
  write("sys/fs/cgroup/jobs/job:7/step/cpu.max", "800000 100000");
  EXPECT_EQ(processors(), 8);
  write("sys/fs/cgroup/jobs/cpu.max", "125000 50000");
  EXPECT_EQ(processors(), 3);
  write("sys/fs/cgroup/cpu.max", "1000 100000");
  EXPECT_EQ(processors(), 1);
}

TEST_F(Quota, FollowsTheCpuControllerInVersion1) {
  write("proc/self/mountinfo",
        "31 22 0:27 / /cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "32 22 0:28 / /cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
        "33 22 0:29 / /cgroup/unified rw - cgroup2 cgroup2 rw");
  write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/a/b\n0::/");
  set_version_1_quota("cgroup/cpu,cpuacct/other", "100000");
  set_version_1_quota("cgroup/cpu,cpuacct/a/b", "-1");
  EXPECT_EQ(processors(), 0);
  set_version_1_quota("cgroup/cpu,cpuacct/a", "400000");
  EXPECT_EQ(processors(), 4);
  set_version_1_quota("cgroup/cpu,cpuacct/a/b", "200000");
  EXPECT_EQ(processors(), 2);
}

TEST_F(Quota, IsFoundInAContainerThatSeesPartOfTheHierarchy) {
  write("proc/self/mountinfo", "32 22 0:28 /docker/c1 /cpu ro - cgroup cgroup rw,cpu");
  set_version_1_quota("cpu", "600000");
  set_version_1_quota("cpu/inner", "500000");
  for (const char* const cgroup : {"1:cpu:/docker/c1", "1:cpu:/", "1:cpu:/docker/c1inner"}) {
    write("proc/self/cgroup", cgroup);
    EXPECT_EQ(processors(), 6) << cgroup;
  }
  write("proc/self/cgroup", "1:cpu:/docker/c1/inner");
  EXPECT_EQ(processors(), 5);
}

TEST_F(Quota, IsNoneWithoutCgroups) { EXPECT_EQ(processors(), 0); }

}  // namespace
}  // namespace matstack::detail::cpu
