#include "tally.h"

#include <nanobind/stl/string.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "entry.h"

namespace matstack::python::accelerate {

/// A thread claims a row by setting `hash`, and then fills in the key and sets `function`.
struct Row {
  std::atomic<std::uint64_t> hash{0};
  std::atomic<const char*> function{nullptr};
  Workload workload;
  Verdict verdict = Verdict::taken;
  std::atomic<std::int64_t> calls{0}, nanoseconds{0}, handed_back{0};
};

namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
/// A prime, so that the calls of a loop's body all get their turn.
constexpr std::int64_t kSampleInterval = 61;
/// A call on this many elements dwarfs two readings of the clock.
constexpr std::int64_t kLeastAlwaysTimed = 2048;

// These tables take no lock, so they are safe in signal handlers and across fork().
constinit std::array<Row, 1024> by_shape;
/// For calls whose shapes find no room. It has more rows than there are functions and verdicts.
constinit std::array<Row, 512> of_any_shape;

/// What is rare enough for a lock. No Python code runs while it is held.
struct Notes {
  std::map<std::tuple<const char*, std::string, int>, std::int64_t> lines;
  std::map<std::pair<const char*, std::string>, std::int64_t> faults;
};
constinit std::mutex notes_mutex;
const int kForkHandler = pthread_atfork([] { notes_mutex.lock(); }, [] { notes_mutex.unlock(); },
                                        [] { notes_mutex.unlock(); });

/// Never freed, because a library's threads may outlive the static destructors.
Notes& notes() {
  static auto* const instance = new Notes;
  return *instance;
}

std::uint64_t hash_of(const char* function, const Workload& workload, Verdict verdict) {
  const int kind = static_cast<int>(verdict) * 16 + static_cast<int>(workload.dtype) * 2 +
                   static_cast<int>(workload.on_gpu);
  auto hash = static_cast<std::uint64_t>(reinterpret_cast<std::uintptr_t>(function));
  for (const std::int64_t part :
       {std::int64_t{kind}, workload.members, workload.rows, workload.cols, workload.sides}) {
    hash = (hash * 0x9e3779b97f4a7c15U) ^ (hash >> 29U) ^ static_cast<std::uint64_t>(part);
  }
  return (hash * 0x9e3779b97f4a7c15U) | 1U;
}

template <std::size_t Size>
Row* find_in(std::array<Row, Size>& table, std::size_t probes, const char* function,
             const Workload& workload, Verdict verdict) {
  const std::uint64_t hash = hash_of(function, workload, verdict);
  for (std::size_t probe = 0; probe < probes; ++probe) {
    Row& row = table[((hash >> 40U) + probe) % Size];
    std::uint64_t found = row.hash.load(kRelaxed);
    if (found == 0 && row.hash.compare_exchange_strong(found, hash)) {
      row.workload = workload;
      row.verdict = verdict;
      row.function = function;
      return &row;
    }
    if (found == hash) return &row;
  }
  return nullptr;
}

Row& row_for(const char* function, const Workload& workload, Verdict verdict) {
  constexpr std::size_t kMostProbes = 8;
  Row* row = find_in(by_shape, kMostProbes, function, workload, verdict);
  return row != nullptr ? *row : *find_in(of_any_shape, of_any_shape.size(), function, {}, verdict);
}

std::int64_t nanoseconds_since(Clock::time_point start) {
  return std::chrono::nanoseconds(Clock::now() - start).count();
}

bool is_in_a_library(nb::handle frame) {
  constexpr std::array<std::string_view, 5> kPackages{"numpy", "scipy", "torch", "matstack",
                                                      "array_api_compat"};
  std::string name;
  nb::try_cast(nb::cast<nb::dict>(frame.attr("f_globals")).get("__name__", nb::none()), name);
  return std::ranges::count(kPackages, name.substr(0, name.find('.'))) > 0;
}

/// Notes the innermost line that is not an array library's own.
void note_line(const char* function) {
  if (PyGILState_GetThisThreadState() == nullptr) return;
  const Entry entry;
  const nb::gil_scoped_acquire gil;
  try {
    nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
    if (!frame.is_valid()) return;
    while (!frame.is_none() && is_in_a_library(frame)) frame = frame.attr("f_back");
    std::string file;
    int line = 0;
    if (frame.is_none() || !nb::try_cast(frame.attr("f_code").attr("co_filename"), file) ||
        !nb::try_cast(frame.attr("f_lineno"), line)) {
      return;
    }
    const std::scoped_lock lock(notes_mutex);
    notes().lines[{function, file, line}] += kSampleInterval;
  } catch (const std::exception&) {
    // An audit hook may refuse a look at the frames, which must not fail the program's call.
  }
}

template <std::size_t Size>
void describe_rows(const std::array<Row, Size>& table, nb::dict& rows) {
  for (const Row& row : table) {
    const char* const function = row.function;
    if (function == nullptr) continue;
    const Workload& work = row.workload;
    rows[nb::make_tuple(function, static_cast<int>(row.verdict), to_string(work.dtype), work.on_gpu,
                        work.members, work.rows, work.cols, work.sides)] =
        nb::make_tuple(row.calls.load(), row.nanoseconds.load(), row.handed_back.load());
  }
}

template <std::size_t Size>
void clear(std::array<Row, Size>& table) {
  for (Row& row : table) {
    if (row.hash == 0) continue;
    row.function = nullptr;
    row.calls = row.nanoseconds = row.handed_back = 0;
    row.hash = 0;
  }
}

}  // namespace

void count_taken(const char* function, const Workload& workload, Clock::time_point start,
                 std::int64_t handed_back) {
  Row& row = row_for(function, workload, Verdict::taken);
  row.calls.fetch_add(1, kRelaxed);
  row.nanoseconds.fetch_add(nanoseconds_since(start), kRelaxed);
  row.handed_back.fetch_add(handed_back, kRelaxed);
}

DeclinedCall::DeclinedCall(const char* function, const Workload& workload, Verdict verdict)
    : row_(row_for(function, workload, verdict)) {
  const std::int64_t number = row_.calls.fetch_add(1, kRelaxed) + 1;
  const bool is_sampled = number % kSampleInterval == 0;
  const double elements = static_cast<double>(workload.members) *
                          static_cast<double>(workload.rows) * static_cast<double>(workload.cols);
  // The first calls are all timed, as one that loads a library must not stand for others.
  const bool stands_alone = number <= kSampleInterval || elements >= kLeastAlwaysTimed;
  weight_ = stands_alone ? 1 : kSampleInterval * static_cast<int>(is_sampled);
  if (is_sampled && verdict == Verdict::lone) note_line(function);
  if (weight_ > 0) start_ = Clock::now();
}

DeclinedCall::~DeclinedCall() {
  if (weight_ > 0) row_.nanoseconds.fetch_add(weight_ * nanoseconds_since(start_), kRelaxed);
}

void note_fault(const char* function, const char* message) {
  constexpr std::size_t kMostFaults = 256;
  const std::scoped_lock lock(notes_mutex);
  if (notes().faults.size() < kMostFaults) ++notes().faults[{function, message}];
}

nb::tuple describe_tally() {
  const Notes copy = [] {
    const std::scoped_lock lock(notes_mutex);
    return notes();
  }();
  nb::dict rows, lines, faults;
  describe_rows(by_shape, rows);
  describe_rows(of_any_shape, rows);
  for (const auto& [key, calls] : copy.lines) {
    lines[nb::make_tuple(std::get<0>(key), std::get<1>(key), std::get<2>(key))] = calls;
  }
  for (const auto& [key, calls] : copy.faults)
    faults[nb::make_tuple(key.first, key.second)] = calls;
  return nb::make_tuple(rows, lines, faults);
}

void clear_tally() {
  clear(by_shape);
  clear(of_any_shape);
  const std::scoped_lock lock(notes_mutex);
  notes() = {};
}

}  // namespace matstack::python::accelerate
