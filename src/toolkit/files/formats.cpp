// Chooses the format by a file's name.
#include "toolkit/files/formats.h"

#include "toolkit/files/gzip.h"

namespace matstack::detail::toolkit {
namespace {

std::string extension_of(const std::filesystem::path& path) {
  return lower_case(path.extension().native());
}

bool is_matrix_market(const std::filesystem::path& path) {
  return extension_of(path) == ".mtx" || extension_of(path) == ".mm";
}

}  // namespace

Format format_of(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".mat") return Format::mat;
  if (extension == ".npy") return Format::npy;
  if (is_matrix_market(path)) return Format::matrix_market;
  if (extension == ".gz" && is_matrix_market(path.stem())) return Format::gzipped_matrix_market;
  fail("unknown extension " + quote(extension),
       "expected .mat, .mtx, .mtx.gz or .npy (unpack any other compressed file or archive first)");
}

std::vector<VariableInfo> describe_file(const std::filesystem::path& path, std::int64_t max_bytes) {
  const Format format = format_of(path);
  if (format == Format::mat) return describe_mat(path, max_bytes);
  if (format == Format::gzipped_matrix_market) {
    return {describe_matrix_market(Lines(*open_gzip(path, max_bytes)))};
  }
  const MappedFile file(path);
  if (format == Format::npy) return {describe_npy(file.bytes())};
  return {describe_matrix_market(Lines(file.bytes()))};
}

Stored read_stored(const std::filesystem::path& path, const ReadOptions& options) {
  const Format format = format_of(path);
  if (format == Format::mat) return read_mat(path, options);
  if (format == Format::gzipped_matrix_market) {
    return read_matrix_market(Lines(*open_gzip(path, options.max_bytes)), options);
  }
  const MappedFile file(path);
  if (format == Format::npy) return read_npy(file.bytes(), options);
  return read_matrix_market(Lines(file.bytes()), options);
}

}  // namespace matstack::detail::toolkit
