#include "toolkit/files/disk.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {
namespace {

[[noreturn]] void fail_with(int error, const char* action) {
  fail(action, std::generic_category().message(error));
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) fail_with(errno, "cannot open");
  if (!S_ISREG(status.st_mode)) fail("cannot open", "not a regular file");
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_with(errno, "cannot open");
  // The name may have passed to a new file meanwhile.
  const auto size = static_cast<std::size_t>(lseek(descriptor, 0, SEEK_END));
  void* const data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int error = errno;
  close(descriptor);
  if (size == 0) fail(at_byte(0), "the file is empty");
  if (data == MAP_FAILED) fail_with(error, "cannot read");
  bytes_ = {static_cast<const char*>(data), size};
}

MappedFile::~MappedFile() { munmap(const_cast<char*>(bytes_.data()), bytes_.size()); }

Replacement::Replacement(const std::filesystem::path& target) {
  // Through a symbolic link, it is the file that is replaced and not the link.
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(target, error);
  if (error) fail_with(error.value(), "cannot write");

  struct stat old = {};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) fail("cannot write", "not a regular file");
  if (exists && access(target_.c_str(), W_OK) != 0) fail_with(errno, "cannot write");

  // mkstemp() would give a new file the mode 0600, whatever the umask.
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    path_ = target_.parent_path() /
            (".matstack-" + std::to_string(getpid()) + "-" + std::to_string(attempt) + ".tmp");
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) fail_with(errno, "cannot write");
  }
  // Some file systems have no modes to keep.
  if (exists) fchmod(descriptor_, old.st_mode & 0777);
}

Replacement::~Replacement() {
  close(descriptor_);
  if (!committed_) unlink(path_.c_str());
}

void Replacement::require_room(std::int64_t bytes) const {
  const int error = posix_fallocate(descriptor_, 0, bytes);
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) fail_with(error, "cannot write");
  if (ftruncate(descriptor_, 0) != 0) fail_with(errno, "cannot write");
}

void Replacement::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with(errno, "cannot write");
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void Replacement::commit() {
  if (fsync(descriptor_) != 0 || std::rename(path_.c_str(), target_.c_str()) != 0) {
    fail_with(errno, "cannot write");
  }
  committed_ = true;
}

}  // namespace matstack::detail::toolkit
