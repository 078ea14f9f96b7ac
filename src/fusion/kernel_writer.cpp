#include "fusion/kernel_writer.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "core/dtype.h"

namespace matstack::detail::fusion {
namespace {

constexpr int kMostUnitBytes = 16;
constexpr int kMostWarpsPerBlock = 4;

std::string numbers(const char* pointer, const Strided& place) {
  return cat("{", pointer, ", ", place.row_stride, ", ", place.col_stride, ", ", place.imag_offset,
             "}");
}

std::string operand(const Node& node, const Field& field, const std::vector<Strided>& arguments) {
  if (field.role == Field::Role::absent) return "Operand{}";
  const bool is_read = field.role == Field::Role::argument;
  const Strided place = is_read ? arguments[field.position] : place_of(node, 0, field);
  return cat("Operand{", is_read ? "a" : "made + ", field.position, ", ", field.rows, ", ",
             field.cols, ", ", place.row_stride, ", ", place.col_stride, ", ", place.imag_offset,
             "}");
}

}  // namespace

KernelWriter::KernelWriter(const Program& program, std::string_view layouts)
    : program_(program),
      layouts_(layouts),
      scalar_bytes_(static_cast<int>(scalar_size(program.precision))),
      input_of_(program.nodes.size(), -1) {
  for (int i = 0; i < std::ssize(program.inputs); ++i) input_of_[program.inputs[i].node] = i;
}

const Port& KernelWriter::port(std::size_t index) const {
  const std::size_t inputs = program_.inputs.size();
  return index < inputs ? program_.inputs[index] : program_.outputs[index - inputs];
}

int KernelWriter::unit_of(std::size_t index, int room) const {
  return std::gcd(std::gcd(port(index).size(), room), kMostUnitBytes / scalar_bytes_);
}

std::string KernelWriter::shape_of(std::size_t index, int room) const {
  const Port& own = port(index);
  const char layout = layouts_[index];
  return cat("PortShape<", own.rows, ", ", own.cols, ", ", own.parts, ", ", layout == kDense, ", ",
             unit_of(index, room), ", ", layout == kSharedConjugate || layout == kStridedConjugate,
             ">");
}

std::string KernelWriter::literal(double number) const {
  if (scalar_bytes_ == 4) number = static_cast<float>(number);
  if (std::isnan(number)) return "Limits<S>::nan";
  const char* const sign = std::signbit(number) ? "-" : "";
  if (std::isinf(number)) return cat("(", sign, "Limits<S>::infinity)");
  char digits[32];
  char* const end =
      std::to_chars(digits, digits + 32, std::abs(number), std::chars_format::hex).ptr;
  return cat("S(", sign, "0x", std::string_view(digits, end), ")");
}

std::string KernelWriter::use_map(Map map) {
  std::string name = cat("map_", traits_of(map).name);
  if (maps_.insert(map).second) {
    definitions_ += cat("MATSTACK_INLINE S ", name, "(S x, S y = 0, S z = 0) { return ",
                        traits_of(map).expression, "; }\n");
  }
  return name;
}

std::string KernelWriter::add_table(const char* type, const std::vector<std::string>& entries) {
  std::string name = cat("table", tables_++);
  definitions_ += cat("__device__ const ", type, " ", name, "[] = {");
  for (const std::string& entry : entries) definitions_ += entry + ",";
  definitions_ += "};\n";
  return name;
}

std::string KernelWriter::add_constants(const Node& node) {
  std::vector<std::string> entries;
  entries.reserve(node.constants.size());
  for (const double number : node.constants) entries.push_back(literal(number));
  return add_table("S", entries);
}

int KernelWriter::add_to_block(int size) {
  const int unit = kMostUnitBytes / scalar_bytes_;
  const int offset = block_scalars_;
  block_scalars_ += (size + unit - 1) / unit * unit;
  return offset;
}

int KernelWriter::add_shared_input(std::size_t input) {
  const int offset = add_to_block(port(input).size());
  block_loads_ += cat("load_shared<", shape_of(input), ">(block + ", offset, ", arguments.ports[",
                      input, "]);\n");
  return offset;
}

void KernelWriter::define_step(int id, const std::vector<Strided>& arguments, Runner runner) {
  const Node& node = program_.nodes[id];
  const Step& step = node.step;
  const StepKernel kernel = kernel_for(step, program_.precision);
  headers_.insert(kernel.header);
  headers_.insert("fusion/device/step_team.h");
  unrolls_steps_ |= kernel.unrolled;

  std::string parameters;
  for (std::size_t i = 0; i + int{step.conditional} < arguments.size(); ++i) {
    parameters += cat("S* a", i, ", ");
  }
  std::string fields;
  for (const Field& field : step.fields) {
    const bool is_number = step.ends_in_number && &field == &step.fields.back();
    const std::string text = operand(node, field, arguments);
    fields += cat(is_number ? cat("GivenNumber{0, ", text, "}") : text, ", ");
  }
  for (const bool flag : step.flags) fields += cat(flag, ", ");
  if (step.setting) {
    fields +=
        cat(step.problem == ProblemKind::banded ? "" : "MatrixFunction", "{", *step.setting, "}");
  }

  parameters += runner == Runner::thread ? "S* made" : "S* made, S* scratch";
  if (runner == Runner::team) {
    definitions_ += cat("template <class Team>\nMATSTACK_INLINE void step", id,
                        "(const Team& team, ", parameters, ") {\n");
  } else {
    definitions_ +=
        cat(kernel.unrolled ? "MATSTACK_INLINE" : "__device__ __noinline__", " void step", id, "(",
            parameters, ") {\nconst ", kernel.unrolled ? "InRegisters" : "Solo", " team{};\n");
  }
  if (runner == Runner::thread) {
    definitions_ += cat("alignas(16) S scratch[", kernel.scratch_bytes / scalar_bytes_ + 1, "];\n");
  }
  definitions_ += cat("using T = ", step.complex ? "Complex<S>" : "S", ";\n[[maybe_unused]] ",
                      "constexpr int N = ", step.fields[0].rows, ";\nrun_step<", kernel.type,
                      ">(team, {", fields, "}, scratch);\n}\n");
}

std::string KernelWriter::quick_step(const Node& node, const std::vector<Strided>& arguments,
                                     const std::string& first, int stride) {
  headers_.insert("fusion/device/quick.h");
  const std::vector<Field>& fields = node.step.fields;
  const auto result = [&](int i) {
    return numbers(cat("made + ", fields[i].position).c_str(), place_of(node, 0, fields[i]));
  };
  const std::string a = numbers("a0", arguments[0]);
  const std::string success = cat("made[", fields[3].position, "] = 0;\n");
  if (node.step.quick == Quick::polar) {
    return cat("const QuickPolar<S> quick(", a, ", ", bool{node.step.flags[0]}, ");\nif (", first,
               " == 0) {\nquick.store_u(", result(1), ");\nquick.store_p(", a, ", ", result(2),
               ");\n", success, "}\n");
  }
  const char* const type = node.step.complex ? "Complex<S>" : "S";
  return cat("QuickCholesky<", type, ", ", fields[0].rows, "> quick(Numbers<", type, ">", a, ");\n",
             stride == 1 ? "MATSTACK_UNROLL\n" : "", "for (int j = ", first, "; j < ",
             fields[1].cols, "; j += ", stride, ") quick.solve(", numbers("a1", arguments[1]), ", ",
             result(2), ", j);\nif (", first, " == 0) ", success);
}

std::optional<KernelSource> KernelWriter::assemble(int team_size, int scalars_per_warp,
                                                   const std::string& early_loads,
                                                   const std::string& body) {
  const int unit = kMostUnitBytes / scalar_bytes_;
  scalars_per_warp = (scalars_per_warp + unit) / unit * unit;
  const int room = kMostSharedBytes / scalar_bytes_ - block_scalars_;
  const int warps = std::min(room / scalars_per_warp, kMostWarpsPerBlock);
  if (warps < 1) return std::nullopt;

  std::string text = unrolls_steps_ ? "#define MATSTACK_CONSTANT_SIZES\n" : "";
  headers_.insert("fusion/device/warp.h");
  if (team_size > 1) headers_.insert("fusion/device/sums.h");
  for (const std::string& header : headers_) text += cat("#include \"", header, "\"\n");
  text += cat("namespace matstack::detail {\nusing S = ", scalar_bytes_ == 4 ? "float" : "double",
              ";\n", definitions_, "extern \"C\" __global__ void __launch_bounds__(", warps * 32,
              ") ", kKernelName, "(const __grid_constant__ Arguments<", layouts_.size(),
              "> arguments) {\nextern __shared__ __align__(16) S block[];\nconst Warp<S, ",
              team_size, "> warp(arguments.grid);\nS* const stage = block + ", block_scalars_,
              " + warp.number() * ", scalars_per_warp, ";\nif (warp.has_work()) {\n", early_loads,
              "}\n", block_loads_, block_loads_.empty() ? "" : "__syncthreads();\n",
              "if (!warp.has_work()) return;\nwarp.loaded();\nS failure = 0;\n", body,
              "warp.report(arguments, failure);\n");
  if (program_.failure >= 0) {
    text += "warp.sync();\nif (failure != 0) {\n";
    for (std::size_t i = 0; i < program_.outputs.size(); ++i) {
      text += cat("warp.blank(arguments.ports[", output_port(i), "], ", program_.outputs[i].size(),
                  ", ", program_.is_stacked(i) ? "arguments.rounds" : "1", ");\n");
    }
    text += "}\n";
  }
  return KernelSource{text + "}\n}\n", team_size, warps * 32,
                      (block_scalars_ + warps * scalars_per_warp) * scalar_bytes_};
}

}  // namespace matstack::detail::fusion
