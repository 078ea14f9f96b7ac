// A library's count of threads, under the names that the build gives.
#include <atomic>

STORAGE std::atomic<int> threads{4};

extern "C" [[gnu::visibility("default")]] int GETTER() { return threads; }
extern "C" [[gnu::visibility("default")]] void SETTER(int count) { threads = count; }
