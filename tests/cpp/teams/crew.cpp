#include "teams/crew.h"

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

// ThreadSanitizer's runtime defines these. Its header declares only the first two.
extern "C" {
void __tsan_acquire(void* address);
void __tsan_release(void* address);
void AnnotateIgnoreSyncBegin(const char* file, int line);
void AnnotateIgnoreSyncEnd(const char* file, int line);
void AnnotateIgnoreWritesBegin(const char* file, int line);
void AnnotateIgnoreWritesEnd(const char* file, int line);
}

namespace matstack::test {
namespace {

/// While it lives, ThreadSanitizer sees neither this thread's accesses nor its synchronisation.
struct Unobserved {
  Unobserved() {
    AnnotateIgnoreSyncBegin(__FILE__, __LINE__);
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  }
  ~Unobserved() {
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    AnnotateIgnoreSyncEnd(__FILE__, __LINE__);
  }
};

std::string name_of(std::source_location place) {
  const std::string_view path = place.file_name();
  return std::string(path.substr(path.rfind('/') + 1)) + ':' + std::to_string(place.line());
}

const char* const kDroppedSync = std::getenv("MATSTACK_DROP_SYNC");

}  // namespace

void Crew::run(int size, const std::function<void(Crew&, int thread)>& work) {
  Crew crew(size);
  pthread_barrier_init(&crew.barrier_, nullptr, size);
  std::vector<std::thread> threads;
  threads.reserve(size);
  for (int thread = 0; thread < size; ++thread) {
    threads.emplace_back([&, thread] {
      work(crew, thread);
      // A thread that ended early would otherwise leave the others waiting for ever.
      crew.exchange(thread, {}, std::source_location::current());
    });
  }
  for (std::thread& thread : threads) thread.join();
  pthread_barrier_destroy(&crew.barrier_);
}

Crew::Messages Crew::exchange(int thread, Message message, std::source_location place) {
  const Unobserved unobserved;
  Meeting& meeting = meetings_[meetings_attended_[thread]++ % 2];
  meeting.messages[thread] = message;
  meeting.places[thread] = place;
  pthread_barrier_wait(&barrier_);
  const std::source_location first = meeting.places[0];
  if (first.line() != place.line() || std::string_view(first.file_name()) != place.file_name()) {
    std::fprintf(stderr, "The threads have diverged: 0 is at %s, and %d is at %s.\n",
                 name_of(first).c_str(), thread, name_of(place).c_str());
    std::abort();
  }
  return meeting.messages;
}

void Crew::sync(int thread, std::source_location place) {
  if (kDroppedSync != nullptr && name_of(place) == kDroppedSync) return;
  Meeting* const meeting = &meetings_[meetings_attended_[thread] % 2];
  __tsan_release(meeting);
  exchange(thread, {}, place);
  __tsan_acquire(meeting);
}

}  // namespace matstack::test
