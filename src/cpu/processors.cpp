#include "cpu/processors.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "cpu/loaded_libraries.h"
#include "matstack/error.h"

namespace matstack::detail::cpu {
namespace {

/// Empty if it is not set.
std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// 0 unless the text is a whole number of at least 1.
int parse_thread_count(std::string_view text) {
  int count = 0;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, count).ptr == end ? std::max(count, 0) : 0;
}

/// The list has a count for each level of nesting. A malformed one is for OpenMP to report.
int openmp_thread_count() {
  std::istringstream list{std::string(variable("OMP_NUM_THREADS"))};
  int count = 0;
  char separator = ',';
  if (!(list >> count)) return 0;
  list >> separator;
  return separator == ',' ? std::max(count, 0) : 0;
}

#if defined(__linux__)

/// The sets of processors to which an OpenMP runtime binds threads. It chose them from the mask
/// that the process had before any binding.
std::vector<cpu_set_t> places_of(void* runtime) {
  const auto count = reinterpret_cast<int (*)()>(dlsym(runtime, "omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(dlsym(runtime, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(runtime, "omp_get_place_proc_ids"));
  if (count == nullptr || size == nullptr || list == nullptr) return {};
  std::vector<cpu_set_t> places(count());
  for (int place = 0; place < std::ssize(places); ++place) {
    std::vector<int> processors(size(place));
    list(place, processors.data());
    for (const int processor : processors) CPU_SET(processor, &places[place]);
  }
  return places;
}

/// The calling thread's mask. OpenMP binds the main thread to the first of its places, so that
/// mask stands for them all. Any other is the program's own choice.
std::optional<cpu_set_t> process_mask() {
  cpu_set_t own;
  if (sched_getaffinity(0, sizeof(own), &own) != 0) return std::nullopt;
  // Asking starts a runtime, which then binds this thread, so ask only if one may have done so.
  constexpr std::array kBindings{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                 "KMP_AFFINITY"};
  if (std::ranges::all_of(kBindings, [](const char* name) { return variable(name).empty(); }) ||
      CPU_COUNT(&own) == sysconf(_SC_NPROCESSORS_ONLN)) {
    return own;
  }
  cpu_set_t all = own;
  for (void* const runtime : loaded_libraries({"libgomp", "libomp", "libiomp"})) {
    const std::vector<cpu_set_t> places = places_of(runtime);
    if (places.empty() || !CPU_EQUAL(&own, places.data())) continue;
    for (const cpu_set_t& place : places) CPU_OR(&all, &all, &place);
  }
  return all;
}

#endif

int processors_in_affinity_mask() {
#if defined(__linux__)
  if (const auto mask = process_mask()) return CPU_COUNT(&*mask);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

/// The lower of two limits, where 0 means none.
int tighter(int a, int b) { return a == 0 || b == 0 ? a + b : std::min(a, b); }

int quota_of_cgroup(const std::string& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return 0;
  return static_cast<int>(
      std::min<std::int64_t>((quota - 1) / period + 1, std::numeric_limits<int>::max()));
}

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// From lines such as "4:cpu,cpuacct:/a/b", or in version 2 "0::/a/b".
std::string own_cgroup(const std::string& root, bool is_version_2) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id, controllers, path;
  while (getline(file, id, ':') && getline(file, controllers, ':') && getline(file, path)) {
    if (is_version_2 ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return "";
}

}  // namespace

int processors_in_quota(const std::string& root) {
  int least = 0;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; getline(mounts, line);) {
    std::istringstream fields(line);
    std::string skipped, top, mount_point, type, options;
    fields >> skipped >> skipped >> skipped >> top >> mount_point;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    if (type != "cgroup2" && (type != "cgroup" || !lists_cpu(options))) continue;

    // A container's mount may start at `top`, partway down the hierarchy.
    if (!top.ends_with('/')) top += '/';
    const std::string cgroup = own_cgroup(root, type == "cgroup2") + "/";
    std::istringstream below(cgroup.starts_with(top) ? cgroup.substr(top.size()) : "");
    std::string folder = root + mount_point;
    least = tighter(least, quota_of_cgroup(folder));
    for (std::string name; getline(below, name, '/');) {
      least = tighter(least, quota_of_cgroup(folder.append("/").append(name)));
    }
  }
  return least;
}

int default_thread_count() {
  if (const std::string_view ours = variable("MATSTACK_NUM_THREADS"); !ours.empty()) {
    if (const int count = parse_thread_count(ours)) return count;
    throw ArgumentError("MATSTACK_NUM_THREADS is \"" + std::string(ours) +
                        "\", expected a whole number of at least 1");
  }
  if (const int count = openmp_thread_count()) return count;
  return tighter(processors_in_affinity_mask(), processors_in_quota());
}

void start_unpinned_thread(std::function<void()> work) {
#if defined(__linux__)
  const auto mask = process_mask();
  std::thread thread(std::move(work));
  if (mask) pthread_setaffinity_np(thread.native_handle(), sizeof(*mask), &*mask);
#else
  std::thread thread(std::move(work));
#endif
  thread.detach();
}

}  // namespace matstack::detail::cpu
