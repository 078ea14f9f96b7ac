// An entry is the digest of the rest, the key, a zero, and the content.
#include "fusion/disk_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <system_error>

namespace matstack::detail::fusion {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kDigestSize = 16;
/// No kernel comes near this, so a larger file is not worth reading.
constexpr off_t kMostBytes = 1 << 28;

}  // namespace

std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  std::string digits(kDigestSize, '0');
  for (char& digit : digits) digit = "0123456789abcdef"[hash % 16], hash /= 16;
  return digits;
}

fs::path cache_folder() {
  if (const char* const chosen = std::getenv("MATSTACK_CACHE_DIR")) {
    return *chosen == 0 ? fs::path() : fs::path(chosen) / MATSTACK_VERSION;
  }
  const char* const caches = std::getenv("XDG_CACHE_HOME");
  if (caches != nullptr && *caches != 0) return fs::path(caches) / "matstack" / MATSTACK_VERSION;
  const char* const home = std::getenv("HOME");
  if (home == nullptr || *home == 0) return {};
  return fs::path(home) / ".cache" / "matstack" / MATSTACK_VERSION;
}

std::optional<std::string> read_cached(const fs::path& folder, std::string_view key) {
  const fs::path path = folder / digest(key);
  struct stat facts {};
  // An entry is code, so another user's is not to be trusted.
  if (folder.empty() || lstat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode) ||
      facts.st_uid != geteuid() || facts.st_size > kMostBytes) {
    return std::nullopt;
  }
  std::string entry(static_cast<std::size_t>(facts.st_size), 0);
  std::ifstream(path, std::ios::binary).read(entry.data(), facts.st_size);
  if (entry.size() <= kDigestSize + key.size()) return std::nullopt;
  const std::string_view rest = std::string_view(entry).substr(kDigestSize);
  if (!entry.starts_with(digest(rest)) || !rest.starts_with(key) || rest[key.size()] != 0) {
    return std::nullopt;
  }
  return std::string(rest.substr(key.size() + 1));
}

void write_cached(const fs::path& folder, std::string_view key, std::string_view content) {
  if (folder.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  std::string temporary = folder / "partial-XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return;
  std::string entry = std::string(key) + '\0' + std::string(content);
  entry.insert(0, digest(entry));
  const bool is_whole = write(file, entry.data(), entry.size()) == std::ssize(entry);
  if (close(file) != 0 || !is_whole ||
      std::rename(temporary.c_str(), (folder / digest(key)).c_str()) != 0) {
    unlink(temporary.c_str());
  }
}

}  // namespace matstack::detail::fusion
