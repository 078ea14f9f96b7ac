// Keeps compiled kernels between processes. It is only ever a short cut: nothing here throws for
// the state of the disk.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace matstack::detail::fusion {

/// MATSTACK_CACHE_DIR, or else matstack in the user's cache folder, and in that a folder for this
/// version. It is empty if there is none, as when that variable is.
std::filesystem::path cache_folder();

/// Nothing unless the entry is whole, and was written for exactly this key by this user.
std::optional<std::string> read_cached(const std::filesystem::path& folder, std::string_view key);
/// Other processes see all of the entry, or none.
void write_cached(const std::filesystem::path& folder, std::string_view key,
                  std::string_view content);

/// Sixteen hexadecimal digits of the FNV-1a hash.
std::string digest(std::string_view bytes);

}  // namespace matstack::detail::fusion
