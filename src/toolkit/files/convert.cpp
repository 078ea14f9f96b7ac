// matstack-convert: one array from a file to another.
#include <getopt.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "matstack/toolkit/files.h"
#include "toolkit/files/formats.h"
#include "toolkit/files/forms.h"

namespace {

namespace ms = matstack;
namespace files = matstack::detail::toolkit;

constexpr const char* kUsage =
    R"(usage: matstack-convert IN OUT [--variable NAME] [--mat-version 5|7.3] [--max-bytes N]

Converts an array between MATLAB (.mat), Matrix Market (.mtx) and NumPy (.npy) files, by their
extensions. A sparse matrix stays sparse, except in .npy. IN may also be a .mtx.gz.

  --variable NAME   the array to take from a .mat file that has several, such as x or Problem.A,
                    and its name in a new .mat file (by default the name that it had, or A)
  --mat-version V   of a new .mat file (by default 5, and 7.3 for an array of 2 GiB or more)
  --max-bytes N     the most memory that the array may take (by default 4 GiB)
)";

struct Conversion {
  std::filesystem::path in;
  std::filesystem::path out;
  ms::ReadOptions read;
  ms::WriteOptions write;
};

[[noreturn]] void exit_with_usage(const std::string& problem) {
  if (!problem.empty()) std::fprintf(stderr, "matstack-convert: %s\n", problem.c_str());
  std::fputs(kUsage, stderr);
  std::exit(2);
}

Conversion parse_arguments(int argc, char** argv) {
  constexpr std::array<option, 5> kOptions{{{"variable", required_argument, nullptr, 'v'},
                                            {"mat-version", required_argument, nullptr, 'm'},
                                            {"max-bytes", required_argument, nullptr, 'b'},
                                            {"help", no_argument, nullptr, 'h'}}};
  Conversion conversion;
  for (int code = 0; (code = getopt_long(argc, argv, "h", kOptions.data(), nullptr)) != -1;) {
    const std::string value = optarg != nullptr ? optarg : "";
    if (code == 'v') {
      conversion.read.variable = conversion.write.variable = value;
    } else if (code == 'm') {
      if (value != "5" && value != "7.3") exit_with_usage("--mat-version must be 5 or 7.3");
      conversion.write.mat_version = value == "5" ? ms::MatVersion::v5 : ms::MatVersion::v7_3;
    } else if (code == 'b') {
      const char* const end = value.data() + value.size();
      const auto parsed = std::from_chars(value.data(), end, conversion.read.max_bytes);
      if (parsed.ec != std::errc{} || parsed.ptr != end || conversion.read.max_bytes < 0) {
        exit_with_usage("--max-bytes must be a whole number of bytes");
      }
    } else if (code == 'h') {
      std::fputs(kUsage, stdout);
      std::exit(0);
    } else {
      exit_with_usage("");
    }
  }
  if (argc - optind != 2) exit_with_usage("expected two files");
  conversion.in = argv[optind];
  conversion.out = argv[optind + 1];
  return conversion;
}

/// A SparseMatrix holds no integers, so they go to Matrix Market without becoming one.
void convert_sparse_integers(const Conversion& conversion) {
  const files::Entries entries = files::naming(conversion.in, [&] {
    return files::merged_integers(
        std::get<files::Entries>(files::read_stored(conversion.in, conversion.read)));
  });
  files::naming(conversion.out, [&] {
    files::Replacement file(conversion.out);
    files::write_matrix_market(file, entries);
    file.commit();
  });
}

void convert_sparse(const Conversion& conversion, const ms::VariableInfo& matrix,
                    files::Format target) {
  if (target == files::Format::matrix_market && matrix.dtype == ms::DType::int64) {
    return convert_sparse_integers(conversion);
  }
  if (target == files::Format::mat) {
    files::naming(conversion.out, [&] {
      files::require_within_limit({matrix.shape[1]}, files::kMatOffsetBytes, conversion.read,
                                  "the columns' offsets");
    });
  }
  ms::write_sparse(conversion.out, ms::read_sparse(conversion.in, conversion.read),
                   conversion.write);
}

void convert(Conversion conversion) {
  const std::vector<ms::VariableInfo> arrays = files::naming(conversion.in, [&] {
    return files::describe_file(conversion.in, conversion.read.max_bytes);
  });
  const auto chosen = arrays.size() == 1 ? arrays.begin()
                                         : std::ranges::find(arrays, conversion.read.variable,
                                                             &ms::VariableInfo::name);
  // If there is no such array, read_dense() says why.
  const bool is_found = chosen != arrays.end();

  if (is_found && !chosen->name.empty()) {
    // Problem.A becomes A, and c{2} becomes c.
    const std::string field = chosen->name.substr(chosen->name.find_last_of('.') + 1);
    conversion.write.variable = field.substr(0, field.find('{'));
  }

  const auto target =
      files::naming(conversion.out, [&] { return files::format_of(conversion.out); });
  if (is_found && chosen->is_sparse && target != files::Format::npy) {
    convert_sparse(conversion, *chosen, target);
  } else {
    ms::write_dense(conversion.out, ms::read_dense(conversion.in, conversion.read),
                    conversion.write);
  }
}

}  // namespace

int main(int argc, char** argv) {
  // A limit on the size of files then gives an error, and no half-written file is left.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    convert(parse_arguments(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "matstack-convert: %s\n", error.what());
    return 1;
  }
}
