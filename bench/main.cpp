// Times the C++ API beside Eigen, a LAPACK loop and MKL's compact routines, on one thread. A
// benchmark is named op/type/n/contender, and its time is for one matrix.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include "suite.h"

namespace {

/// Ends the usual report with matstack's speed-ups. Of repetitions it takes the fastest.
class SpeedUpReporter : public benchmark::ConsoleReporter {
 public:
  SpeedUpReporter() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    ConsoleReporter::ReportRuns(runs);
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration || !(run.cpu_accumulated_time > 0)) continue;
      const std::string name = run.run_name.function_name;
      const std::size_t slash = name.rfind('/');
      double& best = times_[name.substr(0, slash)][name.substr(slash + 1)];
      best = best == 0 ? run.GetAdjustedCPUTime() : std::min(best, run.GetAdjustedCPUTime());
    }
  }

  void Finalize() override {
    std::map<std::string, std::multimap<double, std::string>> speed_ups;
    for (const auto& [cell, times] : times_) {
      for (const auto& [peer, time] : times) {
        if (peer == "matstack" || !times.contains("matstack")) continue;
        speed_ups[cell.substr(0, cell.find('/')) + " over " + peer].emplace(
            time / times.at("matstack"), cell);
      }
    }
    for (const auto& [title, cells] : speed_ups) {
      double logs = 0;
      for (const auto& cell : cells) logs += std::log(cell.first);
      std::printf("%-26s geometric mean %5.2fx, worst %5.2fx at %s\n", title.c_str(),
                  std::exp(logs / static_cast<double>(cells.size())), cells.begin()->first,
                  cells.begin()->second.c_str());
    }
  }

 private:
  std::map<std::string, std::map<std::string, double>> times_;
};

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  bench::for_each_type([]<class T>(T) {
    bench::add_matstack<T>();
    bench::add_eigen<T>();
    bench::add_lapack<T>();
    if constexpr (BENCH_WITH_MKL) bench::add_mkl_compact<T>();
  });
  SpeedUpReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::Shutdown();
}
