// Threads that run in step, as those of a GPU's warp or block do.
#pragma once

#include <pthread.h>

#include <array>
#include <functional>
#include <source_location>

namespace matstack::test {

class Crew {
 public:
  static constexpr int kMostThreads = 8;
  using Message = std::array<char, 16>;
  using Messages = std::array<Message, kMostThreads>;

  /// Calls `work(crew, thread)` on `size` new threads, and waits for them.
  static void run(int size, const std::function<void(Crew&, int thread)>& work);

  [[nodiscard]] int size() const { return size_; }

  /// Gives each thread what all of them sent. Like a shuffle or a vote, it orders no other memory
  /// in ThreadSanitizer's eyes. Threads that meet from different places end the program.
  Messages exchange(int thread, Message message, std::source_location place);

  /// Orders all memory, unless MATSTACK_DROP_SYNC names `place` as file.h:line.
  void sync(int thread, std::source_location place);

 private:
  explicit Crew(int size) : size_(size) {}

  struct Meeting {
    Messages messages;
    std::array<std::source_location, kMostThreads> places;
  };

  int size_;
  pthread_barrier_t barrier_{};
  /// Used in turn, since a thread may reach the next meeting before another has left the last.
  std::array<Meeting, 2> meetings_{};
  std::array<unsigned, kMostThreads> meetings_attended_{};
};

}  // namespace matstack::test
