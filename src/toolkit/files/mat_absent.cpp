// Stands in for the .mat format in a build without matio.
#include "toolkit/files/formats.h"

namespace matstack::detail::toolkit {
namespace {

[[noreturn]] void fail_without_matio() {
  fail("this matstack was built without matio, which .mat files need",
       "install it (libmatio-dev on Debian) and build again, or use .mtx or .npy");
}

}  // namespace

std::vector<VariableInfo> describe_mat(const std::filesystem::path&, std::int64_t) {
  fail_without_matio();
}

Stored read_mat(const std::filesystem::path&, const ReadOptions&) { fail_without_matio(); }

void write_mat(Replacement&, const std::vector<Variable>&, const WriteOptions&) {
  fail_without_matio();
}

}  // namespace matstack::detail::toolkit
